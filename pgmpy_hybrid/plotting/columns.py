"""Give each node a column, so that tiers stand in order and arcs are short and point right.

The picture is a row of bands: each tier has one, and before, between and after them are bands for nodes without a
tier. A tier with few edges inside is one column, and any other band is as wide as its longest path.
Knowing the columns before Graphviz starts also
tells how much work it will have, which cannot be interrupted.
"""

from __future__ import annotations

from collections import Counter

import networkx as nx
import numpy as np
from scipy.optimize import linprog

from .picture import MISSING, Edge

MAX_NODES = 1000
MAX_EDGES = 3000
MAX_TOTAL_LENGTH = 20_000  # of all edges, in columns
_MAX_UPRIGHT_EDGES = 3
_ADVICE = "Draw a part, with markov_blanket=variable or dag.subgraph(nodes)."


def check_size(nodes: int, edges: int) -> None:
    if not 0 < nodes <= MAX_NODES or edges > MAX_EDGES:
        raise ValueError(
            f"plot draws 1 to {MAX_NODES:,} nodes and up to {MAX_EDGES:,} arcs; got {nodes:,} and {edges:,}. {_ADVICE}"
        )


def assign_columns(tiers: list[int | None], edges: list[Edge]) -> list[int]:
    check_size(len(tiers), len(edges))
    flow = _flow(len(tiers), edges)
    bands = _bands(tiers, flow)
    narrow = {2 * tier + 1 for tier in set(tiers) if tier is not None and _fits_one_column(tier, tiers, flow)}
    rightward = nx.empty_graph(len(tiers), nx.DiGraph)
    for a, b in flow.edges:
        if bands[a] != bands[b] or bands[a] not in narrow:
            rightward.add_edge(*((a, b) if bands[a] <= bands[b] else (b, a)))
    columns = _shortest_edges(rightward, _ranges(bands, rightward))
    length = sum(columns[b] - columns[a] for a, b in rightward.edges)
    if length > MAX_TOTAL_LENGTH:
        raise ValueError(
            f"plot draws arcs that together span up to {MAX_TOTAL_LENGTH:,} columns; these span {length:,}. {_ADVICE}"
        )
    return columns


def _flow(size: int, edges: list[Edge]) -> nx.DiGraph:
    """Every edge, directed without a cycle, and as the graph's own arrow wherever that can be."""
    arrows = nx.empty_graph(size, nx.DiGraph)
    arrows.add_edges_from((edge.source, edge.target) for edge in edges if edge.arrow and edge.verdict != MISSING)
    groups = nx.condensation(arrows)  # another learner's PDAG may hold a cycle
    order = [v for group in nx.topological_sort(groups) for v in sorted(groups.nodes[group]["members"])]
    place = {v: i for i, v in enumerate(order)}
    flow = nx.empty_graph(size, nx.DiGraph)
    flow.add_edges_from(sorted((edge.source, edge.target), key=place.__getitem__) for edge in edges)
    return flow


def _bands(tiers: list[int | None], flow: nx.DiGraph) -> list[int]:
    """Tier t is band 2t + 1. Other nodes take the even band after their parents, or else before their children."""
    bands = {v: 2 * tier + 1 for v, tier in enumerate(tiers) if tier is not None}
    last = max(bands.values(), default=-1) + 1
    order = list(nx.topological_sort(flow))
    for v in order:
        if v not in bands and (before := [bands[parent] for parent in flow.pred[v] if parent in bands]):
            bands[v] = max(before) + max(before) % 2
    for v in reversed(order):
        if v not in bands:
            after = min((bands[child] for child in flow.succ[v]), default=last)
            bands[v] = after - after % 2
    return [bands[v] for v in range(len(tiers))]


def _fits_one_column(tier: int, tiers: list[int | None], flow: nx.DiGraph) -> bool:
    """Edges within a column run into each other, unless they are few, and the tier is tiny or they form chains."""
    inside = flow.subgraph(v for v in flow if tiers[v] == tier)
    is_chains = all(inside.in_degree(v) <= 1 and inside.out_degree(v) <= 1 for v in inside)
    return len(inside.edges) <= _MAX_UPRIGHT_EDGES and (is_chains or len(inside) <= _MAX_UPRIGHT_EDGES)


def _ranges(bands: list[int], rightward: nx.DiGraph) -> list[tuple[int, int]]:
    """The first and last column of each node's band."""
    ranges, first = {}, 0
    for band in sorted(set(bands)):
        last = first + nx.dag_longest_path_length(rightward.subgraph(v for v in rightward if bands[v] == band))
        ranges[band], first = (first, last), last + 1
    return [ranges[band] for band in bands]


def _shortest_edges(rightward: nx.DiGraph, ranges: list[tuple[int, int]]) -> list[int]:
    """Minimise the edges' total length, each being at least 1. Such a linear program has a whole solution."""
    lengths = nx.incidence_matrix(rightward, oriented=True).T  # times the columns, gives each edge's length
    best = linprog(lengths.sum(axis=0), -lengths, -np.ones(lengths.shape[0]), bounds=ranges, method="highs-ds")
    columns = np.rint(best.x).astype(int).tolist()
    crowd = Counter(columns)
    for v in nx.isolates(rightward):  # these are free to fill the emptiest columns
        crowd[columns[v]] -= 1
        columns[v] = min(range(ranges[v][0], ranges[v][1] + 1), key=crowd.__getitem__)
        crowd[columns[v]] += 1
    return columns
