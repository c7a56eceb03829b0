"""Choose a measurement's cut points by description length, for what its ranges say about other variables.

The idea is that of Friedman and Goldszmidt (1996). Here the best cuts among thin slices are found exactly, and each is
then moved to the very value where the other variables change.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..kernels.segments import best_ranges
from .ranks import Ranked

SLICES = 64  # enough to find a range that holds one row in a hundred
# Nats a row. A smooth effect pays for ever more cuts as the rows grow; this stops them near a dozen.
_LEAST_CUT_GAIN = 0.002
_ODDS_STEPS = 2.0**16  # log odds are rounded to whole steps, so that their sums do not depend on the order of rows


class Target(NamedTuple):
    """A discrete variable that the ranges should tell about."""

    codes: np.ndarray  # [row]; `states` for a gap
    states: int


def best_cuts(column: Ranked, targets: Sequence[Target]) -> np.ndarray:
    """The first level of each range but the lowest. There are none if no cut pays for itself."""
    edges = column.even_cuts(SLICES)
    if not len(targets) or not len(edges):
        return edges[:0]
    slices = column.codes(edges)
    counts = np.hstack([_counts(slices, len(edges) + 1, target, column.weights) for target in targets])
    below = np.vstack([np.zeros(counts.shape[1]), counts.cumsum(axis=0)])
    first_state = np.cumsum([0, *(target.states for target in targets)])
    previous, cost = np.zeros(len(below), np.int64), math.log(max(column.size, 2)) + _LEAST_CUT_GAIN * column.size
    best_ranges(below, first_state, cost, np.empty(len(below)), previous)
    chosen = [len(below) - 1]
    while chosen[0]:
        chosen.insert(0, int(previous[chosen[0]]))
    if len(chosen) == 2:
        return edges[:0]
    logs = [_log_shares(part) for part in np.split(np.diff(below[chosen], axis=0), first_state[1:-1], axis=1)]
    return _sharpened(column, targets, logs, slices, np.array([0, *edges, len(column.distinct)]), chosen[1:-1])


def _counts(codes: np.ndarray, ranges: int, target: Target, weights: np.ndarray | None) -> np.ndarray:
    """`[range, target's state]`, over the rows that hold both."""
    cells = codes.astype(np.intp) * (target.states + 1) + target.codes
    return np.bincount(cells, weights, (ranges + 1) * (target.states + 1)).reshape(ranges + 1, -1)[:-1, :-1] * 1.0


def _log_shares(counts: np.ndarray) -> np.ndarray:
    """`[range, target's code]`, with 0 for a gap."""
    logs = np.log((counts + 0.5) / (counts + 0.5).sum(axis=1, keepdims=True))
    return np.column_stack([np.rint(logs * _ODDS_STEPS), np.zeros(len(logs))])


def _sharpened(
    column: Ranked,
    targets: Sequence[Target],
    logs: list[np.ndarray],
    slices: np.ndarray,
    edges: np.ndarray,
    chosen: list[int],
) -> np.ndarray:
    """Move each cut, which is at the start of a chosen slice, to the best level of the two slices beside it."""
    cuts = []
    for lower, place in enumerate(chosen):
        rows = np.flatnonzero((slices == place - 1) | (slices == place))
        odds = sum((own[lower] - own[lower + 1])[target.codes[rows]] for target, own in zip(targets, logs, strict=True))
        weighted = odds if column.weights is None else odds * column.weights[rows]
        # What the levels up to each one gain by being in the lower range. Each slice keeps a level on its own side.
        gains = np.bincount(column.levels[rows] - edges[place - 1], weighted).cumsum()[:-1]
        best = np.flatnonzero(gains == gains.max())
        cuts.append(edges[place - 1] + 1 + best[len(best) // 2])
    return np.unique(cuts)
