"""Loops over a matrix of pair weights."""

from __future__ import annotations

import math

import numpy as np

from .jit import kernel
from .scalars import lesser, signed

_TILE = 32  # rows that are mirrored together, so that the writes stay in cache
_SUM_STEPS = 2.0**32  # steps a nat: fine enough to tell variables apart, and far from overflow


@kernel
def mirror_and_sum(matrix: np.ndarray, sums: np.ndarray) -> None:
    """Copy the upper triangle to the lower, and add each row up in fixed point, which is exact in any order."""
    n = len(matrix)
    for start in range(0, n, _TILE):
        for column in range(start, n):
            for row in range(start, lesser(start + _TILE, column)):
                value = matrix[row, column]
                matrix[column, row] = value
                steps = signed(value * _SUM_STEPS)
                sums[row] += steps
                sums[column] += steps
            matrix[column, column] = 0.0


@kernel
def grow_spanning_forest(weights: np.ndarray, waiting: np.ndarray, best: np.ndarray, links: np.ndarray) -> None:
    """Prim's algorithm on the variables in `waiting`, whose order settles ties. A weight of -inf is no edge.

    `best` starts as -inf and `links` as -1. Each variable's link becomes the one that it joined.
    """
    chosen = 0
    for left in range(len(waiting) - 1, 0, -1):
        newest = waiting[chosen]
        waiting[chosen], best[chosen] = waiting[left], best[left]
        row, top, chosen = weights[newest], -math.inf, 0
        for i in range(left):
            weight = row[np.uint64(waiting[i])]
            if weight > best[i]:
                best[i], links[waiting[i]] = weight, newest
            if best[i] > top:
                top, chosen = best[i], i
