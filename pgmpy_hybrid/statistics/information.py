"""Mutual information, for single tables and for all pairs."""

from __future__ import annotations

from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..kernels.matrices import mirror_and_sum
from ..kernels.measure import Requests
from ..kernels.reduce import INFORMATION
from ..runtime.progress import Progress
from ..runtime.workers import Workers
from .counting import measure_all, requests, table_seconds
from .measures import new_measure
from .table import Table

_MAX_BLOCK_PAIRS = 1 << 15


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


def pair_matrix(table: Table, workers: Workers, progress: Progress, value: PairValue | None = None) -> PairMatrix:
    """`value(dependence, x, y)` of every pair, which by default is the mutual information."""
    n = table.variables
    matrix, measure = np.empty((n, n)), new_measure(table, INFORMATION)
    pairs_before = np.cumsum(np.arange(n, 0, -1) - 1)
    seconds = pairs_before[-1] * table_seconds(table) / 4
    blocks = int(max(pairs_before[-1] / _MAX_BLOCK_PAIRS, seconds / 0.02, min(2 * workers.count, seconds / 5e-4), 1))
    cuts = np.searchsorted(pairs_before, np.linspace(0, pairs_before[-1], min(blocks, n) + 1)[1:-1])
    spans = list(pairwise(sorted({0, *cuts.tolist(), n})))

    def fill(span: tuple[int, int]) -> None:
        variables = np.arange(*span)
        above = np.arange(n) > variables[:, None]
        owners, y = np.repeat(variables - span[0], n - 1 - variables), np.broadcast_to(np.arange(n), above.shape)[above]
        batch = requests(variables, np.empty((len(variables), 0)), y, owners)
        found = Dependence(*measure_all(table, batch, measure, workers, share=False))
        matrix[span[0] : span[1]][above] = value(found, owners + span[0], y) if value else found.information
        progress.advance(1 / len(spans))

    workers.map(fill, spans, seconds)
    return symmetric(matrix)


def canonical_order(table: Table, pairs: PairMatrix, label_ranks: np.ndarray) -> np.ndarray:
    """An order of the variables that the data decides; labels only settle it between exact look-alikes.

    Learners work in this order, so ties and random draws do not depend on how columns are arranged or named.
    """
    most_common = np.maximum.reduceat(table.totals, table.first_state)[:-1]
    return np.lexsort((label_ranks, most_common, pairs.sums, table.states[:-1]))
