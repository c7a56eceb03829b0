"""What all scores of probability tables have in common: a family's size is the number of cells in its table."""

from __future__ import annotations

import math

import numpy as np

from ..graph.constraints import TableLimit
from ..statistics.table import Table
from .base import Score

MAX_TABLE_CELLS = 1_000_000
# Sparser tables than this are the slowest to count and the least likely to win. Small ones are quick in any case.
_PROMISING_ROWS_PER_CELL = 10
_ALWAYS_PROMISING_CELLS = 256


class TableScore(Score):
    """A score for discrete variables. Subclasses supply `extended`."""

    def __init__(self, table: Table, max_cells: float = math.inf) -> None:
        self._states = states = table.states[:-1]
        well_filled = max(_ALWAYS_PROMISING_CELLS, table.sample_size / _PROMISING_ROWS_PER_CELL)
        rows = np.full(table.variables, table.sample_size)
        super().__init__(rows, TableLimit(states, max_cells), TableLimit(states, min(max_cells, well_filled)))

    def chance(self, children: slice) -> np.ndarray:
        roots = np.sqrt(self._states - 1.0)
        spread = roots[children, None] * roots  # the root of the degrees of freedom
        # The mean of half a chi-square, and about two standard deviations.
        return np.asarray(spread * (spread / 2 + 1.5))
