"""An edge's line, arrowhead and label."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from matplotlib.patches import ArrowStyle, FancyArrowPatch
from matplotlib.path import Path
from matplotlib.patheffects import AbstractPathEffect
from scipy.spatial import KDTree

from .canvas import Canvas
from .dot import Layout
from .layout import trace
from .picture import EXTRA, MISSING, ONE_DIRECTED, OTHER_DIRECTION, SAME, Edge

# Okabe and Ito's colours, which the colour-blind can tell apart.
COLOURS = {SAME: "#46535e", OTHER_DIRECTION: "#e69f00", ONE_DIRECTED: "#009e73", EXTRA: "#d55e00", MISSING: "#56b4e9"}
LABEL_SCALE = 0.8  # of the font size
PLAIN_WIDTH = 0.1
_THINNEST, _THICKEST = 0.05, 0.25
_LABEL_SPOTS = 41  # tried along each edge


def line_width(strength: float | None, strongest: float) -> float:
    """By the square root, since a few arcs are often a hundred times as strong as the rest."""
    if strength is None or strongest <= 0:
        return PLAIN_WIDTH
    return _THINNEST + (_THICKEST - _THINNEST) * math.sqrt(max(strength, 0) / strongest)


def draw_arrow(canvas: Canvas, edge: Edge, route: np.ndarray, width: float) -> None:
    arrow = FancyArrowPatch(
        path=Path(route, [Path.MOVETO] + [Path.CURVE4] * (len(route) - 1)),
        arrowstyle=ArrowStyle("-|>", head_length=0.55, head_width=0.2) if edge.arrow else "-",
        mutation_scale=canvas.points,
        linewidth=width * canvas.points,
        linestyle="--" if edge.reversible else "-",
        color=COLOURS[edge.verdict],
        joinstyle="miter",
        capstyle="butt",
        path_effects=[_SolidHead()] if edge.reversible else [],
        zorder=0.5,
    )
    canvas.ax.add_artist(arrow)


def draw_labels(canvas: Canvas, edges: list[Edge], sizes: np.ndarray, layout: Layout, box_sizes: np.ndarray) -> None:
    """Put each label on its edge: clear of boxes and other labels, then of other edges, then near the middle."""
    labelled = [e for e, edge in enumerate(edges) if edge.label]
    if not labelled:
        return
    traces = [trace(route) for route in layout.routes]
    all_traces = KDTree(np.concatenate(traces))
    centres, extents = layout.centres, box_sizes + 1.6  # the margin spares the arrowheads
    for e in sorted(labelled, key=lambda e: len(traces[e])):  # short edges have the least choice
        shares = np.linspace(0.1, 0.9, _LABEL_SPOTS)
        spots, reach = traces[e][(shares * len(traces[e])).astype(int)], sizes[e].max() / 2 + 0.2
        overlap = np.maximum((extents + sizes[e]) / 2 - abs(spots[:, None] - centres), 0).prod(axis=2).sum(axis=1)
        hidden = all_traces.query_ball_point(spots, reach, return_length=True)
        hidden -= KDTree(traces[e]).query_ball_point(spots, reach, return_length=True)
        x, y = spots[np.lexsort((abs(shares - 0.5), hidden, overlap))[0]]
        backing = {"boxstyle": "round,pad=0.12", "facecolor": "white", "linewidth": 0}
        canvas.write(x, y, edges[e].label, LABEL_SCALE, color="black", bbox=backing)
        centres, extents = np.vstack([centres, (x, y)]), np.vstack([extents, sizes[e] + 0.3])


class _SolidHead(AbstractPathEffect):
    """matplotlib would dash the outline of a dashed arrow's head too, which is the part that it fills."""

    def draw_path(self, renderer: Any, gc: Any, tpath: Any, affine: Any, rgbFace: Any = None) -> None:
        if rgbFace is not None:
            gc.set_dashes(0, None)
        renderer.draw_path(gc, tpath, affine, rgbFace)
