"""Dask frames as arguments and as results."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from ..data.frames import is_partitioned, named_frame
from ..data.weights import WEIGHT_COLUMN, read_weights
from .cluster import Cluster, in_partition


def any_frame(X: Any) -> Any:
    """As `named_frame`, but a Dask frame stays as it is."""
    return _check_frame(X) if is_partitioned(X) else named_frame(X)


def _check_frame(data: Any) -> Any:
    if data.ndim != 2:
        raise ValueError("data must be 2-D, with a column for each variable; got a Dask Series.")
    return data


def with_weights(frame: Any, sample_weight: Any) -> Any:
    """The frame, with any weights as its weight column."""
    _check_frame(frame)
    if sample_weight is None:
        return frame
    if WEIGHT_COLUMN in frame.columns:
        raise ValueError(f"Both sample_weight and a {WEIGHT_COLUMN!r} column are given. Keep one of them.")
    return with_column(frame, WEIGHT_COLUMN, sample_weight, "sample_weight")


def weighted_rows(partition: pd.DataFrame) -> tuple[pd.DataFrame, np.ndarray | None]:
    """The rows that have a weight, which in a partition may be none, and those weights."""
    if WEIGHT_COLUMN not in partition.columns:
        return partition, None
    if partition[WEIGHT_COLUMN].eq(0).sum() == len(partition):
        return partition.iloc[:0], np.empty(0)
    weights = np.asarray(read_weights(partition, None))
    return (partition, weights) if weights.all() else (partition[weights > 0], weights[weights > 0])


def with_column(frame: Any, label: Hashable, column: Any, argument: str) -> Any:
    """The two are matched partition by partition, and within those by position."""
    if not is_partitioned(column) or column.ndim != 1 or column.npartitions != frame.npartitions:
        raise TypeError(
            f"With a Dask frame, {argument} must be a Dask Series with the same {frame.npartitions} partition(s), "
            "such as a column of the frame that it came from."
        )
    meta = _joined(no_rows(frame), no_rows(column), label, argument)
    return frame.map_partitions(
        _joined, column, label, argument, meta=meta, enforce_metadata=False, align_dataframes=False
    )


def _joined(frame: pd.DataFrame, column: pd.Series, label: Hashable, argument: str) -> pd.DataFrame:
    if not frame.index.equals(column.index):
        raise ValueError(f"{argument} does not have the same rows as the data in each partition.")
    frame = frame.copy(deep=False)
    frame[label] = column.array
    return frame


def no_rows(data: Any) -> Any:
    """The pandas frame or Series with these columns and types, without reading anything."""
    from dask.dataframe.utils import make_meta

    return make_meta(data)


def lazily(function: Callable[[pd.DataFrame, int], Any], frame: Any) -> Any:
    """The Dask frame or Series of `function(partition, its number)`. Wrong columns are refused at once."""
    _check_frame(frame)
    return frame.map_partitions(_numbered, function, meta=function(no_rows(frame), 0), enforce_metadata=False)


def _numbered(partition: pd.DataFrame, function: Callable[..., Any], partition_info: Any = None) -> Any:
    with in_partition(partition_info["number"]):
        return function(partition, partition_info["number"])


def weighted_mean(function: Callable[[pd.DataFrame], np.ndarray], frame: Any) -> float:
    """The mean of the number that `function` gives each row, by any weight column. NaN leaves a row out."""
    means, weights = np.array(Cluster(frame).gather(_partition_mean, function)).T
    return float(np.average(means[weights > 0], weights=weights[weights > 0])) if weights.any() else np.nan


def _partition_mean(partition: pd.DataFrame, _: int, function: Callable[..., np.ndarray]) -> tuple[float, float]:
    partition, weights = weighted_rows(partition)
    values = function(partition.drop(columns=WEIGHT_COLUMN, errors="ignore")) if len(partition) else np.empty(0)
    weights = (np.ones(len(values)) if weights is None else weights)[kept := ~np.isnan(values)]
    return (np.average(values[kept], weights=weights), weights.sum()) if kept.any() else (0.0, 0.0)


def first_values(frame: Any, counts: Mapping[Hashable, int], weighted: Hashable) -> dict[Hashable, pd.Series]:
    """Up to so many distinct values of each of these columns, a gap among them. Of one, only in rows with a weight."""

    def of_partition(partition: pd.DataFrame, _: int) -> list[pd.Series]:
        rows = dict.fromkeys(counts, partition) | {weighted: weighted_rows(partition)[0]}
        return [pd.Series(rows[label][label].unique()[:count]) for label, count in counts.items()]

    found = Cluster(frame[[label for label in frame.columns if label in {*counts, WEIGHT_COLUMN}]]).gather(of_partition)
    return {
        label: pd.concat([own for own in pieces if len(own)] or pieces[:1]).drop_duplicates(ignore_index=True)[:count]
        for (label, count), pieces in zip(counts.items(), zip(*found, strict=True), strict=True)
    }
