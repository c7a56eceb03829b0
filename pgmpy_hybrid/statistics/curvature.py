"""How far straight lines are from describing a table, by the correlations of its features alone.

Every figure is a squared correlation, or a sum of them over a discrete variable's indicators.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..kernels.regression import Moments
from .moments import NOISE_FLOOR


class Shares(NamedTuple):
    """`[child, parent]`: how much of the child the parent explains."""

    line: np.ndarray
    bend: np.ndarray  # by its best curve, beyond its line


def pair_shares(moments: Moments) -> Shares:
    """With no other variable given."""
    everyone = np.arange(len(moments.lines) - 1)
    lines, curves = (_features(moments, everyone, curved) for curved in (False, True))
    matrix, own_lines = moments.correlations, moments.first[everyone.repeat(moments.curves[:-1])]
    with_own = matrix[curves, own_lines]
    left = matrix[np.ix_(lines, curves)] - matrix[np.ix_(lines, own_lines)] * with_own
    by_curves = left**2 / np.maximum(1 - with_own**2, NOISE_FLOOR)
    return _by_variable(moments, everyone, matrix[np.ix_(lines, lines)] ** 2, by_curves)


def partial_shares(moments: Moments, variables: np.ndarray) -> Shares:
    """Among these variables, given the lines of all the rest of them."""
    lines, curves = (_features(moments, variables, curved) for curved in (False, True))
    precision = np.linalg.inv(moments.correlations[np.ix_(lines, lines)] + NOISE_FLOOR * np.eye(len(lines)))
    with_lines, own = moments.correlations[np.ix_(lines, curves)], precision.diagonal()
    slopes = precision @ with_lines
    # A partial correlation is the same from either end, so regressing each curve on the lines gives them all.
    explained, left = slopes**2 / own[:, None], np.maximum(1 - (slopes * with_lines).sum(axis=0), NOISE_FLOOR)
    return _by_variable(moments, variables, precision**2 / np.outer(own, own), explained / (explained + left))


def _features(moments: Moments, variables: np.ndarray, curved: bool) -> np.ndarray:
    """The places of these variables' lines, or of their curves."""
    counts = (moments.curves if curved else moments.lines)[variables]
    first = moments.first[variables] + curved * moments.lines[variables]
    return np.asarray((first - counts.cumsum() + counts).repeat(counts) + np.arange(counts.sum()))


def _by_variable(moments: Moments, variables: np.ndarray, by_lines: np.ndarray, by_curves: np.ndarray) -> Shares:
    lines, curves = moments.lines[variables], moments.curves[variables]
    line = _reduced(np.add, _reduced(np.add, by_lines, lines).T, lines)
    bend = _reduced(np.maximum, _reduced(np.add, by_curves, lines).T, curves).T
    for shares in (line, bend):
        np.fill_diagonal(shares, 0)
    return Shares(line, bend)


def _reduced(how: np.ufunc, rows: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """One row for each run of so many rows, and zeros for an empty run."""
    found = np.zeros((len(counts), rows.shape[1]))
    found[counts > 0] = how.reduceat(rows, (counts.cumsum() - counts)[counts > 0])
    return found
