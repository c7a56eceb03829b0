"""Place a measurement's cuts: where its neighbours change, and then evenly, so that it can itself be predicted."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import islice

import numpy as np
from scipy.special import ndtr, ndtri, xlogy

from ..data.scales import Scale
from ..measurements.cuts import Target
from ..measurements.ranks import Ranked
from .naming import round_numbers

_RANGES = 4, 12  # for the fewest rows and the most. Twelve keep 98% of a normal variable's variance.
_SPARE_RANGES = 3  # beyond the learned cuts, which seldom reach the tails
_LEAST_ROWS = 5  # in an even range
_TAIL_STRETCH = 1.35  # values lie further apart in the tails, so ranges there hold fewer rows
_LEEWAY = 0.5  # how far into the ranges beside it a cut may move to be round, as a share of their rows
_ROUNDINGS = 8  # tried for each cut
_NEGLIGIBLE = 3.0, 3e-4  # nats, and nats a row, that rounding a cut may lose


def wanted_ranges(column: Ranked, learned: np.ndarray) -> int:
    smooth = int(np.clip(round(1.2 * column.size ** (1 / 3)), *_RANGES))
    return min(max(smooth, len(learned) + _SPARE_RANGES), len(column.distinct))


def final_cuts(column: Ranked, scale: Scale, learned: np.ndarray, targets: Sequence[Target], ranges: int) -> np.ndarray:
    """The first level of each range but the lowest. There are at most `ranges`, and `learned` cuts come first."""
    if ranges >= len(column.distinct):
        return np.arange(1, len(column.distinct))
    below = np.append(0, column.totals.cumsum())  # [level]
    kept = _rounded_learned(column, scale, below, _most_telling(column, learned, targets, ranges - 1), targets)
    fixed, even = _even_cuts(column, ranges)
    cuts = sorted({*kept, *[cut for cut in fixed if cut not in kept][: ranges - 1 - len(kept)]})
    fixed, step = list(cuts), column.size / ranges
    # Each cut that is already there takes the place of the even one nearest to it.
    places = ndtri((below / below[-1]).clip(1e-9, 1 - 1e-9)) if even else below  # in which the tails are wide
    while even and len(cuts) + len(even) >= ranges:
        even.remove(min(even, key=lambda cut: np.abs(places[[0, *cuts]] - places[cut]).min()))
    apart = [cut for cut in even if np.abs(below[fixed] - below[cut]).min(initial=step) > min(step / 4, _LEAST_ROWS)]
    cuts = sorted({*cuts, *apart})
    for place, cut in enumerate(cuts):
        if cut not in fixed:
            cuts[place] = _round_levels(column, scale, below, cuts, place)[0]
    return np.array(cuts, np.int64)


def _even_cuts(column: Ranked, ranges: int) -> tuple[list[int], list[int]]:
    """The cuts that give each very common value a range of its own, and those that share out the other values."""
    levels = len(column.distinct)
    common = np.flatnonzero(column.totals > 2 * column.size / max(ranges, 8))
    own = [cut for cut in sorted({*common.tolist(), *(common + 1).tolist()}) if 0 < cut < levels]
    others = column.totals.copy()
    others[common] = 0
    count = int(min(ranges - len(own), others.sum() / _LEAST_ROWS))
    if count < 2:
        return own, []
    shares = ndtr(ndtri(np.arange(1, count) / count) * _TAIL_STRETCH)
    cuts = np.unique((others.cumsum() - others / 2).searchsorted(shares * others.sum()))
    return own, [cut for cut in cuts.tolist() if 0 < cut < levels and cut not in own]


def _round_levels(column: Ranked, scale: Scale, below: np.ndarray, cuts: list[int], place: int) -> list[int]:
    """Where round numbers near one of the cuts would put it, the roundest first. The last is where it is."""
    before, cut, after = [0, *cuts, len(column.distinct)][place : place + 3]
    leeway = _LEEWAY * min(below[cut] - below[before], below[after] - below[cut])
    lowest = max(int(below.searchsorted(below[cut] - leeway)), before + 1)
    highest = min(int(below.searchsorted(below[cut] + leeway, "right")), after) - 1
    values = column.distinct
    numbers = list(islice(round_numbers(values[lowest - 1], values[highest], values[cut], scale), _ROUNDINGS))
    return [*values.searchsorted(numbers).tolist(), cut]


def _rounded_learned(
    column: Ranked, scale: Scale, below: np.ndarray, cuts: list[int], targets: Sequence[Target]
) -> list[int]:
    options = [_round_levels(column, scale, below, cuts, place) for place in range(len(cuts))]
    if not options:
        return cuts
    fit, cuts = _Fit(column, np.unique(np.concatenate(options)), targets), list(cuts)
    for place, levels in enumerate(options):
        enough = fit.of(cuts) - _NEGLIGIBLE[0] - _NEGLIGIBLE[1] * column.size
        moves = ([*cuts[:place], level, *cuts[place + 1 :]] for level in levels)
        cuts = next(moved for moved in moves if fit.of(moved) >= enough)
    return cuts


def _most_telling(column: Ranked, learned: np.ndarray, targets: Sequence[Target], count: int) -> list[int]:
    cuts: list[int] = learned.tolist()
    if len(cuts) > count:
        fit = _Fit(column, learned, targets)
        while len(cuts) > count:
            cuts = max((cuts[:place] + cuts[place + 1 :] for place in range(len(cuts))), key=fit.of)
    return cuts


class _Fit:
    """The log likelihood of the targets given the ranges, for any choice among some possible cuts."""

    def __init__(self, column: Ranked, possible: np.ndarray, targets: Sequence[Target]) -> None:
        self._possible, slices = possible, column.codes(possible).astype(np.intp)
        self._counts = []  # for each target, [slice, state]
        for codes, states in targets:
            counts = np.bincount(slices * (states + 1) + codes, column.weights, (len(possible) + 2) * (states + 1))
            self._counts.append(counts.reshape(-1, states + 1)[:-1, :-1])

    def of(self, cuts: list[int]) -> float:
        starts, total = [0, *(self._possible.searchsorted(cuts) + 1)], 0.0
        for by_slice in self._counts:
            counts = np.add.reduceat(by_slice, starts)
            total += xlogy(counts, counts).sum() - xlogy(counts.sum(axis=1), counts.sum(axis=1)).sum()
        return total
