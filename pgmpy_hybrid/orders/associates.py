"""Rank each variable's possible parents by how strongly they are associated with it."""

from __future__ import annotations

import numpy as np

from ..kernels.neighbours import rank_neighbours
from ..scores.base import Score

_BLOCK_PAIRS = 1 << 16  # worked out at a time, to stay in cache


class Associates:
    """`information[child, parent]` is the mutual information on the child's rows."""

    def __init__(self, information: np.ndarray, score: Score) -> None:
        self.information, size = information, len(information)
        self._above_chance, step = np.empty((size, size)), 1 + _BLOCK_PAIRS // size
        for start in range(0, size, step):
            block = slice(start, start + step)
            self._above_chance[block] = information[block] * score.rows[block, None] - score.chance(block)

    def strongest(self, eligible: np.ndarray, count: int) -> np.ndarray:
        """`[child, rank]`: those in `eligible[parent, child]` that are furthest above chance, padded with -1."""
        return strongest_neighbours(np.ascontiguousarray(eligible.T), self._above_chance, count)


def strongest_neighbours(adjacent: np.ndarray, strength: np.ndarray, count: int) -> np.ndarray:
    """`[variable, rank]`: the strongest of those that its row marks, padded with -1."""
    everyone = np.arange(len(adjacent))
    ranked = np.empty((len(everyone), min(count, len(everyone) - 1)), np.int64)
    rank_neighbours(adjacent, strength, everyone, everyone, np.empty(ranked.shape[1] + 1), ranked)
    return ranked


def associate_arcs(associates: np.ndarray) -> list[tuple[int, int]]:
    """Each (associate, child)."""
    return [(parent, child) for child, row in enumerate(associates.tolist()) for parent in row if parent >= 0]
