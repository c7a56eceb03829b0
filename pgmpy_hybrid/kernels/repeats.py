"""Find the rows that are alike, and how likely each is to be drawn again."""

from __future__ import annotations

import numpy as np
from numba import uint64

from .jit import kernel
from .scalars import lesser
from .table import Table


@kernel
def add_salts(table: Table, salts: np.ndarray, start: int, keys: np.ndarray) -> None:
    """Add the salt of each code of the rows from `start` on to their keys. `salts` is laid out as `table.totals` is."""
    for variable in range(len(table.states) - 1):
        codes, own = table.codes[table.columns[variable], start:], salts[table.first_state[variable] :]
        last = table.widths[variable] - 1
        if last < 4:  # choosing among a few salts is vectorised, and looking them up is not
            a, b, c, d = own[0], own[lesser(1, last)], own[lesser(2, last)], own[last]
            for i in range(len(keys)):
                keys[i] += (d if codes[i] & 1 else c) if codes[i] & 2 else (b if codes[i] & 1 else a)
        else:
            for i in range(len(keys)):
                keys[i] += own[codes[i]]


@kernel
def number_keys(keys: np.ndarray, slots: np.ndarray, numbers: np.ndarray, firsts: np.ndarray) -> int:
    """Give equal keys one of `numbers`, write where each is first met to `firsts`, and return how many differ.

    `slots` is a hash table that starts as -1. Its length is a power of two, and over that of `keys`.
    """
    count, last = 0, uint64(len(slots) - 1)
    for row in range(len(keys)):
        slot = (keys[row] ^ keys[row] >> uint64(32)) & last  # keys are random already
        while slots[slot] >= 0 and keys[uint64(slots[slot])] != keys[row]:
            slot = (slot + uint64(1)) & last
        if slots[slot] < 0:
            slots[slot], firsts[count], numbers[row] = row, row, count
            count += 1
        numbers[row] = numbers[uint64(slots[slot])]
    return count


@kernel
def scale_by_tree(
    table: Table, parents: np.ndarray, rows: np.ndarray, copies: np.ndarray, pairs: np.ndarray, chances: np.ndarray
) -> None:
    """Multiply each distinct row's chance by each P(child | parent), as the other rows show it. Gaps change nothing.

    `rows[i]` stands for `copies[i]` units. `pairs` is working memory; where it is too short for every pair of
    states, some share a count.
    """
    one, total, size = table.totals[-1] / len(rows), table.totals[-1], uint64(len(pairs))  # one: an average row's units
    for child in range(len(parents)):
        parent, width, states = parents[child], uint64(table.widths[child]), table.states[child]
        own_codes, given_codes = table.codes[table.columns[child]], table.codes[table.columns[parent]]
        own_totals, given_totals = table.totals[table.first_state[child] :], table.totals[table.first_state[parent] :]
        for place in range(lesser(len(pairs), table.widths[child] * table.widths[parent])):
            pairs[place] = 0
        for i in range(len(rows)):
            pair = given_codes[rows[i]] * width + own_codes[rows[i]]
            pairs[pair if pair < size else pair % size] += copies[i]
        for i in range(len(rows)):
            state, given, own = own_codes[rows[i]], given_codes[rows[i]], copies[i]
            if state < states:
                pair, others = given * width + state, total - own + one * states
                together = pairs[pair if pair < size else pair % size] - own
                # The pair's count, and one more row that is spread as the child's margin is.
                smoothed = together * others + one * (own_totals[state] - own + one)
                chances[i] *= smoothed / ((given_totals[given] - own + one) * others)
