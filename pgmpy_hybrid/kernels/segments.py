"""Cut an ordered run of slices into the ranges that say most about some other variables."""

from __future__ import annotations

import math

import numpy as np

from .jit import kernel


@kernel
def best_ranges(
    below: np.ndarray, first_state: np.ndarray, cut_cost: float, best: np.ndarray, previous: np.ndarray
) -> None:
    """Dynamic programming over the last cut. `previous[end]` becomes where the best last range up to `end` starts.

    `below[cut, state]` counts the rows before each cut, for the states of all the other variables, of which variable t
    has `first_state[t]:first_state[t + 1]`. For each of them a range earns its log likelihood ratio against all the
    rows, less half the log of its rows for each free state, or nothing if that is more.
    """
    overall = below[-1]
    best[0] = 0.0
    for end in range(1, len(below)):
        best[end] = -math.inf
        for start in range(end):
            value = best[start] - cut_cost
            for target in range(len(first_state) - 1):
                rows = all_rows = ratio = 0.0
                for state in range(first_state[target], first_state[target + 1]):
                    count = below[end, state] - below[start, state]
                    rows, all_rows = rows + count, all_rows + overall[state]
                    if count > 0:
                        ratio += count * math.log(count / overall[state])
                if rows > 0:
                    free = first_state[target + 1] - first_state[target] - 1
                    value += max(ratio - rows * math.log(rows / all_rows) - free * math.log(rows + 1) / 2, 0.0)
            if value > best[end]:
                best[end], previous[end] = value, start
