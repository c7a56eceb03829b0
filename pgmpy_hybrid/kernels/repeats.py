"""Find the rows that are alike, and how likely each is to be drawn again."""

from __future__ import annotations

import numpy as np
from numba import uint64

from .jit import kernel
from .table import Table

_MIXER = 0x9E3779B97F4A7C15  # odd, with well-spread bits


@kernel
def hash_rows(table: Table, start: int, keys: np.ndarray) -> None:
    """Mix the codes of the rows from `start` on into their 64-bit keys. Equal keys stay equal for equal rows."""
    for variable in range(len(table.states) - 1):
        codes = table.codes[table.columns[variable], start:]
        for i in range(len(keys)):
            mixed = (keys[i] + uint64(codes[i])) * uint64(_MIXER)
            keys[i] = mixed ^ mixed >> uint64(32)


@kernel
def scale_by_family(
    table: Table, child: int, parent: int, rows: np.ndarray, copies: np.ndarray, pairs: np.ndarray, chances: np.ndarray
) -> None:
    """Multiply each distinct row's chance by P(child | parent), as all the other rows show it. Gaps change nothing.

    `rows[i]` stands for `copies[i]` units. `pairs` is working memory; where it is too short for every pair of
    states, some share a count.
    """
    children, parents = table.codes[table.columns[child]], table.codes[table.columns[parent]]
    child_totals, parent_totals = table.totals[table.first_state[child] :], table.totals[table.first_state[parent] :]
    width, states, size = uint64(table.widths[child]), table.states[child], uint64(len(pairs))
    for place in range(min(len(pairs), table.widths[child] * table.widths[parent])):
        pairs[place] = 0
    for i in range(len(rows)):
        pair = parents[rows[i]] * width + children[rows[i]]
        pairs[pair if pair < size else pair % size] += copies[i]
    one, total = table.totals[-1] / len(rows), table.totals[-1]  # the units of an average distinct row
    for i in range(len(rows)):
        state, given, own = children[rows[i]], parents[rows[i]], copies[i]
        if state < states:
            pair = given * width + state
            margin = (child_totals[state] - own + one) / (total - own + one * states)
            together = pairs[pair if pair < size else pair % size] - own
            chances[i] *= (together + one * margin) / (parent_totals[given] - own + one)
