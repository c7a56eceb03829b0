"""The structural errors of a learned graph, computed apart from the package."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from itertools import combinations

import networkx as nx
from networks import Edge


def cpdag(edges: Iterable[Edge]) -> dict[frozenset[Hashable], Edge | None]:
    """Map each adjacent pair to its compelled direction, or to None where it is reversible."""
    edges = list(edges)
    dag = nx.DiGraph(edges)
    if not nx.is_directed_acyclic_graph(dag):
        return {frozenset(e): None if dag.has_edge(*e[::-1]) else e for e in edges}  # already a class
    near = dag.to_undirected()
    fixed = {(p, v) for v in dag for a, b in combinations(dag.pred[v], 2) if b not in near[a] for p in (a, b)}

    def compelled(a: Hashable, b: Hashable) -> bool:
        into_b = [c for c in dag.pred[b] if (c, b) in fixed and c in near[a]]
        loose = [c for c in into_b if (c, a) not in fixed and (a, c) not in fixed]
        return (
            any((c, a) in fixed and c not in near[b] for c in dag.pred[a])
            or any((a, c) in fixed for c in into_b)
            or any(d not in near[c] for c, d in combinations(loose, 2))
        )

    while new := {e for e in edges if e not in fixed and compelled(*e)}:
        fixed |= new
    return {frozenset(e): e if e in fixed else None for e in edges}


def shd(true_edges: Iterable[Edge], learned_edges: Iterable[Edge]) -> int:
    """Structural Hamming distance between two DAGs' equivalence classes."""
    a, b = cpdag(true_edges), cpdag(learned_edges)
    return sum(a.get(pair, "absent") != b.get(pair, "absent") for pair in a.keys() | b.keys())
