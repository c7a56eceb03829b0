"""Measure and write text literally, in a font that has its characters. Lengths are in multiples of the font size."""

from __future__ import annotations

import os
import textwrap
from contextlib import suppress
from functools import cached_property
from typing import Any

from matplotlib import font_manager
from matplotlib.font_manager import FontProperties
from matplotlib.ft2font import FT2Font
from matplotlib.text import Text
from matplotlib.textpath import TextToPath

from ..runtime.arguments import listing, warn

LINE_HEIGHT = 1.25
_LINE_LENGTH = 18  # characters


def wrapped(text: str) -> str:
    return "\n".join(textwrap.fill(line, _LINE_LENGTH, break_long_words=False) for line in text.splitlines())


class Lettering:
    """The fonts of one picture: matplotlib's current ones, and for other scripts any that is installed."""

    def __init__(self) -> None:
        self._usual = FontProperties(size=10)
        files = [font_manager.findfont(FontProperties(family=[family])) for family in self._usual.get_family()]
        self._usual_characters = {code for file in files for code in font_manager.get_font(file).get_charmap()}
        self._borrowed: list[FT2Font] = []
        self._unfound: set[int] = set()

    def size(self, text: str) -> tuple[float, float]:
        if not text:
            return 0, 0
        lines, font, ruler = text.split("\n"), self._font(text), TextToPath()
        width = max(ruler.get_text_width_height_descent(line, font, ismath=False)[0] for line in lines)
        return 1.04 * width / font.get_size(), LINE_HEIGHT * len(lines)  # hinting widens text on a screen

    def style(self, text: Text, points: float, **properties: Any) -> None:
        text.set_fontproperties(self._font(text.get_text()))
        text.set(size=points, parse_math=False, usetex=False, **properties)

    def warn_of_unfound(self) -> None:
        if self._unfound:
            characters = listing(map(chr, sorted(self._unfound)))
            warn(f"No installed font has {characters}. Install one that does, such as Noto Sans CJK for Chinese.")

    def _font(self, text: str) -> FontProperties:
        characters = {ord(character) for character in text if character.isprintable()}
        unusual = characters - self._usual_characters
        if unusual <= self._unfound:
            return self._usual
        for font in self._borrowed:
            if all(map(font.get_char_index, characters)):
                break
        else:
            font = max(self._installed, key=lambda font: (_count(font, characters), _plainness(font)))
            if not _count(font, unusual):
                self._unfound |= unusual
                return self._usual
            self._borrowed.append(font)
        return FontProperties(family=[font.family_name], fname=os.fsdecode(font.fname), size=10)

    @cached_property
    def _installed(self) -> list[FT2Font]:
        """The system's fonts are listed afresh, since matplotlib's own list misses those installed after it."""
        files = {*font_manager.findSystemFonts(), *(entry.fname for entry in font_manager.fontManager.ttflist)}
        fonts = []
        for file in sorted(files):
            with suppress(OSError, RuntimeError):  # FreeType cannot scale bitmap fonts
                fonts.append(FT2Font(file))
        # A "last resort" font has a placeholder for every character.
        return [font for font in fonts if "lastresort" not in font.family_name.lower().replace(" ", "")]


def _count(font: FT2Font, characters: set[int]) -> int:
    return sum(font.get_char_index(code) > 0 for code in characters)


def _plainness(font: FT2Font) -> tuple[bool, bool]:
    return font.style_name in ("Regular", "Book"), "Sans" in font.family_name
