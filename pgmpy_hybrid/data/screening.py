"""Tell the user what was guessed about the columns, and refuse more measurements than fit."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Hashable, Mapping

import numpy as np

from ..runtime.arguments import listing, warn
from ..statistics.moments import CURVES, MAX_INDICATORS
from .kinds import EMPTY, IDENTIFIER, Reading
from .text import trimmed

MAX_FEATURES = 12_000  # a matrix of their correlations takes 1.2 GB, and a few are held at once


def check_features(states: np.ndarray, measurements: Collection[int]) -> None:
    """`states[variable]` is 1 for a measurement."""
    features = (1 + CURVES) * len(measurements) + int(np.minimum(states - 1, MAX_INDICATORS).sum())
    if measurements and features > MAX_FEATURES:
        raise ValueError(
            f"data has {len(measurements):,} measurements and {features:,} features; the limit is {MAX_FEATURES:,} "
            f"features in a table with measurements. A measurement has {1 + CURVES}, and another column one for each "
            f"state but the first, up to {MAX_INDICATORS}. Drop some columns, or bin the measurements with pd.cut."
        )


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
