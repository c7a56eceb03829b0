"""Stage 6: direct the remaining edges in the acyclic way that gives the shortest description.

There are 2^edges ways, but the score is a sum over families, so edges far apart are separate problems. Small groups are
solved exactly. The others go to a search over orders that is confined to their edges, and may leave some of them out.
"""

from __future__ import annotations

from collections import defaultdict
from dataclasses import replace
from itertools import compress, product

import numpy as np

from ..graph.constraints import Constraints
from ..graph.dag import Parents, ancestors_first, arcs, cycle_arcs, strong_components, with_parent
from ..graph.matrices import joined_pairs
from ..graph.partial import PartialGraph
from ..orders.associates import Associates, associate_arcs
from ..orders.exact import MAX_EXACT_VARIABLES, best_dag
from ..orders.families import BARRED_SCORE, Families
from ..orders.search import OrderSearch, Pace

EXACT_EDGES = 16  # a group's 2**16 orientations fit in an array that takes about a millisecond to fill
SEARCHED_DEGREE = 8  # the strongest edges of each variable that a search tries. Stage 7 tries the rest
BEAM = 3  # with so few candidates, more measured no better

Edges = list[tuple[int, int]]


def orient_by_mdl(graph: PartialGraph, associates: Associates, search: OrderSearch) -> Parents:
    """Stage 6: keep the graph's arcs, and direct its open edges."""
    parents, left_over = orient_small_groups(graph, search.families, search.plan.exact_degree)
    if not left_over:
        return parents
    confined = replace(_confined_to([*left_over, *arcs(parents)], search.constraints), required=parents)
    return _search_directions(parents, associates, search.within(confined), confined)


def reorient(parents: Parents, skeleton: np.ndarray, associates: Associates, search: OrderSearch) -> Parents:
    """Stage 6 again, once stages 7 and 8 have corrected the skeleton that the earlier directions rested on.

    Every edge is open, as is any of `skeleton` that was left out. The result scores no worse than `parents`.
    """
    confined = _confined_to(arcs(parents), search.constraints)
    confined.allowed[skeleton & search.constraints.allowed] = True
    return _search_directions(parents, associates, search, confined)


def _confined_to(edges: Edges, constraints: Constraints) -> Constraints:
    return replace(constraints, allowed=joined_pairs(edges, constraints.size) & constraints.allowed)


def _search_directions(parents: Parents, associates: Associates, search: OrderSearch, confined: Constraints) -> Parents:
    if confined.size <= MAX_EXACT_VARIABLES:
        return search.families.better(parents, best_dag(search.families, confined))
    search.move_to(parents)
    search.options.admit(associate_arcs(associates.strongest(confined.allowed, SEARCHED_DEGREE)))
    search.score_small_families(search.plan.orienting_levels, BEAM)
    for _ in range(search.plan.orienting_rounds):
        search.improve(Pace(search.plan.orienting_runs, BEAM))
    return search.parents


def orient_small_groups(graph: PartialGraph, families: Families, max_degree: int) -> tuple[Parents, Edges]:
    """The graph's arcs with each small group's best, and the edges of groups that are large or cannot fit."""
    parents = list(graph.dag.parents)
    small: list[Edges] = []
    left_over: Edges = []
    for group in _groups(parents, graph.open_edges()):
        if len(group) <= EXACT_EDGES and max(len(graph.undirected[v]) for v in _ends(group)) <= max_degree:
            small.append(group)
        else:
            left_over += group
    scores = _family_scores(graph, [v for group in small for v in _ends(group)], families)
    for group in small:
        if solved := _best_acyclic(group, _orientation_totals(group, scores), parents):
            parents = solved
        else:
            left_over += group
    return parents, left_over


def _ends(edges: Edges) -> list[int]:
    return sorted({v for edge in edges for v in edge})


def _groups(parents: Parents, edges: Edges) -> list[Edges]:
    """Edges interact where they share a variable or could lie on one cycle: they are in one strong component."""
    if not edges:
        return []
    sources = [list(members) for members in parents]  # turning every arc round leaves the components as they are
    for a, b in edges:
        sources[a].append(b)
        sources[b].append(a)
    components = strong_components(sources)
    groups = defaultdict(list)
    for a, b in edges:
        groups[components[a]].append((a, b))
    return list(groups.values())


def _family_scores(graph: PartialGraph, variables: list[int], families: Families) -> dict[int, np.ndarray]:
    """For each variable, an array with an axis for each open neighbour, in ascending order: 1 makes it a parent."""
    choices = [
        (v, (*graph.dag.parents[v], *compress(sorted(graph.undirected[v]), chosen)))
        for v in variables
        for chosen in product((False, True), repeat=len(graph.undirected[v]))
    ]
    numbers = families.number(choices)
    values = families.scores[numbers]
    tables, start = {}, 0
    for v in variables:
        degree = len(graph.undirected[v])
        tables[v] = values[start : start + 2**degree].reshape((2,) * degree)
        start += 2**degree
    return tables


def _orientation_totals(edges: Edges, scores: dict[int, np.ndarray]) -> np.ndarray:
    """The score of every orientation, cyclic or not. Each edge (a, b) has an axis, on which 1 means a -> b."""
    totals = np.zeros((1,) * len(edges))
    for v in _ends(edges):
        # `edges` is sorted, so v's edges come in the order of its neighbours, as the axes of its scores do.
        on_all_axes = scores[v].reshape([2 if v in edge else 1 for edge in edges])
        # On an edge that starts at v, 1 makes the neighbour a child, so that axis runs backwards.
        totals = totals + on_all_axes[tuple([slice(None, None, -1 if a == v else 1) for a, _ in edges])]
    return totals


def _best_acyclic(edges: Edges, totals: np.ndarray, parents: Parents) -> Parents | None:
    """`parents` with the best acyclic orientation added, or None where none fits.

    This is branch and bound: where the best orientation left has a cycle, all that hold the same cycle are struck out.
    """
    while totals.max() > BARRED_SCORE:
        choice = np.unravel_index(totals.argmax(), totals.shape)
        directed = [(a, b) if forward else (b, a) for (a, b), forward in zip(edges, choice, strict=True)]
        trial = list(parents)
        for parent, child in directed:
            trial[child] = with_parent(trial[child], parent)
        cycle = ancestors_first(trial, _ends(edges))[1]
        if not cycle:
            return trial
        on_cycle = cycle_arcs(cycle)
        same_cycle = tuple(way if arc in on_cycle else slice(None) for arc, way in zip(directed, choice, strict=True))
        totals[same_cycle] = -np.inf
    return None
