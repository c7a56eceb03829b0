"""The default score on a table with measurements.

A family earns the log likelihood ratio of a regression, less half the log of the rows a coefficient (Schwarz 1978). A
discrete variable enters as its indicators, as in the degenerate Gaussian score of Andrews, Ramsey and Cooper (2019).
That overstates what rare states say about each other, so a discrete child's discrete parents are counted in a table
instead, and only its other parents are regressed. That split, the choice between line and curve, and the fees are ours.
"""

from __future__ import annotations

import math

import numpy as np

from ..kernels.measure import Requests
from ..kernels.regression import COEFFICIENTS, FEES, FIT, Moments, Pricing
from ..runtime.workers import Workers
from ..statistics.counting import one_each, owners_of, requests
from ..statistics.regression import fit_families, on_known_rows, without_extras
from ..statistics.sample import Sample
from .counted import DEFAULT_SCORE, CountedScore
from .misfit import misfit_fees
from .priors import arc_costs
from .tables import TableScore

# Where noise is not Gaussian, a straight line looks curved from its wrong end, by a part of what the line earns. Unless
# curves pay that back, the search turns arcs round to collect it, and adds false ones to make up for the turn.
CURVE_FEE, CURVE_SHARE = 0.04, 0.5
# A probability levels off at 0 and 1, so curves seem to help a discrete child whenever its lines do.
DISCRETE_SHARE = 1.0
# Nats a row, for each regressed arc, beside the fee of `misfit`. Even where no bend shows, no regression fits exactly,
# and on tall tables what it leaves over would pass for arcs. This is what a partial correlation of 0.025 earns.
LEAST_EFFECT = 0.0003
_PRICED_ROWS = 400  # with fewer rows, BIC's price would let independent columns link up
_FEWEST_RANGES = 2  # what a measurement counts as in the size of a table, and in the cost of an arc


class MixedScore(TableScore):
    """Of a sample with amounts."""

    is_cheap = True

    def __init__(self, sample: Sample, workers: Workers, max_cells: float = math.inf) -> None:
        table, self._discrete = sample.table, sample.discrete
        sizes = table._replace(states=np.where(self._discrete, table.states, _FEWEST_RANGES))
        super().__init__(sizes, max_cells)
        self._sample, self._workers = sample, workers
        self._tables = CountedScore(DEFAULT_SCORE, table, workers)
        self._arc_costs = np.append(arc_costs(sizes.states[:-1]), 0)
        self._misfit = misfit_fees(sample)
        self._alone = np.zeros(table.variables + 1)  # a measurement's own cost, which is that of its ranks
        for v, amount in sample.amounts.items():
            self._alone[v] = -amount.entropy * table.state_totals(v).sum()

    def extended(self, batch: Requests) -> np.ndarray:
        owners = owners_of(batch)
        children, discrete = batch.children[owners], self._discrete
        scores = self._alone[children]
        if len(counted := np.flatnonzero(discrete[children])):
            tabled = np.where(discrete[batch.parents], batch.parents, -1)
            extras = np.where(discrete[batch.extras], batch.extras, self.nothing)[counted]
            scores[counted] = self._tables.extended(requests(batch.children, tabled, extras, owners[counted]))
        regressed_parents = self._regressed(batch.children[:, None], batch.parents)
        regressed_extras = self._regressed(children, batch.extras)
        if len(regressed := np.flatnonzero(regressed_parents[owners].any(axis=1) | regressed_extras)):
            part = requests(batch.children, batch.parents, batch.extras[regressed], owners[regressed])
            scores[regressed] += self._earnings(self._sample.moments, part)
            costs = self._arc_costs + LEAST_EFFECT * self._sample.table.sample_size
            scores -= (costs[batch.parents] * regressed_parents).sum(axis=1)[owners]
            scores -= costs[batch.extras] * regressed_extras
        scores -= self._misfit[batch.children[:, None], batch.parents].sum(axis=1)[owners]
        return np.asarray(scores - self._misfit[children, batch.extras])

    def gains(self, batch: Requests) -> np.ndarray:
        """What each extra adds to its base's score, with both measured on the rows that hold them all."""
        single = one_each(batch)
        regressed = self._regressed(single.children, single.extras)

        def added(moments: Moments, part: Requests) -> np.ndarray:
            before = self._earnings(moments, without_extras(part, len(moments.lines) - 1))
            return np.array([self._earnings(moments, part) - before, np.full(len(before), moments.rows)])

        gains, rows = on_known_rows(self._sample, single, added)
        gains -= (self._arc_costs[single.extras] + LEAST_EFFECT * rows) * regressed
        gains -= self._misfit[single.children, single.extras] * rows / self._sample.table.sample_size
        tabled = np.where(self._discrete[single.parents], single.parents, -1)[~regressed]
        gains[~regressed] += self._tables.gains(
            requests(single.children[~regressed], tabled, single.extras[~regressed])
        )
        return np.asarray(gains)

    def _regressed(self, children: np.ndarray, parents: np.ndarray) -> np.ndarray:
        """Which arcs are scored by regression? Padding and `nothing` are no arcs."""
        return (parents >= 0) & (parents != self.nothing) & ~(self._discrete[children] & self._discrete[parents])

    def _earnings(self, moments: Moments, batch: Requests) -> np.ndarray:
        price = math.log(max(moments.rows, _PRICED_ROWS)) / 2
        found = fit_families(
            moments, batch, Pricing(price, CURVE_FEE, CURVE_SHARE, DISCRETE_SHARE, True), self._workers
        )
        # A coefficient fits more noise as the rows run out (Hurvich and Tsai 1989), so its price rises.
        runs = np.diff(batch.starts)
        child_lines = np.maximum(moments.lines[batch.children].repeat(runs), 1)
        parent_lines = moments.lines[batch.parents].sum(axis=1).repeat(runs) + moments.lines[batch.extras]
        predictors = np.maximum(parent_lines, found[COEFFICIENTS] / child_lines)
        spare_rows = np.maximum(moments.rows - predictors - child_lines - 1, 0.01)
        return np.asarray(found[FIT] - found[FEES] - price * found[COEFFICIENTS] * max(moments.rows, 1) / spare_rows)


def default_score(sample: Sample, workers: Workers, max_cells: float = math.inf) -> CountedScore | MixedScore:
    if sample.amounts:
        return MixedScore(sample, workers, max_cells)
    return CountedScore(DEFAULT_SCORE, sample.table, workers, max_cells)
