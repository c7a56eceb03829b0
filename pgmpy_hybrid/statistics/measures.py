"""Say what the kernels are to compute from each table."""

from __future__ import annotations

import math
from functools import lru_cache
from typing import Protocol

import numpy as np
from scipy.special import xlogy

from ..kernels.dirichlet import Priors, fill_terms
from ..kernels.lanes import LANES
from ..kernels.reduce import DIRICHLET, Measure

_MAX_LOOKUP = 1 << 14  # counts; few cells of any table hold more
_SMALL_COUNTS = 48  # whose terms are worked out in advance, for each state
_MAX_TERMS = 1 << 17  # of those, which then take 8 MB
_PSEUDO_MARGIN = 256  # room for the pseudo-counts of a row
_FINEST_UNIT = 1 / 1024  # counts of smaller units, as fractional weights give, are too large to look up
_NO_PRIORS = Priors(np.empty((0, LANES)), np.empty(0, np.int64), 0, np.empty(0), np.empty((0, LANES)))


class Counted(Protocol):
    """Rows, or counts of them."""

    @property
    def unit(self) -> float: ...

    @property
    def sample_size(self) -> float: ...


def new_measure(counted: Counted, kind: int, constant: float = 0.0, priors: Priors | None = None) -> Measure:
    size = _power_of_two_above(counted.sample_size)  # so that tables of about one size share a look-up table
    if priors is None:
        return _without_priors(size, counted.unit, kind, constant)
    return _measure(size, counted.unit, kind, constant, priors)


@lru_cache(maxsize=8)
def _without_priors(size: float, unit: float, kind: int, constant: float) -> Measure:
    return _measure(size, unit, kind, constant, _NO_PRIORS)


def _measure(size: float, unit: float, kind: int, constant: float, priors: Priors) -> Measure:
    largest_sum = 4 * (size + _PSEUDO_MARGIN) * math.log(size + 1e6)  # of terms like n ln(n + pseudo-counts)
    grid = 1.5 * _power_of_two_above(largest_sum)  # as fine as it can be while that sum stays exact
    places, looked_up = len(priors.pseudo), unit >= _FINEST_UNIT
    terms = np.empty((places, 2 + looked_up * min(_SMALL_COUNTS, _MAX_TERMS // max(places, 1)), LANES))
    if kind == DIRICHLET:
        fill_terms(priors.pseudo, unit, grid, terms)
    counts = np.arange(int(min(size / unit, _MAX_LOOKUP)) if looked_up and kind != DIRICHLET else 0) * unit
    n_log_n = (xlogy(counts, counts) + grid) - grid
    return Measure(kind, float(constant), float(unit), grid, n_log_n, priors, terms, False)


def _power_of_two_above(value: float) -> float:
    return 2.0 ** math.frexp(value)[1]
