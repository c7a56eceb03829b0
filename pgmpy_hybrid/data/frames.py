"""Accept a table of any supported kind, and refuse one of the wrong shape."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Hashable
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_array

from ..runtime.arguments import listing

MAX_ROWS = 1_000_000_000  # a row's number fits in 32 bits
MAX_VARIABLES = 20_000  # a matrix of all pairs then takes 3.2 GB
MAX_CELLS = 10_000_000_000  # their codes then take 20 GB
INTEGER_ARRAY = "pgmpy_hybrid.integer_array"  # in the `attrs` of a frame that we made from one


def is_partitioned(data: Any) -> bool:
    """Is it a Dask DataFrame or Series? That is told without importing Dask."""
    return hasattr(type(data), "map_partitions") and hasattr(type(data), "index")


def as_frame(data: Any, *, may_be_empty: bool = False) -> pd.DataFrame:
    if is_partitioned(data):
        raise TypeError("This needs the rows in memory. Pass data.compute(), or data.sample(frac=...).compute().")
    if hasattr(type(data), "collect_schema") and hasattr(type(data), "collect"):  # a Polars LazyFrame
        data = data.collect()
    elif isinstance(data, list | tuple) and all(map(pd.api.types.is_list_like, data)):
        data = pd.DataFrame(list(data), dtype=object)  # NumPy would turn NaN and numbers beside text into text
    if not isinstance(data, pd.DataFrame | np.ndarray) and not (hasattr(data, "to_pandas") and hasattr(data, "shape")):
        raise TypeError(
            "data must be a pandas DataFrame, a 2-D NumPy array, a list of rows, or a Polars or PyArrow table; "
            f"got {type(data).__name__}."
        )
    _check_shape(data.shape, may_be_empty)
    if isinstance(data, np.ndarray):
        frame = pd.DataFrame(data, copy=False)
        if data.dtype.kind in "iu":
            frame.attrs[INTEGER_ARRAY] = True
        return frame
    # Without the option, large integers beside a null would be rounded to floats.
    frame = data if isinstance(data, pd.DataFrame) else data.to_pandas(integer_object_nulls=True)
    labels = as_list(frame.columns)
    if len(set(labels)) < len(labels):
        repeated = [label for label, count in Counter(labels).items() if count > 1]
        raise ValueError(f"data has duplicate column labels: {listing(repeated, len(repeated))}. Rename or drop them.")
    if unnamed := [place for place, label in enumerate(labels) if label is None or label is pd.NA or label != label]:
        raise ValueError(f"The columns at positions {listing(unnamed)} have a missing label. Name or drop them.")
    return frame


def as_list(values: Any) -> list[Any]:
    """`values.tolist()`. Arrow lists its text five times as fast as pandas does, and there is some for each column."""
    array = values.array if type(values) is pd.Index else values
    return list(array.__arrow_array__().to_pylist() if type(array) is pd.arrays.ArrowStringArray else values.tolist())


def _check_shape(shape: tuple[int, ...], may_be_empty: bool) -> None:
    if len(shape) != 2:
        raise ValueError(f"data must be 2-D, with a column for each variable; got the shape {shape}.")
    rows, columns = shape
    if not columns and not may_be_empty:
        raise ValueError("data has no columns. Pass a table with a column for each variable.")
    if not rows and not may_be_empty:
        raise ValueError("data has no rows. Pass a table with a row for each observation.")
    for count, limit, what, remedy in (
        (rows, MAX_ROWS, "rows", "Sample them, or merge repeated rows into sample_weight"),
        (columns, MAX_VARIABLES, "columns", "Drop some"),
        (rows * columns, MAX_CELLS, "cells", "Sample the rows or drop some columns"),
    ):
        if count > limit:
            raise ValueError(f"data has {count:,} {what}; the limit is {limit:,}. {remedy}.")


def named_frame(X: Any) -> pd.DataFrame:
    """X as a DataFrame. An array's columns are named x0, x1, ..., as pgmpy names them."""
    if isinstance(X, pd.DataFrame) or is_partitioned(X) or hasattr(X, "to_pandas") or hasattr(X, "collect_schema"):
        return as_frame(X)
    if isinstance(X, list | tuple):
        frame = as_frame(X)
        return frame.add_prefix("x") if isinstance(frame.columns, pd.RangeIndex) else frame
    array = X if np.ma.isMaskedArray(X) else check_array(X, dtype=None, ensure_all_finite=False)
    return as_frame(array).add_prefix("x")


def check_row_order(name: str, per_row: Any, frame: pd.DataFrame) -> None:
    """Refuse a Series that would meet other rows by label than it does by position."""
    index = per_row.index if isinstance(per_row, pd.Series) else frame.index
    if not index.equals(frame.index) and index.is_unique and frame.index.isin(index).all():
        raise ValueError(
            f"{name} has the data's index in another order. Pass {name}.loc[data.index] to match rows by label, or "
            f"{name}.to_numpy() to match them by position."
        )


def column_arrays(frame: pd.DataFrame, labels: Collection[Hashable]) -> dict[Hashable, Any]:
    """The columns of `labels`, in that order: NumPy arrays, or pandas' own where NumPy has no such type."""
    wanted, arrays = set(labels), {}
    for label, series in frame.items():
        if label in wanted:
            is_plain = isinstance(dtype := series.dtype, np.dtype) and dtype.kind not in "mM"
            arrays[label] = series.values if is_plain else series.array
            if is_plain and not dtype.isnative:  # as FITS files have them; pandas cannot hash these
                arrays[label] = series.values.astype(dtype.newbyteorder("="))
    return {label: arrays[label] for label in labels}
