"""Measure batches of contingency tables, from rows or from counts that were added up elsewhere."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from .count import MAX_DENSE_CELLS, CountScratch, clear_missing_parents, count_dense, new_count_scratch
from .jit import inlined, kernel
from .reduce import Measure, reduce_tallies
from .scalars import columns_in, lesser, signed
from .table import Table
from .tallies import SortScratch, Tallies, new_sort_scratch, new_tallies, sort_rows, tally_dense, tally_sorted


class Requests(NamedTuple):
    """Each request is a base, which is some parents and a child, and a run of extras that each make a table with it."""

    children: np.ndarray  # int64 [request]
    parents: np.ndarray  # int64 [request, place], padded with -1
    starts: np.ndarray  # int64 [request + 1]: its run in `extras`
    extras: np.ndarray  # int64 [table]


class Scratch(NamedTuple):
    """One thread's working memory."""

    base: np.ndarray  # int64 [variable]: the present request's parents, and then its child
    counting: CountScratch
    sorting: SortScratch
    tallies: Tallies


def new_scratch(variables: int, rows: int, max_width: int, sorting: bool) -> Scratch:
    """Tall data gets the room to sort its rows only for `sorting`, since that is rarely needed."""
    room = rows if sorting else min(rows, MAX_DENSE_CELLS)
    return Scratch(
        base=np.empty(variables + 1, np.int64),
        counting=new_count_scratch(rows),
        sorting=new_sort_scratch(room, max_width),
        tallies=new_tallies(room, max_width),
    )


@kernel
def measure_rows(
    table: Table,
    requests: Requests,
    measure: Measure,
    scratch: Scratch,
    low: int,
    high: int,
    out: np.ndarray,
) -> bool:
    """Fill `out[low:high]` from the tables of those extras.

    Return False, with the work unfinished, on meeting a table that needs sorting while `scratch` has no room for that.
    """
    extras, counts, tallies = requests.extras, scratch.counting.counts, scratch.tallies
    request = 0
    while low < high:
        while requests.starts[request + 1] <= low:
            request += 1
        child = requests.children[request]
        base, strata, cells = read_base(table, requests.parents[request], child, scratch.base)
        stop, sorted_rows, laid_out, taken = lesser(high, requests.starts[request + 1]), 0, 0, 0
        if cells <= scratch.counting.most_cells:
            laid_out, taken = count_dense(table, scratch.counting, base, signed(cells), extras[low:stop])
        dense = taken > 0
        if dense:
            stop = low + taken
        elif columns_in(scratch.sorting.order) < columns_in(table.codes):
            return False
        else:
            sorted_rows = sort_rows(table, scratch.sorting, base)
        offset = 0
        for i in range(low, stop):
            extra = extras[i]
            states, width = table.states[extra], table.widths[extra]
            if dense:
                own = counts[offset : offset + laid_out * width]
                offset += own.size
                if cells > strata * table.widths[child]:
                    clear_missing_parents(table, base[:-1], own)
                sizes = tally_dense(tallies, own, table.states[child], table.widths[child], states, width)
            else:
                sizes = tally_sorted(table, scratch.sorting, tallies, sorted_rows, child, extra)
            table_rows = strata * (1 if measure.ignore_extra else states)
            reduce_tallies(tallies, sizes, measure, child, table.states[child], table_rows, out[i])
        low = stop
    return True


@kernel
def charge_arcs(requests: Requests, arc_costs: np.ndarray, family_cost: float, scores: np.ndarray) -> None:
    """Take the cost of the family, and of each arc, from each table's score. The last arc cost is the padding's."""
    for request in range(len(requests.children)):
        base_cost = family_cost
        for place in range(columns_in(requests.parents)):
            base_cost += arc_costs[requests.parents[request, place]]
        for i in range(requests.starts[request], requests.starts[request + 1]):
            scores[i] -= base_cost + arc_costs[requests.extras[i]]


@kernel
def measure_counts(
    counts: np.ndarray,
    starts: np.ndarray,
    states: np.ndarray,
    measure: Measure,
    tallies: Tallies,
    out: np.ndarray,
) -> None:
    """Score each variable's family from `counts[starts[v] : starts[v + 1]]`, in which its own state runs fastest."""
    one = np.int64(1)
    for v in range(len(states)):
        own = counts[starts[v] : starts[v + 1]]
        sizes = tally_dense(tallies, own, states[v], states[v], one, one)
        reduce_tallies(tallies, sizes, measure, v, states[v], own.size / states[v], out[v])


@inlined
def read_base(table: Table, parents: np.ndarray, child: int, room: np.ndarray) -> Any:
    """The base, its parents' joint values, and its cells. Those are floats, since they can pass any integer."""
    depth, strata, cells = 0, 1.0, 1.0
    for parent in parents:
        if parent >= 0:
            room[depth] = parent
            depth += 1
            strata *= table.states[parent]
            cells *= table.widths[parent]
    room[depth] = child
    return room[: depth + 1], strata, cells * table.widths[child]
