"""The two halves of `measure_rows`, for tables whose counts are added up over several sets of rows in between.

Table i is `counts[starts[i] : starts[i + 1]]`, laid out as [base cell, extra's code] with every cell in its place.
"""

from __future__ import annotations

import numpy as np

from .count import CountScratch, clear_missing_parents, count_dense
from .jit import kernel
from .measure import Requests, read_base
from .reduce import Measure, reduce_tallies
from .scalars import signed
from .table import Table
from .tallies import Tallies, tally_dense


@kernel
def count_tables(
    table: Table, requests: Requests, scratch: CountScratch, room: np.ndarray, starts: np.ndarray, counts: np.ndarray
) -> None:
    """Fill `counts`. Each table must fit `scratch`, and each base `room`."""
    for request in range(len(requests.children)):
        base, _, cells = read_base(table, requests.parents[request], requests.children[request], room)
        low, high = requests.starts[request], requests.starts[request + 1]
        while low < high:
            _, taken = count_dense(table, scratch, base, signed(cells), requests.extras[low:high])
            for i in range(starts[low + taken] - starts[low]):
                counts[starts[low] + i] = scratch.counts[i]
            low += taken


@kernel
def measure_tables(
    table: Table,
    requests: Requests,
    measure: Measure,
    tallies: Tallies,
    room: np.ndarray,
    starts: np.ndarray,
    counts: np.ndarray,
    out: np.ndarray,
) -> None:
    """Fill `out` as `measure_rows` does, and spoil `counts`. Of `table`, only the states and widths are read."""
    for request in range(len(requests.children)):
        child = requests.children[request]
        base, strata, _ = read_base(table, requests.parents[request], child, room)
        for i in range(requests.starts[request], requests.starts[request + 1]):
            own, extra = counts[starts[i] : starts[i + 1]], requests.extras[i]
            states, child_states = table.states[extra], table.states[child]
            clear_missing_parents(table, base[:-1], own)
            sizes = tally_dense(tallies, own, child_states, table.widths[child], states, table.widths[extra])
            table_rows = strata * (1 if measure.ignore_extra else states)
            reduce_tallies(tallies, sizes, measure, child, child_states, table_rows, out[i])
