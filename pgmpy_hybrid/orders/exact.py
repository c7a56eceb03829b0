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
    """`[child, parent set as bits]`; -inf where the constraints bar the family."""
    size = constraints.size
    variables, subsets = np.arange(size), np.arange(1 << size)
    members = (subsets[:, None] >> variables & 1).astype(bool)
    required = np.array([sum(1 << p for p in found) for found in constraints.required])[:, None]
    allowed = (constraints.allowed.T @ (1 << variables))[:, None]
    cells = np.where(members, constraints.states, 1.0).prod(axis=1) * constraints.states[:, None]
    fits = (cells <= constraints.max_cells) & (members.sum(axis=1) <= constraints.max_indegree) | (subsets == 0)
    children, sets = np.nonzero(fits & (subsets & required == required) & (subsets & ~allowed == 0))
    # Each set extends the one without its lowest member, so that neighbours in `sets` share a base.
    extras = np.where(sets > 0, members[sets].argmax(axis=1), score.nothing)
    keys = children << size | sets & (sets - 1)
    grouped = np.argsort(keys, kind="stable")
    bases, owners = np.unique(keys[grouped], return_inverse=True)
    base_parents = np.where(members[bases & subsets[-1]], variables, -1)
    values = np.full((size, 1 << size), -np.inf)
    values[children[grouped], sets[grouped]] = score.extended(
        requests(bases >> size, base_parents, extras[grouped], owners)
    )
    return values
