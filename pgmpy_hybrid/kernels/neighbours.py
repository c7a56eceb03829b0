"""Loops over the neighbours in a graph that is held as a matrix."""

from __future__ import annotations

import math

import numpy as np
from numba import uint64

from .jit import kernel
from .scalars import columns_in, lesser


@kernel
def rank_neighbours(
    adjacent: np.ndarray, strength: np.ndarray, x: np.ndarray, y: np.ndarray, values: np.ndarray, out: np.ndarray
) -> None:
    """Fill `out[i]` with the neighbours of `x[i]` or `y[i]` whose lesser strength with the two is greatest, then -1.

    They are kept in order by insertion, with their strengths in the working memory `values`, which has one more place.
    """
    room = columns_in(out)
    for i in range(len(x)):
        a, b = uint64(x[i]), uint64(y[i])
        for place in range(room):
            values[place + 1], out[i, place] = -math.inf, -1
        values[0] = math.inf
        for z in range(len(adjacent)):
            value = lesser(strength[a, z], strength[b, z])
            if (value > values[room]) & (adjacent[a, z] | adjacent[b, z]) and z != x[i] and z != y[i]:
                place = room - 1
                while values[place] < value:
                    values[place + 1], out[i, place] = values[place], out[i, place - 1]
                    place -= 1
                values[place + 1], out[i, place] = value, z


@kernel
def drop_separated(
    adjacent: np.ndarray, x: np.ndarray, y: np.ndarray, given: np.ndarray, vacuous: np.ndarray, passed: np.ndarray
) -> None:
    """Drop in turn the edge of each test that has `passed`, and leave `passed` True only for the tests that did so.

    Each member of its set must still be a neighbour. A `vacuous` set must also still link the two ends.
    """
    for i in range(len(x)):
        a, b = uint64(x[i]), uint64(y[i])
        holds, meets_a, meets_b = passed[i] & adjacent[a, b], False, False
        for j in range(columns_in(given)):
            if holds and given[i, j] >= 0:
                z = uint64(given[i, j])
                holds, meets_a, meets_b = (
                    adjacent[a, z] | adjacent[b, z],
                    meets_a | adjacent[a, z],
                    meets_b | adjacent[b, z],
                )
        passed[i] = holds and (not vacuous[i] or (meets_a and meets_b))
        if passed[i]:
            adjacent[a, b] = adjacent[b, a] = False
