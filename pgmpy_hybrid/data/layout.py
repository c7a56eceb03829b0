"""Refuse the frames that pandas makes, without complaint, from a file that holds more than a header and its rows."""

from __future__ import annotations

import math
import re
from collections.abc import Hashable, Mapping
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from ..runtime.arguments import listing
from .columns import Column

_TOTAL = re.compile(r"(?i)(grand )?totals?:?")
_EDGE_ROWS = 2  # at each end of the table, where units, totals and footnotes stand
_LEAST_ROWS = 10  # in fewer, any row may be unlike the others
_BY_CHANCE = 1e-4  # a row that is less likely than this to be so unlike the others is no observation
_OR_DECLARE = "If it is an observation, declare its states in state_names."


def check_layout(frame: pd.DataFrame, labels: list[Hashable]) -> None:
    _check_header(frame, labels)
    _check_title(frame)


def _check_header(frame: pd.DataFrame, labels: list[Hashable]) -> None:
    texts = [label for label in labels if isinstance(label, str)]
    if len(texts) == len(labels) == 1:
        for separator in ";\t|":
            if separator in texts[0] and (
                separator == "\t" or all(separator in str(cell) for cell in frame[texts[0]].dropna().iloc[:100])
            ):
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


def _check_title(frame: pd.DataFrame) -> None:
    """Under a header that is too short, pandas moves the first columns into the index, and the real header is row 0."""
    index = frame.index
    if (
        index.dtype.kind != "O"
        or len(frame) < _LEAST_ROWS
        or any(index.names)
        or (index.nlevels == 1 and index.is_unique)
    ):
        return
    parts = [*(index.get_level_values(level) for level in range(index.nlevels)), frame.iloc[:, -1].array]
    if all(isinstance(part[0], str) and part[0] not in part[1:].tolist() for part in parts):
        raise ValueError(
            f"The first row, {listing(part[0] for part in parts)}, looks like the header, and {frame.columns[0]!r} "
            "like a title above it. Pass skiprows to pd.read_csv."
        )


def check_repeated_header(labels: list[Hashable], columns: list[Column], codes: list[np.ndarray]) -> None:
    """`codes[v]` holds the codes of `labels[v]`, whose states are in `columns[v]`."""
    pairs = list(zip(labels, columns, strict=True))
    if len(pairs) > 1 and all(isinstance(label, str) and label in column.states for label, column in pairs):
        rows = [np.flatnonzero(codes[v] == column.states.index(label)) for v, (label, column) in enumerate(pairs)]
        if len(rows[0]) < len(codes[0]) / 20 and all(np.array_equal(found, rows[0]) for found in rows):
            raise ValueError(
                "The header is repeated among the rows, as when files are joined. Drop those rows, or declare the "
                "states in state_names."
            )


def check_edge_rows(first: Any, columns: list[Column], codes: list[np.ndarray]) -> None:
    """Refuse a row of units, totals or notes at either end of the table. `first` is its first column, of any kind."""
    rows = len(first)
    if rows < _LEAST_ROWS:
        return
    for row in (*range(_EDGE_ROWS), *range(rows - _EDGE_ROWS, rows)):
        is_titled = _is_titled_total(first, row)
        if is_titled or _stands_out(columns, codes, row):
            found = [(column.states, own[row]) for column, own in zip(columns, codes, strict=True)]
            cells = [first[row]] if is_titled else [states[code] for states, code in found if code < len(states)]
            what, option = ("units or headings", "skiprows") if row < _EDGE_ROWS else ("totals or notes", "skipfooter")
            raise ValueError(
                f"The row {listing(cells)} is unlike all others, like a row of {what}. Pass {option} to pd.read_csv. "
                + _OR_DECLARE
            )


def check_sums(measurements: Mapping[Hashable, np.ndarray]) -> None:
    """Refuse a row at either end of the table in which each known measurement is the sum of its column."""
    for row in (*range(_EDGE_ROWS), *range(-_EDGE_ROWS, 0)):
        known = {label: numbers for label, numbers in measurements.items() if len(numbers) >= _LEAST_ROWS}
        known = {label: numbers for label, numbers in known.items() if not np.isnan(numbers[row])}
        if known and all(_holds_the_sum(numbers, row) for numbers in known.values()):
            raise ValueError(
                f"The row at position {row} holds the sums of {listing(known)}, like a row of totals. Pass "
                f"{'skipfooter' if row < 0 else 'skiprows'} to pd.read_csv. If it is an observation, name those "
                "columns in measurements."
            )


def _holds_the_sum(numbers: np.ndarray, row: int) -> bool:
    with np.errstate(over="ignore", invalid="ignore"):
        half = float(np.nansum(numbers)) / 2
    return half != 0 and math.isclose(half, numbers[row], rel_tol=_BY_CHANCE)  # a printed total may be rounded


def _is_titled_total(first: Any, row: int) -> bool:
    value = first[row]
    return isinstance(value, str) and bool(_TOTAL.fullmatch(value.strip())) and (first == value).sum() == 1


def _stands_out(columns: list[Column], codes: list[np.ndarray], row: int) -> bool:
    """Is every cell blank or the only one of its value, against the odds, and some cell text or its column's sum?"""
    cells = [(column, own, own[row]) for column, own in zip(columns, codes, strict=True)]
    if len(cells) < 2 or any(c < len(column.states) and np.count_nonzero(own == c) > 1 for column, own, c in cells):
        return False
    shares, is_foreign = [], False
    for column, own, code in cells:
        counts = np.bincount(own)
        if code == len(column.states):
            shares.append(counts[code] / len(own))
        else:
            shares.append(np.count_nonzero(counts == 1) / len(own))
            is_foreign |= isinstance(column.states[code], str) or _is_the_sum(column.states, counts, code)
    return is_foreign and math.prod(shares) < _BY_CHANCE


def _is_the_sum(states: list[Any], counts: np.ndarray, code: int) -> bool:
    if not all(isinstance(state, Real) for state in states):
        return False
    return math.isclose(
        sum(state * count for state, count in zip(states, counts.tolist(), strict=False)), 2 * states[code]
    )
