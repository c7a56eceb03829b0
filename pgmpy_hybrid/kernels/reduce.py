"""Reduce a table's tallies to a score, or to mutual information.

Counts are integers, and every term of a sum is rounded to one binary grid. Sums are therefore exact, and no result
depends on the order of rows, states or parents.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from numba import uint64

from .dirichlet import Priors, marginal_likelihood, term
from .jit import helper, inlined
from .lanes import first, spread
from .scalars import greater
from .tallies import BY_CHILD, BY_EXTRA, CELLS, STRATA, Sizes, Tallies

INFORMATION, DIRICHLET, BDEU, BDS, PENALISED, BIC = range(6)


class Measure(NamedTuple):
    """What to compute from each table."""

    kind: int
    # DIRICHLET: the fee on sparseness. BDEU, BDS: the equivalent sample size. PENALISED: nats a parameter
    constant: float
    unit: float  # the observations in a count of 1
    grid: float  # adding and subtracting this rounds a term
    n_log_n: np.ndarray  # float64 [count], for small ones
    priors: Priors
    terms: np.ndarray  # float64 [place, count, prior]: see `fill_terms`
    ignore_extra: bool  # score the base alone, on the rows that hold the extra


@inlined
def reduce_tallies(
    tallies: Tallies,
    sizes: Sizes,
    measure: Measure,
    child: int,
    child_states: int,
    table_rows: float,
    out: np.ndarray,
) -> None:
    """Write one table's values to `out`. `table_rows` counts the joint values of the parents, met or not.

    A score comes first. Where there is room, DIRICHLET follows it with the log likelihood under each prior.
    INFORMATION writes the fields of `statistics.information.Dependence`.
    """
    inner, outer = (BY_CHILD, STRATA) if measure.ignore_extra else (CELLS, BY_EXTRA)
    joint, margin = tallies.counts[inner, : sizes[inner]], tallies.counts[outer, : sizes[outer]]
    observations = _sum(tallies.counts[STRATA, : sizes.strata]) * measure.unit
    if measure.kind == DIRICHLET:
        if margin.size == 0:
            out[:] = 0.0
            return
        family = joint, tallies.child_states[inner], margin, child, child_states, observations
        fit = marginal_likelihood(
            *family, measure.priors, measure.terms, measure.unit, measure.grid, tallies.set_aside, out[1:]
        )
        out[0] = fit - measure.constant * (margin.size**2 - 1) / observations
        return
    if measure.kind in (BDEU, BDS):
        row_pseudo = measure.constant / (margin.size if measure.kind == BDS else table_rows)
        out[0] = _sum_even_terms(joint, row_pseudo / child_states, measure.unit, measure.grid)
        out[0] -= _sum_even_terms(margin, row_pseudo, measure.unit, measure.grid)
        return
    margin_terms = _sum_n_log_n(margin, measure.unit, measure.n_log_n, measure.grid)
    likelihood = _sum_n_log_n(joint, measure.unit, measure.n_log_n, measure.grid) - margin_terms
    if measure.kind != INFORMATION:
        price = math.log(greater(observations, 1)) / 2 if measure.kind == BIC else measure.constant
        out[0] = likelihood - price * table_rows * (child_states - 1)
        return
    strata_terms = _sum_n_log_n(tallies.counts[STRATA, : sizes.strata], measure.unit, measure.n_log_n, measure.grid)
    child_terms = _sum_n_log_n(tallies.counts[BY_CHILD, : sizes.by_child], measure.unit, measure.n_log_n, measure.grid)
    child_entropy, extra_entropy = strata_terms - child_terms, strata_terms - margin_terms
    out[0] = greater(likelihood + child_entropy, 0.0)
    out[1] = sizes.area - sizes.by_child - sizes.by_extra + sizes.strata  # (rows - 1)(columns - 1), over the strata
    out[2], out[3], out[4] = sizes.area, observations, child_entropy + extra_entropy


@helper
def _sum_even_terms(counts: np.ndarray, pseudo: float, unit: float, grid: float) -> float:
    total = 0.0
    for i in range(counts.size):
        total += first(term(counts[i] * unit, spread(pseudo), grid))
    return total


@helper
def _sum(counts: np.ndarray) -> int:
    total = 0
    for i in range(counts.size):
        total += counts[i]
    return total


@helper
def _sum_n_log_n(counts: np.ndarray, unit: float, lookup: np.ndarray, grid: float) -> float:
    total = 0.0
    for i in range(counts.size):
        total += n_log_n(counts[i], unit, lookup, grid)
    return total


@inlined
def n_log_n(count: int, unit: float, lookup: np.ndarray, grid: float) -> float:
    """One term of an entropy, on the grid. The other arguments are those of a `Measure`."""
    if count < lookup.size:
        return lookup[uint64(count)]
    return (count * unit * math.log(greater(count, 1) * unit) + grid) - grid
