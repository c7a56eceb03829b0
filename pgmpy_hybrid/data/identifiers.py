"""Tell identifiers and row numbers, which say nothing about other rows, from states and measurements."""

from __future__ import annotations

import re
from collections.abc import Hashable
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import bdtr

from .measured import FEW_STATES, Measured

_MAX_COPIES = 4  # rows that repeat more often than this on average are common cases, and no slip of a join
_NEARLY_ALL = 0.9
_BY_CHANCE = 1e-3
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_ID_NAME = re.compile(r"(.* )?(id|key|no|nr|number)|id .*|index|idx|row|unnamed")
# Each of these is an amount even in a table that has one row for each of its values.
_AMOUNT_WORDS = {"year", "month", "week", "day", "hour", "date", "time", "timestamp", "age", "rank", "dose"}


class Identifiers:
    """Judges the columns of one table. Neither weights nor copied rows make an identifier any less of one."""

    def __init__(self, arrays: list[Any], counts: np.ndarray | None, are_vouched_for: bool) -> None:
        self._arrays, self._counts, self._are_vouched_for = arrays, counts, are_vouched_for

    def among_states(self, states: int, known: np.ndarray) -> bool:
        """Is a column with this many states, in these rows, one?"""
        return states > FEW_STATES and states > self._observations(states, known) / 2

    def among_numbers(self, label: Hashable, column: Measured) -> bool:
        """Whole numbers are identifiers if they are nearly all distinct, and their name or their spacing says so."""
        numbers, words = column.numbers, [word.lower() for word in _WORD.findall(str(label))]
        if column.scale.kind != "number" or column.scale.unit or (numbers[:100] % 1 > 0).any():
            return False
        known = ~np.isnan(numbers)
        distinct = np.unique(numbers[known])
        if (distinct % 1).any():
            return False
        repeats = self._observations(len(distinct), known) - len(distinct)
        if repeats > (1 - _NEARLY_ALL) * len(distinct):
            return False
        if _ID_NAME.fullmatch(" ".join(words)):
            return True
        return _AMOUNT_WORDS.isdisjoint(words) and _avoid_each_other(distinct, int(repeats))

    def _observations(self, values: int, known: np.ndarray) -> float:
        """How often a column with this many distinct values was observed."""
        rows, counts = int(known.sum()), self._counts
        if counts is not None:
            has_a_row_each = values > _NEARLY_ALL * rows and not self._are_vouched_for
            if len(self._arrays) == 1 or not (has_a_row_each or counts.min() == counts.max()):
                return max(rows, float(counts[known].sum()))
        if values < rows <= _MAX_COPIES * values and len(self._arrays) > 1:
            originals = len(pd.unique(self._row_keys[known]))
            if values > _NEARLY_ALL * originals:  # its repeats are those of whole rows
                return originals
        return rows

    @cached_property
    def _row_keys(self) -> np.ndarray:
        """`[row]`: equal for equal rows."""
        keys = np.zeros(len(self._arrays[0]), np.int64)
        for array in self._arrays:
            try:
                codes, distinct = pd.factorize(array, use_na_sentinel=False)
            except (TypeError, NotImplementedError):  # unhashable cells, which are refused elsewhere
                continue
            keys, distinct = pd.factorize(keys * len(distinct) + codes)
            if len(distinct) == len(keys):
                break
        return keys


def _avoid_each_other(distinct: np.ndarray, repeats: int) -> bool:
    """Were these whole numbers handed out, each once? Measured ones coincide half as often as they are one step apart.

    That holds for any smooth distribution, and no filter or shuffle of the rows hides the difference.
    """
    gaps = np.diff(distinct)
    step = np.gcd.reduce(gaps.astype(np.int64)) if gaps.max() < 2**53 else 1
    adjacent = int(np.count_nonzero(gaps == step))
    return repeats <= adjacent / 10 and bool(bdtr(repeats, repeats + adjacent, 1 / 3) < _BY_CHANCE)
