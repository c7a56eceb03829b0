"""The weight of every possible edge of a tree."""

from __future__ import annotations

from collections.abc import Callable
from itertools import combinations

import numpy as np
from scipy.special import xlogy

from ..kernels.chance import expected_joint_terms
from ..runtime.progress import Progress
from ..runtime.workers import Workers
from ..scores.mixed import default_score
from ..scores.priors import arc_costs
from ..statistics.counting import requests
from ..statistics.information import Dependence, PairMatrix, pair_matrix, symmetric
from ..statistics.regression import any_pair_matrix
from ..statistics.sample import Sample
from ..statistics.table import Table, rows_in_state

WEIGHT_NAMES = ("mutual_info", "adjusted_mutual_info", "normalized_mutual_info")
_GRID = 2.0**40
_BATCH_PAIRS = 1 << 20

# A name, or a function of the table and two variables.
Weight = str | Callable[[Table, int, int], float]


def edge_weights(table: Table, weight: Weight, workers: Workers, progress: Progress) -> PairMatrix:
    """Each pair is measured on the rows that hold both. The named weights are scikit-learn's."""
    if callable(weight):
        matrix = np.zeros((table.variables, table.variables))
        for x, y in combinations(range(table.variables), 2):
            matrix[x, y] = weight(table, x, y)
            progress.advance(2 / table.variables / (table.variables - 1))
        return symmetric(matrix)
    if weight == "mutual_info" and table.is_complete:
        return pair_matrix(table, workers, progress)
    chance = _chance_information(table, workers) if weight == "adjusted_mutual_info" else None

    def value(found: Dependence, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        total = found.total if table.is_complete else _discounted(found, table.sample_size)
        if weight == "mutual_info":
            return total / np.maximum(found.rows, 1e-300)
        expected = 0.0 if chance is None else chance[x, y]
        room = found.entropies / 2 - expected
        # scikit-learn calls two constant columns a perfect match. With gaps, that would be any pair with one row.
        constants = 1.0 * (found.entropies == 0) * table.is_complete
        return np.divide(total - expected, room, out=constants, where=room > 1e-9)

    return pair_matrix(table, workers, progress, value)


def conditional_weights(table: Table, given: int, weight: Weight, workers: Workers, progress: Progress) -> np.ndarray:
    """The mean of `edge_weights` within each state of `given`."""
    shares = table.state_totals(given) / table.state_totals(given).sum()
    total = np.zeros((table.variables, table.variables))
    for state in np.flatnonzero(shares).tolist():
        part = rows_in_state(table, given, state, workers)
        values = edge_weights(part, weight, workers, Progress()).values
        values *= shares[state] * _GRID
        total += np.rint(values, out=values)  # whole numbers add up to the same in any order
        progress.advance(shares[state])
    total /= _GRID
    return total


def _discounted(found: Dependence, rows: float) -> np.ndarray:
    """Take off what chance could add to a pair for having fewer rows than the table, or sparse columns would win."""
    chance = (found.freedom + 3 * np.sqrt(2 * found.freedom) + 4) / 2
    return np.maximum(found.total - chance * (1 - found.rows / rows), 0)


def _chance_information(table: Table, workers: Workers) -> np.ndarray:
    """N times the expected information of shuffled columns. Gaps are taken to be spread evenly over the states."""
    rows = float(max(1, round(table.sample_size)))
    margins = [np.sort(table.state_totals(v)) for v in range(table.variables)]
    margins = [np.diff(np.rint(m.cumsum() * (rows / max(m.sum(), 1e-300))), prepend=0) for m in margins]
    counts, kinds = np.unique(np.concatenate(margins), return_inverse=True)
    steps = np.arange(min(rows + 1, 1 << 16))
    logs, terms = xlogy(steps, steps), np.zeros((len(counts), len(counts)))
    workers.map(
        lambda i: expected_joint_terms(counts[i], counts[i:], rows, logs, terms[i, i:]),
        range(len(counts)),
        seconds=terms.size * 1e-6,
    )
    terms += np.triu(terms, 1).T
    starts = np.cumsum([0, *map(len, margins[:-1])])
    by_variable = np.array([terms[own].sum(axis=0) for own in np.split(kinds, starts[1:])])
    joint = np.array([np.add.reduceat(row[kinds], starts) for row in by_variable])
    own = np.add.reduceat(xlogy(counts, counts)[kinds], starts)
    return np.asarray((joint + joint.T) / 2 - (own + own[:, None]) + xlogy(rows, rows))


def shortening_pairs(sample: Sample, workers: Workers, progress: Progress) -> np.ndarray:
    """Which pairs shorten the default description? Two discrete variables must do so either way round."""
    size, score = sample.table.variables, default_score(sample, workers)
    least = arc_costs(np.where(sample.discrete, sample.table.states, 2)[:-1]).min()
    # A pair whose information does not even pay for naming the arc is not scored.
    shortens = any_pair_matrix(sample, workers, progress, lambda found, x, y: 1.0 * (found.total > least)).values > 0
    step = 1 + _BATCH_PAIRS // size
    for start in range(0, size, step):
        block = shortens[start : start + step]
        owners, parents = np.nonzero(block)
        batch = requests(start + np.arange(len(block)), np.empty((len(block), 0)), parents, owners)
        block[owners, parents] = score.gains(batch) > score.tolerance
    # A U-shaped effect shows only one way round, so one way is enough for a measurement.
    discrete = sample.discrete[:-1]
    return np.where(discrete & discrete[:, None], shortens & shortens.T, shortens | shortens.T)
