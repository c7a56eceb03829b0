"""Row weights: counts of identical rows, or survey weights."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from ..runtime.arguments import choice

WEIGHT_COLUMN = "_weight"
WEIGHT_KINDS = ("counts", "survey")
MAX_TOTAL_WEIGHT = 1e15


def row_weights(frame: pd.DataFrame, sample_weight: Any, weight_kind: str | None) -> np.ndarray | None:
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
    kind = None if weight_kind is None else choice("weight_kind", weight_kind, WEIGHT_KINDS)
    if kind == "counts" or (kind is None and not (weights % 1).any()):
        return weights
    relative = weights / weights.max()
    return relative * (relative.sum() / (relative @ relative))
