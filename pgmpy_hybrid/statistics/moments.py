"""The features that regression sees of each variable, and their second moments, which add up over rows.

Features are whole numbers, so their products add up exactly and no result depends on the order of the rows.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from .table import Table

SCALE = 1024.0  # steps in a standard deviation
NOISE_FLOOR = 1e-5  # of a feature's variance: well above what rounding to those steps adds
MAX_INDICATORS = 63  # rarer states share the commonest one's level, since a family costs the cube of its features
_FEWEST_A_STATE = 5  # observations; a curve can single out fewer, and would seem to explain them exactly
CURVES = 3
_KNOT = 862.0  # the normal score of the 0.8 quantile, in steps
_CHUNK_CELLS = 1 << 20  # features are made for this many cells at a time

# Makes `[feature, row]` for some of the rows.
Features = Callable[[slice | np.ndarray], np.ndarray]


class Amount(NamedTuple):
    """A measurement that acts smoothly. The arrays are float32 `[row]`, in steps, with 0 for a gap."""

    line: np.ndarray  # its main feature: the standardised value, or the normal score
    normal: np.ndarray  # its normal score
    entropy: float  # of its distinct values, in nats
    is_straight: bool = False  # no regression uses its curves

    def take(self, rows: np.ndarray) -> Amount:
        return self._replace(line=self.line[rows], normal=self.normal[rows])

    def features(self, rows: slice | np.ndarray) -> np.ndarray:
        """The line, and curves that let an effect bend at the 0.2, 0.5 and 0.8 quantiles.

        Each curve is even or odd, so that a measurement and its negative give the very same fits.
        """
        normal = self.normal[rows]
        size = np.abs(normal)
        return np.array([self.line[rows], size, np.maximum(size, _KNOT), np.maximum(np.minimum(normal, _KNOT), -_KNOT)])


def indicators(codes: np.ndarray, totals: np.ndarray) -> Features:
    """One for each state but the commonest and the very rare, by their `totals`. A gap gets the state's share."""
    count = min(np.count_nonzero(totals >= _FEWEST_A_STATE), MAX_INDICATORS + 1)
    states = np.argsort(-totals, kind="stable")[1:count]
    by_code = np.zeros((len(states), len(totals) + 1), np.float32)
    by_code[np.arange(len(states)), states] = SCALE
    by_code[:, -1] = np.rint(SCALE * totals[states] / max(totals.sum(), 1e-300))
    return lambda rows: by_code.take(codes[rows], axis=1)


def features_of(table: Table, amounts: dict[int, Amount], variable: int) -> Features:
    if variable in amounts:
        return amounts[variable].features
    return indicators(table.column(variable), table.state_totals(variable))


class Correlations(NamedTuple):
    """Of the features of several blocks, each of which is `first[block]:first[block + 1]`."""

    matrix: np.ndarray
    first: np.ndarray

    def of(self, block: int) -> np.ndarray:
        return np.arange(self.first[block], self.first[block + 1])

    @property
    def owners(self) -> np.ndarray:
        return np.arange(len(self.first) - 1).repeat(np.diff(self.first))


def picked(blocks: Sequence[Features], found: Correlations, features: np.ndarray) -> Features:
    """Some of the features of `blocks`, by their places in `found`."""
    owners = found.first.searchsorted(features, "right") - 1
    places = list(zip(owners.tolist(), (features - found.first[owners]).tolist(), strict=True))

    def make(rows: slice | np.ndarray) -> np.ndarray:
        made = {owner: blocks[owner](rows) for owner, _ in places}
        return np.array([made[owner][place] for owner, place in places])

    return make


def correlate(blocks: Sequence[Features], table: Table, rows: np.ndarray | None = None) -> Correlations:
    """Over the given rows of the table, or all of them, with its weights."""
    return correlations(
        products_of(blocks, table.weights, weight_scale(table), table.rows if rows is None else rows), blocks
    )


def weight_scale(table: Table) -> float:
    """What brings the table's weights to a mean of 1, or 0 where it has none."""
    return float(table.rows / table.totals[-1]) if table.weights.size else 0.0


def products_of(blocks: Sequence[Features], weights: np.ndarray, scale: float, rows: np.ndarray | int) -> np.ndarray:
    """The sums of products of all features and a constant, over these rows or so many."""
    first = _first_features(blocks)
    products, count = np.zeros((first[-1] + 1, first[-1] + 1)), rows if isinstance(rows, int) else len(rows)
    step = max(len(products), _CHUNK_CELLS // len(products))
    for start in range(0, count, step):
        part = slice(start, start + step) if isinstance(rows, int) else rows[start : start + step]
        chunk = np.empty((len(products), min(step, count - start)))
        chunk[-1] = SCALE  # a constant, whose products give the means
        for block, low, high in zip(blocks, first, first[1:], strict=False):
            chunk[low:high] = block(part)
        if scale:
            chunk = np.rint(chunk * np.sqrt(weights[part] * scale))
        products += chunk @ chunk.T
    return products


def _first_features(blocks: Sequence[Features]) -> np.ndarray:
    return np.cumsum([0, *(len(block(slice(0))) for block in blocks)])


def correlations(products: np.ndarray, blocks: Sequence[Features]) -> Correlations:
    """From what `products_of` gives."""
    means = products[-1, :-1] / np.sqrt(max(products[-1, -1], 1))
    centred = products[:-1, :-1] - np.outer(means, means)
    variances = centred.diagonal()
    varies = variances > NOISE_FLOOR * products.diagonal()[:-1]
    scales = np.divide(1, np.sqrt(np.maximum(variances, 0)), out=np.zeros(len(means)), where=varies)
    centred *= np.outer(scales, scales)
    return Correlations(centred, _first_features(blocks))
