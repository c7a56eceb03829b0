"""Mutual information, for single tables and for all pairs."""

from __future__ import annotations

from collections.abc import Callable
from functools import singledispatch
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..kernels.matrices import mirror_and_sum
from ..kernels.measure import Requests
from ..kernels.pairs import TILE, count_shared, measure_pairs
from ..kernels.reduce import INFORMATION
from ..runtime.progress import Progress
from ..runtime.workers import Workers
from .counting import TASK_SECONDS, measure_all, requests, table_seconds
from .measures import new_measure
from .table import MAX_BITSET_STATES, Table

_SPAN_PAIRS = 1 << 15  # so that their results stay in cache
_LEAST_SPAN_VARIABLES = 16  # a span reads all later bitsets, and fewer would leave its tiles part empty
_LEAST_SPAN_SECONDS = 5e-4  # a span costs about a tenth of this in Python
_PAIR_SECONDS, _CELL_SECONDS, _BIT_SECONDS = 1e-8, 2e-9, 1e-12  # to reduce a table, a cell of it, and to count a row


class Dependence(NamedTuple):
    """Arrays with an entry for each table of X and Y given Z, over the rows that hold all of them."""

    total: np.ndarray  # rows times I(X;Y|Z), in nats
    freedom: np.ndarray  # degrees of freedom, from the non-empty rows and columns of each stratum
    area: np.ndarray  # cells in those rows and columns
    rows: np.ndarray
    entropies: np.ndarray  # rows times H(X|Z) + H(Y|Z)

    @property
    def information(self) -> np.ndarray:
        return self.total / np.maximum(self.rows, 1e-300)


PairValue = Callable[[Dependence, np.ndarray, np.ndarray], np.ndarray]


class PairMatrix(NamedTuple):
    """A symmetric matrix with a zero diagonal, and row sums that do not depend on the variables' order."""

    values: np.ndarray
    sums: np.ndarray


def dependence(table: Table, batch: Requests, workers: Workers) -> Dependence:
    """Measure each child against each of its extras, given its parents."""
    return Dependence(*measure_all(table, batch, new_measure(table, INFORMATION), workers))


def symmetric(upper: np.ndarray) -> PairMatrix:
    """Complete, in place, a matrix of which only the part above the diagonal is filled in."""
    sums = np.zeros(len(upper), np.int64)
    mirror_and_sum(upper, sums)
    return PairMatrix(upper, sums)


@singledispatch  # a `SpreadTable` has its own
def pair_matrix(table: Table, workers: Workers, progress: Progress, value: PairValue | None = None) -> PairMatrix:
    """`value(dependence, x, y)` of every pair, which by default is the mutual information."""
    n = table.variables
    matrix, pairs = np.empty((n, n)), _AllPairs(table, workers)
    spans = pairs.spans()

    def fill(span: tuple[int, int]) -> None:
        low, high = span
        above = np.arange(n) > np.arange(low, high)[:, None]
        found = pairs.measure(low, above)
        matrix[low:high][above] = value(found, *_listed(above, low)) if value else found.information
        progress.advance(1 / len(spans))

    workers.map(fill, spans, pairs.seconds)
    return symmetric(matrix)


class _AllPairs:
    """Measures each variable against all later ones, a span of variables at a time.

    Rows without weights are counted by one product of all the bitsets. Any other pair is a table like any other.
    """

    def __init__(self, table: Table, workers: Workers) -> None:
        self._table, self._workers, self._measure = table, workers, new_measure(table, INFORMATION)
        widths, first_bit = table.widths[:-1], table.first_bit[:-1]
        self._in_product = (first_bit >= 0) & (not table.weights.size)
        sizes = (widths - 1) * self._in_product  # the last code's counts follow from the others'
        self._places = np.zeros(len(widths) + 1, np.int64)  # [variable + 1]: where its bitsets start in the list
        sizes.cumsum(out=self._places[1:])
        self._bitsets = (first_bit - self._places[:-1]).repeat(sizes) + np.arange(self._places[-1])
        self._later = np.arange(len(widths) - 1, -1, -1)  # [variable]: its pairs
        tables = self._later - self._in_product * (self._in_product.sum() - self._in_product.cumsum())
        cells = sizes * (self._places[-1] - self._places[:-1])
        cell_seconds = _CELL_SECONDS + table.rows * _BIT_SECONDS
        self._elapsed = (
            self._later * _PAIR_SECONDS + cells * cell_seconds + tables * table_seconds(table) / 4
        ).cumsum()
        self.seconds = float(self._elapsed[-1])  # a rough guess

    def spans(self) -> list[tuple[int, int]]:
        """Runs of variables that take about equally long."""
        n = len(self._later)
        for_cache = min(n * n / 2 / _SPAN_PAIRS, n / _LEAST_SPAN_VARIABLES)
        for_threads = min(2 * self._workers.count, self.seconds / _LEAST_SPAN_SECONDS)
        count = int(min(max(for_cache, for_threads, self.seconds / TASK_SECONDS, 1), n))
        cuts = self._elapsed.searchsorted(np.arange(1, count) * (self.seconds / count))
        return list(pairwise(sorted({0, *cuts.tolist(), n})))

    def measure(self, low: int, above: np.ndarray) -> Dependence:
        """The pairs that `above[x - low, y]` marks, which are all that have x < y."""
        high = low + len(above)
        out = np.empty((self._later[low:high].sum(), len(Dependence._fields)))
        if self._in_product[low:high].any():
            self._from_product(low, high, out)
        if not self._in_product[low:].all():
            others = ~(self._in_product[low:high, None] & self._in_product)
            x, y = _listed(above & others, low)
            batch = requests(np.arange(low, high), np.empty((high - low, 0)), y, x - low)
            out[others[above]] = measure_all(self._table, batch, self._measure, self._workers, share=False).T
        return Dependence(*out.T)

    def _from_product(self, low: int, high: int, out: np.ndarray) -> None:
        table, measure, places = self._table, self._measure, self._places[low:] - self._places[low]
        shared = np.zeros([-(-size // TILE) * TILE for size in (places[high - low], places[-1])], np.int64)
        listed = np.zeros(shared.shape[1], np.int64)  # any bitset will do to fill the last tile
        listed[: places[-1]] = self._bitsets[self._places[low] :]
        count_shared(table.bits, listed, shared)
        fields = [field[low:-1] for field in (table.states, table.widths, table.first_state)]
        variables = np.array([*fields, np.where(self._in_product[low:], places[:-1], -1)]).T.copy()
        by_y = np.zeros(MAX_BITSET_STATES, np.int64)
        measure_pairs(shared, variables, table.row_counts, measure.unit, measure.n_log_n, measure.grid, by_y, out)


def _listed(marks: np.ndarray, low: int) -> tuple[np.ndarray, np.ndarray]:
    """The x and the y of the pairs in `marks[x - low, y]`."""
    x, y = marks.nonzero()
    return x + low, y


def canonical_order(table: Table, pairs: PairMatrix, label_ranks: np.ndarray) -> np.ndarray:
    """An order of the variables that the data decides; labels only settle it between exact look-alikes.

    Learners work in this order, so ties and random draws do not depend on how columns are arranged or named.
    """
    most_common = np.maximum.reduceat(table.totals, table.first_state)[:-1]
    return np.lexsort((label_ranks, most_common, pairs.sums, table.states[:-1]))
