"""A data set as a frame for pgmpy's own tools, which know nothing of how we read text or weights."""

from __future__ import annotations

from collections.abc import Sequence
from numbers import Real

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
    """Measurements as floats and states as categories, with each row as often as its weight says."""
    table, columns = dataset.table, {}
    check_repeatable(table, reader, otherwise)
    rows = np.arange(table.rows).repeat(table.weights) if table.weights.size else slice(None)
    for v, states in enumerate(dataset.states):
        if v in dataset.values:
            columns[v] = dataset.values[v][rows]
        elif v in dataset.ignored:
            columns[v] = pd.Categorical(table.column(v)[rows])  # zeros, which suit a score of any kind
        else:
            signed = np.where(table.column(v) < len(states), table.column(v).astype(np.int32), -1)[rows]
            columns[v] = pd.Categorical.from_codes(signed, pd.Index(states, dtype=object, tupleize_cols=False))
    return pd.DataFrame(columns).set_axis(pd.Index(dataset.labels, tupleize_cols=False), axis=1)


def holds_numbers(dataset: Dataset, variable: int) -> bool:
    has_no_states = variable in dataset.values or variable in dataset.ignored
    return has_no_states or all(isinstance(state, Real) for state in dataset.states[variable])


def as_numbers(dataset: Dataset, variables: Sequence[int]) -> np.ndarray:
    """`[variable, row]`, for variables that hold numbers and no gaps."""
    numbers = np.zeros((len(variables), dataset.table.rows))
    for own, v in zip(numbers, variables, strict=True):
        if v in dataset.values:
            own[:] = dataset.values[v]
        elif v not in dataset.ignored:
            own[:] = np.array(dataset.states[v], float)[dataset.table.column(v)]
    return numbers
