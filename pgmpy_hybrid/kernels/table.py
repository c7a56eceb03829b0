"""Encoded data as the kernels read it: a small integer a cell, and a bitset a state."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

WORD_GROUP = 16  # bitsets are padded to whole groups, which the vector loops take with no remainder
_CACHE_LINE = 64  # bytes


def aligned_empty(shape: tuple[int, ...], dtype: type) -> np.ndarray:
    """An array that starts on a cache line. Otherwise each vector that is read from it would span two."""
    memory = np.empty(math.prod(shape) * np.dtype(dtype).itemsize + _CACHE_LINE, np.uint8)
    return np.ndarray(shape, dtype, memory, -memory.__array_interface__["data"][0] % _CACHE_LINE)


class Table(NamedTuple):
    """Rows of discrete data. A variable's code `states[v]`, one past its last state, marks a missing value.

    Arrays with an entry a variable have one more, for `nothing`: a constant. A family extended by it is unchanged,
    which lets one kernel both score parent sets and extend them.
    """

    codes: np.ndarray  # uint16 [column, row]
    bits: np.ndarray  # uint64 [bitset, word]: the rows that hold one code of one variable
    weights: np.ndarray  # int64 [row], in units; empty where every row is one unit
    unit: float  # the observations that one unit stands for. Counts are whole units, so their sums are exact
    totals: np.ndarray  # int64 [code of any variable]: its weight, in units
    row_counts: np.ndarray  # int64 [code of any variable]: its rows
    columns: np.ndarray  # int64 [variable]: its place in `codes`
    states: np.ndarray  # int64 [variable]
    widths: np.ndarray  # int64 [variable]: its states, and one more where values are missing
    first_state: np.ndarray  # int64 [variable]: its first place in `totals` and `row_counts`
    first_bit: np.ndarray  # int64 [variable]: its first place in `bits`, or -1 where it has no bitsets

    @property
    def variables(self) -> int:
        return len(self.states) - 1

    @property
    def nothing(self) -> int:
        return self.variables

    @property
    def rows(self) -> int:
        return int(self.codes.shape[1])

    @property
    def sample_size(self) -> float:
        return float(self.totals.item(-1) * self.unit)

    @property
    def is_complete(self) -> bool:
        return not np.count_nonzero(self.widths - self.states)

    @property
    def frequencies(self) -> np.ndarray | None:
        """The observations that each row stands for, or None where that is one each."""
        if self.weights.size:
            return self.weights * self.unit
        return None if self.unit == 1 else np.full(self.rows, self.unit)

    @property
    def owners(self) -> np.ndarray:
        """The variable of each entry in `totals`."""
        by_place = np.argsort(self.first_state)
        return by_place.repeat(self.widths[by_place])

    def column(self, variable: int) -> np.ndarray:
        return self.codes[self.columns[variable]]

    def state_totals(self, variable: int) -> np.ndarray:
        first = self.first_state[variable]
        return self.totals[first : first + self.states[variable]] * self.unit

    def reordered(self, order: np.ndarray) -> Table:
        """The table whose variable i is this one's `order[i]`. No data is copied."""
        order = np.append(order, self.nothing)
        per_variable = ("columns", "states", "widths", "first_state", "first_bit")
        return self._replace(**{name: getattr(self, name)[order] for name in per_variable})

    def discounted(self, worth: float) -> Table:
        """The table with the same proportions, in which each observation is `worth` of one. No data is copied."""
        return self._replace(unit=self.unit * worth)
