"""Refuse a table with measurements whose features are too many to correlate."""

from __future__ import annotations

from collections.abc import Collection

import numpy as np

from ..statistics.moments import CURVES, MAX_INDICATORS

MAX_FEATURES = 12_000  # a matrix of their correlations takes 1.2 GB, and a few are held at once


def check_features(states: np.ndarray, measurements: Collection[int]) -> None:
    """`states[variable]` is 1 for a measurement."""
    if not measurements:
        return
    features = (1 + CURVES) * len(measurements) + int(np.minimum(states - 1, MAX_INDICATORS).sum())
    if features > MAX_FEATURES:
        raise ValueError(
            f"data has {len(measurements):,} measurements and {features:,} features; the limit is {MAX_FEATURES:,} "
            f"features in a table with measurements. A measurement has {1 + CURVES}, and another column one for each "
            f"state but the first, up to {MAX_INDICATORS}. Drop some columns, or bin the measurements with pd.cut."
        )
