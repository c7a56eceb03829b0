"""Accept a table of any supported kind, with its weights, and refuse one of the wrong shape."""

from __future__ import annotations

from collections import Counter
from typing import Any

import numpy as np
import pandas as pd

from ..arguments import listing, warn

WEIGHT_COLUMN = "_weight"
MAX_ROWS = 1_000_000_000
MAX_VARIABLES = 20_000
MAX_CELLS = 10_000_000_000
MAX_TOTAL_WEIGHT = 1e15


def as_frame(data: Any) -> pd.DataFrame:
    if not isinstance(data, pd.DataFrame | np.ndarray) and not (hasattr(data, "to_pandas") and hasattr(data, "shape")):
        raise TypeError(
            "data must be a pandas DataFrame, a 2-D NumPy array, or a Polars or PyArrow table; "
            f"got {type(data).__name__}."
        )
    _check_shape(data.shape)
    if isinstance(data, np.ndarray):
        return pd.DataFrame(data, copy=False)
    # Without the option, large integers beside a null would be rounded to floats.
    frame = data if isinstance(data, pd.DataFrame) else data.to_pandas(integer_object_nulls=True)
    labels = frame.columns.tolist()
    if len(set(labels)) < len(labels):
        repeated = [label for label, count in Counter(labels).items() if count > 1]
        raise ValueError(f"data has duplicate column labels: {listing(repeated, len(repeated))}. Rename or drop them.")
    if unnamed := [place for place, label in enumerate(labels) if label is None or label is pd.NA or label != label]:
        raise ValueError(f"The columns at positions {listing(unnamed)} have a missing label. Name or drop them.")
    return frame


def _check_shape(shape: tuple[int, ...]) -> None:
    if len(shape) != 2:
        raise ValueError(f"data must be 2-D, with a column for each variable; got the shape {shape}.")
    rows, columns = shape
    if not columns:
        raise ValueError("data has no columns. Pass a table with a column for each variable.")
    if not rows:
        raise ValueError("data has no rows. Pass a table with a row for each observation.")
    for count, limit, what, remedy in (
        (rows, MAX_ROWS, "rows", "Sample them, or merge repeated rows into sample_weight"),
        (columns, MAX_VARIABLES, "columns", "Drop some"),
        (rows * columns, MAX_CELLS, "cells", "Sample the rows or drop some columns"),
    ):
        if count > limit:
            raise ValueError(f"data has {count:,} {what}; the limit is {limit:,}. {remedy}.")


def row_weights(frame: pd.DataFrame, sample_weight: Any) -> np.ndarray | None:
    """Each row's frequency, from `sample_weight` or pgmpy's weight column."""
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
    index = sample_weight.index if isinstance(sample_weight, pd.Series) else frame.index
    if not index.equals(frame.index) and index.is_unique and frame.index.isin(index).all():
        raise ValueError(
            "sample_weight has the data's index in another order. Pass sample_weight.loc[data.index] to match rows "
            "by label, or sample_weight.to_numpy() to match them by position."
        )
    for wrong, what in ((~np.isfinite(weights), "NaN or infinite"), (weights < 0, "negative")):
        if wrong.any():
            raise ValueError(f"{name} is {what} at row position {wrong.argmax()}. Weights are frequencies, from 0 up.")
    if not weights.any():
        raise ValueError(f"{name} is zero for every row. At least one weight must be positive.")
    if weights.max() > MAX_TOTAL_WEIGHT or weights.sum() > MAX_TOTAL_WEIGHT:
        raise ValueError(f"{name} adds up to more than the limit of {MAX_TOTAL_WEIGHT:g}. Scale the weights down.")
    if weights.sum() < 1.001 and np.count_nonzero(weights) > 1:
        warn(
            f"{name} adds up to {weights.sum():g}. Weights are frequencies, so this counts as one row at most. "
            "Multiply proportions by the number of observations."
        )
    return weights
