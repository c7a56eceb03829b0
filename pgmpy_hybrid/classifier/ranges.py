"""Cut a measurement into ranges that are thin enough to follow any effect."""

from __future__ import annotations

import math

import numpy as np

from ..measurements.cuts import Target, best_cuts
from ..measurements.ranks import Ranked
from .rows import Variable

_FEWEST_RANGES, _MOST_RANGES = 48, 128  # between them, 1.5 √rows: rounding then errs less than the fit does
_MOST_LABELS, _ROWS_A_LABEL = 256, 8  # numbers that repeat this much each get an effect of their own


def thin_ranges(column: Ranked, classes: Target) -> tuple[np.ndarray, Variable]:
    """The first level of each range but the lowest, and the variable that the ranges make."""
    ranges = int(np.clip(1.5 * math.sqrt(column.size), _FEWEST_RANGES, _MOST_RANGES))
    may_be_labels = len(column.distinct) <= min(_MOST_LABELS, column.size / _ROWS_A_LABEL)
    if may_be_labels or len(column.distinct) <= ranges:
        cuts = np.arange(1, len(column.distinct))
    else:
        # A level takes room by its rows, up to a range's worth, so a heap of zeros leaves the ranges to the rest.
        # It also takes some by its distance from the last, or a sparse tail would be one wide range.
        rows = np.minimum(column.totals, column.size / ranges)
        distances = np.diff(column.distinct / np.abs(column.distinct).max(), prepend=np.nan)[1:]
        room = np.append(0, (rows[1:] + rows[:-1]) / rows.sum() + distances / distances.sum()).cumsum()
        even = np.flatnonzero(np.diff(np.floor(room / room[-1] * (ranges - 1e-6)))) + 1
        cuts = np.union1d(even, best_cuts(column, [classes])).astype(int)
    totals = column.range_totals(cuts)
    shares = column.totals / totals.repeat(np.diff([0, *cuts, len(column.distinct)]))
    return cuts, Variable(totals, np.add.reduceat(column.distinct * shares, [0, *cuts]), may_be_labels)
