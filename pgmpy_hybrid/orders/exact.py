"""Stage 9 for small problems: score every family, and find the best DAG by dynamic programming over subsets."""

from __future__ import annotations

import numpy as np

from ..graph.constraints import Constraints
from ..graph.dag import Parents
from ..scores.base import Score
from ..statistics.counting import requests

MAX_EXACT_VARIABLES = 10


def best_dag(score: Score, constraints: Constraints) -> Parents:
    """The highest-scoring DAG within the constraints."""
    size = constraints.size
    variables, subsets = np.arange(size), np.arange(1 << size)
    # A tie goes to the smaller family.
    own = _all_families(score, constraints) - score.tolerance * np.bitwise_count(subsets)
    within = own.copy()  # [v, S]: the best that v can do with parents from S
    for v in range(size):
        halves = within.reshape(size, -1, 2, 1 << v)
        np.maximum(halves[:, :, 1], halves[:, :, 0], out=halves[:, :, 1])
    best, last = np.full(1 << size, -np.inf), np.zeros(1 << size, np.int64)  # the best DAG on S, and its last variable
    best[0] = 0
    for count in range(1, size + 1):
        level = subsets[np.bitwise_count(subsets) == count]
        before = level[:, None] ^ (1 << variables)
        options = np.where(before < level[:, None], best[before] + within[variables, before], -np.inf)
        best[level], last[level] = options.max(axis=1), options.argmax(axis=1)
    parents: Parents = [()] * size
    left = (1 << size) - 1
    while left:
        child = int(last[left])
        left ^= 1 << child
        chosen = int(np.where(subsets & ~left, -np.inf, own[child]).argmax())
        parents[child] = tuple(v for v in range(size) if chosen >> v & 1)
    return parents


def _all_families(score: Score, constraints: Constraints) -> np.ndarray:
    """`[child, parent set as bits]`; -inf where the constraints bar the family.

    Each family is asked for as a base, extended by one variable lower than any in the base, so that they share work.
    """
    size = constraints.size
    variables, subsets = np.arange(size), np.arange(1 << size)
    required = np.array([sum(1 << p for p in found) for found in constraints.required])
    allowed = constraints.allowed.T @ (1 << variables)
    children, base_sets = np.nonzero(subsets & ~allowed[:, None] == 0)
    bases = np.where(base_sets[:, None] >> variables & 1, variables, -1)

    extended_sets = base_sets[:, None] | 1 << variables
    is_lowest = base_sets[:, None] & ((2 << variables) - 1) == 0
    has_required = required[children, None] & ~extended_sets == 0
    wanted = is_lowest & has_required & constraints.permits_extras(children, bases, variables)
    owners, extras = np.nonzero(wanted)

    values = np.full((size, 1 << size), -np.inf)
    values[children[owners], extended_sets[wanted]] = score.extended(requests(children, bases, extras, owners))
    values[required == 0, 0] = score.families(range(size), [()] * size)[required == 0]
    return values
