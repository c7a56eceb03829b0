"""Judge a fitted network on other rows, for the estimators' `score`."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..data.frames import as_frame
from ..data.weights import read_weights
from ..runtime.arguments import listing
from .model import Network

# A search over options scores many graphs. Past this, sampling a row's gaps is quicker than summing them out.
MAX_SCORED_CELLS = 1 << 19


def mean_log_likelihood(network: Network, data: Any, sample_weight: Any, n_jobs: int | None) -> float:
    """Nats a row. Other columns are ignored, and so are rows with no weight or no value, as they are in training."""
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
    logs = network.score_samples(frame if kept.all() else frame[kept], n_jobs=n_jobs, show_progress=False)
    return float(np.average(logs, weights=weights[kept]))
