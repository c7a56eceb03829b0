"""A network's tables as the kernels read them: one flat array, on integer ids."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from ..graph.dag import Parents
from ..graph.layout import layout_of, starts_of
from ..kernels.elimination import normalise_rows

_LEAST_GUESS = 1e-6  # the sampler must be able to propose every state


class Structure:
    """The graph and each variable's number of states. A table has an axis for each parent, and then the child's."""

    def __init__(self, parents: Parents, states: Sequence[int]) -> None:
        self.parents, self.states = parents, np.array(states, np.int64)
        self.shapes = [tuple(states[u] for u in (*own, v)) for v, own in enumerate(parents)]
        self.layout = layout_of(parents, states)
        self.cells = int(self.layout.table_starts[-1])

    def __len__(self) -> int:
        return len(self.parents)

    @cached_property
    def row_owners(self) -> np.ndarray:
        """The variable of each distribution in the flat array. A table has one for each value of its parents."""
        return np.arange(len(self)).repeat(np.diff(self.layout.table_starts) // self.states)

    @cached_property
    def row_lengths(self) -> np.ndarray:
        return np.asarray(self.states[self.row_owners])

    def row_sums(self, values: np.ndarray) -> np.ndarray:
        return np.add.reduceat(values, starts_of(self.row_lengths)[:-1], axis=-1)

    def normalised(self, values: np.ndarray) -> np.ndarray:
        result = np.array(values, float, order="C")
        normalise_rows(self.layout, result.reshape(-1, self.cells))
        return result

    def split(self, values: np.ndarray) -> list[np.ndarray]:
        """Each variable's table, as a view of the flat array."""
        parts = np.split(values, self.layout.table_starts[1:-1])
        return [part.reshape(shape) for part, shape in zip(parts, self.shapes, strict=True)]

    def rough_marginals(self, values: np.ndarray) -> np.ndarray:
        """`[state]`: what each variable's distribution would be if its parents were independent. None is zero."""
        tables = self.split(values)
        for v in self.layout.children_first[::-1]:
            for parent in self.parents[v]:
                tables[v] = np.tensordot(tables[parent], tables[v], 1)
        return np.maximum(np.concatenate(tables), _LEAST_GUESS)


def joined(tables: Sequence[np.ndarray]) -> np.ndarray:
    return np.concatenate([table.ravel() for table in tables], dtype=float)


def logarithms(values: np.ndarray) -> np.ndarray:
    """`[variant, cell]`, of one or more sets of tables."""
    with np.errstate(divide="ignore"):
        return np.asarray(np.log(np.atleast_2d(values)))


def row_keys(codes: np.ndarray) -> np.ndarray:
    """A 64-bit hash of each row of `codes[variable, row]`."""
    keys = np.zeros(codes.shape[1], np.uint64)
    for column in codes:
        keys += column
        keys *= np.uint64(0xD6E8FEB86659FD93)
        keys ^= keys >> np.uint64(32)
    return keys
