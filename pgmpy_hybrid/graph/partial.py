"""A graph in which only some edges have a direction."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import combinations

from .dag import GrowingDag


class PartialGraph:
    """A skeleton on its way to a DAG. An edge is *open* until it is directed or dropped."""

    def __init__(self, size: int, edges: Iterable[tuple[int, int]]) -> None:
        self.near: list[set[int]] = [set() for _ in range(size)]  # each variable's neighbours in the skeleton
        for a, b in edges:
            self.near[a].add(b)
            self.near[b].add(a)
        self.undirected = [set(near) for near in self.near]  # those to which its edge is open
        self.dag = GrowingDag([()] * size)  # the directed edges
        self.causes: dict[tuple[int, int], str] = {}  # what directed each of them
        self.dropped: set[frozenset[int]] = set()

    def open_edges(self) -> list[tuple[int, int]]:
        """In ascending order, each with its lower end first."""
        return [(a, b) for a, near in enumerate(self.undirected) for b in sorted(near) if a < b]

    def direct(self, parent: int, child: int, cause: str = "") -> None:
        self._close(parent, child)
        self.dag.add(parent, child)
        self.causes[parent, child] = cause

    def drop(self, a: int, b: int) -> None:
        self._close(a, b)
        self.dropped.add(frozenset((a, b)))

    def _close(self, a: int, b: int) -> None:
        self.undirected[a].discard(b)
        self.undirected[b].discard(a)

    def compels(self, a: int, b: int) -> bool:
        """Would b -> a lead to a new collider or a cycle? These are the four rules of Meek (1995)."""
        near, parents, open_at_a = self.near, self.dag.parents, self.undirected[a]
        return (
            not near[b].issuperset(parents[a])
            or any(a in parents[c] for c in parents[b])
            or any(d not in near[c] for c, d in combinations(open_at_a.intersection(parents[b]), 2))
            or any(d not in near[b] for c in parents[b] if c in near[a] for d in parents[c] if d in open_at_a)
        )
