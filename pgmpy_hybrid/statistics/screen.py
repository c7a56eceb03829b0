"""A quick look at whether each variable says anything about a child beyond its parents.

On a wide table nearly none does. Pearson's chi-square shows that at about a tenth of the cost of a score.
"""

from __future__ import annotations

import math

import numpy as np

from ..kernels.chi_square import BUCKETS, MOST_CELLS, MOST_WEIGHT, PANEL, Panels, PanelScratch, sum_chi_squares
from ..kernels.table import Table
from ..runtime.workers import Workers
from .counting import TASK_SECONDS
from .thinning import is_tall

_FEWEST_VARIABLES = 100  # with fewer, sorting the rows for each child takes as long as the scores would
_WEIGHT_STEPS = 4  # in the mean weight. Rounding to those adds half a percent to a chi-square
_HEAVIEST_MEAN = 2.0  # observations, so that a row which rounds to nothing is worth next to nothing
_ROW_SECONDS = 1e-9  # to count a row in one panel


class Screen:
    """Of a table for which `suits` holds."""

    @staticmethod
    def suits(table: Table) -> bool:
        is_wide = np.count_nonzero(table.first_bit >= 0) > _FEWEST_VARIABLES
        if not is_wide or is_tall(table.rows) or not table.is_complete:
            return False
        mean = table.totals[-1] / table.rows
        fits_bytes = table.weights.max(initial=0) / mean * _WEIGHT_STEPS < MOST_WEIGHT / 2
        return bool(not table.weights.size or (fits_bytes and mean * table.unit <= _HEAVIEST_MEAN))

    def __init__(self, table: Table, workers: Workers) -> None:
        self._table, self._workers = table, workers
        step = table.totals[-1] / table.rows / _WEIGHT_STEPS if table.weights.size else 1.0  # in units
        weights = (np.rint(table.weights / step) if table.weights.size else np.ones(table.rows)).astype(np.uint8)
        self._observations = table.sample_size / weights.sum()  # in a step
        self._panels = Panels(_by_row(table.bits), weights, MOST_WEIGHT // int(weights.max()), table.codes)
        # Naming an arc costs over ln n nats. Even from an empty cell, where it is lowest, a chi-square is as high as
        # the nats gained. Of 13,000 arcs that gained, on tables of many kinds, none came within 0.8 of this.
        self._least = float(deviations(np.log(table.variables), np.ones(())))
        self._in_bit_order = np.argsort(table.first_bit)[np.count_nonzero(table.first_bit < 0) :]

    def dependent(self, children: np.ndarray, bases: np.ndarray) -> np.ndarray:
        """`[i, variable]`: False where it looks independent of `children[i]`, given its base, which is padded."""
        table, variables = self._table, self._in_bit_order
        sums = np.zeros((len(children), 2, len(self._panels.bits) * PANEL), np.float32)
        seconds = len(children) * table.rows * (len(self._panels.bits) + 2) * _ROW_SECONDS
        step = math.ceil(len(children) / max(seconds / TASK_SECONDS, 2 * self._workers.count))
        passed = np.ones((len(children), table.variables + 1), bool)
        families = np.column_stack([np.where(bases >= 0, bases, table.nothing), children])
        columns, states = table.columns[families], table.states[families]
        is_small = states.prod(axis=1, dtype=float) <= MOST_CELLS

        def look(start: int) -> None:
            rows, cells = np.empty((2, table.rows), np.uint32), np.zeros((2, MOST_CELLS * BUCKETS + 1), np.int64)
            scratch = PanelScratch(rows[0], rows[1], cells[0], cells[1], np.zeros((3, PANEL), np.float32))
            part = start + is_small[start : start + step].nonzero()[0]
            for i in part.tolist():
                sum_chi_squares(self._panels, columns[i], states[i], scratch, sums[i])
            statistic, freedom = np.add.reduceat(sums[part], table.first_bit[variables], axis=2).swapaxes(0, 1)
            passed[part[:, None], variables] = deviations(statistic * self._observations, freedom) > self._least

        self._workers.map(look, range(0, len(children), step), seconds)
        return passed[:, :-1]


def deviations(statistic: np.ndarray, freedom: np.ndarray) -> np.ndarray:
    """About how many standard deviations a chi-square lies above chance (Fisher 1922)."""
    return np.asarray(np.sqrt(np.abs(2 * statistic)) - np.sqrt(np.abs(2 * freedom)))


def _by_row(bits: np.ndarray) -> np.ndarray:
    """`Panels.bits` from `Table.bits`. Each square of 64 by 64 bits is transposed by swapping ever smaller quarters."""
    words = bits.shape[1]
    squares = np.zeros((-(-len(bits) // PANEL) * PANEL, words), np.uint64)
    squares[: len(bits)] = bits
    for half in (32, 16, 8, 4, 2, 1):
        upper, lower = squares.reshape(-1, 2, half * words).swapaxes(0, 1)
        low_bits = np.uint64((2**64 - 1) // (2**half + 1))  # runs of `half` ones and zeros in turn
        differing = (upper >> np.uint64(half) ^ lower) & low_bits
        lower ^= differing
        upper ^= differing << np.uint64(half)
    by_panel = squares.reshape(-1, PANEL // 64, 64, words)  # [panel, its word, row of a square, square]
    return by_panel.transpose(0, 3, 2, 1).copy().reshape(len(by_panel), 64 * words, PANEL // 64)
