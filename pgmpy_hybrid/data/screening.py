"""Tell columns of states from identifiers, measurements and typing slips."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Hashable, Mapping
from datetime import date, time, timedelta
from numbers import Number
from typing import Any

import pandas as pd

from ..runtime.arguments import listing, warn
from .columns import Column, ColumnError
from .text import trimmed

FEW_STATES = 20  # up to here, any values are states
MAX_NUMERIC_STATES = 100  # whole numbers, such as ages in years
_NUMBER_AS_TEXT = re.compile(r"\s*[-+$€£]?\d[\d.,]*\s*%?\s*")
_ORDERED_TYPES = (Number, date, time, timedelta, pd.Period)


def check_discrete(states: list[Hashable], observations: float, categorical: bool) -> None:
    """Refuse a column that is not declared and has too many distinct values to be a discrete variable."""
    count = len(states)
    if count <= FEW_STATES:
        return
    remedy = "Bin it with pd.qcut, drop it, or declare its states in state_names"
    if count > observations / 2:
        raise ColumnError(f"has {count:,} distinct values in {observations:,.0f} rows, like an identifier. {remedy}")
    if categorical:
        return
    numbers = [state for state in states if isinstance(state, _ORDERED_TYPES)]
    fractional = any(isinstance(number, Number) and not _is_whole(number) for number in numbers)
    if len(numbers) > (FEW_STATES if fractional else MAX_NUMERIC_STATES):
        raise ColumnError(f"has {count:,} distinct numbers or dates, like a measurement. {remedy}")
    # One stray word or a decimal comma makes pandas read a whole column of numbers as text.
    written = [state for state in states if isinstance(state, str) and _NUMBER_AS_TEXT.fullmatch(state)]
    if len(written) > 0.9 * count:
        fractional = any("." in text or "," in text for text in written)
        if fractional or MAX_NUMERIC_STATES < len(written) < count:
            raise ColumnError(
                f"has {count:,} distinct numbers written as text, such as {written[0]!r}. Convert it with "
                f"pd.to_numeric, or pass na_values or decimal to pd.read_csv. Then {remedy[0].lower()}{remedy[1:]}"
            )


def _is_whole(number: Any) -> bool:
    return not isinstance(number, complex) and abs(number) != float("inf") and number % 1 == 0


def warn_of_guesses(columns: Mapping[Hashable, Column]) -> None:
    """Say which text was read as missing, and which states look alike but were kept apart."""
    notes = []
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
