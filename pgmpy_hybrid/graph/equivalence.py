"""Markov equivalence: which of a DAG's arcs could point the other way and describe the same distributions.

Two DAGs are equivalent where they have the same skeleton and the same colliders between non-adjacent parents (Verma and
Pearl 1990). Those colliders and prior knowledge fix some arcs, and the rules of Meek (1995) fix all that follow.
"""

from __future__ import annotations

from collections.abc import Container

from .dag import Parents, arcs
from .partial import PartialGraph


def reversible_arcs(parents: Parents, fixed: Container[tuple[int, int]] = ()) -> set[tuple[int, int]]:
    """The arcs that some equivalent graph, with the arcs in `fixed` as they are, has the other way."""
    graph, reversible = PartialGraph(len(parents), arcs(parents)), set()
    for a, b in arcs(parents):
        in_collider = any(other != a and other not in graph.near[a] for other in parents[b])
        if in_collider or (a, b) in fixed:
            graph.direct(a, b)
        else:
            reversible.add((a, b))
    while compelled := {arc for arc in reversible if graph.compels(*arc)}:
        reversible -= compelled
        for arc in compelled:
            graph.direct(*arc)
    return reversible
