"""The best DAG on a few variables: score every family, then use dynamic programming over subsets.

The method is that of Silander and Myllymäki (2006). A subset of the variables is an integer, with a bit for each.
"""

from __future__ import annotations

import numpy as np

from ..graph.constraints import Constraints
from ..graph.dag import Parents
from ..graph.matrices import marked
from .families import Families

MAX_EXACT_VARIABLES = 10  # 5,120 families, about as many as the search over orders would score


def best_dag(families: Families, constraints: Constraints) -> Parents:
    """The highest-scoring DAG within the constraints."""
    size = constraints.size
    subsets = np.arange(1 << size)
    # A tie goes to the smaller family.
    scores = _all_families(families, constraints) - families.score.tolerance * np.bitwise_count(subsets)
    sinks = _best_sinks(_best_within(scores))
    parents: Parents = [()] * size
    left = (1 << size) - 1
    while left:
        child = int(sinks[left])
        left ^= 1 << child
        chosen = int(np.where(subsets & ~left, -np.inf, scores[child]).argmax())
        parents[child] = tuple(v for v in range(size) if chosen >> v & 1)
    return parents


def _best_within(families: np.ndarray) -> np.ndarray:
    """`[child, subset]`: the best that the child can do with parents from the subset."""
    size, within = len(families), families.copy()
    for v in range(size):
        without_v, with_v = np.moveaxis(within.reshape(size, -1, 2, 1 << v), 2, 0)
        np.maximum(with_v, without_v, out=with_v)
    return within


def _best_sinks(within: np.ndarray) -> np.ndarray:
    """`[subset]`: the variable that comes last in the best DAG on the subset."""
    variables, subsets = np.arange(len(within)), np.arange(within.shape[1])
    totals, sinks = np.zeros(len(subsets)), np.zeros(len(subsets), np.int64)
    for count in range(1, len(variables) + 1):
        level = subsets[np.bitwise_count(subsets) == count]
        rest = level[:, None] & ~(1 << variables)  # [subset, its last variable]
        options = np.where(rest != level[:, None], totals[rest] + within[variables, rest], -np.inf)
        totals[level], sinks[level] = options.max(axis=1), options.argmax(axis=1)
    return sinks


def _all_families(families: Families, constraints: Constraints) -> np.ndarray:
    """`[child, parent set as bits]`; lower than any score where the constraints bar the family.

    Each family is asked for as a base, extended by one variable lower than any in the base, so that they share work.
    """
    size = constraints.size
    variables, subsets = np.arange(size), np.arange(1 << size)
    required = np.array([sum(1 << p for p in found) for found in constraints.required])
    allowed = constraints.allowed.T @ (1 << variables)
    children, base_sets = marked((subsets & ~allowed[:, None] == 0) & (subsets % 2 == 0))  # others have no lower extra
    bases = np.where(base_sets[:, None] >> variables & 1, variables, -1)

    extended_sets = base_sets[:, None] | 1 << variables
    is_lowest = base_sets[:, None] & ((2 << variables) - 1) == 0
    has_required = required[children, None] & ~extended_sets == 0
    owners, extras = marked(is_lowest & has_required & constraints.allowed.T[children])

    found = families.extend(children, bases, owners, extras)
    values = np.full((size, 1 << size), -np.inf)
    values[children[owners], extended_sets[owners, extras]] = families.scores[found.larger]
    values[required == 0, 0] = families.scores[found.bases[base_sets == 0]][required == 0]
    return values
