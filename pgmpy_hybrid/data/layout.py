"""Refuse the frames that pandas makes, without complaint, from a file that holds more than a header and its rows."""

from __future__ import annotations

import math
import re
from collections.abc import Hashable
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


def check_layout(frame: pd.DataFrame, labels: list[Hashable], columns: list[Column], codes: np.ndarray) -> None:
    """`codes[v]` holds the codes of `labels[v]`, whose states are in `columns[v]`."""
    _check_header(labels, columns)
    _check_title(frame)
    _check_repeated_header(labels, columns, codes)


def _check_header(labels: list[Hashable], columns: list[Column]) -> None:
    texts = [label for label in labels if isinstance(label, str)]
    if len(texts) == len(labels) == 1:
        for separator in ";\t|":
            if separator in texts[0] and (
                separator == "\t" or all(separator in str(state) for state in columns[0].states)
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
    if index.dtype.kind != "O" or len(frame) < _LEAST_ROWS or any(index.names) or index.is_unique:
        return
    parts = [*(index.get_level_values(level) for level in range(index.nlevels)), frame.iloc[:, -1].array]
    if all(isinstance(part[0], str) and part[0] not in part[1:].tolist() for part in parts):
        raise ValueError(
            f"The first row, {listing(part[0] for part in parts)}, looks like the header, and {frame.columns[0]!r} "
            "like a title above it. Pass skiprows to pd.read_csv."
        )


def _check_repeated_header(labels: list[Hashable], columns: list[Column], codes: np.ndarray) -> None:
    pairs = list(zip(labels, columns, strict=True))
    if len(pairs) > 1 and all(isinstance(label, str) and label in column.states for label, column in pairs):
        rows = [np.flatnonzero(codes[v] == column.states.index(label)) for v, (label, column) in enumerate(pairs)]
        if len(rows[0]) < codes.shape[1] / 20 and all(np.array_equal(found, rows[0]) for found in rows):
            raise ValueError(
                "The header is repeated among the rows, as when files are joined. Drop those rows, or declare the "
                "states in state_names."
            )


def check_edge_rows(columns: list[Column], codes: np.ndarray) -> None:
    """Refuse a row of units, totals or notes at either end of the table."""
    rows = codes.shape[1]
    if rows < _LEAST_ROWS:
        return
    for row in (*range(_EDGE_ROWS), *range(rows - _EDGE_ROWS, rows)):
        if _is_titled_total(columns[0], codes[0], row) or _stands_out(columns, codes, row):
            cells = [
                column.states[c] for column, c in zip(columns, codes[:, row], strict=False) if c < len(column.states)
            ]
            what, option = ("units or headings", "skiprows") if row < _EDGE_ROWS else ("totals or notes", "skipfooter")
            raise ValueError(
                f"The row {listing(cells)} is unlike all others, like a row of {what}. Pass {option} to pd.read_csv. "
                + _OR_DECLARE
            )


def _is_titled_total(column: Column, codes: np.ndarray, row: int) -> bool:
    value = column.states[codes[row]] if codes[row] < len(column.states) else None
    return isinstance(value, str) and bool(_TOTAL.fullmatch(value)) and np.count_nonzero(codes == codes[row]) == 1


def _stands_out(columns: list[Column], codes: np.ndarray, row: int) -> bool:
    """Is every cell blank or the only one of its value, against the odds, and some cell text or its column's sum?"""
    cells = list(zip(columns, codes, codes[:, row], strict=False))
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
