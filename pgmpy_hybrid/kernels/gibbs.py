"""Draw missing values given their Markov blankets."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numba import uint64

from .inference_types import Layout
from .jit import kernel


class DrawScratch(NamedTuple):
    """One thread's working memory."""

    chances: np.ndarray  # float64 [state]: of the value being drawn
    cells: np.ndarray  # int64 [membership]: the row's cell in that family, were this value the first state
    changes: np.ndarray  # int64 [cell]: what this thread's draws have added to the counts, in units


@kernel
def resample(
    layout: Layout,
    probabilities: np.ndarray,
    codes: np.ndarray,
    weights: np.ndarray,
    holes: np.ndarray,
    seed: int,
    scratch: DrawScratch,
) -> None:
    """Redraw `codes[v, row]` for each (v, row) in `holes`. A draw depends only on `seed` and its place.

    `weights` are those of a `Table`. Moving them from cell to cell is quicker than counting all the rows again.
    """
    chances, cells, changes = scratch
    for hole in range(len(holes)):
        v, row = holes[hole, 0], holes[hole, 1]
        states, before, total = layout.states[v], codes[v, row], 1.0
        first, end = uint64(layout.family_starts[v]), uint64(layout.family_starts[v + 1])
        for state in range(states):
            chances[state] = 1.0
        for k in range(first, end):
            family, stride = uint64(layout.families[k]), layout.own_strides[k]
            cell = layout.table_starts[family] - stride * before
            for m in range(uint64(layout.member_starts[family]), uint64(layout.member_starts[family + uint64(1)])):
                cell += layout.strides[m] * codes[uint64(layout.members[m]), row]
            cells[k], scale, total = cell, 1.0 if total > 1e-100 else 1 / total, 0.0  # or a hub would underflow
            for state in range(states):
                chances[state] *= scale * probabilities[uint64(cell + state * stride)]
                total += chances[state]
        mixed = uint64(seed) + uint64(hole) * uint64(0x9E3779B97F4A7C15)
        for _ in range(2):
            mixed = (mixed ^ mixed >> uint64(32)) * uint64(0xD6E8FEB86659FD93)
        draw, drawn = (mixed >> uint64(11)) * 2.0**-53 * total, 0
        for state in range(states - 1):
            draw -= chances[state]
            drawn += draw >= 0
        codes[v, row], weight = drawn, weights[row] if weights.size else 1
        for k in range(first, end):
            changes[uint64(cells[k] + before * layout.own_strides[k])] -= weight
            changes[uint64(cells[k] + drawn * layout.own_strides[k])] += weight
