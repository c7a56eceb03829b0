"""Tell columns of states from identifiers, measurements and typing slips."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Hashable
from datetime import date, time, timedelta
from numbers import Number
from typing import Any

import numpy as np
import pandas as pd

from ..runtime.arguments import listing, warn
from ..statistics.table import Table
from .columns import ColumnError

FEW_STATES = 20
MAX_NUMERIC_STATES = 100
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


def check_layout(labels: list[Hashable], states: list[list[Hashable]], table: Table) -> None:
    """Refuse the frames that pandas makes, without complaint, from a file that it has misread."""
    texts = [label for label in labels if isinstance(label, str)]
    if len(texts) == len(labels) == 1:
        for separator in ";\t|":
            if separator in texts[0] and all(separator in str(state) for state in states[0]):
                raise ValueError(
                    f"data has one column of whole lines, {texts[0]!r}. Pass sep={separator!r} to pd.read_csv."
                )
    if texts and texts[0].startswith("sep="):
        raise ValueError("The first label is a spreadsheet's 'sep=' line. Pass skiprows=1 and sep to pd.read_csv.")
    if sum(text.startswith("Unnamed: ") for text in texts) > max(1, len(labels) / 2):
        raise ValueError(
            "Most columns are unnamed, as when a title stands above the header. Pass skiprows to pd.read_csv, or name "
            "the columns."
        )
    if len(texts) == len(labels) > 1 and all(label in found for label, found in zip(labels, states, strict=True)):
        rows = [np.flatnonzero(table.column(v) == states[v].index(label)) for v, label in enumerate(labels)]
        if len(rows[0]) < table.rows / 20 and all(np.array_equal(found, rows[0]) for found in rows):
            raise ValueError(
                "The header is repeated among the rows, as when files are joined. Drop those rows, or declare the "
                "states in state_names."
            )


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
    if notes:
        warn(" ".join([*notes, "All values are kept as they are."]))
