"""A data set as a frame for pgmpy's own tools, which know nothing of how we read text or weights."""

from __future__ import annotations

import numpy as np
import pandas as pd

from ..data.dataset import Dataset
from ..statistics.table import Table

MAX_REPEATED_ROWS = 100_000_000


def check_repeatable(table: Table, reader: str, otherwise: str) -> None:
    """Refuse weights that cannot be turned into repeated rows for `reader`."""
    if table.weights.size and (table.unit != 1 or table.sample_size > MAX_REPEATED_ROWS):
        raise ValueError(
            f"{reader} is given repeated rows, so the weights must be whole counts that add up to "
            f"{MAX_REPEATED_ROWS:,} at most. Otherwise use {otherwise}."
        )


def as_read(dataset: Dataset, reader: str, otherwise: str) -> pd.DataFrame:
    """Categorical columns of the states that we found, with each row as often as its weight says."""
    table, columns = dataset.table, {}
    check_repeatable(table, reader, otherwise)
    for v, states in enumerate(dataset.states):
        codes = table.column(v).repeat(table.weights) if table.weights.size else table.column(v)
        signed = np.where(codes < len(states), codes.astype(np.int32), -1)
        columns[v] = pd.Categorical.from_codes(signed, pd.Index(states, dtype=object, tupleize_cols=False))
    return pd.DataFrame(columns).set_axis(pd.Index(dataset.labels, tupleize_cols=False), axis=1)
