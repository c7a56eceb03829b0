"""Counts of families, apart from the rows. Those of two sets of rows add up, and score as the rows themselves do."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from ..graph.dag import Parents
from ..kernels.lanes import LANES
from ..kernels.measure import measure_counts
from ..kernels.reduce import Measure
from ..kernels.tallies import new_tallies
from .parts import Part, added
from .spread import SpreadTable
from .table import Table, exact_unit


def family_counts(table: Table, child: int, parents: Sequence[int]) -> np.ndarray:
    """The counts of the rows that hold the whole family, with an axis for each parent and then the child's."""
    members = (*parents, child)
    widths = [int(table.widths[v]) for v in members]
    cells: np.ndarray = np.zeros(table.rows, np.int32 if math.prod(widths) < 2**31 else np.int64)
    for v, width in zip(members, widths, strict=True):
        cells *= width
        cells += table.column(v)
    counts = np.bincount(cells, table.weights if table.weights.size else None, math.prod(widths)).reshape(widths)
    return counts[tuple(slice(table.states[v]) for v in members)] * table.unit


def counts_of_families(table: Table, parents: Parents) -> list[np.ndarray]:
    """`family_counts` of each variable, wherever the rows lie."""
    if isinstance(table, SpreadTable):
        return [counts * table.unit for counts in table.total(_counts_of_part, added, parents)]
    return [family_counts(table, v, own) for v, own in enumerate(parents)]


def _counts_of_part(part: Part, parents: Parents) -> list[np.ndarray]:
    return counts_of_families(part.table, parents)


class FamilyCounts:
    """An array of counts for each variable, whose last axis is its own. They may be fractional."""

    def __init__(self, counts: Sequence[np.ndarray]) -> None:
        flat = np.concatenate([found.ravel() for found in counts])
        self._starts = np.cumsum([0, *(found.size for found in counts)])
        self.states = np.array([found.shape[-1] for found in counts])
        self.sample_size = float(np.add.reduceat(flat, self._starts[:-1]).max())
        self.unit = exact_unit(flat, self.sample_size)
        self._units = np.rint(flat / self.unit).astype(np.int64)

    def measure(self, measure: Measure) -> np.ndarray:
        """`[variable, value]`: its family's score, and then its log likelihood under each of the measure's priors."""
        out = np.empty((len(self.states), 1 + LANES))
        room = int(np.add.reduceat(self._units > 0, self._starts[:-1]).max()), int(self.states.max())
        measure_counts(self._units, self._starts, self.states, measure, new_tallies(*room), out)
        return out
