"""Tell the user what was guessed about the columns."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Mapping

from ..runtime.arguments import listing, warn
from .kinds import EMPTY, IDENTIFIER, Reading
from .text import trimmed


def _left_out(readings: Mapping[Hashable, Reading]) -> list[str]:
    identifiers, empty = (
        [label for label, reading in readings.items() if reading.ignored_as == reason] for reason in (IDENTIFIER, EMPTY)
    )
    notes = []
    if identifiers:
        notes.append(
            f"Left as isolated nodes, since they look like identifiers or row numbers: "
            f"{listing(identifiers, len(identifiers))}. To use such a column, name it in measurements, or declare its "
            "states in state_names."
        )
    if empty:
        notes.append(f"Left as isolated nodes, since they are empty: {listing(empty, len(empty))}.")
    return notes


def warn_of_guesses(readings: Mapping[Hashable, Reading]) -> str:
    """Say which columns are ignored, which text was read as missing, and which states look alike. Return that text."""
    notes, columns = _left_out(readings), {label: reading.column for label, reading in readings.items()}
    if marked := [label for label, column in columns.items() if column.markers]:
        markers = sorted({trimmed(marker) for label in marked for marker in columns[label].markers})
        notes.append(
            f"Read {listing(markers)} as missing in {listing(marked)}. To keep such text as a state, make the column "
            'categorical with .astype("category"), or declare its states in state_names.'
        )
    for label, column in columns.items():
        texts = [state for state in column.states if isinstance(state, str)]
        if texts and len({text.strip().casefold() for text in texts}) < len(texts):
            groups = defaultdict(list)
            for text in texts:
                groups[text.strip().casefold()].append(text)
            notes.append(
                f"Column {label!r} keeps {listing(group for group in groups.values() if len(group) > 1)} apart, as "
                "codes or categories. If they mean the same, merge them with .str.strip().str.lower()."
            )
    if notes:
        warn(" ".join(notes))
    return " ".join(notes)
