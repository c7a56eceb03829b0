"""Stages 3 to 5: direct the edges whose direction follows from prior knowledge and the separating sets."""

from __future__ import annotations

from itertools import combinations

from ..graph.constraints import Constraints, FamilyLimit
from ..graph.dag import GrowingDag, arcs
from .prune import Skeleton


class PartialGraph:
    """A skeleton on its way to a DAG. Its arcs are always acyclic and within the constraints."""

    def __init__(self, skeleton: Skeleton, constraints: Constraints, promising: FamilyLimit | None = None) -> None:
        self.constraints = constraints
        # A dense skeleton is full of false colliders, so tests build no larger family than they could test.
        self._promising = promising
        self.dag = GrowingDag([()] * constraints.size)
        self.neighbours: list[set[int]] = [set() for _ in range(constraints.size)]
        for a, b in zip(*(ends.tolist() for ends in skeleton.edges()), strict=True):
            self.neighbours[a].add(b)
            self.neighbours[b].add(a)
        self.undirected = [set(near) for near in self.neighbours]
        self.directed_by: dict[tuple[int, int], str] = {}

    def open_edges(self) -> list[tuple[int, int]]:
        return [(a, b) for a, near in enumerate(self.undirected) for b in sorted(near) if a < b]

    def can_direct(self, parent: int, child: int) -> bool:
        if child not in self.undirected[parent] or not self.constraints.permits(self.dag, parent, child):
            return False
        promising = self._promising is None or self._promising.admits(child, (*self.dag.parents[child], parent))
        return promising or not self.constraints.is_open(parent, child)

    def direct(self, parent: int, child: int, cause: str) -> bool:
        """Direct an open edge if that is possible, and say whether it was."""
        if possible := self.can_direct(parent, child):
            self.close(parent, child)
            self.dag.add(parent, child)
            self.directed_by[parent, child] = cause
        return possible

    def close(self, a: int, b: int) -> None:
        self.undirected[a].discard(b)
        self.undirected[b].discard(a)


def apply_knowledge(graph: PartialGraph, skeleton: Skeleton) -> None:
    """Stage 3, first half. An edge whose only allowed direction is impossible is dropped, the weakest first."""
    allowed = graph.constraints.allowed
    for parent, child in arcs(graph.constraints.required):
        graph.direct(parent, child, "knowledge")
    one_way = [(a, b) for a, b in graph.open_edges() if allowed[a, b] != allowed[b, a]]
    for a, b in sorted(one_way, key=lambda edge: -skeleton.strength[edge]):
        graph.direct(*((a, b) if allowed[a, b] else (b, a)), "knowledge")
        graph.close(a, b)


def orient_colliders(graph: PartialGraph, skeleton: Skeleton) -> None:
    """Stage 3: X -> Z <- Y where Z is outside the set that separates X and Y. The stronger evidence goes first."""
    colliders = []
    for z, near in enumerate(graph.neighbours):
        strength = {v: skeleton.strength.item(min(v, z), max(v, z)) for v in near}
        for x, y in combinations(sorted(near), 2):
            if y not in graph.neighbours[x]:
                separator = skeleton.separating_set(x, y)
                if separator is not None and z not in separator:
                    colliders.append((-min(strength[x], strength[y]), x, y, z))
    for _, x, y, z in sorted(colliders):
        if all(v in graph.dag.parents[z] or graph.can_direct(v, z) for v in (x, y)):
            graph.direct(x, z, "colliders")
            graph.direct(y, z, "colliders")


def orient_chains(graph: PartialGraph, skeleton: Skeleton) -> bool:
    """Stage 4: Z -> Y for X -> Z - Y where a test separated X and Y. Say whether anything changed."""
    changed = False
    for a, b in graph.open_edges():
        for z, y in ((a, b), (b, a)):
            if any(skeleton.separating_set(x, y) is not None for x in graph.dag.parents[z]):
                changed |= graph.direct(z, y, "chains")
    return changed


def orient_by_ancestry(graph: PartialGraph) -> bool:
    """Stage 5: X -> Y for X - Y where a directed path leads from X to Y. Say whether anything changed."""
    changed = False
    for a, b in graph.open_edges():
        for x, y in ((a, b), (b, a)):
            if graph.dag.leads_to(x, y):
                changed |= graph.direct(x, y, "ancestors")
    return changed
