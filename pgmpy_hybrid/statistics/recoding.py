"""The same rows, with other codes for some variables."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from ..runtime.workers import Workers
from .table import Table, build_table, new_codes


def recoded(table: Table, columns: Mapping[int, tuple[np.ndarray, int]], workers: Workers) -> Table:
    """`columns[v]` has the codes and the number of states of a variable, which may be a new one after the others."""
    if not columns:
        return table
    size = max(table.variables, max(columns) + 1)
    codes, states = new_codes(size, table.rows), np.empty(size, np.int64)
    for v in range(size):
        codes[v], states[v] = columns[v] if v in columns else (table.column(v), table.states[v])
    return build_table(codes, states, states + (codes[:-1].max(axis=1) == states), table.frequencies, workers)
