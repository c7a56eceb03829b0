"""Put a layout on matplotlib Axes. One unit of the drawing is the font size."""

from __future__ import annotations

import textwrap

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.font_manager import FontProperties
from matplotlib.lines import Line2D
from matplotlib.patches import FancyArrowPatch, FancyBboxPatch
from matplotlib.path import Path
from matplotlib.textpath import TextToPath

from .edges import EXTRA, MISSING, OTHER_DIRECTION, SAME, Edge
from .layout import layered_layout

COLOURS = {SAME: "#46535e", OTHER_DIRECTION: "#e69f00", EXTRA: "#d0342c", MISSING: "#56b4e9"}
_LINE_LENGTH = 18
_MAX_INCHES = 100.0
_LEGEND_ROOM = 2.5


def draw(labels: list[str], edges: list[Edge], ax: Axes | None, font_size: float, compared: bool) -> Axes:
    labels = [textwrap.fill(label, _LINE_LENGTH, break_long_words=False) for label in labels]
    sizes = np.array([_box_size(label) for label in labels])
    centres, routes = layered_layout(sizes, edges)
    keys = [Line2D([], [], color=colour, label=verdict) for verdict, colour in COLOURS.items() if compared]
    if any(edge.reversible for edge in edges):
        keys.append(Line2D([], [], color=COLOURS[SAME], linestyle="--", label="reversible"))
    corners = np.concatenate([centres - sizes / 2, centres + sizes / 2, *routes])
    low, high = corners.min(axis=0) - 1, corners.max(axis=0) + 1
    if keys:
        low[1] -= _LEGEND_ROOM
        widening = max(0, sum(5 + 0.55 * len(str(key.get_label())) for key in keys) - (high - low)[0]) / 2
        low[0], high[0] = low[0] - widening, high[0] + widening
    if ax is None:
        inches = (high - low) * font_size / 72
        ax = plt.figure(figsize=tuple(inches * min(1, _MAX_INCHES / inches.max()))).add_axes((0, 0, 1, 1))
    points = min(font_size, *(np.array(ax.bbox.size) / ax.figure.dpi * 72 / (high - low)))
    ax.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]))
    ax.set_axis_off()
    for label, (x, y), (width, height) in zip(labels, centres, sizes, strict=True):
        corner, style = (x - width / 2, y - height / 2), "round,pad=0,rounding_size=0.4"
        ax.add_artist(FancyBboxPatch(corner, width, height, boxstyle=style, fc="#eef3f8", ec="#8496a6"))
        ax.text(x, y, label, ha="center", va="center", size=points, color="black", parse_math=False, usetex=False)
    strongest = max((edge.strength or 0 for edge in edges), default=0)
    for edge, route in zip(edges, routes, strict=True):
        share = np.sqrt(max(edge.strength, 0) / strongest) if edge.strength is not None and strongest > 0 else 0.25
        forward = centres[edge.source, 0] < centres[edge.target, 0]
        ax.add_artist(_arrow(edge, route if forward else route[::-1], points * (0.05 + 0.22 * share), points))
    if keys:
        ax.legend(handles=keys, loc="lower center", ncols=len(keys), frameon=False, fontsize=points, borderaxespad=0.1)
    return ax


def _box_size(label: str) -> tuple[float, float]:
    lines, measure, font = label.split("\n"), TextToPath(), FontProperties(size=10)
    width = max(measure.get_text_width_height_descent(line, font, ismath=False)[0] for line in lines) / 10
    return 1.05 * width + 1.2, 1.2 * len(lines) + 0.8


def _arrow(edge: Edge, route: np.ndarray, width: float, points: float) -> FancyArrowPatch:
    """Straight through each layer, and an S-curve between layers."""
    vertices, codes = [route[0]], [Path.MOVETO]
    for start, end in zip(route[1:-1:2], route[2::2], strict=True):
        middle = (start[0] + end[0]) / 2
        lead = np.array([np.sign(end[0] - start[0]) * 0.7, 0])  # room for the arrowhead to lie level
        vertices += [start, (middle, start[1]), (middle, end[1]), end - lead]
        codes += [Path.LINETO, Path.CURVE4, Path.CURVE4, Path.CURVE4]
    return FancyArrowPatch(
        path=Path(np.array([*vertices, route[-1]]), [*codes, Path.LINETO]),
        arrowstyle="-|>" if edge.arrow else "-",
        mutation_scale=points * 1.1,
        linewidth=width,
        linestyle="--" if edge.reversible else "-",
        color=COLOURS[edge.verdict],
        zorder=0.5,
    )
