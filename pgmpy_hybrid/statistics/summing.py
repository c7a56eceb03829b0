"""The counts of a batch of tables, as each part returns them: every cell, or else only the cells that hold a row."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..kernels.count import MAX_DENSE_CELLS, new_count_scratch
from ..kernels.measure import Requests
from ..kernels.reduce import Measure
from ..kernels.summed import count_tables, measure_tables
from ..kernels.tallies import new_tallies
from ..runtime.workers import Workers
from .counting import owners_of, part_of
from .parts import Part, narrowed
from .table import Table, build_table, new_codes

PASS_CELLS = 1 << 22  # a part returns up to 32 MB at a time
MAX_OCCUPIED_CELLS = 1 << 22  # of one table; with more, its cells would be the rows all over again


def passes(table: Table, batch: Requests) -> Iterator[tuple[slice, Requests, bool]]:
    """For each pass over the rows: some successive extras, their requests, and whether to lay those tables out."""
    cells, owners = _cells(table, batch), owners_of(batch)
    ends, low = np.where(cells > MAX_DENSE_CELLS, PASS_CELLS + 1, cells).cumsum(), 0
    joint_cells = np.exp(min(np.log(table.widths[members_of(table, batch)]).sum(), 100))
    if len(cells) and ends[-1] > PASS_CELLS and joint_cells <= MAX_DENSE_CELLS:
        yield slice(None), batch, False  # they are all margins of one small table
        return
    while low < len(cells):
        high = max(low + 1, int(ends.searchsorted((ends[low - 1] if low else 0) + PASS_CELLS, "right")))
        yield slice(low, high), part_of(batch, owners, slice(low, high)), bool(cells[low] <= MAX_DENSE_CELLS)
        low = high


def dense_counts(part: Part, batch: Requests) -> np.ndarray:
    """The tables end to end, in units."""
    table, starts = part.table, _starts(part.table, batch)
    counts = np.zeros(starts[-1], np.int64)
    if table.rows:
        room = np.empty(MAX_DENSE_CELLS, np.int64)
        scratch = new_count_scratch(table.rows)._replace(most_cells=len(room), may_shrink=False, counts=room)
        count_tables(table, batch, scratch, _base_room(batch), starts, counts)
    return narrowed(counts)


def measure_dense(table: Table, batch: Requests, measure: Measure, counts: np.ndarray, out: np.ndarray) -> None:
    """Fill `out[extra, value]` from the sum of `dense_counts`."""
    starts = _starts(table, batch)
    tallies = new_tallies(int(np.diff(starts).max()), int(table.widths.max()))
    measure_tables(table, batch, measure, tallies, _base_room(batch), starts, counts.astype(np.int64), out)


def _cells(table: Table, batch: Requests) -> np.ndarray:
    """`[extra]`, as floats, since they can pass any integer."""
    bases = table.widths[batch.parents].prod(axis=1, dtype=float) * table.widths[batch.children]
    return np.asarray(bases.repeat(np.diff(batch.starts)) * table.widths[batch.extras])


def _starts(table: Table, batch: Requests) -> np.ndarray:
    return np.append(0, _cells(table, batch).cumsum()).astype(np.int64)


def _base_room(batch: Requests) -> np.ndarray:
    return np.empty(batch.parents.shape[1] + 1, np.int64)


class Cells(NamedTuple):
    """The joint values of some variables that occur."""

    codes: np.ndarray  # [member, cell]
    units: np.ndarray  # [cell]

    def as_table(self, whole: Table, members: np.ndarray, workers: Workers) -> Table:
        """A row for each cell, with the variables numbered as in `whole`. All but the members are constants."""
        codes = new_codes(*self.codes.shape)
        codes[:-1] = self.codes
        table = build_table(codes, whole.states[members], whole.widths[members], self.units * 1.0, workers)
        places = np.full(whole.variables, table.nothing)
        places[members] = np.arange(len(members))
        return table.reordered(places)


def members_of(table: Table, batch: Requests) -> np.ndarray:
    """The variables in any table of the batch."""
    return np.setdiff1d(np.concatenate([batch.children, batch.parents.ravel(), batch.extras]), [-1, table.nothing])


def occupied_cells(part: Part, members: np.ndarray) -> Cells:
    return merged_cells([Cells(part.table.codes[part.table.columns[members]], part.units)])


def merged_cells(results: list[Cells]) -> Cells:
    codes, units = (np.concatenate(field, axis=-1) for field in zip(*results, strict=True))
    order = np.lexsort(codes)
    codes, is_first = codes[:, order], np.ones(len(order), bool)
    is_first[1:] = (codes[:, 1:] != codes[:, :-1]).any(axis=0)
    if is_first.sum() > MAX_OCCUPIED_CELLS:
        raise ValueError(
            f"A family of {len(codes)} variables has over {MAX_OCCUPIED_CELLS:,} joint values that occur, which is "
            "the limit for a Dask frame. Give it fewer parents."
        )
    return Cells(codes[:, is_first], np.add.reduceat(units[order], np.flatnonzero(is_first)))
