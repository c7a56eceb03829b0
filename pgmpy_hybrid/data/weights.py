"""Row weights: counts of identical rows, or survey weights."""

from __future__ import annotations

import math
from collections.abc import Collection, Hashable
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from .frames import check_row_order

WEIGHT_COLUMN = "_weight"
WEIGHT_KINDS = ("counts", "survey")
MAX_TOTAL_WEIGHT = 1e15
_ALWAYS_WHOLE = 2.0**52  # from here up, a float has no fraction to show
SMALL_WEIGHT = 10  # the weights that scale a survey to its population are larger
_FEW_ROWS = 20  # no survey is this small
_SURE_COLLISIONS = 7  # where this many equal pairs of rows are expected, one sample in 1,000 has none


def read_weights(frame: pd.DataFrame, sample_weight: Any) -> np.ndarray | None:
    """Each row's weight as given, from `sample_weight` or pgmpy's weight column."""
    name = "sample_weight"
    if not isinstance(frame.columns, pd.MultiIndex) and WEIGHT_COLUMN in frame.columns:
        if sample_weight is not None:
            raise ValueError(f"Both sample_weight and a {WEIGHT_COLUMN!r} column are given. Keep one of them.")
        name, sample_weight = f"The {WEIGHT_COLUMN!r} column", frame[WEIGHT_COLUMN]
    if sample_weight is None:
        return None
    try:
        weights = np.array(sample_weight, float)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must hold numbers, none of them missing.") from error
    if weights.shape != (len(frame),):
        raise ValueError(f"{name} must have one number for each of the {len(frame)} rows; got shape {weights.shape}.")
    check_row_order(name, sample_weight, frame)
    for wrong, what in ((~np.isfinite(weights), "NaN or infinite"), (weights < 0, "negative")):
        if wrong.any():
            raise ValueError(f"{name} is {what} at row position {wrong.argmax()}. Weights are numbers from 0 up.")
    if not weights.any():
        raise ValueError(f"{name} is zero for every row. At least one weight must be positive.")
    return weights


def look_like_counts(weights: np.ndarray) -> bool:
    """Whole numbers are counts unless the caller says otherwise."""
    return bool(weights.max() < _ALWAYS_WHOLE and (weights == np.rint(weights)).all())


def effective_weights(weights: np.ndarray) -> np.ndarray:
    """Survey weights, scaled to add up to their effective sample size, (sum w)^2 / sum w^2.

    That is from Kish, Survey Sampling (1965).
    """
    relative = weights / weights.max()
    ascending = np.sort(relative)  # so that the order of the rows changes no digit
    return relative * (ascending.sum() / np.square(ascending).sum())


def check_total(counts: np.ndarray) -> None:
    if counts.max() > MAX_TOTAL_WEIGHT or counts.sum() > MAX_TOTAL_WEIGHT:
        raise ValueError(
            f"sample_weight adds up to more than the limit of {MAX_TOTAL_WEIGHT:g} for counts. Scale the weights "
            'down, or pass weight_kind="survey" if each row is one respondent.'
        )


def check_plausible(counts: np.ndarray, frame: pd.DataFrame, used: Collection[Hashable]) -> None:
    """Refuse whole weights, one for each row of `frame`, that may well be a survey's population weights.

    Read as counts, those would turn every accident of the sample into an arc.
    """
    positive = counts[counts > 0]
    if len(positive) <= _FEW_ROWS or np.median(positive) <= SMALL_WEIGHT:
        return
    has_rare_rows = (positive <= 2).mean() > 0.05  # as the counts of any table too wide to fill have
    if not _is_tabulated(_keys(frame, used, counts), len(frame), has_rare_rows):
        raise ValueError(
            f"The weights are whole numbers, typically {np.median(positive):,.0f}, but the rows do not look like a "
            'table of counts. Pass weight_kind="survey" if each row is one respondent, or weight_kind="counts" if '
            "each row was observed that many times."
        )


def check_not_shares(weights: np.ndarray, frame: pd.DataFrame, used: Collection[Hashable]) -> None:
    """Refuse what `value_counts(normalize=True)` gives. Read as a survey, it would be one of a few respondents."""
    adds_up_to_one = weights.max() < 1 and math.isclose(weights.sum(), 1)
    if adds_up_to_one and _is_tabulated(_keys(frame, used, weights), len(frame), has_rare_rows=False):
        raise ValueError(
            "The weights add up to 1, like the shares of a table of counts. Multiply them by the number of "
            'observations and pass weight_kind="counts", or pass weight_kind="survey" if each row is one respondent.'
        )


def _keys(frame: pd.DataFrame, used: Collection[Hashable], counts: np.ndarray) -> list[np.ndarray]:
    """The codes of the columns that the rows could have been counted by, those with most values first."""
    keys = []
    for label, column in frame.items():
        with suppress(TypeError, NotImplementedError):  # unhashable cells
            codes, distinct = pd.factorize(column, use_na_sentinel=False)
            # Identifiers of people or households would make the rows of any survey distinct.
            most = len(frame) - (len(used) > 1) if label in used else max(_FEW_ROWS, len(frame) / 4)
            if len(distinct) <= most and (label in used or not np.array_equal(column.to_numpy(), counts)):
                keys.append(codes.astype(np.min_scalar_type(len(distinct))))
    return sorted(keys, key=lambda codes: -int(codes.max()))


def _is_tabulated(keys: list[np.ndarray], rows: int, has_rare_rows: bool) -> bool:
    """Does each combination of values have one row, where some of a sample's rows would coincide?

    A full cross-table that has lost a column passes too: it has the same number of rows for each combination.
    """
    groups, group_count = np.zeros(rows, np.int64), 1
    cells, expected_collisions = 1.0, rows * (rows - 1) / 2
    for codes in keys:
        sizes = np.bincount(codes)
        groups, distinct = pd.factorize(groups * len(sizes) + codes)
        if len(distinct) > group_count:  # else earlier columns determine it, as a district does its region
            group_count, cells = len(distinct), cells * len(sizes)
            expected_collisions *= np.square(sizes / rows).sum()
        if group_count == rows:
            return has_rare_rows or rows == cells or expected_collisions >= _SURE_COLLISIONS
        # Columns that depend on each other leave more equal pairs than independent ones would.
        expected_collisions = max(expected_collisions, (np.square(np.bincount(groups)).sum() - rows) / 2)
    return 1 < group_count == cells and np.ptp(np.bincount(groups)) == 0
