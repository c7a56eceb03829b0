"""Tell columns of states from identifiers, measurements and typing slips."""

from __future__ import annotations

import re
import warnings
from collections import defaultdict
from collections.abc import Hashable
from datetime import date, time, timedelta
from numbers import Number
from typing import Any

import pandas as pd

from ..arguments import listing
from .columns import ColumnError

FEW_STATES = 20
MAX_NUMERIC_STATES = 100
_NUMBER_AS_TEXT = re.compile(r"\s*[-+$€£]?\d[\d.,]*\s*%?\s*")
_ORDERED_TYPES = (Number, date, time, timedelta, pd.Period)


def check_discrete(label: Hashable, states: list[Hashable], observations: float, categorical: bool) -> None:
    """Refuse a column that is not declared and has too many distinct values to be a discrete variable."""
    count = len(states)
    if count <= FEW_STATES:
        return
    remedy = "Bin it with pd.qcut, drop it, or declare its states in state_names"
    if isinstance(label, str) and re.search(r"[;\t|].*[;\t|]", label):
        remedy += ". Its label holds separators: if it is a whole line of a file, pass sep to pd.read_csv"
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


def warn_of_slips(labels: list[Hashable], states: list[list[Hashable]]) -> None:
    """Values that look alike stay apart, since genotypes such as 'AA' and 'Aa' need that, but the user is told."""
    notes = []
    for label, values in zip(labels, states, strict=True):
        plain = [str(value).strip().casefold() for value in values]
        if len(set(plain)) < len(plain):
            groups = defaultdict(list)
            for text, value in zip(plain, values, strict=True):
                groups[text].append(value)
            alike = listing(group for group in groups.values() if len(group) > 1)
            notes.append(f"Column {label!r} has states that differ only in case, spaces or type: {alike}.")
        if "" in plain:
            notes.append(f"Column {label!r} has blank text as a state; only NaN, None, NA and NaT are missing.")
    if len(labels) > 1 and all(isinstance(a, str) and a in b for a, b in zip(labels, states, strict=True)):
        notes.append("Every column has its own label as a state, as if the header were repeated among the rows.")
    if sum(isinstance(label, str) and label.startswith("Unnamed: ") for label in labels) > max(1, len(labels) / 2):
        notes.append("Most columns are unnamed, as if a title stood above the header; pass skiprows to pd.read_csv.")
    if notes:
        warnings.warn(" ".join([*notes, "All values are kept as they are."]), stacklevel=4)
