"""Translate learned graphs from integer ids to pgmpy's classes, and back.

A learned graph remembers how it came about, in attributes that NetworkX's file formats can hold: an arc has
`fixed=True` where knowledge or an experiment settles its direction, a node has the `tier` that the knowledge gave it,
and `graph.graph["strength"]` says what the arcs' `strength` measures.
"""

from __future__ import annotations

from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from typing import Any

import networkx as nx
from pgmpy.base import DAG, PDAG

from ..graph.constraints import Constraints
from ..graph.equivalence import reversible_arcs
from .knowledge import Ids, read_dag, read_tiers

Arc = tuple[Hashable, Hashable]


def to_dag(nodes: Sequence[Hashable], strengths: Mapping[Arc, float]) -> DAG:
    return _filled(DAG(), nodes, strengths)


def to_pdag(nodes: Sequence[Hashable], strengths: Mapping[Arc, float], reversible: Sequence[Arc]) -> PDAG:
    pdag = PDAG()
    pdag.undirected_edges.update(reversible)
    pdag.directed_edges.update(strengths.keys() - pdag.undirected_edges)
    return _filled(pdag, nodes, {**strengths, **{(b, a): strengths[a, b] for a, b in reversible}})


def remember(
    graph: nx.DiGraph, strength: str, fixed: Collection[Arc], expert_knowledge: Any, guesses: str = ""
) -> nx.DiGraph:
    """Note on a learned graph what its strengths measure, which directions were given, and the knowledge's tiers."""
    graph.graph["strength"] = strength
    graph._guesses = guesses  # not among the attributes, which files keep
    nx.set_edge_attributes(graph, dict.fromkeys(fixed, True), "fixed")
    nx.set_node_attributes(graph, read_tiers(expert_knowledge), "tier")
    return graph


def guesses_of(graph: nx.DiGraph) -> str:
    """What its learner has warned of about the columns, so that a fit need not repeat it."""
    return getattr(graph, "_guesses", "")


def fill_graph(graph: nx.DiGraph, nodes: Iterable[Any], arcs: Iterable[Any]) -> nx.DiGraph:
    """Add nodes and arcs with their attributes, of which pgmpy's own methods keep only the weight."""
    graph.add_nodes_from(nodes)
    nx.DiGraph.add_edges_from(graph, arcs)
    return graph


def _filled(graph: nx.DiGraph, nodes: Sequence[Hashable], strengths: Mapping[Arc, float]) -> nx.DiGraph:
    return fill_graph(graph, nodes, [(a, b, {"weight": 1, "strength": s}) for (a, b), s in strengths.items()])


def equivalence_class(
    graph: nx.DiGraph, ids: Ids, argument: str, constraints: Constraints | None = None
) -> tuple[list[tuple[int, int]], set[tuple[int, int]]]:
    """A DAG's or PDAG's edges, each once, and those of them that are reversible.

    An arc that the graph remembers as fixed, or that `constraints` fix, is not reversible.
    """
    arcs = [(ids[a], ids[b]) for a, b in graph.edges()]
    if isinstance(graph, PDAG):
        both = set(arcs).intersection(arc[::-1] for arc in arcs)
        return [(a, b) for a, b in arcs if a < b or (a, b) not in both], {(a, b) for a, b in both if a < b}
    fixed = {(ids[a], ids[b]) for a, b, is_fixed in graph.edges(data="fixed") if is_fixed}
    if constraints is not None:
        fixed.update(constraints.fixed(arcs))
    return arcs, reversible_arcs(read_dag(graph, ids, argument), fixed)
