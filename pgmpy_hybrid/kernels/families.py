"""Number families through a hash table, so that each is scored only once.

A family's key is the sum of a random 64-bit salt for each parent, and another for the child (Zobrist 1970). So the
order of the parents does not matter, and one more parent is one more addition. Among a million families, the chance
that any two share a key is under one in ten million.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numba import uint64

from .jit import kernel
from .scalars import columns_in

BARRED = 0  # the number of every family that the limits do not admit. It also ends a chain
KEY, NEXT, CHILD, FIRST_PARENT = range(4)  # the columns of `Register.rows`


class Register(NamedTuple):
    """The families that have a number, and the limits on them. The last variable is `nothing`."""

    rows: np.ndarray  # int64 [family, column]: its key, the next family in its chain, its child and its padded parents
    chains: np.ndarray  # int32 [last bits of a key]: the newest family with those
    salts: np.ndarray  # int64 [as a child or as a parent, variable]
    allowed: np.ndarray  # bool [parent, child]
    states: np.ndarray  # float64 [variable]
    max_indegree: int
    max_cells: float


@kernel
def number_families(
    register: Register,
    count: int,
    children: np.ndarray,
    bases: np.ndarray,
    owners: np.ndarray,
    extras: np.ndarray,
    extended_cells: float,
    keep: bool,
    numbers: np.ndarray,
    starts: np.ndarray,
    new_extras: np.ndarray,
) -> int:
    """Fill `numbers` for each child with its base, and then for each base `owners[k]` with `extras[k]` added.

    The latter may have at most `extended_cells`. New families are numbered from `count` on, and `starts` and
    `new_extras` list them as `Requests` do. They can be found again only with `keep`. Return how many there are.
    """
    rows, chains, salts, allowed, states, max_indegree, max_cells = register
    nothing, new, k = len(allowed), 0, 0
    starts[0] = 0
    for i in range(len(children)):
        child, size = uint64(children[i]), 0
        key, cells = salts[0, child], states[child]
        for j in range(columns_in(bases)):
            if bases[i, j] >= 0:
                key, cells, size = key + salts[1, uint64(bases[i, j])], cells * states[uint64(bases[i, j])], size + 1
        place, extra, fits = i, nothing, size == 0 or (size <= max_indegree and cells <= max_cells)
        while True:
            number = BARRED
            if fits:
                own_key = key + salts[1, uint64(extra)]
                chain = uint64(own_key & (len(chains) - 1))
                number = chains[chain]
                while number != BARRED and rows[uint64(number), KEY] != own_key:
                    number = rows[uint64(number), NEXT]
                if number == BARRED:
                    number, new_extras[new], new = count + new, extra, new + 1
                    row = rows[uint64(number)]
                    row[KEY], row[NEXT], row[CHILD] = own_key, chains[chain], children[i]
                    column = FIRST_PARENT
                    for j in range(columns_in(bases)):
                        row[uint64(column)] = bases[i, j]
                        column += bases[i, j] >= 0
                    for j in range(column, len(row)):
                        row[uint64(j)] = extra if j == column and extra != nothing else -1
                    if keep:
                        chains[chain] = number
            numbers[uint64(place)] = number
            if k == len(owners) or owners[k] != i:
                break
            place, extra, k = len(children) + k, extras[k], k + 1
            fits = allowed[uint64(extra), child] and size < max_indegree
            fits &= cells * states[uint64(extra)] <= extended_cells
            for j in range(columns_in(bases)):
                fits &= bases[i, j] != extra
        starts[i + 1] = new
    return new
