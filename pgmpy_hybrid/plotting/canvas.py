"""Axes whose unit of length is the font size."""

from __future__ import annotations

from typing import Any, NamedTuple

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes

from .lettering import Lettering

_MAX_INCHES = 200.0  # the largest page that PDF readers open
_MAX_SQUARE_INCHES = 3600.0  # or the pixels would fill the memory


class Canvas(NamedTuple):
    ax: Axes
    points: float  # to one unit
    lettering: Lettering

    def write(self, x: float, y: float, text: str, scale: float = 1, **properties: Any) -> None:
        written = self.ax.text(x, y, text, ha="center", va="center_baseline" if "\n" not in text else "center")
        self.lettering.style(written, scale * self.points, **properties)


def open_canvas(ax: Axes | None, low: np.ndarray, high: np.ndarray, font_size: float, lettering: Lettering) -> Canvas:
    """Show all from the corner `low` to `high`, at `font_size` or as near to it as there is room for."""
    if ax is None:
        inches = (high - low) * font_size / 72
        shrinking = min(1, _MAX_INCHES / inches.max(), np.sqrt(_MAX_SQUARE_INCHES / inches.prod()))
        ax = plt.figure(figsize=tuple(inches * shrinking)).add_axes((0, 0, 1, 1))
    room = np.array(ax.bbox.size) / ax.figure.dpi * 72
    points = min(font_size, *(room / (high - low)))
    margin = (room / points - (high - low)) / 2
    (left, bottom), (right, top) = low - margin, high + margin
    ax.set(xlim=(left, right), ylim=(bottom, top))
    ax.set_axis_off()
    return Canvas(ax, points, lettering)
