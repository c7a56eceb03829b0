"""Stages 3 to 5: direct the edges whose direction follows from prior knowledge and the separating sets.

The rules are those of Verma and Pearl (1990), as the PC algorithm uses them (Spirtes, Glymour and Scheines 2000). On
real samples a separating set that lacks Z is weak evidence of a collider at Z, since a test that has little power
separates a pair given anything. So here the score must confirm each collider, and doubtful ones are left to stage 6.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ..graph.constraints import Constraints
from ..graph.dag import arcs
from ..graph.matrices import marked
from ..graph.partial import PartialGraph
from ..graph.skeleton import Skeleton
from ..kernels.families import BARRED
from ..orders.associates import strongest_neighbours
from ..orders.families import Families

COLLIDER_EVIDENCE = 3.0  # nats, or odds of 20 to 1
# With too few rows to test, a wide table keeps nearly all its edges, and they would fill the memory. Those beyond this
# many at both ends are left to stage 7.
DIRECTED_DEGREE = 100
COLLIDER_NEIGHBOURS = 10  # a variable's strongest edges, whose pairs are tried. A hub's pairs would be too many
_PAIRS = np.array([(a, b) for b in range(COLLIDER_NEIGHBOURS) for a in range(b)]).T  # of ranks, the strongest first


class Triples(NamedTuple):
    """Arrays with an entry for each x - z - y where a set that lacks z separates x and y."""

    x: np.ndarray
    y: np.ndarray
    z: np.ndarray
    separators: np.ndarray  # padded with -1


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
    for v in (worth.sum(axis=1) > DIRECTED_DEGREE).nonzero()[0]:
        near = np.flatnonzero(worth[v])
        worth[v, near[np.argsort(-skeleton.strength[v, near], kind="stable")[DIRECTED_DEGREE:]]] = False
    for parent, child in arcs(constraints.required):
        worth[parent, child] = True
    return np.asarray(worth | worth.T)


def orient_colliders(graph: PartialGraph, skeleton: Skeleton, families: Families, constraints: Constraints) -> None:
    """Stage 3: X -> Z <- Y where Z is outside the set that separates X and Y, on good evidence, the best first."""
    x, y, z, separators = _unshielded_triples(skeleton)
    evidence = _collider_evidence(Triples(x, y, z, separators[:, :0]), families)
    # Ends that depend on each other can hide a collider. The separator removes that, at the price of a larger table.
    if len(doubtful := ((evidence <= COLLIDER_EVIDENCE) & (separators[:, 0] >= 0)).nonzero()[0]):
        again = Triples(x[doubtful], y[doubtful], z[doubtful], separators[doubtful])
        evidence[doubtful] = _collider_evidence(again, families)
    best_first = (-evidence).argsort(kind="stable")[: np.count_nonzero(evidence > COLLIDER_EVIDENCE)]
    for *ends, child in np.array([x, y, z]).T[best_first].tolist():
        present = graph.dag.parents[child]
        new = [end for end in ends if end not in present]
        each_can_point = all(_can_direct(graph, constraints, end, child) for end in new)
        if each_can_point and constraints.fits(child, (*present, *new)):
            for end in new:
                graph.direct(end, child, "colliders")


def _unshielded_triples(skeleton: Skeleton) -> Triples:
    near = strongest_neighbours(skeleton.adjacent, skeleton.strength, COLLIDER_NEIGHBOURS)
    stronger, weaker = _PAIRS[:, : math.comb(near.shape[1], 2)]
    z, pairs = marked(near[:, weaker] >= 0)
    x, y = near[z, stronger[pairs]], near[z, weaker[pairs]]
    separated, separators = skeleton.separating_sets(x, y)
    kept = (separated & (separators != z[:, None]).all(axis=1)).nonzero()[0]
    return Triples(x[kept], y[kept], z[kept], separators[kept])


def _collider_evidence(triples: Triples, families: Families) -> np.ndarray:
    """How much more Y says about Z once X is known, beside the separator, in nats.

    That is how much shorter the collider's description is than a chain's: N·(I(X;Y|Z) - I(X;Y)), less the cost of the
    larger table.
    """
    x, y, z, separators = triples
    bases = np.full((len(x), 2, 1 + separators.shape[1]), -1)  # [triple, with X or without, member]
    bases[:, 0, 0], bases[:, :, 1:] = x, separators[:, None]
    bases = bases.reshape(2 * len(x), bases.shape[2])
    _, larger, gains = families.extend(z.repeat(2), bases, np.arange(len(bases)), y.repeat(2), on_a_guess=True)
    return np.where(larger[::2] == BARRED, -np.inf, gains[::2] - gains[1::2])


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
