"""Bounded samples of a tall table. The rows' content decides them, so any order or partitioning gives the same."""

from __future__ import annotations

from functools import cached_property
from typing import Protocol

import numpy as np

from ..runtime.progress import Progress
from ..runtime.workers import Workers
from .information import PairMatrix, pair_matrix
from .keys import Repeats
from .table import Table, build_table

FEWEST_SAMPLED = 25_000  # rows. After samples of this size, graphs scored as well as from a search on all rows
_LEAST_THINNING = 5  # a larger share of the rows saves less than another search costs
# A second sample shows most of the arcs that are too weak for the first, and spares searching around them on all rows.
_LEAST_GROWTH, _MOST_GROWTH = 3, 8
_MOST_CELLS = 1 << 25  # in that sample: 64 MB
_DISTINCT_ROWS = 1 << 14  # these give the share of copies to within 1%


class Keyed(Protocol):
    """See `KeyedRows`, whose rows are in memory."""

    @property
    def table(self) -> Table: ...

    def at(self, units: np.ndarray) -> np.ndarray: ...

    def lowest(self, count: int) -> Repeats: ...

    def codes(self, wanted: np.ndarray) -> np.ndarray: ...


def is_tall(rows: int) -> bool:
    return rows >= _LEAST_THINNING * FEWEST_SAMPLED


def largest_sample(rows: int, variables: int) -> int:
    """The rows of a tall table's largest sample."""
    growth = min(rows // (_LEAST_THINNING * FEWEST_SAMPLED), _MOST_GROWTH, _MOST_CELLS // (variables * FEWEST_SAMPLED))
    return FEWEST_SAMPLED * (growth if growth >= _LEAST_GROWTH else 1)


def even_places(total: int, count: int) -> np.ndarray:
    """The middles of `count` equal parts of `range(total)`."""
    return ((np.arange(count) + 0.5) * (total / count)).astype(np.int64)


class Excerpt:
    """What is drawn from a tall table.

    `samples` have no weights, and the smallest is first. They take rows at even steps of weight in the order of the
    keys, so a row that is heavy or recurs is taken in proportion. `repeats` describes a sample of the distinct rows.
    """

    def __init__(self, keyed: Keyed, workers: Workers) -> None:
        self._table, self._workers, table = keyed.table, workers, keyed.table
        size = largest_sample(table.rows, table.variables)
        drawn = keyed.at(even_places(int(table.totals[-1]), size))
        self._drawn = [drawn] if size == FEWEST_SAMPLED else [drawn[even_places(size, FEWEST_SAMPLED)], drawn]
        # More than any column has states, which shows whether one column determines the rest.
        self.repeats = keyed.lowest(max(_DISTINCT_ROWS, int(table.widths.max()) + 1))
        keys = np.sort(np.append(drawn, self.repeats.keys))
        self._keys = keys[np.append(True, keys[1:] != keys[:-1])]
        self._codes = keyed.codes(self._keys)

    @cached_property
    def samples(self) -> list[Table]:
        return [self._table_of(keys, None) for keys in self._drawn]

    @cached_property
    def pairs(self) -> PairMatrix:
        """The mutual information in the largest sample."""
        return pair_matrix(self.samples[-1], self._workers, Progress())

    def stand_in(self) -> Table:
        """A small table with about the same proportions: the rows of `repeats`, and then a sample of the others."""
        others = self._drawn[0][self._drawn[0] > self.repeats.keys[-1]]
        each = max(1, (self._table.totals[-1] - self.repeats.units.sum()) // max(len(others), 1))
        weights = np.append(self.repeats.units, np.full(len(others), each)).astype(float)
        return self._table_of(np.append(self.repeats.keys, others), weights)

    def _table_of(self, keys: np.ndarray, weights: np.ndarray | None) -> Table:
        codes = self._codes.take(self._keys.searchsorted(keys), axis=1)
        return build_table(codes, self._table.states[:-1], self._table.widths[:-1], weights, self._workers)
