"""pgmpy's scores of linear Gaussian networks, from one covariance matrix."""

from __future__ import annotations

import math

import numpy as np

from ..kernels.measure import Requests
from ..kernels.regression import COEFFICIENTS, FIT, Moments, Pricing
from ..runtime.workers import Workers
from ..statistics.regression import fit_families
from ..statistics.table import Table
from .tables import TableScore

GAUSSIAN_NAMES = ("bic-g", "aic-g", "ll-g")
_NOISE_FLOOR = 1e-12  # of a variance; below it, a column is an exact sum of others
_OWN_PARAMETERS = 2  # a mean and a variance


class GaussianScore(TableScore):
    """`numbers[variable, row]` has no gaps, and `table` gives the rows' weights."""

    is_cheap = True

    def __init__(self, name: str, numbers: np.ndarray, table: Table, workers: Workers) -> None:
        super().__init__(table._replace(states=np.full_like(table.states, 2)))
        size, rows, self._workers = table.variables, table.sample_size, workers
        covariances = np.cov(numbers, aweights=table.frequencies, ddof=0).reshape(size, size)
        variances = np.maximum(covariances.diagonal(), np.finfo(float).tiny)
        scales = 1 / np.sqrt(variances)
        lines, none = np.append(np.ones(size, np.int64), 0), np.zeros(size + 1, np.int64)
        correlations = covariances * scales * scales[:, None]
        self._moments = Moments(
            correlations, np.arange(size + 1), lines, none, none > 0, none + np.inf, rows, _NOISE_FLOOR
        )
        self._price = {"bic-g": math.log(rows) / 2, "aic-g": 1.0, "ll-g": 0.0}[name]
        self._alone = -rows / 2 * (np.log(2 * math.pi * variances) + 1) - self._price * _OWN_PARAMETERS

    def extended(self, batch: Requests) -> np.ndarray:
        found = fit_families(self._moments, batch, Pricing(0.0, 0.0, 0.0, 0.0, False), self._workers)
        alone = self._alone[batch.children].repeat(np.diff(batch.starts))
        return np.asarray(alone + found[FIT] - self._price * found[COEFFICIENTS])
