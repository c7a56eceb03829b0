"""The marginal likelihood of a table, under eight Dirichlet priors at once. `scores/priors.py` chooses them.

Each count earns a *term*: the log of pseudo (pseudo + 1) ... (pseudo + count - 1), for its cell's pseudo-count. The log
likelihood is the terms of the cells, less those of the rows' sums.
"""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np
from numba import uint64

from .jit import helper, inlined, kernel
from .lanes import Lanes, first, lanewise, load, minus, plus, spread, store
from .scalars import columns_in, greater, lesser

# Naming a centre costs half the log of 1 + this many times the rows a state, for each free state. That is about what
# a variable without parents pays for its distribution, so a false parent is no cheaper way to name it.
CENTRE_PRECISION = 2.5
# From this many states, a variable without parents may also say "mostly one value, and the rest evenly", or name its
# distribution outright. Otherwise a false parent would be the cheapest way to say those.
_MANY_STATES = 4
_STIRLING_FROM = 10  # from here up, the five terms of its series give log-gamma to the last digit
_STIRLING_SERIES = [1 / 12, -1 / 360, 1 / 1260, -1 / 1680, 1 / 1188]


class Priors(NamedTuple):
    """The priors that a family's likelihood is averaged over. A *place* is a state of some variable, or their sum."""

    pseudo: np.ndarray  # float64 [place, prior]: pseudo-counts
    first_state: np.ndarray  # int64 [variable]: the place of its first state
    first_sum: int  # the place of the first variable's sum. The others follow
    centred: np.ndarray  # float64 [prior]: 1 where it is centred on the child's distribution, or else 0
    lone: np.ndarray  # float64 [2, prior], or empty: for a table of one row, more flat priors and their log shares


def _stirling(x: Lanes) -> Lanes:
    inverse = 1 / x
    series = inverse * (inverse * inverse).polynomial(_STIRLING_SERIES)
    return (x - 0.5) * x.log() - x + math.log(2 * math.pi) / 2 + series


def _any_log_gamma(x: Lanes) -> Lanes:
    steps = x
    for k in range(1, _STIRLING_FROM):
        steps *= x + k
    return _stirling(x + _STIRLING_FROM) - steps.log()


_large_log_gamma, _small_log_gamma = lanewise(_stirling), lanewise(_any_log_gamma)
_rounded = lanewise(lambda value, grid: (value + grid) - grid)
_times = lanewise(lambda one, other: one * other)


@lanewise
def _log_total(logs: Lanes) -> Lanes:
    """The log of the sum of their exponentials."""
    top = logs.greatest()
    return top + (logs - top).exp().total().log()


@lanewise
def _centre_costs(states: Lanes, rows: Lanes, row_pseudo: Lanes, observations: Lanes) -> Lanes:
    """A centre comes from the data, so it is paid for, as precisely as this many rows pin it down."""
    evidence = (rows * (row_pseudo + 1)).at_most(observations)
    return (states - 1) * 0.5 * (1 + CENTRE_PRECISION * evidence / states).log()


@helper
def log_gamma(count: float, pseudo: Any) -> Any:
    """Of `count + pseudo`."""
    if count >= _STIRLING_FROM:
        return _large_log_gamma(plus(count, pseudo))
    return _small_log_gamma(plus(count, pseudo))


@helper
def term(count: float, pseudo: Any, grid: float) -> Any:
    return _rounded(minus(log_gamma(count, pseudo), log_gamma(0.0, pseudo)), grid)


@kernel
def fill_terms(pseudo: np.ndarray, unit: float, grid: float, terms: np.ndarray) -> None:
    """`terms[place, count, prior]` for small counts, the usual ones. Entry 0 gets log-gamma of the pseudo-count.

    The last entry is zero, and stands in for any larger count.
    """
    size = columns_in(terms)
    for place in range(len(terms)):
        own = load(pseudo, place)
        start = log_gamma(0.0, own)
        for count in range(1, size - 1):
            store(terms, place * size + count, _rounded(minus(log_gamma(count * unit, own), start), grid))
        store(terms, place * size, start)
        store(terms, place * size + size - 1, spread(0.0))


@inlined
def _sum_terms(
    counts: np.ndarray,
    states: np.ndarray,
    length: int,
    place: int,
    by_state: int,
    pseudo: np.ndarray,
    terms: np.ndarray,
    unit: float,
    grid: float,
    large: np.ndarray,
) -> Any:
    """Of a list whose entries are at `place`, or `by_state` at their state's place from there."""
    total, size, found = spread(0.0), columns_in(terms), uint64(0)
    for i in range(length):  # large counts are set aside without a branch, which the processor could not predict
        total = plus(total, load(terms, (place + states[i] * by_state) * size + lesser(counts[i], size - 1)))
        large[found] = i
        found += uint64(counts[i] >= size - 1)
    for j in range(found):
        own, count = place + states[large[j]] * by_state, counts[large[j]] * unit
        total = plus(total, _rounded(minus(log_gamma(count, load(pseudo, own)), load(terms, own * size)), grid))
    return total


@inlined
def marginal_likelihood(
    cells: np.ndarray,
    child_states: np.ndarray,
    rows: np.ndarray,
    child: int,
    states: int,
    observations: float,
    priors: Priors,
    terms: np.ndarray,
    unit: float,
    grid: float,
    large: np.ndarray,
    by_prior: np.ndarray,
) -> float:
    """Its log, averaged over the priors, for a table with these non-zero `cells` and sums of `rows`.

    `large` is working memory. `by_prior` gets the log likelihood under each prior, unless it is empty.
    """
    pseudo, of_cells, of_rows = priors.pseudo, priors.first_state[child], priors.first_sum + child
    logs = minus(
        _sum_terms(cells, child_states, len(cells), of_cells, np.int64(1), pseudo, terms, unit, grid, large),
        _sum_terms(rows, child_states, len(rows), of_rows, np.int64(0), pseudo, terms, unit, grid, large),
    )
    costs = _centre_costs(states, len(rows), load(pseudo, of_rows), observations)
    logs = minus(logs, _times(costs, load(priors.centred, 0)))
    if by_prior.size:
        store(by_prior, 0, logs)
    total = first(_log_total(logs))
    if len(rows) == 1 and priors.lone.size:
        total = _with_lone_priors(total, cells, child_states, priors, child, states, observations, unit, grid)
    return total - math.log(priors.centred.size)


@helper
def _with_lone_priors(
    total: float,
    cells: np.ndarray,
    child_states: np.ndarray,
    priors: Priors,
    child: int,
    states: int,
    observations: float,
    unit: float,
    grid: float,
) -> float:
    """Add to a log sum the likelihoods under the further priors that only a table of one row has."""
    pseudo, shares, all_centre = load(priors.lone, 0), load(priors.lone, 1), priors.pseudo[priors.first_sum + child, -1]
    logs, most, at_centre = spread(0.0), 0.0, 0.0
    for i in range(len(cells)):
        count, centre = cells[i] * unit, priors.pseudo[priors.first_state[child] + child_states[i], -1]
        logs, most = plus(logs, term(count, pseudo, grid)), greater(most, count)
        at_centre += (count * math.log(centre / all_centre) + grid) - grid
    logs = plus(logs, shares)
    total = _log_add(total, minus(logs, term(observations, _times(pseudo, states), grid)))
    if states < _MANY_STATES:
        return total
    # Name the commonest state, and give it a share of its own.
    rest = observations - most
    apart = math.lgamma(most + 1) + math.lgamma(rest + 1) - math.lgamma(observations + 2) - math.log(states)
    others = plus(term(most, pseudo, grid), term(rest, _times(pseudo, states - 1), grid))
    total = _log_add(total, minus(plus(logs, apart), others))
    # The centre itself, which thinly filled rows would otherwise come closer to. Eight lanes share its one part.
    named = minus(at_centre + first(shares) - math.log(8), _centre_costs(states, 1, observations, observations))
    return _log_add(total, named)


@helper
def _log_add(total: float, logs: Any) -> float:
    other = first(_log_total(logs))
    return greater(total, other) + math.log(1 + math.exp(-abs(total - other)))
