"""A measurement by the order of its values, which no change of scale or offset alters."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property

import numpy as np
from scipy.special import entr, ndtri

from ..runtime.workers import Workers
from ..statistics.moments import SCALE, Amount
from ..statistics.recoding import recoded
from ..statistics.table import Table

_MAX_DEVIATIONS = 30  # a standardised value is clipped here, so that products of features stay exact


class Ranked:
    """`values[row]` is NaN for a gap. A *level* is one distinct value, and they are numbered from the lowest."""

    def __init__(self, values: np.ndarray, weights: np.ndarray | None = None) -> None:
        self.weights = weights  # [row]: the observations that it stands for, or None for one each
        distinct, levels = np.unique(values, return_inverse=True)  # the gaps come last, as one level
        self.distinct = distinct[~np.isnan(distinct)]  # [level]
        self.levels = levels.astype(np.int32)  # [row]; the number of levels for a gap
        self.totals = np.bincount(self.levels, weights)[: len(self.distinct)].astype(float)  # [level]
        self.size = float(self.totals.sum())

    @cached_property
    def quantiles(self) -> np.ndarray:
        """`[level]`: the share of the observations below its middle."""
        return np.asarray((self.totals.cumsum() - self.totals / 2) / self.size)

    @property
    def entropy(self) -> float:
        return float(entr(self.totals / self.size).sum())

    def normal_scores(self) -> np.ndarray:
        """`[row]`: the standard normal values in the same order, as a feature."""
        return self._feature(ndtri(np.clip(self.quantiles, 1e-12, 1 - 1e-12)))

    def normal_amount(self) -> Amount:
        """The amount whose line is its normal score."""
        normal = self.normal_scores()
        return Amount(normal, normal, self.entropy)

    def standardised(self) -> np.ndarray:
        """`[row]`: the values themselves, as a feature."""
        return self._feature(self.distinct / max(np.abs(self.distinct).max(), 1e-300))

    def even_cuts(self, ranges: int) -> np.ndarray:
        """The first level of each range but the lowest, for ranges about equally full. Ties can make them fewer."""
        cuts = np.unique(self.quantiles.searchsorted(np.arange(1, ranges) / ranges + 1e-12))
        return np.asarray(cuts[(cuts > 0) & (cuts < len(self.distinct))])

    def codes(self, cuts: np.ndarray) -> np.ndarray:
        """`[row]`: its range, or the number of ranges for a gap."""
        range_of_level = np.arange(len(cuts) + 2, dtype=np.uint16).repeat(np.diff([0, *cuts, *self._ends]))
        return range_of_level.take(self.levels)

    def range_totals(self, cuts: np.ndarray) -> np.ndarray:
        return np.add.reduceat(self.totals, [0, *cuts])

    @property
    def _ends(self) -> tuple[int, int]:
        return len(self.distinct), len(self.distinct) + 1

    def _feature(self, by_level: np.ndarray) -> np.ndarray:
        centred = by_level - np.average(by_level, weights=self.totals)
        deviation = np.sqrt(np.average(centred**2, weights=self.totals))
        steps = np.rint(np.clip(centred / max(deviation, 1e-300), -_MAX_DEVIATIONS, _MAX_DEVIATIONS) * SCALE)
        return np.append(steps, 0).astype(np.float32).take(self.levels)


def with_cuts(table: Table, columns: Mapping[int, Ranked], cuts: Mapping[int, np.ndarray], workers: Workers) -> Table:
    """The table in which each measurement in `cuts` has its ranges as its states."""
    return recoded(table, {v: (columns[v].codes(own), len(own) + 1) for v, own in cuts.items()}, workers)


def ranking_seconds(table: Table, columns: int) -> float:
    """The work on so many measurements that threads could share. Short columns are mostly work for Python itself."""
    return columns * table.rows * 5e-8 if table.rows > 20_000 else 0.0
