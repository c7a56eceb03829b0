"""The test of independence that stage 2 runs on data."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from scipy.special import chdtri

from ..hybrid.prune import Verdicts
from ..runtime.workers import Workers
from ..statistics.counting import requests
from ..statistics.information import dependence
from ..statistics.table import Table

SIGNIFICANCE_LEVEL = 0.01
ROWS_PER_CELL = 5  # with fewer, chi-square no longer describes G
_LEAST_FILL = 0.5  # a table that is too sparse even with only this share of its cells in use is not counted
_SYNERGY = 1.5  # several variables can say more together than the sum of what each says


@dataclass(frozen=True)
class InformationTest:
    """A G-test on complete data or, with `threshold`, a fixed limit in nats on the mutual information."""

    table: Table
    information: np.ndarray
    workers: Workers
    significance_level: float = SIGNIFICANCE_LEVEL
    threshold: float | None = None

    def marginal(self) -> tuple[np.ndarray, np.ndarray]:
        sizes, kinds = np.unique(self._seen_states[:-1], return_inverse=True)
        limits = self._limits(np.outer(sizes - 1, sizes - 1))
        sparse = self._too_sparse(np.outer(sizes, sizes))
        return self.information < np.where(sparse, -1, limits)[kinds][:, kinds], sparse[kinds][:, kinds]

    def conditional(self, x: np.ndarray, y: np.ndarray, given: np.ndarray) -> Verdicts:
        verdicts = Verdicts(np.zeros(len(x), bool), np.full(len(x), np.inf), np.zeros(len(x), bool))
        run = np.flatnonzero(self._could_separate(x, y, given))
        found = dependence(self.table, requests(x[run], given[run], y[run]), self.workers)
        verdicts.information[run], verdicts.vacuous[run] = found.information, found.freedom == 0
        verdicts.independent[run] = (found.information < self._limits(found.freedom)) & ~self._too_sparse(found.area)
        return verdicts

    def _could_separate(self, x: np.ndarray, y: np.ndarray, given: np.ndarray) -> np.ndarray:
        """Rule tests out without counting, by I(X;Y|Z) >= I(X;Y) - min(I(X;Z), I(Y;Z)) and by their size."""
        states, present = self._seen_states, given >= 0
        strata = states[given].prod(axis=1)
        explained = np.minimum(*((self.information[end[:, None], given] * present).sum(axis=1) for end in (x, y)))
        explained[present.sum(axis=1) > 1] *= _SYNERGY
        limits = self._limits(strata * (states[x] - 1) * (states[y] - 1))
        hopeless = self._too_sparse(strata * states[x] * states[y] * _LEAST_FILL)
        return (self.information[x, y] - explained < limits) & ~hopeless

    @cached_property
    def _seen_states(self) -> np.ndarray:
        return np.bincount(self.table.owners, self.table.totals > 0)

    def _limits(self, freedom: np.ndarray) -> np.ndarray:
        """The information below which a table shows independence."""
        if self.threshold is not None:
            return np.full(freedom.shape, self.threshold)
        distinct = np.unique(freedom)
        critical = np.array([_critical_value(value, self.significance_level) for value in distinct.tolist()])
        return critical[distinct.searchsorted(freedom)] / (2 * self.table.sample_size)

    def _too_sparse(self, cells: np.ndarray) -> np.ndarray:
        return (ROWS_PER_CELL * cells > self.table.sample_size) & (self.threshold is None)


@lru_cache(maxsize=1 << 14)
def _critical_value(freedom: float, significance_level: float) -> float:
    return float(chdtri(max(freedom, 1), significance_level))
