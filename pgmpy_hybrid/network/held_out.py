"""Judge a fitted network on other rows, for the estimators' `score`."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..data.frames import as_frame, column_arrays
from ..data.weights import read_weights
from ..runtime.arguments import listing
from .cpds import current_ranges
from .model import Network

# A search over options scores many graphs. Past this, sampling a row's gaps is quicker than summing them out.
MAX_SCORED_CELLS = 1 << 19


def mean_log_likelihood(network: Network, data: Any, sample_weight: Any, n_jobs: int | None) -> float:
    """Nats a row. Other columns are ignored, and so are rows with no weight or no value, as they are in training.

    A measurement counts by its density on the scale of its training quantiles, so that any cuts can be compared.
    """
    frame = as_frame(data)
    weights, labels = read_weights(frame, sample_weight), frame.columns.tolist()
    if absent := set(network).difference(labels):
        lacking = listing(label for label in network if label in absent)
        raise ValueError(f"data has no column for {lacking}. Its columns are {listing(labels)}.")
    frame = frame.iloc[:, [place for place, label in enumerate(labels) if label in network]]
    weights = np.ones(len(frame)) if weights is None else weights / weights.max()
    kept = (weights > 0) & frame.notna().any(axis=1).to_numpy()
    if not kept.any():
        raise ValueError("data has no row with a known value to score.")
    frame = frame if kept.all() else frame[kept]
    logs = network.score_samples(frame, n_jobs=n_jobs, show_progress=False).to_numpy()
    ranges, codes = current_ranges(network), np.empty(len(frame), np.uint16)
    for label, values in column_arrays(frame, list(ranges)).items():
        ranges[label].encode(values, codes)
        logs = logs - np.log([*ranges[label].shares, 1])[codes]
    return float(np.average(logs, weights=weights[kept]))
