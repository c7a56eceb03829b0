"""Regress children on their parents, from the correlations of their features alone.

Eliminating a feature from a correlation matrix leaves what it does not explain of the others, so a family's cost does
not depend on the number of rows. Only the lower triangle of a working matrix is used.
"""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from .jit import helper, kernel
from .measure import Requests
from .scalars import signed

FIT, COEFFICIENTS, FEES = range(3)  # what is found for each family; the first and last are in nats
_U_WAIVER = 3  # beside other parents, a U shape earns up to about this many times what it does alone
_LEAST_VARIANCE = 1e-12  # what is left of a child that its parents determine exactly


class Moments(NamedTuple):
    """The second moments of a table's features. Arrays with an entry a variable have one more, for `nothing`.

    A variable's features are its *lines*, which are a measurement's one main feature or a discrete variable's
    indicators, and then its *curves*, which only a measurement has.
    """

    correlations: np.ndarray  # float64 [feature, feature]; a constant feature has zeros
    first: np.ndarray  # int64 [variable]: its first feature
    lines: np.ndarray  # int64 [variable]: how many it has
    curves: np.ndarray  # int64 [variable]: how many it has
    discrete: np.ndarray  # bool [variable]
    entropies: np.ndarray  # float64 [variable]: the most nats a row that parents could explain of it
    rows: float
    noise_floor: float  # a parent's feature with less variance of its own adds nothing to the others


class Pricing(NamedTuple):
    """What a parent's curves must earn, beyond its line, to be used."""

    coefficient: float  # nats each
    curve_fee: float  # nats a row, at most
    curve_share: float  # and at most this share of what the family's lines earn
    discrete_share: float  # for a discrete child, this share instead
    tables_first: bool  # leave out what a discrete child's discrete parents earn, since a table counts that


class RegressionScratch(NamedTuple):
    parents: np.ndarray  # int64 [parent], ascending, so that rounding does not depend on their order
    curve_places: np.ndarray  # int64 [parent]: where its curves start in `family`, or -1 once used or if it has none
    picks: np.ndarray  # int64 [feature]: what to copy next
    family: np.ndarray  # float64 [feature, feature]: indicators, lines, the child's lines, curves
    trial: np.ndarray  # float64 [feature, feature]: a part of `family`


def new_regression_scratch(parents: int, features: int) -> RegressionScratch:
    places = (np.empty(size, np.int64) for size in (parents, parents, features))
    return RegressionScratch(*places, *np.empty((2, features, features)))


@kernel
def regress(
    moments: Moments, requests: Requests, pricing: Pricing, scratch: RegressionScratch, low: int, high: int, out: Any
) -> None:
    """Fill `out[extra, FIT | COEFFICIENTS | FEES]` for the requests from `low` up to `high`."""
    for request in range(low, high):
        for i in range(requests.starts[request], requests.starts[request + 1]):
            count = signed(0)
            for parent in requests.parents[request]:
                if parent >= 0:
                    count = _insert(scratch.parents, count, parent)
            count = _insert(scratch.parents, count, requests.extras[i])
            _fit_family(moments, pricing, scratch, requests.children[request], scratch.parents[:count], out[i])


@helper
def _insert(ascending: np.ndarray, count: int, value: int) -> int:
    place = count
    while place and ascending[place - 1] > value:
        ascending[place] = ascending[place - 1]
        place -= 1
    ascending[place] = value
    return count + 1


@helper
def _fit_family(
    moments: Moments, pricing: Pricing, scratch: RegressionScratch, child: int, parents: np.ndarray, out: np.ndarray
) -> None:
    """Enter every parent's lines, and then the curves that pay, the best first."""
    picks, family, floor, half_rows = scratch.picks, scratch.family, moments.noise_floor, moments.rows / 2
    size = signed(0)  # a bare 0 would compile each helper a second time
    for parent in parents:
        size = _pick(picks, size, moments.first[parent], moments.lines[parent] * moments.discrete[parent])
    indicators = size
    for parent in parents:
        size = _pick(picks, size, moments.first[parent], moments.lines[parent] * (not moments.discrete[parent]))
    child_place, child_size = size, moments.lines[child]
    size = _pick(picks, size, moments.first[child], child_size)
    for i, parent in enumerate(parents):
        scratch.curve_places[i] = size if moments.curves[parent] else -1
        size = _pick(picks, size, moments.first[parent] + moments.lines[parent], moments.curves[parent])
    _copy(moments.correlations, picks, size, family)

    free = indicators * (pricing.tables_first and moments.discrete[child])
    used = signed(0)  # the curves taken so far, which stay at the front of `picks`
    _eliminate(family, size, used, free, floor)
    at_first = _unexplained(scratch, used, child_place, child_size, floor)[0]
    rank = _eliminate(family, size, free, child_place, floor)[1]
    left = _unexplained(scratch, used, child_place, child_size, floor)[0]

    by_lines = half_rows * (at_first - left)
    if moments.discrete[child]:
        full_fee = pricing.discrete_share * by_lines
    else:
        full_fee = min(pricing.curve_fee * moments.rows, pricing.curve_share * by_lines)
    fees, curve_rank = 0.0, 0
    while True:
        best, best_gain, best_left, best_rank, best_fee = -1, 0.0, left, curve_rank, 0.0
        for i, parent in enumerate(parents):
            if scratch.curve_places[i] < 0:
                continue
            tried = _pick(picks, used, scratch.curve_places[i], moments.curves[parent])
            then_left, then_rank = _unexplained(scratch, tried, child_place, child_size, floor)
            gain = half_rows * (left - then_left) - pricing.coefficient * (then_rank - curve_rank) * child_size
            fee = max(full_fee - _U_WAIVER * half_rows * _u_shape(moments, child, parent), 0.0)
            if gain - fee > best_gain and then_rank > curve_rank:
                best, best_gain, best_left, best_rank, best_fee = i, gain - fee, then_left, then_rank, fee
        if best < 0:
            break
        used = _pick(picks, used, scratch.curve_places[best], moments.curves[parents[best]])
        scratch.curve_places[best], left, curve_rank, fees = -1, best_left, best_rank, fees + best_fee
    # A rare state's indicator can be fitted far better than the state can be known.
    out[FIT] = min(half_rows * (at_first - left), moments.rows * moments.entropies[child])
    out[COEFFICIENTS], out[FEES] = (rank + curve_rank) * child_size, fees


@helper
def _u_shape(moments: Moments, child: int, parent: int) -> float:
    """How much more of the child the parent's first curve, which is even, explains alone than its line does.

    No straight line looks like that from its wrong end, so it is let off the fee.
    """
    line, excess = moments.first[parent], 0.0
    for feature in range(moments.first[child], moments.first[child] + moments.lines[child]):
        excess += moments.correlations[line + 1, feature] ** 2 - moments.correlations[line, feature] ** 2
    return max(excess, 0.0)


@helper
def _pick(picks: np.ndarray, size: int, first: int, count: int) -> int:
    """Append a run of features to the first `size` picks, and return how many there are then."""
    for i in range(count):
        picks[size + i] = first + i
    return size + count


@helper
def _copy(source: np.ndarray, picks: np.ndarray, size: int, target: np.ndarray) -> None:
    for i in range(size):
        for j in range(i + 1):
            target[i, j] = source[max(picks[i], picks[j]), min(picks[i], picks[j])]


@helper
def _unexplained(scratch: RegressionScratch, given: int, child_place: int, child_size: int, floor: float) -> Any:
    """The log determinant of what the first `given` picks leave of the child's features, and those picks' rank."""
    size = _pick(scratch.picks, given, child_place, child_size)
    _copy(scratch.family, scratch.picks, size, scratch.trial)
    rank = _eliminate(scratch.trial, size, signed(0), given, floor)[1]
    return _eliminate(scratch.trial, size, given, size, min(floor, _LEAST_VARIANCE))[0], rank


@helper
def _eliminate(matrix: np.ndarray, size: int, start: int, stop: int, floor: float) -> Any:
    """Take the features from `start` up to `stop` out of all later ones, skipping any that earlier ones determine.

    Return their log determinant, if they are the last, and their rank.
    """
    log_determinant, rank = 0.0, 0
    for k in range(start, stop):
        variance = matrix[k, k]
        if stop == size:
            log_determinant += math.log(max(variance, floor))
        if variance > floor:
            rank += 1
            for j in range(k + 1, size):  # the upper triangle is free, and holds the pivot's column as a row
                matrix[k, j] = matrix[j, k] / variance
            pivot = matrix[k, k + 1 :]
            for i in range(k + 1, size):
                row, loading = matrix[i, k + 1 :], matrix[i, k]
                for j in range(i - k):
                    row[j] -= loading * pivot[j]
    return log_determinant, rank
