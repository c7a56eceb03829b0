"""Reduce a table's tallies to a score, or to mutual information.

Counts are integers, and every term of a sum is rounded to one binary grid. Sums are therefore exact, and no result
depends on the order of rows, states or parents.
"""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np
from numba import uint64

from .jit import helper, inlined
from .tallies import BY_CHILD, BY_EXTRA, CELLS, STRATA, Sizes, Tallies, signed

INFORMATION, DIRICHLET, BDEU, BDS, PENALISED, BIC = range(6)
PSEUDO_STEPS = 32  # pseudo-counts are multiples of 1/32, so one look-up table of log-gamma serves them all
# Naming a centre costs half the log of 1 + this many times the rows a state, for each free state. That is about what
# a variable without parents pays for its distribution, so a false parent is no cheaper way to name it.
CENTRE_PRECISION = 2.5
# From this many states, a variable without parents may also say "mostly one value, and the rest evenly", or name its
# distribution outright. Otherwise a false parent would be the cheapest way to say those.
_MANY_STATES = 4
_LOG_ROOT_TWO_PI = math.log(2 * math.pi) / 2
_NEGLIGIBLE_NATS = 37.0  # a term this far below another is lost in rounding their sum
_SMALL_COUNTS = 32  # equal counts below this are merged; larger ones seldom repeat


class Priors(NamedTuple):
    """The Dirichlet priors that a family's likelihood is averaged over."""

    steps: np.ndarray  # int64 [prior, state of any variable]: pseudo-counts, in steps of 1 / PSEUDO_STEPS
    row_steps: np.ndarray  # int64 [prior, variable]: their sum over its states
    first_state: np.ndarray  # int64 [variable]: its first place in `steps`
    flat: int  # the priors after this many are centred on the child's distribution
    lone: np.ndarray  # float64 [prior]: the pseudo-counts of further flat priors, for a table of one row
    lone_share: float  # the log of how likely each of those is, beside one of the others


class Measure(NamedTuple):
    """What to compute from each table."""

    kind: int
    constant: (
        float  # DIRICHLET: the fee on sparseness. BDEU, BDS: the equivalent sample size. PENALISED: nats a parameter
    )
    unit: float  # the observations in a count of 1
    unit_steps: int  # the same in steps of 1 / PSEUDO_STEPS, or 0 where it is no whole number of them
    grid: float  # adding and subtracting this rounds a term
    lookup: np.ndarray  # float64: n ln n by count or, for DIRICHLET, log-gamma by step
    priors: Priors
    ignore_extra: bool  # score the base alone, on the rows that hold the extra


class MergeScratch(NamedTuple):
    """One thread's working memory for merging the equal entries of a list."""

    repeats: np.ndarray  # uint32 [cells or their sums, entry]: how many entries this one stands for
    last_place: np.ndarray  # uint32 [child's state, small count], flat: where that pair was last kept


def new_merge_scratch(entries: int, max_width: int) -> MergeScratch:
    return MergeScratch(np.empty((2, entries + 1), np.uint32), np.zeros(max_width * _SMALL_COUNTS, np.uint32))


@inlined
def reduce_tallies(
    tallies: Tallies,
    sizes: Sizes,
    measure: Measure,
    scratch: MergeScratch,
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
        out[0] = _dirichlet(tallies, sizes, inner, measure, scratch, child, child_states, observations, out[1:])
        return
    if measure.kind in (BDEU, BDS):
        value, table_rows = 0.0, margin.size if measure.kind == BDS else table_rows
        for count in joint:
            value += _log_rising(count * measure.unit, measure.constant / (table_rows * child_states), measure.grid)
        for count in margin:
            value -= _log_rising(count * measure.unit, measure.constant / table_rows, measure.grid)
        out[0] = value
        return
    margin_terms = _sum_n_log_n(margin, measure.unit, measure.lookup, measure.grid)
    likelihood = _sum_n_log_n(joint, measure.unit, measure.lookup, measure.grid) - margin_terms
    if measure.kind != INFORMATION:
        price = math.log(max(observations, 1)) / 2 if measure.kind == BIC else measure.constant
        out[0] = likelihood - price * table_rows * (child_states - 1)
        return
    strata_terms = _sum_n_log_n(tallies.counts[STRATA, : sizes.strata], measure.unit, measure.lookup, measure.grid)
    child_terms = _sum_n_log_n(tallies.counts[BY_CHILD, : sizes.by_child], measure.unit, measure.lookup, measure.grid)
    child_entropy, extra_entropy = strata_terms - child_terms, strata_terms - margin_terms
    out[0] = max(likelihood + child_entropy, 0.0)
    out[1] = sizes.area - sizes.by_child - sizes.by_extra + sizes.strata  # (rows - 1)(columns - 1), over the strata
    out[2], out[3], out[4] = sizes.area, observations, child_entropy + extra_entropy


@inlined
def _dirichlet(
    tallies: Tallies,
    sizes: Sizes,
    inner: int,
    measure: Measure,
    scratch: MergeScratch,
    child: int,
    states: int,
    observations: float,
    by_prior: np.ndarray,
) -> float:
    """The log marginal likelihood of the list `inner`, averaged over the priors."""
    priors, outer = measure.priors, inner + 1
    rows = sizes[outer]
    if rows == 0:
        by_prior[:] = 0.0
        return 0.0
    cell_counts, cell_states, cell_repeats = tallies.counts[inner], tallies.child_states[inner], scratch.repeats[0]
    row_counts, row_states, row_repeats = tallies.counts[outer], tallies.child_states[outer], scratch.repeats[1]
    cells = _merge(cell_counts, cell_states, cell_repeats, scratch.last_place, sizes[inner], signed(1))
    merged_rows = _merge(row_counts, row_states, row_repeats, scratch.last_place, rows, signed(0))
    top, scaled, fullest = -math.inf, 0.0, 0
    for i in range(merged_rows):
        fullest = max(fullest, row_counts[i])
    for prior in range(len(priors.steps)):
        cell_steps, row_steps = priors.steps[prior, priors.first_state[child] :], priors.row_steps[prior, child:]
        looked_up = fullest * measure.unit_steps + row_steps[0] < measure.lookup.size
        total = _sum_terms(cell_counts[:cells], cell_states, cell_repeats, cell_steps, measure, looked_up)
        total -= _sum_terms(row_counts[:merged_rows], row_states, row_repeats, row_steps, measure, looked_up)
        if prior >= priors.flat:
            # A centre comes from the data, so it is paid for, as precisely as this many rows pin it down.
            evidence = min(rows * (row_steps[0] / PSEUDO_STEPS + 1), observations)
            total -= _centre_cost(states, evidence)
        if prior < by_prior.size:
            by_prior[prior] = total
        top, scaled = _add_in_logs(top, scaled, total)
    if rows == 1 and priors.lone.size:
        lone = _lone_likelihood(cell_counts[:cells], cell_states, cell_repeats, measure, child, states, observations)
        top, scaled = _add_in_logs(top, scaled, lone + priors.lone_share)
    return top + math.log(scaled / len(priors.steps)) - measure.constant * (rows * rows - 1) / observations


@helper
def _lone_likelihood(
    counts: np.ndarray,
    child_states: np.ndarray,
    repeats: np.ndarray,
    measure: Measure,
    child: int,
    states: int,
    observations: float,
) -> float:
    """The log of the summed likelihoods of one row under the further priors that only such a table has."""
    priors, unit, grid, top, scaled = measure.priors, measure.unit, measure.grid, -math.inf, 0.0
    centre, centre_steps = priors.steps[-1, priors.first_state[child] :], priors.row_steps[-1, child]
    most = at_centre = 0.0
    for i in range(len(counts)):
        most = max(most, counts[i] * unit)
        at_centre += repeats[i] * ((counts[i] * unit * math.log(centre[child_states[i]] / centre_steps) + grid) - grid)
    rest = observations - most
    # Name the commonest state, and give it a share of its own.
    apart = math.lgamma(most + 1) + math.lgamma(rest + 1) - math.lgamma(observations + 2) - math.log(states)
    for pseudo in priors.lone:
        terms = 0.0
        for i in range(len(counts)):
            terms += repeats[i] * _log_rising(counts[i] * unit, pseudo, grid)
        top, scaled = _add_in_logs(top, scaled, terms - _log_rising(observations, pseudo * states, grid))
        if states >= _MANY_STATES:
            terms += apart - _log_rising(most, pseudo, grid) - _log_rising(rest, pseudo * (states - 1), grid)
            top, scaled = _add_in_logs(top, scaled, terms)
    if states >= _MANY_STATES:  # the centre itself, which thinly filled rows would otherwise come closer to
        top, scaled = _add_in_logs(top, scaled, at_centre - _centre_cost(states, observations))
    return top + math.log(scaled)


@helper
def _centre_cost(states: int, evidence: float) -> float:
    return (states - 1) / 2 * math.log(1 + CENTRE_PRECISION * evidence / states)


@inlined
def _merge(
    counts: np.ndarray, states: np.ndarray, repeats: np.ndarray, last_place: np.ndarray, length: int, by_state: int
) -> int:
    """Give a list's equal small counts one entry, with their number in `repeats`. Sparse tables have many."""
    kept = uint64(0)
    for i in range(length):
        count, state = counts[i], states[i] * by_state
        key = uint64(state * _SMALL_COUNTS + min(count, _SMALL_COUNTS) % _SMALL_COUNTS)
        place = last_place[key]
        if place < kept and counts[place] == count and states[place] == state:
            repeats[place] += 1
        else:
            last_place[key], counts[kept], states[kept], repeats[kept] = kept, count, state, 1
            kept += uint64(1)
    return signed(kept)


@inlined
def _sum_terms(
    counts: np.ndarray, states: np.ndarray, repeats: np.ndarray, steps: np.ndarray, measure: Measure, looked_up: bool
) -> float:
    """Add up `_log_rising` over a merged list. `looked_up` says that the look-up table holds every term."""
    total, lookup, unit_steps, unit, grid = 0.0, measure.lookup, measure.unit_steps, measure.unit, measure.grid
    if looked_up:  # the usual case, which is quicker for having no branch
        for i in range(counts.size):
            own = steps[states[i]]
            total += repeats[i] * (lookup[uint64(counts[i] * unit_steps + own)] - lookup[uint64(own)])
        return total
    last, before = 0, 0.0  # most entries share a pseudo-count, and so its log-gamma
    for i in range(counts.size):
        own = steps[states[i]]
        place = counts[i] * unit_steps + own
        if place < lookup.size:
            total += repeats[i] * (lookup[uint64(place)] - lookup[uint64(own)])
            continue
        if own != last:
            last, before = own, _log_gamma(own / PSEUDO_STEPS)
        total += repeats[i] * ((_log_gamma(counts[i] * unit + own / PSEUDO_STEPS) - before + grid) - grid)
    return total


@helper
def _log_rising(count: float, pseudo: float, grid: float) -> float:
    """The log of pseudo (pseudo + 1) ... (pseudo + count - 1)."""
    return (_log_gamma(count + pseudo) - _log_gamma(pseudo) + grid) - grid


@helper
def _log_gamma(x: float) -> float:
    """By Stirling's series, which is several times quicker than `math.lgamma`, and from 10 up as precise."""
    shift = 0.0
    if x < 10:
        low = x * (x + 1) * (x + 2) * (x + 3) * (x + 4)
        shift, x = math.log(low * ((x + 5) * (x + 6) * (x + 7) * (x + 8) * (x + 9))), x + 10
    inverse = 1 / x
    square = inverse * inverse
    series = inverse * (1 / 12 - square * (1 / 360 - square * (1 / 1260 - square * (1 / 1680 - square / 1188))))
    return (x - 0.5) * math.log(x) - x + _LOG_ROOT_TWO_PI + series - shift


@helper
def _add_in_logs(top: float, scaled: float, term: float) -> Any:
    """Add exp(term) to a sum that is held as `scaled` times exp(top)."""
    gap = abs(term - top)
    share = math.exp(-gap) if gap < _NEGLIGIBLE_NATS else 0.0
    return (term, scaled * share + 1.0) if term > top else (top, scaled + share)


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
    return (count * unit * math.log(max(count, 1) * unit) + grid) - grid
