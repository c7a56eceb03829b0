"""What the drawing says about each edge."""

from __future__ import annotations

from typing import NamedTuple

import networkx as nx

from ..graph.constraints import Constraints
from ..interop.graphs import equivalence_class
from ..interop.knowledge import Ids

SAME, OTHER_DIRECTION, EXTRA, MISSING = "as in the reference", "other direction", "extra", "missing"


class Edge(NamedTuple):
    source: int
    target: int
    strength: float | None
    reversible: bool
    arrow: bool  # a PDAG's undirected edge has none
    verdict: str


def describe_edges(dag: nx.DiGraph, reference: nx.DiGraph | None, ids: Ids, knowledge: Constraints) -> list[Edge]:
    """The graph's edges, then those that only the reference has."""
    ours = _edges(dag, ids, "dag", knowledge)
    if reference is None:
        return list(ours.values())
    theirs, described = _edges(reference, ids, "reference", knowledge), []
    for pair, edge in ours.items():
        other = theirs.get(pair)
        if other is None:
            described.append(edge._replace(verdict=EXTRA))
        elif edge.reversible == other.reversible and (edge.reversible or edge.source == other.source):
            described.append(edge)
        else:
            described.append(edge._replace(verdict=OTHER_DIRECTION))
    return described + [
        edge._replace(verdict=MISSING, strength=None) for pair, edge in theirs.items() if pair not in ours
    ]


def _edges(graph: nx.DiGraph, ids: Ids, argument: str, knowledge: Constraints) -> dict[frozenset[int], Edge]:
    (arcs, reversible), labels = equivalence_class(graph, ids, argument, knowledge), list(ids)
    return {
        frozenset((a, b)): Edge(
            source=a,
            target=b,
            strength=graph.edges[labels[a], labels[b]].get("strength"),
            reversible=(a, b) in reversible,
            arrow=not graph.has_edge(labels[b], labels[a]),
            verdict=SAME,
        )
        for a, b in arcs
    }
