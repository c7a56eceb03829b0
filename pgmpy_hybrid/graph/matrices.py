"""Graphs as matrices of truth values."""

from __future__ import annotations

import numpy as np


def marked(marks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows and the columns that are True. On a large matrix, `nonzero` takes many times as long."""
    places = marks.ravel().nonzero()[0]
    rows = places // max(marks.shape[1], 1)  # unlike `divmod`, this is vectorised
    return rows, places - rows * marks.shape[1]


def joined_pairs(edges: list[tuple[int, int]], size: int) -> np.ndarray:
    """The edges as a symmetric matrix."""
    joined = np.zeros((size, size), bool)
    a, b = np.array(edges, np.int64).reshape(-1, 2).T
    joined[a, b] = joined[b, a] = True
    return joined
