"""The best DAG on a few variables: score every family, then use dynamic programming over subsets.

The method is that of Silander and Myllymäki (2006). A subset of the variables is an integer, with a bit for each.
"""

from __future__ import annotations

import numpy as np

from ..graph.constraints import Constraints
from ..graph.dag import Parents
from ..scores.base import Score
from ..statistics.counting import requests

MAX_EXACT_VARIABLES = 10  # 5,120 families, about as many as the search over orders would score


def best_dag(score: Score, constraints: Constraints) -> Parents:
    """The highest-scoring DAG within the constraints."""
    size = constraints.size
    subsets = np.arange(1 << size)
    # A tie goes to the smaller family.
    families = _all_families(score, constraints) - score.tolerance * np.bitwise_count(subsets)
    sinks = _best_sinks(_best_within(families))
    parents: Parents = [()] * size
    left = (1 << size) - 1
    while left:
        child = int(sinks[left])
        left ^= 1 << child
        chosen = int(np.where(subsets & ~left, -np.inf, families[child]).argmax())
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
