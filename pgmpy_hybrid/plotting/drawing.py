"""Measure a picture's parts, lay them out, and draw them. One unit of length is the font size."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle

from .arrows import LABEL_SCALE, draw_arrow, draw_labels, line_width
from .boxes import Box
from .canvas import open_canvas
from .dot import Layout, Plan
from .layout import lay_out, trace
from .legends import draw_legends, legend_rows
from .lettering import Lettering, wrapped
from .picture import Edge, Picture

_MARGIN = 0.8
_SHADE = "#8090a01a"


class _Tier(NamedTuple):
    heading: str
    heading_size: tuple[float, float]
    members: list[int]


def draw(picture: Picture, columns: list[int], ax: Axes | None, font_size: float, legend: bool) -> Axes:
    lettering, edges = Lettering(), [edge._replace(label=wrapped(edge.label)) for edge in picture.edges]
    boxes = [Box(*pair, lettering) for pair in zip(picture.nodes, _busiest_sides(columns, edges), strict=True)]
    tiers = _tiers(picture, lettering)
    label_sizes = LABEL_SCALE * np.reshape([lettering.size(edge.label) for edge in edges], (-1, 2))
    sizes, largest_label = np.array([box.size for box in boxes]), label_sizes.max(axis=0, initial=0)
    plan = Plan(sizes, columns, _least_widths(columns, tiers, edges, label_sizes), edges, largest_label)
    layout = lay_out(plan)

    left, bottom, right, top = _extent(plan, layout)
    heading_height = max((tier.heading_size[1] + _MARGIN for tier in tiers), default=0)
    strongest = max((edge.strength or 0 for edge in edges), default=0)
    rows = legend_rows(picture, strongest) if legend else []
    overhang = max([0, *(row.width(lettering) - (right - left) for row in rows)]) / 2
    legend_height = sum(row.height for row in rows) + _MARGIN if rows else 0
    low, high = np.array([left - overhang, bottom - legend_height]), np.array([right + overhang, top + heading_height])
    canvas = open_canvas(ax, low, high, font_size, lettering)

    for box, centre in zip(boxes, layout.centres, strict=True):
        box.draw(canvas, centre)
    for edge, route in zip(edges, layout.routes, strict=True):
        draw_arrow(canvas, edge, route, line_width(edge.strength, strongest))
    draw_labels(canvas, edges, label_sizes, layout, sizes)
    for tier in tiers:
        start, end = _span(plan, layout, tier.members)
        canvas.ax.add_artist(Rectangle((start, bottom), end - start, high[1] - bottom, color=_SHADE, lw=0, zorder=0))
        canvas.write((start + end) / 2, top + heading_height / 2, tier.heading)
    draw_legends(canvas, rows, (left + right) / 2, bottom - _MARGIN)
    lettering.warn_of_unfound()
    return canvas.ax


def _tiers(picture: Picture, lettering: Lettering) -> list[_Tier]:
    tiers = []
    for tier, heading in sorted(picture.headings.items()):
        if members := [v for v, node in enumerate(picture.nodes) if node.tier == tier]:
            tiers.append(_Tier(wrapped(heading), lettering.size(wrapped(heading)), members))
    return tiers


def _least_widths(columns: list[int], tiers: list[_Tier], edges: list[Edge], label_sizes: np.ndarray) -> np.ndarray:
    """The room that each column needs for its tier's heading, and for the labels of the edges within it."""
    widths = np.zeros(max(columns) + 1)
    for tier in tiers:
        spanned = list({columns[v] for v in tier.members})
        widths[spanned] = tier.heading_size[0] / len(spanned)
    for edge, (width, _) in zip(edges, label_sizes, strict=True):
        if (column := columns[edge.source]) == columns[edge.target]:
            widths[column] = max(widths[column], width)
    return widths


def _span(plan: Plan, layout: Layout, nodes: list[int]) -> tuple[float, float]:
    """The left and right ends of some boxes and their heading, with a margin."""
    reach = np.maximum(plan.sizes[:, 0], plan.least_widths[plan.columns])[nodes] / 2 + _MARGIN
    return min(layout.centres[nodes, 0] - reach), max(layout.centres[nodes, 0] + reach)


def _extent(plan: Plan, layout: Layout) -> tuple[float, float, float, float]:
    """The left, bottom, right and top of the graph, with a margin."""
    points = np.concatenate(
        [layout.centres - plan.sizes / 2, layout.centres + plan.sizes / 2, *map(trace, layout.routes)]
    )
    (left, bottom), (right, top) = points.min(axis=0) - _MARGIN, points.max(axis=0) + _MARGIN
    start, end = _span(plan, layout, list(range(len(plan.sizes))))
    return min(left, start), bottom, max(right, end), top


def _busiest_sides(columns: list[int], edges: list[Edge]) -> list[int]:
    """How many edges meet each box on its left or its right, whichever has more."""
    counts = np.zeros((len(columns), 2), int)
    for edge in edges:
        for own, other in (edge.source, edge.target), (edge.target, edge.source):
            counts[own, int(columns[other] > columns[own])] += columns[other] != columns[own]
    return counts.max(axis=1).tolist()
