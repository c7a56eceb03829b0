"""Hand batches of families to the regression kernel, and measure dependence where a variable is a measurement."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from ..kernels.measure import Requests
from ..kernels.regression import COEFFICIENTS, FIT, Moments, Pricing, new_regression_scratch, regress
from ..runtime.progress import Progress
from ..runtime.workers import Workers
from .counting import TASK_SECONDS, one_each, requests
from .information import Dependence, PairMatrix, PairValue, dependence, pair_matrix, symmetric
from .sample import Sample

_BLOCK_PAIRS = 1 << 17  # measured at a time
_BLOCK_GROUPS = 256  # of families, whose moments are held at a time, and take one pass over a Dask frame
_GROUP_STATES = 256  # of a group's variables. Moments cost their square, so a larger group would save nothing


def fit_families(moments: Moments, batch: Requests, pricing: Pricing, workers: Workers) -> np.ndarray:
    """`[FIT | COEFFICIENTS | FEES, extra]`."""
    out = np.empty((len(batch.extras), 3))
    if not len(out):
        return out.T
    sizes, runs = moments.lines + moments.curves, np.diff(batch.starts)
    features = (sizes[batch.parents].sum(axis=1) + sizes[batch.children]).repeat(runs) + sizes[batch.extras]
    elapsed = np.cumsum(1e-7 + features**2 * 2e-9 + features**3.0 * 5e-11)  # a rough guess
    tasks = math.ceil(max(elapsed[-1] / TASK_SECONDS, min(2 * workers.count, elapsed[-1] / 2e-4)))
    ends = batch.starts.searchsorted(elapsed.searchsorted(np.linspace(0, elapsed[-1], tasks + 1)[1:-1])).tolist()
    room = batch.parents.shape[1] + 1, int(features.max())

    def run(span: tuple[int, int]) -> None:
        regress(moments, batch, pricing, new_regression_scratch(*room), *span, out)

    workers.map(run, list(zip([0, *ends], [*ends, len(runs)], strict=True)), elapsed[-1])
    return out.T


def on_known_rows(sample: Sample, batch: Requests, measure: Callable[[Moments, Requests], np.ndarray]) -> np.ndarray:
    """`measure`, which gives `[value, extra]`, with each family on the rows that hold all its variables."""
    if sample.table.is_complete or not len(batch.extras):
        return measure(sample.moments, batch)
    single, has_gaps = one_each(batch), sample.table.widths > sample.table.states
    members = np.column_stack([single.children, single.extras, single.parents])
    is_whole = ~has_gaps[members].any(axis=1)
    whole, groups = np.flatnonzero(is_whole), _on_the_same_rows(sample, members, np.flatnonzero(~is_whole))
    found = [measure(sample.moments, _as_requests(members[whole]))] if len(whole) else []
    for start in range(0, len(groups), _BLOCK_GROUPS):
        block = [members[places] for places in groups[start : start + _BLOCK_GROUPS]]
        variables = [np.unique(own[own >= 0]) for own in block]
        all_moments = sample.known_moments([own.tolist() for own in variables])
        for own, held, moments in zip(block, variables, all_moments, strict=True):
            found.append(measure(moments, _as_requests(np.where(own >= 0, held.searchsorted(own), -1))))
    return np.concatenate(found, axis=1)[:, np.concatenate([whole, *groups]).argsort()]


def _as_requests(members: np.ndarray) -> Requests:
    return requests(members[:, 0], members[:, 2:], members[:, 1])


def _on_the_same_rows(sample: Sample, members: np.ndarray, places: np.ndarray) -> list[list[int]]:
    """Groups of `places` whose `members[place]` have the same variables with gaps, and so can share a pass."""
    table, groups = sample.table, list[list[int]]()
    gappy, states = set(np.flatnonzero(table.widths > table.states).tolist()), table.states.tolist()
    newest: dict[frozenset[int], tuple[list[int], set[int]]] = {}
    for place, family in zip(places.tolist(), members[places].tolist(), strict=True):
        own, key = {v for v in family if v >= 0}, frozenset(gappy.intersection(family))
        if key not in newest or sum(states[v] for v in newest[key][1] | own) > _GROUP_STATES:
            newest[key] = [], set()
            groups.append(newest[key][0])
        newest[key][0].append(place)
        newest[key][1].update(own)
    return groups


def without_extras(batch: Requests, nothing: int) -> Requests:
    return requests(batch.children, batch.parents, np.full(len(batch.children), nothing))


def any_dependence(sample: Sample, batch: Requests, workers: Workers) -> Dependence:
    """As `dependence`, which it is where all the variables are discrete. The others are regressed."""
    if not sample.amounts:
        return dependence(sample.table, batch, workers)
    single, discrete = one_each(batch), sample.discrete
    counted = discrete[single.children] & discrete[single.extras] & discrete[single.parents].all(axis=1)
    tabled, regressed = (
        requests(single.children[chosen], single.parents[chosen], single.extras[chosen])
        for chosen in (counted, ~counted)
    )
    found = np.empty((len(Dependence._fields), len(counted)))
    found[:, counted] = dependence(sample.table, tabled, workers)
    found[:, ~counted] = on_known_rows(sample, regressed, lambda moments, part: _regressed(moments, part, workers))
    return Dependence(*found)


def tested_dependence(sample: Sample, batch: Requests, workers: Workers) -> Dependence:
    """What a test sees. With gaps, a pair given nothing is counted by its ranges, since there are so many pairs."""
    if sample.table.is_complete or (batch.parents >= 0).any():
        return any_dependence(sample, batch, workers)
    return dependence(sample.table, batch, workers)


def _regressed(moments: Moments, batch: Requests, workers: Workers) -> np.ndarray:
    """The fields of `Dependence`, for one extra a request. A curve may show only one way, so the better way counts."""
    pricing = Pricing(math.log(max(moments.rows, 2)) / 2, 0.0, 0.0, 0.0, False)
    ways = []
    for way in (batch, batch._replace(children=batch.extras, extras=batch.children)):
        with_extra, without = (
            fit_families(moments, asked, pricing, workers)
            for asked in (way, without_extras(way, len(moments.lines) - 1))
        )
        ways.append(with_extra - without)
    added = np.where(ways[0][FIT] >= ways[1][FIT], *ways)
    freedom = np.maximum(added[COEFFICIENTS], moments.lines[batch.children] * moments.lines[batch.extras])
    # As a table's cells do, the coefficients say how sparse it is.
    coefficients = freedom + moments.lines[batch.parents].sum(axis=1)
    rows = np.full(len(freedom), moments.rows)
    return np.array([np.maximum(added[FIT], 0), freedom, coefficients, rows, np.full(len(rows), np.nan)])


def any_pair_matrix(sample: Sample, workers: Workers, progress: Progress, value: PairValue | None = None) -> PairMatrix:
    """As `pair_matrix`, through `tested_dependence`."""
    if not sample.amounts or not sample.table.is_complete:
        return pair_matrix(sample.table, workers, progress, value)
    size = sample.table.variables
    matrix, (lower, higher) = np.empty((size, size)), np.triu_indices(size, 1)
    for start in range(0, len(lower), _BLOCK_PAIRS):
        x, y = lower[start : start + _BLOCK_PAIRS], higher[start : start + _BLOCK_PAIRS]
        found = any_dependence(sample, requests(x, np.empty((len(x), 0)), y), workers)
        matrix[x, y] = value(found, x, y) if value else found.information
        progress.advance(len(x) / len(lower))
    return symmetric(matrix)
