"""Fit tables to rows with gaps by EM, with Anderson's (1965) extrapolation."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ..gaps.imputation import Imputer
from ..runtime.arguments import warn
from ..runtime.progress import Progress
from ..runtime.workers import Workers
from ..scores.probabilities import Posterior
from ..statistics.parts import Part, Parts, added
from ..statistics.spread import SpreadTable
from ..statistics.table import Table
from .engine import MAX_CELLS, Engine
from .families import CountedFamilies, Smoother
from .tables import Structure, joined, row_keys

# EM visits every row many times, so it samples the gaps of a row that would take more than its part of a pass.
PASS_CELLS = 1 << 25  # about a second
ALWAYS_EXACT_CELLS = 1 << 12  # up to here, sampling a row would be no quicker
DRAWS = 16  # their noise averages out over the rows
# Gains, in nats for each cell that rows fall in. A cell one standard error from its best value costs half a nat.
_ROUGH, _CONVERGED = 1e-2, 1e-3  # left to gain: under a twentieth of a standard error at the end
_SAMPLED = 1e-3  # where all rows are sampled, the noise hides a step that gains less
_LEAST_KNOWN = 1e-4  # a share; tables that the data leave open would otherwise never be near enough
_MAX_STEPS = 1_000
_MEMORY = 5  # earlier steps that a leap draws on
_LONGEST_LEAP = 5.0  # in a logarithm; cells with next to no counts have no say in the leap, and may be flung far
# Where this many rows, and this share of them, need sampling, redrawing one gap at a time is about ten times quicker.
MANY_SAMPLED_ROWS, _MANY_SAMPLED_SHARE = 2_000, 0.2
_PROBED_ROWS = 200
_SETTLING_ROUNDS, _AVERAGED_SWEEPS = 6, 30  # each round leaves about a tenth of the way to go
_REGRESSED_ROUNDS, _REGRESSED_GAIN = 30, 2e-5  # in nats for each value in the data


class _Point(NamedTuple):
    values: np.ndarray  # [cell]: tables
    counts: np.ndarray  # [cell]: expected under them
    log_likelihood: float
    sampled_share: float  # of the rows


def fit_tables(families: CountedFamilies, workers: Workers, progress: Progress) -> Posterior:
    """The converged tables, and how many observations stand behind each of their rows."""
    if families.table.is_complete:
        return families.posterior(families.known, families.smoothing(families.known))
    search = _Search(families, workers, progress)
    if families.regressed:
        return families.posterior(*search.by_refitting())
    return families.posterior(*(search.by_imputation() if search.is_too_entangled() else search.by_expectation()))


class _Search:
    def __init__(self, families: CountedFamilies, workers: Workers, progress: Progress) -> None:
        self._table, self._structure, self._workers = families.table, families.structure, workers
        self._families, self._smoothing, self._progress = families, families.smoothing, progress
        self._known = joined(families.known)
        if isinstance(table := families.table, SpreadTable):
            self._rows: _Distinct | Parts = table.map(_Distinct.of_part, table.unit)
            self._count = self._rows.total(len, added)
        else:
            self._rows = _Distinct(table)
            self._count = len(self._rows)
        self._max_cells = min(max(PASS_CELLS // self._count, ALWAYS_EXACT_CELLS), MAX_CELLS)

    def is_too_entangled(self) -> bool:
        """Redrawing gaps changes the rows with every sweep, so it is only for rows in memory."""
        if self._count < MANY_SAMPLED_ROWS or not isinstance(self._rows, _Distinct):
            return False
        probed = self._rows.codes[:, :: self._count // _PROBED_ROWS]
        values = self._structure.normalised(np.ones(self._structure.cells))
        engine = Engine(self._structure, values, self._workers, Progress(), self._max_cells, DRAWS)
        engine.solve(probed, whole=True)
        share = engine.sampled_rows / probed.shape[1]
        return share > _MANY_SAMPLED_SHARE and share * self._count > MANY_SAMPLED_ROWS

    def by_imputation(self) -> tuple[list[np.ndarray], list[Smoother]]:
        """The mean counts of stochastic EM once it has settled, and their smoothing."""
        self._progress.stage("Fitting the tables", 1.0)
        imputer, parents = Imputer(self._table, self._workers), self._structure.parents
        for _ in range(_SETTLING_ROUNDS):
            imputer.sweep(parents, imputer.sweeps)
            self._progress.advance(1 / (_SETTLING_ROUNDS + 2))
        counts = imputer.sweep(parents, _AVERAGED_SWEEPS)
        counts = [found * (self._table.sample_size / found.sum()) for found in counts]  # it may scale weights down
        return counts, self._smoothing(counts)

    def by_expectation(self) -> tuple[list[np.ndarray], list[Smoother]]:
        """The expected counts at convergence, and their smoothing."""
        point = self._expect(self._structure.normalised(joined(self._first_counts())))
        # Sharper tables favour sharper priors, so those are weighed anew a few times and then held still.
        for tolerance, share in ((_ROUGH, 0.2), (_ROUGH, 0.2), (_ROUGH, 0.2), (_CONVERGED, 1.0)):
            self._progress.stage("Fitting the tables", share)
            smoothing = self._smoothing(self._split(point))
            point = self._converge(point, smoothing, tolerance)
        return self._split(point), smoothing

    def by_refitting(self) -> tuple[list[np.ndarray], list[Smoother]]:
        """The same by plain EM. A regression is most of its table, so it cannot be held still as priors can."""
        self._progress.stage("Fitting the tables", 1.0)
        known = self._families.known
        values = joined([how.table(found) for how, found in zip(self._smoothing(known), known, strict=True)])
        before, least = -math.inf, _REGRESSED_GAIN * self._table.sample_size * self._table.variables
        for step in range(_REGRESSED_ROUNDS):
            point = self._expect(values)
            smoothing = self._smoothing(self._split(point))
            if point.log_likelihood - before < least:
                break
            values, before = self._maximise(point.counts, smoothing), point.log_likelihood
            self._progress.advance(0.2 * 0.8**step)
        return self._split(point), smoothing

    def _first_counts(self) -> list[np.ndarray]:
        """Of the rows that hold each whole family, and the child's margin where there are none."""
        pairs = zip(self._families.known, self._families.margins, strict=True)
        return [found + (own + 1) / (own.sum() + 1) for found, own in pairs]

    def _converge(self, point: _Point, smoothing: list[Smoother], tolerance: float) -> _Point:
        trail: list[tuple[np.ndarray, np.ndarray]] = []  # where the last steps of plain EM start and end, in logarithms
        for step in range(_MAX_STEPS):
            values, pairs = self._maximise(point.counts, smoothing), zip(smoothing, self._split(point), strict=True)
            totals = joined([how.concentration(found) for how, found in pairs])
            if self._shortfall(point, values, totals) < tolerance:
                return point
            smoothed = values * totals.repeat(self._structure.row_lengths)
            trail = [*trail[-_MEMORY:], (np.log(point.values), np.log(values))]
            leap = self._expect(self._structure.normalised(np.exp(_extrapolated(trail, smoothed))))
            # EM climbs the likelihood of the rows together with that of the counts which the smoothing adds.
            gain = leap.log_likelihood - point.log_likelihood
            gain += ((smoothed - point.counts) * np.log(leap.values / point.values)).sum()
            if len(trail) == 1 and gain <= _SAMPLED * point.sampled_share * np.minimum(point.counts, 1).sum():
                return leap  # a plain step always gains, but for noise
            point, trail = (leap, trail) if gain > 0 else (point, [])
            self._progress.advance(0.3 * 0.7**step)  # how many are left is not known
        warn(f"EM had not settled after {_MAX_STEPS} steps: the known values say little about some of the tables.")
        return point

    def _shortfall(self, point: _Point, values: np.ndarray, totals: np.ndarray) -> float:
        """The most that any table may still gain, if a step leads to `values` with `totals` behind each of its rows.

        A step takes a row at least as much of the way as the share of its counts that needed no inference.
        """
        structure = self._structure
        gains = totals * structure.row_sums((values - point.values) ** 2 / (values + point.values))
        known = 1 - structure.row_sums(point.counts - self._known) / totals
        left = np.bincount(structure.row_owners, gains / known.clip(_LEAST_KNOWN))
        cells = np.bincount(structure.row_owners, structure.row_sums(np.minimum(point.counts, 1)))
        return float((left / cells.clip(1)).max())

    def _split(self, point: _Point) -> list[np.ndarray]:
        return self._structure.split(point.counts)

    def _expect(self, values: np.ndarray) -> _Point:
        question = self._structure, values, self._max_cells
        if isinstance(self._rows, _Distinct):
            counts, log_likelihood, sampled = self._rows.expect(*question, self._workers, self._progress)
        else:
            counts, log_likelihood, sampled = self._rows.total(_Distinct.expect, added, *question)
        log_likelihood += (self._known * np.log(values)).sum()
        return _Point(values, self._known + counts, log_likelihood, sampled / self._count)

    def _maximise(self, counts: np.ndarray, smoothing: list[Smoother]) -> np.ndarray:
        return joined([how.table(found) for how, found in zip(smoothing, self._structure.split(counts), strict=True)])


def _extrapolated(trail: list[tuple[np.ndarray, np.ndarray]], weights: np.ndarray) -> np.ndarray:
    """The end of the mixture of these steps that is shortest, and so nearest to where steps cease."""
    starts, ends = map(np.array, zip(*trail, strict=True))
    steps = ends - starts
    others = steps - steps[-1]
    # einsum, as BLAS would round differently on each number of threads.
    products, wanted = (
        np.einsum("ic,jc->ij", others * weights, others),
        np.einsum("ic,c->i", others, weights * steps[-1]),
    )
    leap = np.einsum("i,ic->c", np.linalg.lstsq(products, -wanted, rcond=1e-10)[0], ends - ends[-1])
    if (weights * steps[-1] * (steps[-1] + leap)).sum() < 0:  # steps also cease at a saddle, which lies behind
        leap = -leap
    return np.asarray(ends[-1] + leap.clip(-_LONGEST_LEAP, _LONGEST_LEAP))


class _Distinct:
    """A table's distinct rows that have gaps. Those with the same gaps come together, and so share their plan."""

    def __init__(self, table: Table) -> None:
        codes = table.codes[table.columns[:-1]]
        _, first, inverse = np.unique(row_keys(codes), return_index=True, return_inverse=True)
        patterns = row_keys(codes == table.states[:-1, None])[first]  # 0 without gaps
        order = np.argsort(patterns, kind="stable")[np.count_nonzero(patterns == 0) :]
        self.codes = codes.take(first[order], axis=1)  # [variable, row]
        self.weights = np.bincount(inverse, table.frequencies)[order].astype(float)  # [row]

    @classmethod
    def of_part(cls, part: Part, unit: float) -> _Distinct:
        return cls(part.table.discounted(unit))

    def expect(
        self,
        structure: Structure,
        values: np.ndarray,
        max_cells: int,
        workers: Workers | None = None,
        progress: Progress | None = None,
    ) -> tuple[np.ndarray, float, int]:
        """The expected counts, the log-likelihood, and the rows that were sampled. All add up over rows."""
        engine = Engine(structure, values, workers or Workers(), progress or Progress(), max_cells, DRAWS)
        engine.share = 0.0
        return *engine.expected_counts(self.codes, self.weights), engine.sampled_rows

    def __len__(self) -> int:
        return len(self.weights)

    def __sizeof__(self) -> int:
        return self.codes.nbytes + self.weights.nbytes
