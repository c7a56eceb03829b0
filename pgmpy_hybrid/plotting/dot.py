"""Have Graphviz's dot order the boxes in their columns and route the edges. It sees numbers, and never a user's text.

All lengths are in multiples of the font size.
"""

from __future__ import annotations

from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pygraphviz

from .picture import Edge

_POINTS = 10  # Graphviz's points to one of our units
_INCHES = _POINTS / 72
_BOX_GAP = 1.3
_UPRIGHT_LENGTH = 3  # of an edge within a column, in gaps between boxes: room for a head and a label
_QUICK_FROM = 800  # a plan's work, from which dot's full effort can take many seconds
_QUICK = {"nslimit": 1, "mclimit": 0.1}


class Plan(NamedTuple):
    sizes: np.ndarray  # [node, width or height]
    columns: list[int]  # [node]
    least_widths: np.ndarray  # [column]
    edges: list[Edge]
    label_size: np.ndarray  # the width and height of the largest label on an edge

    @property
    def work(self) -> int:
        """dot places each node, and each edge in every column that it reaches."""
        return len(self.sizes) + sum(abs(self.columns[edge.source] - self.columns[edge.target]) for edge in self.edges)

    @property
    def least_height(self) -> float:
        """Of the fullest column, with its boxes and the edges that pass through it."""
        heights = np.bincount(self.columns, self.sizes[:, 1] + _BOX_GAP).astype(float)
        for edge in self.edges:
            left, right = sorted((self.columns[edge.source], self.columns[edge.target]))
            heights[left + 1 : right] += _BOX_GAP
        return float(heights.max())


class Layout(NamedTuple):
    centres: np.ndarray  # [node, x or y]
    routes: list[np.ndarray]  # [edge][point, x or y]: cubic Bézier curves from source to target


def run_dot(plan: Plan, column_gap: float, random: np.random.Generator) -> Layout:
    """dot's result depends on the order in which it is told of nodes and edges, which `random` decides."""
    graph = pygraphviz.AGraph(
        directed=True,
        rankdir="LR",
        nodesep=max(_BOX_GAP, plan.label_size[1] + 0.5) * _INCHES,
        ranksep=(column_gap + plan.label_size[0]) * _INCHES,
        **(_QUICK if plan.work >= _QUICK_FROM else {}),
    )
    graph.node_attr.update(shape="box", fixedsize=True, label="")
    columns = [graph.add_subgraph(name=f"column{i}", rank="same") for i in range(len(plan.least_widths))]
    for v in random.permutation(len(plan.sizes)).tolist():
        width, height = plan.sizes[v] * _INCHES
        graph.add_node(v, width=width, height=height)
        columns[plan.columns[v]].add_node(v)
    # A chain that is never drawn, with a link in each column, holds the columns in order.
    for column, width in zip(columns, plan.least_widths, strict=True):
        graph.add_node(column.name, width=width * _INCHES, height=0)
        column.add_node(column.name)
    graph.add_edges_from(pairwise(column.name for column in columns))

    spans = [plan.columns[edge.target] - plan.columns[edge.source] for edge in plan.edges]
    ends = [(edge.source, edge.target)[:: -1 if span < 0 else 1] for edge, span in zip(plan.edges, spans, strict=True)]
    for e in random.permutation(len(ends)):
        direction = "none" if not plan.edges[e].arrow else "back" if spans[e] < 0 else "forward"
        graph.add_edge(*ends[e], dir=direction, minlen=1 if spans[e] else _UPRIGHT_LENGTH)
    graph.layout("dot")
    centres = np.array([_point(graph.get_node(v).attr["pos"]) for v in range(len(plan.sizes))])
    splines = [graph.get_edge(*pair).attr["pos"] for pair in ends]
    return Layout(centres, [_route(spline, span < 0) for spline, span in zip(splines, spans, strict=True)])


def _point(text: str) -> list[float]:
    return [float(coordinate) / _POINTS for coordinate in text.split(",")[-2:]]


def _route(spline: str, backward: bool) -> np.ndarray:
    """dot's curve stops short of an arrow's tip, which it lists first, marked with "e," or "s,"."""
    words = spline.split()
    tip = _point(words.pop(0)) if words[0][0] in "es" else None
    points = np.array([_point(word) for word in (words[::-1] if backward else words)])
    return points if tip is None else np.vstack([points, np.linspace(points[-1], tip, 4)[1:]])
