"""The test of independence that stage 2 runs on data."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtri

from ..core.information import dependence
from ..core.table import Table
from ..core.workers import Workers
from .prune import Verdicts

ROWS_PER_CELL = 5  # with fewer, chi-square no longer describes G


@dataclass(frozen=True)
class InformationTest:
    """A G-test on complete data or, with `threshold`, a fixed limit in nats on the mutual information."""

    table: Table
    information: np.ndarray
    significance_level: float
    threshold: float | None
    workers: Workers

    def marginal(self) -> tuple[np.ndarray, np.ndarray]:
        table = self.table
        by_place = np.argsort(table.first_state)
        seen = np.empty_like(by_place)
        seen[by_place] = np.add.reduceat(table.totals > 0, table.first_state[by_place])
        sizes, kinds = np.unique(seen[:-1], return_inverse=True)
        limits = self._limits(np.outer(sizes - 1, sizes - 1), np.outer(sizes, sizes))
        return self.information < limits[kinds][:, kinds], np.isnan(limits)[kinds][:, kinds]

    def conditional(self, x: np.ndarray, y: np.ndarray, given: np.ndarray) -> Verdicts:
        found = dependence(self.table, x, y, given, self.workers)
        information = found.information
        return Verdicts(information < self._limits(found.freedom, found.area), information, found.freedom)

    def _limits(self, freedom: np.ndarray, area: np.ndarray) -> np.ndarray:
        """The information below which a table shows independence; NaN where it is too sparse to test."""
        if self.threshold is not None:
            return np.full(freedom.shape, self.threshold)
        distinct = np.unique(freedom)
        critical = chdtri(np.maximum(distinct, 1), self.significance_level)[distinct.searchsorted(freedom)]
        rows = self.table.sample_size
        return np.where(rows >= ROWS_PER_CELL * area, critical / (2 * rows), np.nan)
