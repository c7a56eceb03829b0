"""Tell whole numbers that are labels, such as district numbers, from whole numbers that are amounts, such as ages."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from ..runtime.workers import Workers
from ..scores.counted import DEFAULT_SCORE, CountedScore
from ..statistics.counting import requests
from ..statistics.information import dependence
from ..statistics.recoding import recoded
from ..statistics.table import Table
from .ranks import Ranked

MAX_CODES = 500
_LEAST_ROWS_A_CODE = 5  # with fewer, no table could show what a code does
_RANGES = 8
# Eight ranges keep over nine tenths of what an amount says, and of what 40 labels say, under a fifth.
_KEPT_BY_RANGES = 0.5


def unordered_codes(table: Table, columns: Mapping[int, Ranked], workers: Workers) -> list[int]:
    """The measurements whose single values tell about other variables much that their ranges do not."""
    possible = [v for v, column in columns.items() if _could_be_codes(column)]
    if not possible:
        return []
    versions = [(columns[v].codes(cuts), len(cuts) + 1) for v in possible for cuts in _versions(columns[v])]
    wider = recoded(table, dict(enumerate(versions, table.variables)), workers)
    score, found = CountedScore(DEFAULT_SCORE, wider, workers), []
    for i, v in enumerate(possible):
        others = np.delete(np.arange(table.variables), v)
        by_value, by_range = (
            requests(others, np.empty((len(others), 0)), np.full(len(others), table.variables + 2 * i + version))
            for version in (0, 1)
        )
        told = score.gains(by_value) > 0
        measured = (dependence(wider, batch, workers) for batch in (by_value, by_range))
        of_values, of_ranges = ((each.total - each.freedom / 2)[told].sum() for each in measured)  # above chance
        if told.any() and of_ranges < _KEPT_BY_RANGES * of_values:
            found.append(v)
    return found


def _could_be_codes(column: Ranked) -> bool:
    """Being whole is not asked for, since a change of units would hide it."""
    return _RANGES < len(column.distinct) <= min(MAX_CODES, column.size / _LEAST_ROWS_A_CODE)


def _versions(column: Ranked) -> tuple[np.ndarray, np.ndarray]:
    return np.arange(1, len(column.distinct)), column.even_cuts(_RANGES)
