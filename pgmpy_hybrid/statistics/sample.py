"""Rows of any kind of variable, as scores and tests read them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy.special import entr

from ..kernels.regression import Moments
from ..runtime.workers import Workers
from .moments import CURVES, Amount, correlations, features_of, products_of, weight_scale
from .parts import Part, added
from .spread import SpreadTable
from .table import Table, reweighted, take_rows

# Each feature gets this much noise of its own, so that an exact sum fits equally well whichever term is the child.
_RIDGE = 1e-6
_REDUNDANT = 100 * _RIDGE  # or a copy of a parent would seem to help, by averaging that noise

# In observations. Up to two, a coincidence of rare states does not pay for an arc.
_HEAVY_WEIGHT = 2.0


@dataclass(frozen=True)
class Sample:
    """Every variable has codes in `table`: a measurement's are its ranges. One that acts smoothly has an amount too."""

    table: Table
    amounts: dict[int, Amount] = field(default_factory=dict)
    worth: float | None = None  # see `row_worth`, if that was found before the measurements got their forms
    drawn: Sample | None = None  # of a `SpreadTable`, whose amounts have no rows: a bounded sample in the same forms

    @cached_property
    def discrete(self) -> np.ndarray:
        """`[variable]`, with a last entry that serves both `nothing` and the padding of -1."""
        return np.array([v not in self.amounts for v in range(self.table.variables + 1)])

    @cached_property
    def moments(self) -> Moments:
        """Of all rows. Only where there are no gaps do they describe the data."""
        return self._moments_of([range(self.table.variables)], only_known=False)[0]

    @cached_property
    def complete_moments(self) -> Moments:
        """Of the rows without a gap."""
        return self.moments if self.table.is_complete else self.known_moments([range(self.table.variables)])[0]

    @cached_property
    def _entropies(self) -> np.ndarray:
        """`[variable]`, and `nothing`. There is no end to what can be explained of an amount."""
        totals = (self.table.state_totals(v) for v in range(self.table.variables + 1))
        return np.where(self.discrete, [entr(own / max(own.sum(), 1e-300)).sum() for own in totals], np.inf)

    def known_moments(self, families: Sequence[Sequence[int]]) -> list[Moments]:
        """Of the rows that hold each of these families, whose variables are numbered from 0."""
        return self._moments_of(families, only_known=True)

    def _moments_of(self, families: Sequence[Sequence[int]], only_known: bool) -> list[Moments]:
        table, results = self.table, []
        question = families, only_known, table.totals, table.unit, weight_scale(table)
        if isinstance(table, SpreadTable):
            sums, table = table.total(_sums, added, *question), table.layout
        else:
            sums = _sums(Part(0, table, amounts=self.amounts), *question)
        curved = {v for v, amount in self.amounts.items() if not amount.is_straight}
        for variables, (products, units) in zip(families, sums, strict=True):
            found = correlations(products, [features_of(table, self.amounts, v) for v in variables])
            found.matrix[np.diag_indices_from(found.matrix)] += _RIDGE
            discrete, entropies = self.discrete[[*variables, -1]], self._entropies[[*variables, -1]]
            lines, size = np.where(discrete, np.append(np.diff(found.first), 0), 1), float(units * table.unit)
            curves = np.array([CURVES * (v in curved) for v in (*variables, -1)])
            results.append(Moments(*found, lines, curves, discrete, entropies, size, _REDUNDANT))
        return results

    def rows_with(self, variables: Sequence[int]) -> np.ndarray:
        """The rows that hold all these variables."""
        held = np.ones(self.table.rows, bool)
        for v in variables:
            held &= self.table.column(v) < self.table.states[v]
        return np.flatnonzero(held)

    def take(self, rows: np.ndarray, workers: Workers) -> Sample:
        return Sample(take_rows(self.table, rows, workers), {v: own.take(rows) for v, own in self.amounts.items()})

    @property
    def has_heavy_rows(self) -> bool:
        return bool(self.table.weights.max(initial=0) * self.table.unit > _HEAVY_WEIGHT)

    def trimmed(self, workers: Workers) -> Sample:
        """With survey weights, the sample in which each heavy respondent counts once.

        One heavy row with two rare states would look like several coincidences. Trimming also biases frequencies, so
        this sample only ever vetoes an arc.
        """
        if not self.has_heavy_rows:
            return self
        if isinstance(self.table, SpreadTable):
            return Sample(self.table.trimmed(_HEAVY_WEIGHT), self.amounts)
        weights = self.table.weights * self.table.unit
        return Sample(reweighted(self.table, np.where(weights > _HEAVY_WEIGHT, 1, weights), workers), self.amounts)

    def reordered(self, order: np.ndarray) -> Sample:
        """The sample whose variable i is this one's `order[i]`."""
        amounts = {new: self.amounts[old] for new, old in enumerate(order.tolist()) if old in self.amounts}
        result = Sample(self.table.reordered(order), amounts, self.worth, self.drawn and self.drawn.reordered(order))
        if "moments" in vars(self):  # they take a pass over the rows
            places, per_variable = np.append(order, -1), ("first", "lines", "curves", "discrete", "entropies")
            changes = {name: getattr(self.moments, name)[places] for name in per_variable}
            vars(result)["moments"] = self.moments._replace(**changes)
        return result

    def discounted(self, worth: float) -> Sample:
        """See `Table.discounted`."""
        return self if worth == 1 else Sample(self.table.discounted(worth), self.amounts)


def _sums(
    part: Part, families: Sequence[Sequence[int]], only_known: bool, totals: np.ndarray, unit: float, scale: float
) -> list[tuple[np.ndarray, int]]:
    """For each family, its features' products and the rows' units. The last three arguments are of all rows."""
    sample, found = Sample(part.table._replace(totals=totals, unit=unit), part.amounts), []
    units = part.units
    for variables in families:
        rows = sample.rows_with(variables) if only_known else None
        blocks = [features_of(sample.table, part.amounts, v) for v in variables]
        products = products_of(blocks, units, scale, part.table.rows if rows is None else rows)
        found.append((products, int(units.sum() if rows is None else units[rows].sum())))
    return found
