"""The legends below the graph: one for widths, and one for colours and dashes."""

from __future__ import annotations

import math
from typing import NamedTuple

from matplotlib.lines import Line2D

from .arrows import COLOURS, PLAIN_WIDTH, line_width
from .boxes import OBSERVED_COLOUR
from .canvas import Canvas
from .content import short_text
from .lettering import Lettering
from .picture import SAME, Picture

ROW_HEIGHT = 1.6
_SCALE = 0.9  # of the font size
_SAMPLE_LENGTH, _SAMPLE_GAP, _KEY_GAP = 2.0, 0.5, 1.3


class Key(NamedTuple):
    text: str
    width: float = PLAIN_WIDTH
    colour: str = COLOURS[SAME]
    dashes: str = "-"


class Row(NamedTuple):
    title: str
    keys: list[Key]

    @property
    def height(self) -> float:
        return ROW_HEIGHT * (2 if self.title else 1)

    def width(self, lettering: Lettering) -> float:
        keys = sum(_SAMPLE_LENGTH + _SAMPLE_GAP + lettering.size(key.text)[0] + _KEY_GAP for key in self.keys)
        return _SCALE * max(keys, lettering.size(self.title)[0])


def legend_rows(picture: Picture, strongest: float) -> list[Row]:
    """Only what the picture holds is explained."""
    verdicts = {edge.verdict for edge in picture.edges if picture.is_comparison}
    keys = [Key(verdict, 0.18, colour) for verdict, colour in COLOURS.items() if verdict in verdicts]
    if any(edge.reversible for edge in picture.edges):
        keys.append(Key("reversible", dashes="--"))
    if any(node.is_observed for node in picture.nodes):
        keys.append(Key("observed", 0.7, OBSERVED_COLOUR))
    rows = [Row("", keys)] if keys else []
    if strongest > 0:
        weakest = max(0, min(edge.strength for edge in picture.edges if edge.strength is not None))
        halfway = ((math.sqrt(weakest) + math.sqrt(strongest)) / 2) ** 2
        samples = dict.fromkeys(short_text(float(strength)) for strength in (weakest, halfway, strongest))
        widths = [Key(sample, line_width(float(sample), strongest)) for sample in samples]
        rows.append(Row(f"Width: {picture.strength_meaning}", widths))
    return rows


def draw_legends(canvas: Canvas, rows: list[Row], x: float, top: float) -> None:
    for row in rows:
        if (earlier := canvas.ax.get_legend()) is not None:
            canvas.ax.add_artist(earlier)  # or the next would replace it
        samples = [
            Line2D([], [], lw=key.width * canvas.points, c=key.colour, ls=key.dashes, solid_capstyle="butt")
            for key in row.keys
        ]
        legend = canvas.ax.legend(
            samples,
            [key.text for key in row.keys],
            title=row.title,
            loc="upper center",
            bbox_to_anchor=(x, top),
            bbox_transform=canvas.ax.transData,
            ncols=len(samples),
            fontsize=_SCALE * canvas.points,
            frameon=False,
            borderpad=0,
            borderaxespad=0,
            handlelength=_SAMPLE_LENGTH,
            handletextpad=_SAMPLE_GAP,
            columnspacing=_KEY_GAP,
        )
        for text in (legend.get_title(), *legend.get_texts()):
            canvas.lettering.style(text, _SCALE * canvas.points)
        top -= row.height
