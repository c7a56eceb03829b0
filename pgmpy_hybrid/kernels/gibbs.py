"""Draw missing values given their Markov blankets."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numba import uint64

from .jit import kernel


class Network(NamedTuple):
    """Flat probability tables. Family f's members and their strides are `member_starts[f]:member_starts[f + 1]`."""

    states: np.ndarray
    probabilities: np.ndarray
    table_starts: np.ndarray
    member_starts: np.ndarray
    members: np.ndarray
    strides: np.ndarray
    family_starts: np.ndarray  # likewise for the families that each variable is in
    families: np.ndarray


@kernel
def resample(network: Network, codes: np.ndarray, holes: np.ndarray, seed: int, weights: np.ndarray) -> None:
    """Redraw `codes[v, row]` for each (v, row) in `holes`. A draw depends only on `seed` and its place."""
    for hole in range(len(holes)):
        v, row = holes[hole, 0], holes[hole, 1]
        states, total = network.states[v], 1.0
        for state in range(states):
            weights[state] = 1.0
        for f in network.families[network.family_starts[v] : network.family_starts[v + 1]]:
            cell, stride = network.table_starts[f], 0
            for m in range(network.member_starts[f], network.member_starts[f + 1]):
                if network.members[m] == v:
                    stride = network.strides[m]
                else:
                    cell += network.strides[m] * codes[network.members[m], row]
            scale, total = 1.0 / total, 0.0  # or a hub's many factors would underflow
            for state in range(states):
                weights[state] *= scale * network.probabilities[uint64(cell + state * stride)]
                total += weights[state]
        mixed = uint64(seed) + uint64(hole) * uint64(0x9E3779B97F4A7C15)
        for _ in range(2):
            mixed = (mixed ^ mixed >> uint64(32)) * uint64(0xD6E8FEB86659FD93)
        draw, drawn = (mixed >> uint64(11)) * 2.0**-53 * total, 0
        for state in range(states - 1):
            draw -= weights[state]
            drawn += draw >= 0
        codes[v, row] = drawn
