"""Rank each variable's possible parents by how strongly they are associated with it."""

from __future__ import annotations

import numpy as np

from ..scores.base import Score

_BLOCK_PAIRS = 1 << 18  # ranked at a time, to stay in cache


def strongest_associates(information: np.ndarray, score: Score, eligible: np.ndarray, count: int) -> np.ndarray:
    """`[child, rank]`: the parents whose association with it is furthest above chance, padded with -1.

    `eligible[parent, child]` says which to consider.
    """
    size = len(information)
    count, step, blocks = min(count, size - 1), 1 + _BLOCK_PAIRS // size, []
    for start in range(0, size, step):
        children = np.arange(start, min(start + step, size))
        shortfall = score.chance(children) - score.rows[children, None] * information[children]
        shortfall[~eligible.T[children]] = np.inf
        top = np.sort(np.argpartition(shortfall, count, axis=1)[:, :count])
        top = np.take_along_axis(top, np.argsort(np.take_along_axis(shortfall, top, 1), kind="stable"), 1)
        blocks.append(np.where(eligible[top, children[:, None]], top, -1))
    return np.concatenate(blocks)


def associate_arcs(associates: np.ndarray) -> list[tuple[int, int]]:
    """Each (associate, child)."""
    return [(parent, child) for child, row in enumerate(associates.tolist()) for parent in row if parent >= 0]
