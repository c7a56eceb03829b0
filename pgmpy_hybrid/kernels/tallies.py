"""A contingency table as four lists of its non-zero counts, which is all that any score or test needs.

The lists come from a laid-out table or, where that would have far more cells than there are rows, from sorted rows.
Rows that lack the value of any variable in the table are left out.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numba import uint64

from .jit import helper, inlined
from .scalars import columns_in, greater, signed
from .table import Table

# A stratum is one joint value of the parents. The lists hold the counts of each stratum by child and extra, by extra,
# by child, and in all. So each even list is followed by its sums over the child.
CELLS, BY_EXTRA, BY_CHILD, STRATA = range(4)
_NEW_CELL, _NEW_STRATUM = 1, 2


class Tallies(NamedTuple):
    """One thread's lists."""

    counts: np.ndarray  # int64 [list, entry], in units
    child_states: np.ndarray  # uint16 [list, entry]; only for CELLS and BY_CHILD
    in_stratum: np.ndarray  # int64 [extra's state]: running counts, zero between strata
    set_aside: np.ndarray  # uint32 [entry]: working memory for whoever reads the lists


class Sizes(NamedTuple):
    """The length of each list, in their order, and the cells in the non-empty rows and columns of all strata."""

    cells: int
    by_extra: int
    by_child: int
    strata: int
    area: int


class SortScratch(NamedTuple):
    """One thread's working memory for sorting."""

    order: np.ndarray  # uint32 [2, row]: each pass reads one half and writes the other, and the last writes the first
    breaks: np.ndarray  # uint8 [row + 1]: does this sorted row open a stratum, only a base cell, or neither?
    next_place: np.ndarray  # int64 [code]: where its next row goes
    in_cell: np.ndarray  # int64 [extra's state]: running counts, zero between base cells
    met_in_cell: np.ndarray  # uint32 [entry]: the states that `in_cell` holds
    met_in_stratum: np.ndarray  # uint32 [entry]: the states that `Tallies.in_stratum` holds


def new_tallies(entries: int, max_width: int) -> Tallies:
    shape = (4, entries + 1)  # an entry is written before it is known to be non-zero
    counts, states = np.empty(shape, np.int64), np.empty(shape, np.uint16)
    return Tallies(counts, states, np.zeros(max_width, np.int64), np.empty(entries + 1, np.uint32))


def new_sort_scratch(rows: int, max_width: int) -> SortScratch:
    return SortScratch(
        order=np.empty((2, rows), np.uint32),
        breaks=np.empty(rows + 1, np.uint8),
        next_place=np.empty(max_width, np.int64),
        in_cell=np.zeros(max_width, np.int64),
        met_in_cell=np.empty(max_width + 1, np.uint32),
        met_in_stratum=np.empty(max_width + 1, np.uint32),
    )


@inlined
def tally_dense(
    tallies: Tallies, counts: np.ndarray, child_states: int, child_width: int, extra_states: int, extra_width: int
) -> Sizes:
    """Fill the lists from `counts[stratum, child's code, extra's code]`, which is flat."""
    lists, states, in_stratum, one = tallies.counts, tallies.child_states, tallies.in_stratum, uint64(1)
    cells = by_extra = by_child = strata = area = uint64(0)  # unsigned indices need no check for wrapping round
    for start in range(0, counts.size, child_width * extra_width):
        total, by_child_before, by_extra_before = 0, by_child, by_extra
        for state in range(child_states):
            row, row_total = counts[start + state * extra_width :], 0
            for x in range(extra_states):
                count = row[x]
                lists[CELLS, cells], states[CELLS, cells] = count, state
                cells += uint64(count > 0)
                in_stratum[x] += count
                row_total += count
            lists[BY_CHILD, by_child], states[BY_CHILD, by_child] = row_total, state
            by_child += uint64(row_total > 0)
            total += row_total
        if total:
            for x in range(extra_states):
                lists[BY_EXTRA, by_extra] = in_stratum[x]
                by_extra += uint64(in_stratum[x] > 0)
                in_stratum[x] = 0
            lists[STRATA, strata] = total
            strata += one
            area += (by_child - by_child_before) * (by_extra - by_extra_before)
    return Sizes(signed(cells), signed(by_extra), signed(by_child), signed(strata), signed(area))


@helper
def sort_rows(table: Table, scratch: SortScratch, base: np.ndarray) -> int:
    """Radix-sort the rows that hold the whole base into `order[0]`, mark their `breaks`, and return how many."""
    next_place, breaks, rows = scratch.next_place, scratch.breaks, columns_in(table.codes)
    for i in range(rows):
        scratch.order[base.size % 2, i] = i
    for level in range(base.size - 1, -1, -1):
        variable = base[level]
        codes, place = table.codes[table.columns[variable]], 0
        source, target = scratch.order[(level + 1) % 2], scratch.order[level % 2]
        for code in range(table.widths[variable]):
            next_place[code] = place
            place += table.row_counts[table.first_state[variable] + code]
        for i in range(rows):
            code = codes[source[i]]
            target[uint64(next_place[code])] = source[i]
            next_place[code] += 1
    order = scratch.order[0]
    for variable in base:
        if table.widths[variable] > table.states[variable]:
            codes, kept = table.codes[table.columns[variable]], 0
            for i in range(rows):
                row = order[i]
                order[kept] = row
                kept += codes[row] < table.states[variable]
            rows = kept
    for i in range(rows):
        breaks[i] = 0
    for level in range(base.size):
        codes, mark = table.codes[table.columns[base[level]]], _NEW_STRATUM if level < base.size - 1 else _NEW_CELL
        for i in range(1, rows):
            breaks[i] = greater(breaks[i], mark * (codes[order[i]] != codes[order[i - 1]]))
    breaks[rows] = _NEW_STRATUM
    return rows


@helper
def tally_sorted(table: Table, scratch: SortScratch, tallies: Tallies, rows: int, child: int, extra: int) -> Sizes:
    """Fill the lists from what `sort_rows` left."""
    lists, states, in_stratum, in_cell = tallies.counts, tallies.child_states, tallies.in_stratum, scratch.in_cell
    met_in_cell, met_in_stratum = scratch.met_in_cell, scratch.met_in_stratum
    codes, child_codes = table.codes[table.columns[extra]], table.codes[table.columns[child]]
    cells = by_extra = by_child = strata = area = by_child_before = cell_states = stratum_states = total = 0
    for i in range(rows):
        row = scratch.order[0, i]
        x = codes[row]
        if x < table.states[extra]:
            met_in_cell[cell_states] = x
            cell_states += in_cell[x] == 0
            in_cell[x] += table.weights[row] if table.weights.size else 1
        if scratch.breaks[i + 1]:  # the base cell ends here
            state, cell_total = child_codes[row], 0
            for j in range(cell_states):
                y = met_in_cell[j]
                lists[CELLS, cells], states[CELLS, cells] = in_cell[y], state
                cells += 1
                met_in_stratum[stratum_states] = y
                stratum_states += in_stratum[y] == 0
                in_stratum[y] += in_cell[y]
                cell_total += in_cell[y]
                in_cell[y] = 0
            lists[BY_CHILD, by_child], states[BY_CHILD, by_child] = cell_total, state
            by_child, total, cell_states = by_child + (cell_total > 0), total + cell_total, 0
            if scratch.breaks[i + 1] == _NEW_STRATUM and total:
                for j in range(stratum_states):
                    lists[BY_EXTRA, by_extra + j] = in_stratum[met_in_stratum[j]]
                    in_stratum[met_in_stratum[j]] = 0
                lists[STRATA, strata] = total
                area += (by_child - by_child_before) * stratum_states
                by_extra, strata, by_child_before = by_extra + stratum_states, strata + 1, by_child
                stratum_states = total = 0
    return Sizes(cells, by_extra, by_child, strata, area)
