"""The rows in which an experiment set a variable."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from ..runtime.arguments import listing
from .frames import check_row_order


def read_interventions(frame: pd.DataFrame, interventions: Any) -> dict[Hashable, np.ndarray]:
    """For each column that is named, whether it was set in each row of `frame`."""
    if interventions is None:
        return {}
    if not isinstance(interventions, Mapping | pd.DataFrame):
        raise TypeError(
            "interventions must be a dict from a column to a mask that is True in the rows where it was set; got "
            f"{type(interventions).__name__}."
        )
    columns = frame.columns.tolist()
    if absent := [label for label in interventions if label not in columns]:
        raise ValueError(f"interventions names {listing(absent)}, not among the columns {listing(columns)}.")
    return {label: _mask(f"interventions[{label!r}]", given, frame) for label, given in interventions.items()}


def by_label(interventions: Any, data: Any) -> Any:
    """The masks for the rows of `data`, where they are Series that cover its index. Others are left as they are."""
    if not isinstance(interventions, Mapping | pd.DataFrame) or not isinstance(data, pd.DataFrame):
        return interventions

    def matched(mask: Any) -> Any:
        covers = isinstance(mask, pd.Series) and mask.index.is_unique and data.index.isin(mask.index).all()
        return mask.reindex(data.index) if covers else mask

    return {label: matched(mask) for label, mask in interventions.items()}


def _mask(name: str, given: Any, frame: pd.DataFrame) -> np.ndarray:
    cells = np.asarray(given)
    if cells.shape != (len(frame),):
        raise ValueError(f"{name} must have True or False for each of the {len(frame)} rows; got shape {cells.shape}.")
    check_row_order(name, given, frame)
    if cells.dtype.kind != "b" and (wrong := ~pd.Series(cells, dtype=object).isin([0, 1]).to_numpy()).any():
        place = int(wrong.argmax())
        raise ValueError(
            f"{name} must hold True or False, or 1 or 0; got {cells.item(place)!r} at row position {place}."
        )
    return cells.astype(bool)
