"""A table whose rows are spread over parts. The parts count, and the sums are measured as rows in memory would be."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ..kernels.measure import Requests
from ..kernels.reduce import INFORMATION, Measure
from ..runtime.progress import Progress
from ..runtime.workers import Workers
from . import summing
from .counting import measure_all, requests
from .information import PairMatrix, PairValue, dependence, pair_matrix, symmetric
from .parts import OnePart, Part, Parts, Result, added, added_counts
from .table import Table, build_table, new_codes, reweighted, rows_in_state

_BLOCK_PAIRS = 1 << 19  # measured at a time; their tables fill about one pass


class _Elsewhere(NamedTuple):
    parts: Parts
    shape: tuple[int, int]  # that the codes would have


class SpreadTable(Table):
    """All that a `Table` says of its variables holds here too, and it can be reordered and discounted.

    In place of `codes` it has the parts, so a kernel refuses it. `weights` holds only the heaviest, if there are any.
    """

    __slots__ = ()

    @classmethod
    def of(cls, parts: Parts, states: np.ndarray, widths: np.ndarray, unit: float) -> SpreadTable:
        """Each of `parts` is a `Part`."""
        totals, row_counts, heaviest = parts.total(_margins, _joined_margins)
        layout = build_table(new_codes(len(states), 0), states, widths, None, Workers())
        codes: Any = _Elsewhere(parts, (len(states) + 1, int(row_counts[-1])))
        weights = np.array([heaviest] if heaviest > 1 else [], np.int64)
        layout = layout._replace(first_bit=np.full_like(layout.first_bit, -1))  # the bitsets are in the parts
        return cls(*layout._replace(codes=codes, weights=weights, unit=unit, totals=totals, row_counts=row_counts))

    @property
    def layout(self) -> Table:
        """The same without its rows, which is small enough to send anywhere."""
        return Table(*self)._replace(codes=new_codes(self.variables, 0))

    def total(self, function: Callable[..., Result], combine: Callable[[list[Result]], Result], *shared: Any) -> Result:
        """`Parts.total`, with each part's variables in this table's order."""
        return self._parts.total(_in_order, combine, self.columns[:-1], function, *shared)

    def map(self, function: Callable[..., Any], *shared: Any) -> Parts:
        """Likewise for `Parts.map`."""
        return self._parts.map(_in_order, self.columns[:-1], function, *shared)

    def changed(self, function: Callable[..., Part], *shared: Any) -> SpreadTable:
        """The table of the parts that `function` makes, which have the same states and widths."""
        return self.of(self.map(function, *shared), self.states[:-1], self.widths[:-1], self.unit)

    def recoded(
        self, function: Callable[..., Part], states: np.ndarray, widths: np.ndarray, *shared: Any
    ) -> SpreadTable:
        """The table of the parts that `function(part, states, widths, *shared)` makes."""
        return self.of(self.map(function, states, widths, *shared), states, widths, self.unit)

    def trimmed(self, most: float) -> SpreadTable:
        """With a weight of one observation for each row that has more than `most`."""
        return self.changed(_trimmed, most / self.unit, max(1, round(1 / self.unit)))

    @property
    def _parts(self) -> Parts:
        assert isinstance(self.codes, _Elsewhere)
        return self.codes.parts


def as_spread(table: Table, values: dict[int, np.ndarray]) -> SpreadTable:
    """Rows in memory are a single part, whose measurements are `values`."""
    if isinstance(table, SpreadTable):
        return table
    return SpreadTable.of(
        OnePart(Part(0, table._replace(unit=1.0), values)), table.states[:-1], table.widths[:-1], table.unit
    )


@measure_all.register
def _measure_all(table: SpreadTable, batch: Requests, measure: Measure, workers: Workers) -> np.ndarray:
    out, layout = np.empty((len(batch.extras), 5 if measure.kind == INFORMATION else 1)), table.layout
    for places, part, is_dense in summing.passes(layout, batch):
        if is_dense:
            counts = table.total(summing.dense_counts, added_counts, part)
            summing.measure_dense(layout, part, measure, counts, out[places])
        else:
            members = summing.members_of(layout, part)
            cells = table.total(summing.occupied_cells, summing.merged_cells, members)
            out[places] = measure_all(cells.as_table(layout, members, workers), part, measure, workers).T
    return out.T


@pair_matrix.register
def _pair_matrix(
    table: SpreadTable, workers: Workers, progress: Progress, value: PairValue | None = None
) -> PairMatrix:
    size = table.variables
    matrix, step = np.empty((size, size)), max(1, _BLOCK_PAIRS // size)
    for low in range(0, size, step):
        children = np.arange(low, min(low + step, size))
        owners, y = np.nonzero(np.arange(size) > children[:, None])
        x = children[owners]
        found = dependence(table, requests(children, np.empty((len(children), 0)), y, owners), workers)
        matrix[x, y] = value(found, x, y) if value else found.information
        progress.advance(len(children) / size)
    return symmetric(matrix)


@rows_in_state.register
def _rows_in_state(table: SpreadTable, variable: int, state: int, workers: Workers) -> SpreadTable:
    return table.changed(_part_in_state, variable, state)


def _in_order(part: Part, order: np.ndarray, function: Callable[..., Any], *shared: Any) -> Any:
    return function(part.reordered(order), *shared)


def _margins(part: Part) -> tuple[np.ndarray, np.ndarray, int]:
    return part.table.totals, part.table.row_counts, int(part.table.weights.max(initial=1))


def _joined_margins(results: list[Any]) -> tuple[np.ndarray, np.ndarray, int]:
    totals, row_counts, heaviest = map(list, zip(*results, strict=True))
    return added(totals), added(row_counts), max(heaviest)


def _part_in_state(part: Part, variable: int, state: int) -> Part:
    return Part(part.number, rows_in_state(part.table, variable, state, Workers()))


def _trimmed(part: Part, most: float, one: int) -> Part:
    return replace(part, table=reweighted(part.table, np.where(part.units > most, one, part.units) * 1.0, Workers()))
