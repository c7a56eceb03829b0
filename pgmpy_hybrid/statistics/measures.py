"""Say what the kernels are to compute from each table."""

from __future__ import annotations

import math
from functools import lru_cache
from typing import Protocol

import numpy as np
from scipy.special import gammaln, xlogy

from ..kernels.reduce import DIRICHLET, PSEUDO_STEPS, Measure, Priors

_MAX_LOOKUP = 1 << 14  # counts; few cells of any table hold more, and the look-up table stays at 4 MB
_LOOKUP_MARGIN = 256  # room for the pseudo-counts of a row
_NO_PRIORS = Priors(np.empty((0, 0), np.int64), np.empty((0, 0), np.int64), np.empty(0, np.int64), 0, np.empty(0), 0.0)


class Counted(Protocol):
    """Rows, or counts of them."""

    @property
    def unit(self) -> float: ...

    @property
    def sample_size(self) -> float: ...


def new_measure(counted: Counted, kind: int, constant: float = 0.0, priors: Priors = _NO_PRIORS) -> Measure:
    size = _power_of_two_above(counted.sample_size)  # so that tables of about one size share a look-up table
    largest_sum = 4 * (size + _LOOKUP_MARGIN) * math.log(size + 1e6)  # of terms like n ln(n + pseudo-counts)
    grid = 1.5 * _power_of_two_above(largest_sum)  # as fine as it can be while that sum stays exact
    unit_steps = counted.unit * PSEUDO_STEPS
    if unit_steps % 1:
        return Measure(kind, float(constant), counted.unit, 0, grid, np.empty(0), priors, False)
    length = int(min(size + _LOOKUP_MARGIN, _MAX_LOOKUP))
    lookup = _log_gammas(length, grid) if kind == DIRICHLET else _n_log_n(length, counted.unit, grid)
    return Measure(kind, float(constant), counted.unit, int(unit_steps), grid, lookup, priors, False)


def _power_of_two_above(value: float) -> float:
    return 2.0 ** math.frexp(value)[1]


@lru_cache(maxsize=4)
def _log_gammas(length: int, grid: float) -> np.ndarray:
    return (gammaln(np.arange(length * PSEUDO_STEPS) / PSEUDO_STEPS) + grid) - grid


@lru_cache(maxsize=4)
def _n_log_n(length: int, unit: float, grid: float) -> np.ndarray:
    counts = np.arange(length) * unit
    return (xlogy(counts, counts) + grid) - grid
