"""A node's box: its label and, below that, a row for each state with a name, a bar and a percentage."""

from __future__ import annotations

import numpy as np
from matplotlib.colors import is_color_like, to_rgba
from matplotlib.patches import FancyBboxPatch, Rectangle

from .canvas import Canvas
from .lettering import Lettering, wrapped
from .picture import Node

BAR_COLOUR, OBSERVED_COLOUR = "#4a86b8", "#30363c"
_FILL, _OUTLINE = "#eef3f8", "#74879a"
_PADDING = np.array([0.6, 0.4])
_ROOM_FOR_AN_EDGE = 0.65  # along a box's side
_ROW_SCALE = 0.85  # of the font size
_BAR_LENGTH, _BAR_HEIGHT, _BAR_GAP, _PERCENTAGE_WIDTH = 4.0, 0.7, 0.4, 3.2


class Box:
    def __init__(self, node: Node, edges_on_a_side: int, lettering: Lettering) -> None:
        if node.colour is not None and not is_color_like(node.colour):
            raise ValueError(f"node_colors must hold matplotlib colours; got {node.colour!r} for {node.label!r}.")
        self.node, self._title = node, wrapped(node.label)
        self._states = [wrapped(state) for state, _ in node.bars]
        width, self._title_height = lettering.size(self._title)
        state_sizes = _ROW_SCALE * np.array([lettering.size(state) for state in self._states]).reshape(-1, 2)
        self._row_heights = state_sizes[:, 1]
        self._row_width = state_sizes[:, 0].max(initial=0) + _BAR_GAP + _BAR_LENGTH + _PERCENTAGE_WIDTH
        if node.bars:
            width, self._title_height = max(width, self._row_width), self._title_height + 0.2
        self._text_height = self._title_height + self._row_heights.sum()
        self.size = np.array([width, self._text_height]) + 2 * _PADDING
        self.size[1] = max(self.size[1], _ROOM_FOR_AN_EDGE * edges_on_a_side)

    def draw(self, canvas: Canvas, centre: np.ndarray) -> None:
        fill = _FILL if self.node.colour is None else self.node.colour
        stands_out = self.node.is_focus or self.node.is_observed
        frame = FancyBboxPatch(
            tuple(centre - self.size / 2),
            width=self.size[0],
            height=self.size[1],
            boxstyle="round,pad=0,rounding_size=0.3",
            facecolor=fill,
            edgecolor=OBSERVED_COLOUR if stands_out else _OUTLINE,
            linewidth=canvas.points * (0.22 if self.node.is_focus else 0.09),
        )
        canvas.ax.add_artist(frame)
        ink, top = _ink_on(fill), centre[1] + self._text_height / 2
        canvas.write(centre[0], top - self._title_height / 2, self._title, color=ink)
        right = centre[0] + self._row_width / 2
        start = right - _PERCENTAGE_WIDTH - _BAR_LENGTH
        middles = top - self._title_height - np.cumsum(self._row_heights) + self._row_heights / 2
        for state, (_, chance), y in zip(self._states, self.node.bars, middles, strict=True):
            canvas.write(start - _BAR_GAP, y, state, _ROW_SCALE, ha="right", color=ink)
            canvas.write(right, y, _percentage(chance), _ROW_SCALE, ha="right", color=ink)
            for share, colour in (1, "white"), (chance, OBSERVED_COLOUR if self.node.is_observed else BAR_COLOUR):
                corner = (start, y - _BAR_HEIGHT / 2)
                canvas.ax.add_artist(Rectangle(corner, share * _BAR_LENGTH, _BAR_HEIGHT, facecolor=colour, linewidth=0))


def _percentage(chance: float) -> str:
    """Rounding never makes the unlikely impossible, or the likely certain."""
    if 0 < chance < 0.001:
        return "<0.1%"
    if 0.999 < chance < 1 - 1e-12:
        return ">99.9%"
    return f"{chance:.1%}" if 0.001 <= chance <= 0.999 else f"{chance:.0%}"


def _ink_on(fill: str) -> str:
    red, green, blue, opacity = to_rgba(fill)
    darkness = opacity * (1 - 0.299 * red - 0.587 * green - 0.114 * blue)  # the eye's weights, as in television
    return "white" if darkness > 0.55 else "black"
