"""Place boxes in layers, and route edges between them. igraph's Sugiyama layout keeps the crossings few."""

from __future__ import annotations

from collections import defaultdict
from itertools import pairwise
from typing import NamedTuple

import igraph
import networkx as nx
import numpy as np
from scipy.optimize import isotonic_regression

from .edges import MISSING, Edge

# In multiples of the font size.
LAYER_GAP = 4.5
BOX_GAP = 0.9
LANE = 0.55  # the room for an edge that passes through a layer
_RELAXATIONS = 20


class Layout(NamedTuple):
    centres: np.ndarray
    routes: list[np.ndarray]  # for each edge, from left to right: the ends of its curves, in pairs


def layered_layout(sizes: np.ndarray, edges: list[Edge]) -> Layout:
    """`sizes` holds each box's width and height."""
    layers, links = _layers(len(sizes), edges)
    # Each point at which an edge passes a layer becomes a flat box. igraph's own routes go astray on split graphs.
    columns, chains = list(layers), []
    for a, b in links:
        chains.append([a, *range(len(columns), len(columns) + layers[b] - layers[a] - 1), b])
        columns += range(layers[a] + 1, layers[b])
    steps = igraph.Graph(len(columns), [step for chain in chains for step in pairwise(chain)], directed=True)
    ranks = [place[0] for place in steps.layout_sugiyama(layers=columns).coords]
    heights = np.append(sizes[:, 1] + BOX_GAP, np.full(len(columns) - len(sizes), LANE))
    y = -_packed(np.array(columns), np.array(ranks), heights, chains)
    widths = np.zeros(max(layers) + 1)
    np.maximum.at(widths, layers, sizes[:, 0])
    x = (np.cumsum(widths + LAYER_GAP) - widths / 2)[columns]
    halves = widths[columns] / 2
    ports = _ports(chains, y, sizes[:, 1])
    routes = []
    for chain, (start, end) in zip(chains, ports, strict=True):
        levels, (a, b) = [start, *y[chain[1:-1]], end], (chain[0], chain[-1])
        route = [(x[v] + side * halves[v], level) for v, level in zip(chain, levels, strict=True) for side in (-1, 1)]
        route[0], route[-1] = (x[a] + sizes[a, 0] / 2, start), (x[b] - sizes[b, 0] / 2, end)
        routes.append(np.array(route))
    return Layout(np.column_stack([x, y])[: len(sizes)], routes)


def _layers(size: int, edges: list[Edge]) -> tuple[list[int], list[tuple[int, int]]]:
    """Each variable's layer, and each edge from its left end to its right. The graph's own arrows point right."""
    arrows = nx.DiGraph([edge[:2] for edge in edges if edge.arrow and edge.verdict != MISSING])
    arrows.add_nodes_from(range(size))
    groups = nx.condensation(arrows)  # another learner's PDAG may hold a cycle
    order = [v for group in nx.topological_sort(groups) for v in sorted(groups.nodes[group]["members"])]
    rank = np.argsort(order)
    links = [(a, b) if rank[a] < rank[b] else (b, a) for a, b, *_ in edges]
    graph, layers = nx.DiGraph(links), [0] * size
    graph.add_nodes_from(order)
    for v in order:
        layers[v] = max((layers[p] + 1 for p in graph.pred[v]), default=0)
    for v in reversed(order):
        if len(graph.succ[v]) > len(graph.pred[v]):  # moving right shortens more edges than it stretches
            layers[v] = min(layers[child] for child in graph.succ[v]) - 1
    return np.unique(layers, return_inverse=True)[1].tolist(), links


def _packed(columns: np.ndarray, ranks: np.ndarray, heights: np.ndarray, chains: list[list[int]]) -> np.ndarray:
    """Heights that keep igraph's order within each layer. It spaces boxes and edges alike, which wastes room."""
    near = defaultdict(list)
    for chain in chains:
        for a, b in pairwise(chain):
            near[a].append(b)
            near[b].append(a)
    by_rank, y = np.argsort(ranks, kind="stable"), np.zeros(len(columns))
    stacks = [by_rank[columns[by_rank] == column] for column in range(columns.max() + 1)]
    for _ in range(_RELAXATIONS):
        for stack in stacks:
            tight = np.cumsum(heights[stack]) - heights[stack] / 2
            wanted = np.array([sum(y[u] for u in near[v]) / (len(near[v]) + 0.1) for v in stack.tolist()])
            y[stack] = isotonic_regression(wanted - tight).x + tight
        stacks.reverse()
    return y


def _ports(chains: list[list[int]], y: np.ndarray, heights: np.ndarray) -> np.ndarray:
    """`[edge, end]`: the height at which an edge meets its box. They are spread, so that arrowheads stay apart."""
    ports = np.empty((len(chains), 2))
    for end, (own, other) in enumerate(((0, 1), (-1, -2))):
        sides = defaultdict(list)
        for edge in sorted(range(len(chains)), key=lambda edge: y[chains[edge][other]]):
            sides[chains[edge][own]].append(edge)
        for v, members in sides.items():
            ports[members, end] = y[v] + heights[v] * ((np.arange(len(members)) + 0.5) / len(members) - 0.5) * 0.9
    return ports
