"""What the drawing says about each edge, and which edges surround a variable."""

from __future__ import annotations

import math
from numbers import Real

import networkx as nx

from ..graph.constraints import Constraints
from ..interop.graphs import equivalence_class
from ..interop.knowledge import Ids
from .picture import EXTRA, MISSING, ONE_DIRECTED, OTHER_DIRECTION, SAME, Edge


def describe_edges(dag: nx.DiGraph, reference: nx.DiGraph | None, ids: Ids, knowledge: Constraints) -> list[Edge]:
    """The graph's edges, then those that only the reference has."""
    ours = _edges(dag, ids, "dag", knowledge)
    if reference is None:
        return list(ours.values())
    theirs = _edges(reference, ids, "reference", knowledge)
    missing = [edge._replace(verdict=MISSING, strength=None) for pair, edge in theirs.items() if pair not in ours]
    return [edge._replace(verdict=_verdict(edge, theirs.get(pair))) for pair, edge in ours.items()] + missing


def blanket(centre: int, edges: list[Edge]) -> set[int]:
    """A variable with its neighbours and its children's other parents."""
    own = [edge for edge in edges if edge.verdict != MISSING]
    children = {edge.target for edge in own if edge.arrow and edge.source == centre}
    neighbours = {end for edge in own if centre in (edge.source, edge.target) for end in (edge.source, edge.target)}
    return {centre} | neighbours | {edge.source for edge in own if edge.arrow and edge.target in children}


def _verdict(ours: Edge, theirs: Edge | None) -> str:
    if theirs is None:
        return EXTRA
    if ours.arrow and theirs.arrow:
        return SAME if ours.source == theirs.source else OTHER_DIRECTION
    # An edge without an arrow says just what a reversible arc says.
    return SAME if ours.reversible and theirs.reversible else ONE_DIRECTED


def _edges(graph: nx.DiGraph, ids: Ids, argument: str, knowledge: Constraints) -> dict[frozenset[int], Edge]:
    (arcs, reversible), labels = equivalence_class(graph, ids, argument, knowledge), list(ids)
    edges = {}
    for a, b in arcs:
        strength = graph.edges[labels[a], labels[b]].get("strength")
        edges[frozenset((a, b))] = Edge(
            source=a,
            target=b,
            strength=float(strength) if isinstance(strength, Real) and math.isfinite(strength) else None,
            reversible=(a, b) in reversible,
            arrow=not graph.has_edge(labels[b], labels[a]),
        )
    return edges
