"""Stage 6: direct the remaining edges in the acyclic way that gives the shortest description."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from itertools import compress, product

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from ..graph.constraints import Constraints
from ..graph.dag import Parents, ancestors_first, arcs
from ..scores.base import Score
from .orient import PartialGraph

EXACT_EDGES = 16
EXACT_DEGREE = 10  # a variable with d open edges has 2**d families to count

Edges = list[tuple[int, int]]
OrderSearch = Callable[[Parents, Constraints], Parents]


def orient_by_mdl(graph: PartialGraph, score: Score, search: OrderSearch) -> Parents:
    """Solve each group of interacting edges exactly, or hand it to `search` where it is too large or cannot all fit."""
    parents, constraints = list(graph.dag.parents), graph.constraints
    small: list[Edges] = []
    left_over: Edges = []
    for group in _groups(parents, graph.open_edges()):
        if len(group) <= EXACT_EDGES and max(len(graph.undirected[v]) for e in group for v in e) <= EXACT_DEGREE:
            small.append(group)
        else:
            left_over += group
    scores = _family_scores(graph, sorted({v for group in small for edge in group for v in edge}), score)
    for group in small:
        if not _solve(group, scores, parents):
            left_over += group
    if not left_over:
        return parents
    allowed = np.zeros_like(constraints.allowed)
    for a, b in (*left_over, *(edge[::-1] for edge in left_over), *arcs(parents)):
        allowed[a, b] = True
    return search(parents, replace(constraints, allowed=allowed, required=parents))


def _groups(parents: Parents, edges: Edges) -> list[Edges]:
    """Edges interact where they share a variable or could lie on one cycle: they are in one strong component."""
    if not edges:
        return []
    links = np.array([*arcs(parents), *edges, *(edge[::-1] for edge in edges)], np.int32)
    graph = csr_array((np.ones(len(links)), (links[:, 0], links[:, 1])), shape=(len(parents), len(parents)))
    components = connected_components(graph, connection="strong")[1].tolist()
    groups = defaultdict(list)
    for a, b in edges:
        groups[components[a]].append((a, b))
    return list(groups.values())


def _family_scores(graph: PartialGraph, variables: list[int], score: Score) -> dict[int, np.ndarray]:
    """For each variable, an array with an axis for each open neighbour, in ascending order: 1 makes it a parent."""
    families = [
        (v, (*graph.dag.parents[v], *compress(sorted(graph.undirected[v]), chosen)))
        for v in variables
        for chosen in product((False, True), repeat=len(graph.undirected[v]))
    ]
    fitting = [i for i, family in enumerate(families) if graph.constraints.fits(*family)]
    values = np.full(len(families), -np.inf)
    values[fitting] = score.families([families[i][0] for i in fitting], [families[i][1] for i in fitting])
    tables, start = {}, 0
    for v in variables:
        degree = len(graph.undirected[v])
        tables[v] = values[start : start + 2**degree].reshape((2,) * degree)
        start += 2**degree
    return tables


def _solve(edges: Edges, scores: dict[int, np.ndarray], parents: Parents) -> bool:
    """Add the best acyclic orientation to `parents`, or say that none fits.

    `totals` has an axis for each edge (a, b), where 1 is a -> b. Its maximum bounds the answer. Where that has a
    cycle, the whole branch of orientations with the same cycle is cut off.
    """
    variables = sorted({v for edge in edges for v in edge})
    totals = np.zeros((1,) * len(edges))
    for v in variables:
        # `edges` is sorted, so v's edges come in the order of its neighbours.
        table = scores[v].reshape([2 if v in edge else 1 for edge in edges])
        totals = totals + table[tuple(slice(None, None, -1 if a == v else 1) for a, _ in edges)]
    while True:
        choice = np.unravel_index(totals.argmax(), totals.shape)
        if totals[choice] == -np.inf:
            return False
        directed = [edge if forward else edge[::-1] for edge, forward in zip(edges, choice, strict=True)]
        trial = list(parents)
        for parent, child in directed:
            trial[child] += (parent,)
        if not (cycle := ancestors_first(trial, variables)[1]):
            for v in variables:
                parents[v] = tuple(sorted(trial[v]))
            return True
        on_cycle = set(zip(cycle[1:] + cycle[:1], cycle, strict=True))
        totals[tuple(c if arc in on_cycle else slice(None) for arc, c in zip(directed, choice, strict=True))] = -np.inf
