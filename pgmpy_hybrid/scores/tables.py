"""What all scores of probability tables have in common: a family's size is the number of cells in its table."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..statistics.table import Table
from .base import Score

MAX_TABLE_CELLS = 1_000_000
# Sparser tables than this are the slowest to count and the least likely to win. Small ones are quick in any case.
_PROMISING_ROWS_PER_CELL = 10
_ALWAYS_PROMISING_CELLS = 256


@dataclass(frozen=True)
class TableLimit:
    """Admits the families whose table has at most `max_cells` cells. `states` has an entry for each variable."""

    states: np.ndarray
    max_cells: float

    def admits(self, child: int, parents: Sequence[int]) -> bool:
        return math.prod(map(self.states.item, parents), start=self.states.item(child)) <= self.max_cells

    def admits_extras(self, children: np.ndarray, bases: np.ndarray, extras: np.ndarray) -> np.ndarray:
        cells = np.where(bases >= 0, self.states[bases], 1.0).prod(axis=1) * self.states[children]
        return np.asarray(self.states[extras] <= (self.max_cells / cells)[:, None])


class TableScore(Score):
    """A score for discrete variables. Subclasses supply `extended`."""

    def __init__(self, table: Table, max_cells: float = math.inf) -> None:
        self._states = states = table.states[:-1]
        well_filled = max(_ALWAYS_PROMISING_CELLS, table.sample_size / _PROMISING_ROWS_PER_CELL)
        rows = np.full(table.variables, table.sample_size)
        super().__init__(rows, TableLimit(states, max_cells), TableLimit(states, min(max_cells, well_filled)))

    def chance(self, children: np.ndarray) -> np.ndarray:
        freedom = np.outer(self._states[children] - 1.0, self._states - 1.0)
        # The mean of half a chi-square, and about two standard deviations.
        return np.asarray(freedom / 2 + 1.5 * np.sqrt(freedom))
