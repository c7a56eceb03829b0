"""Lay a graph's tables out in one flat array, as the kernels for inference and for gaps read them."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from ..kernels.inference_types import Layout
from .dag import Parents, ancestors_first


def layout_of(parents: Parents, states: Sequence[int]) -> Layout:
    order, cycle = ancestors_first(parents, range(len(parents)))
    if cycle:
        raise ValueError("The network has a cycle.")
    members = np.array([u for v, own in enumerate(parents) for u in (*own, v)])
    shapes = [[states[u] for u in (*own, v)] for v, own in enumerate(parents)]
    sizes, by_member = list(map(len, shapes)), np.argsort(members, kind="stable")
    strides = np.array([math.prod(shape[axis + 1 :]) for shape in shapes for axis in range(len(shape))])
    return Layout(
        states=np.array([*states, 1]),
        first_state=starts_of(states),
        children_first=np.array(order[::-1]),
        table_starts=starts_of(list(map(math.prod, shapes))),
        member_starts=starts_of(sizes),
        members=members,
        strides=strides,
        family_starts=starts_of(np.bincount(members)),
        families=np.arange(len(parents)).repeat(sizes)[by_member],
        own_strides=strides[by_member],
    )


def starts_of(sizes: Sequence[int] | np.ndarray) -> np.ndarray:
    """Where each part starts when parts of these sizes are joined, and where the last ends."""
    starts = np.zeros(len(sizes) + 1, np.int64)
    starts[1:] = sizes
    return starts.cumsum()
