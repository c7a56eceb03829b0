"""Markov equivalence: which of a DAG's arcs could point the other way and describe the same distributions.

Colliders and prior knowledge fix some arcs, and Meek's four rules then fix all that follow from those.
"""

from __future__ import annotations

from collections.abc import Container, Iterable
from itertools import combinations

from .dag import Parents, arcs


class Pattern:
    """A skeleton in which some edges are directed."""

    def __init__(self, size: int, edges: Iterable[tuple[int, int]]) -> None:
        self.near: list[set[int]] = [set() for _ in range(size)]
        for a, b in edges:
            self.near[a].add(b)
            self.near[b].add(a)
        self.undirected = [set(near) for near in self.near]
        self.into: list[set[int]] = [set() for _ in range(size)]

    def direct(self, a: int, b: int) -> None:
        self.undirected[a].discard(b)
        self.undirected[b].discard(a)
        self.into[b].add(a)

    def compels(self, a: int, b: int) -> bool:
        """Would b -> a lead to a new collider or a cycle?"""
        near, into = self.near, self.into
        return (
            not into[a] <= near[b]
            or any(a in into[c] for c in into[b])
            or any(d not in near[c] for c, d in combinations(into[b] & self.undirected[a], 2))
            or any(d not in near[b] for c in into[b] & near[a] for d in into[c] & self.undirected[a])
        )


def reversible_arcs(parents: Parents, fixed: Container[tuple[int, int]] = ()) -> set[tuple[int, int]]:
    """The arcs that some equivalent graph, with the arcs in `fixed` as they are, has the other way."""
    pattern, reversible = Pattern(len(parents), arcs(parents)), set()
    for a, b in arcs(parents):
        in_collider = any(other != a and other not in pattern.near[a] for other in parents[b])
        if in_collider or (a, b) in fixed:
            pattern.direct(a, b)
        else:
            reversible.add((a, b))
    while compelled := {arc for arc in reversible if pattern.compels(*arc)}:
        reversible -= compelled
        for arc in compelled:
            pattern.direct(*arc)
    return reversible
