"""Find the measurements whose raw values are linear in each other, and so need no curves.

With noise that is not Gaussian, a line looks curved from its wrong end, so no pair can show this. But a variable
without children is linear in all the others. Such variables are peeled off in turn, and a linear table shows no bend.
"""

from __future__ import annotations

import numpy as np

from ..kernels.regression import Moments
from ..statistics.curvature import pair_shares, partial_shares

FEWEST_ROWS = 4000  # with fewer, a bend that matters can pass for chance
_CHANCE = 30.0  # a chi-square that chance does not reach, even among the million curves of a wide table
_LEAST_BEND = 0.0006  # a smaller one would not pay for an arc on any number of rows
_NEIGHBOURLY = 0.01  # of a variable's variance: a neighbour that explains less passes on no bend that matters
_PEELED_SHARE = 0.02  # at least, at a time, so that the rounds are few on a wide table
_CLEAR = 0.5  # of the limit. Any variable that bends less is peeled at once
_U_SHAPE = 3  # from its wrong end, a weak line can bend up to about this many times what it explains


def straight_variables(moments: Moments) -> np.ndarray:
    """`[variable]`: no curve is of use to it or to a neighbour. The lines of `moments` are the raw values."""
    size, spare_rows = len(moments.lines) - 1, moments.rows - moments.lines.sum()
    if spare_rows < FEWEST_ROWS:
        return np.zeros(size, bool)
    limit = np.maximum((_CHANCE + 2 * (moments.lines[:-1, None] - 1)) / spare_rows, _LEAST_BEND)
    left = np.arange(size)
    alone, given = pair_shares(moments), partial_shares(moments, left)
    # Peeling could miss a U shape, which shows nothing from its wrong end, and any bend in a probability.
    excused = _U_SHAPE * ~moments.discrete[:-1, None]
    plain = np.all([own.bend > excused * own.line + limit for own in (alone, given)], axis=0)
    bent = plain.any(axis=0) | plain.any(axis=1)
    while len(left) > 1:
        bends = given.bend / limit[left]
        worst = bends.max(axis=1)
        peeled = worst <= max(np.sort(worst)[int(_PEELED_SHARE * len(left))], _CLEAR)
        bent[left[peeled]] |= worst[peeled] > 1
        bent[left] |= (bends[peeled] > 1).any(axis=0)
        left = left[~peeled]
        given = partial_shares(moments, left)
    return np.asarray(~(bent | (alone.line[:, bent] > _NEIGHBOURLY).any(axis=1)))
