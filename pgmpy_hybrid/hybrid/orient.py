"""Stages 3 to 5: direct the edges whose direction follows from prior knowledge and the separating sets.

The rules are those of Verma and Pearl (1990), as the PC algorithm uses them (Spirtes, Glymour and Scheines 2000). On
real samples a separating set that lacks Z is weak evidence of a collider at Z, since a test that has little power
separates a pair given anything. So here the score must confirm each collider, and doubtful ones are left to stage 6.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np

from ..graph.constraints import Constraints
from ..graph.dag import arcs
from ..graph.partial import PartialGraph
from ..scores.base import Score
from .prune import Skeleton

COLLIDER_EVIDENCE = 3.0  # nats, or odds of 20 to 1
# With too few rows to test, a wide table keeps nearly all its edges, and they would fill the memory. Those beyond this
# many at both ends are left to stage 7.
DIRECTED_DEGREE = 100
COLLIDER_NEIGHBOURS = 10  # a variable's strongest edges, whose pairs are tried. A hub's pairs would be too many


class Triple(NamedTuple):
    """x - z - y, where `separator`, which lacks z, separates x and y."""

    x: int
    y: int
    z: int
    separator: tuple[int, ...]


def apply_knowledge(skeleton: Skeleton, constraints: Constraints) -> PartialGraph:
    """Stage 3, first half. An edge whose only allowed direction is impossible is dropped, the weakest first."""
    x, y = skeleton.edges(among=_worth_directing(skeleton, constraints))
    graph, allowed = PartialGraph(constraints.size, zip(x.tolist(), y.tolist(), strict=True)), constraints.allowed
    for parent, child in arcs(constraints.required):
        graph.direct(parent, child, "knowledge")
    one_way = allowed[x, y] != allowed[y, x]
    edges = zip(x[one_way].tolist(), y[one_way].tolist(), strict=True)
    for a, b in sorted(edges, key=lambda edge: -skeleton.strength[edge]):
        parent, child = (a, b) if allowed[a, b] else (b, a)
        if b in graph.undirected[a] and not _direct_if_possible(graph, constraints, parent, child, "knowledge"):
            graph.drop(a, b)
    return graph


def _worth_directing(skeleton: Skeleton, constraints: Constraints) -> np.ndarray:
    """The pairs that are required, or among the strongest edges of either end."""
    worth = skeleton.adjacent.copy()
    for v in np.flatnonzero(worth.sum(axis=1) > DIRECTED_DEGREE):
        near = np.flatnonzero(worth[v])
        strength = skeleton.strength[np.minimum(near, v), np.maximum(near, v)]
        worth[v, near[np.argsort(-strength, kind="stable")[DIRECTED_DEGREE:]]] = False
    for parent, child in arcs(constraints.required):
        worth[parent, child] = True
    return np.asarray(worth | worth.T)


def orient_colliders(graph: PartialGraph, skeleton: Skeleton, score: Score, constraints: Constraints) -> None:
    """Stage 3: X -> Z <- Y where Z is outside the set that separates X and Y, on good evidence, the best first."""
    triples = [triple for triple in _unshielded_triples(graph, skeleton) if _both_may_enter(graph, constraints, triple)]
    evidence = _collider_evidence(triples, score, given_separator=False)
    # Ends that depend on each other can hide a collider. The separator removes that, at the price of a larger table.
    doubtful = [t for t in triples if t.separator and evidence[t] <= COLLIDER_EVIDENCE]
    doubtful = [t for t in doubtful if constraints.fits(t.z, (*t.separator, t.x, t.y))]
    evidence |= _collider_evidence(doubtful, score, given_separator=True)
    for triple in sorted(triples, key=lambda triple: -evidence[triple]):
        if evidence[triple] > COLLIDER_EVIDENCE and _both_may_enter(graph, constraints, triple):
            x, y, z, _ = triple
            _direct_if_possible(graph, constraints, x, z, "colliders")
            _direct_if_possible(graph, constraints, y, z, "colliders")


def _unshielded_triples(graph: PartialGraph, skeleton: Skeleton) -> Iterator[Triple]:
    for z, near in enumerate(graph.near):
        ends = sorted(near)
        if len(ends) > COLLIDER_NEIGHBOURS:
            strength = skeleton.strength[np.minimum(ends, z), np.maximum(ends, z)]
            ends = [ends[i] for i in np.argsort(-strength, kind="stable")[:COLLIDER_NEIGHBOURS]]
        for x, y in combinations(ends, 2):
            separator = None if y in graph.near[x] else skeleton.separating_set(x, y)
            if separator is not None and z not in separator:
                yield Triple(x, y, z, separator)


def _both_may_enter(graph: PartialGraph, constraints: Constraints, triple: Triple) -> bool:
    x, y, z, _ = triple
    new = [end for end in (x, y) if end not in graph.dag.parents[z]]
    each_may = all(_can_direct(graph, constraints, end, z) for end in new)
    return each_may and constraints.fits(z, (*graph.dag.parents[z], *new))


def _collider_evidence(triples: list[Triple], score: Score, given_separator: bool) -> dict[Triple, float]:
    """How much more Y says about Z once X is known, in nats.

    That is how much shorter the collider's description is than a chain's: N·(I(X;Y|Z) - I(X;Y)), less the cost of the
    larger table.
    """
    families = [
        (z, separator + ends if given_separator else ends)
        for x, y, z, separator in triples
        for ends in ((x, y), (x,), (y,), ())
    ]
    both, only_x, only_y, neither = score.of(families).reshape(-1, 4).T
    return dict(zip(triples, ((both - only_x) - (only_y - neither)).tolist(), strict=True))


def orient_chains(graph: PartialGraph, skeleton: Skeleton, constraints: Constraints) -> bool:
    """Stage 4: Z -> Y for X -> Z - Y where a set that holds Z separated X and Y. Say whether anything changed."""
    changed = False
    for z, parents in enumerate(graph.dag.parents):
        for y in sorted(graph.undirected[z]) if parents else ():
            if any(z in (skeleton.separating_set(x, y) or ()) for x in parents):
                changed |= _direct_if_possible(graph, constraints, z, y, "chains")
    return changed


def orient_by_ancestry(graph: PartialGraph, constraints: Constraints) -> bool:
    """Stage 5: X -> Y for X - Y where a directed path leads from X to Y. Say whether anything changed."""
    changed = False
    for y, near in enumerate(graph.undirected):
        for x in sorted(near) if graph.dag.parents[y] else ():
            if graph.dag.leads_to(x, y):
                changed |= _direct_if_possible(graph, constraints, x, y, "ancestors")
    return changed


def _can_direct(graph: PartialGraph, constraints: Constraints, parent: int, child: int) -> bool:
    return child in graph.undirected[parent] and constraints.permits(graph.dag, parent, child)


def _direct_if_possible(graph: PartialGraph, constraints: Constraints, parent: int, child: int, cause: str) -> bool:
    if possible := _can_direct(graph, constraints, parent, child):
        graph.direct(parent, child, cause)
    return possible
