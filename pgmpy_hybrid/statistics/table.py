"""Encoded data as the kernels read it: a small integer a cell, and a bitset a state."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ..kernels.counts import WORD_GROUP
from ..runtime.workers import Workers

MAX_BITSET_STATES = 12  # past this, a pass over the codes is quicker than a bitset a state
_CHUNK_CELLS = 1 << 18  # packed at a time, to stay in cache


class Table(NamedTuple):
    """Rows of discrete data. A variable's code `states[v]`, one past its last state, marks a missing value.

    Arrays with an entry a variable have one more, for `nothing`: a constant. A family extended by it is unchanged,
    which lets one kernel both score parent sets and extend them.
    """

    codes: np.ndarray  # [column, row]
    bits: np.ndarray  # [bitset, word]
    weights: np.ndarray  # integer multiples of `unit`; empty where every row counts once
    unit: float
    totals: np.ndarray  # each code's weight, in units
    row_counts: np.ndarray  # each code's rows
    columns: np.ndarray  # each variable's place in `codes`
    states: np.ndarray
    widths: np.ndarray  # states, and one more where values are missing
    first_state: np.ndarray  # each variable's place in `totals`
    first_bit: np.ndarray  # each variable's place in `bits`, or -1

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
        return float(self.totals[-1] * self.unit)

    @property
    def is_complete(self) -> bool:
        return bool((self.states == self.widths).all())

    @property
    def frequencies(self) -> np.ndarray | None:
        return self.weights * self.unit if self.weights.size else None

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

    def take(self, rows: np.ndarray, frequencies: np.ndarray | None, workers: Workers) -> Table:
        """The given rows, with new weights."""
        codes = new_codes(self.variables, len(rows))
        for variable in range(self.variables):
            self.column(variable).take(rows, out=codes[variable], mode="clip")
        return build_table(codes, self.states[:-1], self.widths[:-1], frequencies, workers)


def new_codes(variables: int, rows: int) -> np.ndarray:
    """Room for the codes that `build_table` takes, with those of `nothing` filled in."""
    codes = np.empty((variables + 1, rows), np.uint16)
    codes[-1] = 0
    return codes


def build_table(
    codes: np.ndarray, states: np.ndarray, widths: np.ndarray, frequencies: np.ndarray | None, workers: Workers
) -> Table:
    """Index `codes`, which are kept and not copied. Frequencies are positive."""
    states, widths = np.append(states, 1).astype(np.int64), np.append(widths, 1).astype(np.int64)
    rows = codes.shape[1]
    weights, unit = _fixed_point(frequencies)
    first_state = np.cumsum(widths) - widths
    packed = _choose_bitsets(widths, rows, weighted=weights.size > 0)
    first_bit = np.where(packed, np.cumsum(widths * packed) - widths, -1)
    bits = np.zeros((int(widths[packed].sum()), -(-rows // (64 * WORD_GROUP)) * WORD_GROUP), np.uint64)
    row_counts = np.zeros(int(widths.sum()), np.int64)
    totals = np.zeros_like(row_counts) if weights.size else row_counts
    step = max(1, _CHUNK_CELLS // max(rows, 1))

    def index(start: int) -> None:
        chunk = np.arange(start, min(start + step, len(widths)))
        narrow = chunk[packed[chunk]]
        for state in range(widths[narrow].max(initial=0)):
            narrow = narrow[widths[narrow] > state]
            block = codes[start : start + step] if len(narrow) == len(chunk) else codes[narrow]
            bitsets = first_bit[narrow] + state
            bits.view(np.uint8)[bitsets, : (rows + 7) // 8] = np.packbits(block == state, axis=1, bitorder="little")
            row_counts[first_state[narrow] + state] = np.bitwise_count(bits[bitsets]).sum(axis=1)
        for v in chunk[~packed[chunk] | (weights.size > 0)]:
            place = slice(first_state[v], first_state[v] + widths[v])
            row_counts[place] = np.bincount(codes[v], minlength=widths[v])
            if weights.size:
                totals[place] = np.bincount(codes[v], weights, widths[v])

    workers.map(index, range(0, len(widths), step), seconds=codes.size * 4e-10)
    return Table(
        codes, bits, weights, unit, totals, row_counts, np.arange(len(widths)), states, widths, first_state, first_bit
    )


def _fixed_point(frequencies: np.ndarray | None) -> tuple[np.ndarray, float]:
    """Weights as integers times a power of two, small enough that any sum of them is exact."""
    if frequencies is None or (frequencies == 1).all():
        return np.empty(0, np.int64), 1.0
    whole = (frequencies == np.rint(frequencies)).all()
    unit = 1.0 if whole else 2.0 ** (math.frexp(math.fsum(frequencies))[1] - 52)
    return np.maximum(np.rint(frequencies / unit), 1).astype(np.int64), unit


def _choose_bitsets(widths: np.ndarray, rows: int, weighted: bool) -> np.ndarray:
    """Which variables get bitsets: the narrowest, within three quarters of a byte a cell and 128 MB."""
    packed = (widths <= MAX_BITSET_STATES) & (not weighted)
    narrowest = np.argsort(widths, kind="stable")
    packed[narrowest[np.cumsum(widths[narrowest]) > 6 * len(widths) + (1 << 30) // max(rows, 1)]] = False
    packed[-1] = True
    return packed
