"""Judge a fitted network on other rows, for the estimators' `score`."""

from __future__ import annotations

import math
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ..data.frames import as_frame, column_arrays, is_partitioned
from ..data.weights import read_weights
from ..partitions.frames import weighted_mean, with_weights
from ..runtime.arguments import listing
from .cpds import current_ranges
from .model import Network

# A search over options scores many graphs. Past this, sampling a row's gaps is quicker than summing them out.
MAX_SCORED_CELLS = 1 << 19


def mean_log_likelihood(network: Network, data: Any, sample_weight: Any, n_jobs: int | None) -> float:
    """Nats a row. Other columns are ignored, and so are rows with no weight or no value, as they are in training.

    A measurement counts by its density on the scale of its training quantiles, so that any cuts can be compared.
    """
    frame = data if is_partitioned(data) else as_frame(data)
    labels = frame.columns.tolist()
    if absent := set(network).difference(labels):
        lacking = listing(label for label in network if label in absent)
        raise ValueError(f"data has no column for {lacking}. Its columns are {listing(labels)}.")
    if is_partitioned(frame):
        mean = weighted_mean(partial(_log_densities, network, 1), with_weights(frame, sample_weight))
    else:
        weights = read_weights(frame, sample_weight)
        weights = np.ones(len(frame)) if weights is None else weights / weights.max()
        logs = _log_densities(network, n_jobs, frame if weights.all() else frame[weights > 0])
        kept = ~np.isnan(logs)
        mean = float(np.average(logs[kept], weights=weights[weights > 0][kept])) if kept.any() else math.nan
    if math.isnan(mean):
        raise ValueError("data has no row with a known value to score.")
    return mean


def _log_densities(network: Network, n_jobs: int | None, frame: pd.DataFrame) -> np.ndarray:
    """`[row]`, with NaN for one that has no value."""
    frame = frame.iloc[:, [label in network for label in frame.columns]]
    logs = network.score_samples(frame, n_jobs=n_jobs, show_progress=False).to_numpy()
    ranges, codes = current_ranges(network), np.empty(len(frame), np.uint16)
    for label, values in column_arrays(frame, list(ranges)).items():
        ranges[label].encode(values, codes)
        logs = logs - np.log([*ranges[label].shares, 1])[codes]
    return np.where(frame.notna().any(axis=1), logs, np.nan)
