"""Fit tables to rows with gaps by EM, with the extrapolation of SQUAREM (Varadhan and Roland, 2008)."""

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
_ROUGH, _CONVERGED = 1e-2, 1e-6
_SAMPLED = 1e-3  # where all rows are sampled, the noise hides smaller gains
_MAX_CYCLES = 300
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
            smoothing = self._smoothing(self._structure.split(point.counts))
            point = self._converge(point, smoothing, tolerance)
        return self._structure.split(point.counts), smoothing

    def by_refitting(self) -> tuple[list[np.ndarray], list[Smoother]]:
        """The same by plain EM. A regression is most of its table, so it cannot be held still as priors can."""
        self._progress.stage("Fitting the tables", 1.0)
        known = self._families.known
        values = joined([how.table(found) for how, found in zip(self._smoothing(known), known, strict=True)])
        before, least = -math.inf, _REGRESSED_GAIN * self._table.sample_size * self._table.variables
        for step in range(_REGRESSED_ROUNDS):
            point = self._expect(values)
            smoothing = self._smoothing(self._structure.split(point.counts))
            if point.log_likelihood - before < least:
                break
            values, before = self._maximise(point.counts, smoothing), point.log_likelihood
            self._progress.advance(0.2 * 0.8**step)
        return self._structure.split(point.counts), smoothing

    def _first_counts(self) -> list[np.ndarray]:
        """Of the rows that hold each whole family, and the child's margin where there are none."""
        pairs = zip(self._families.known, self._families.margins, strict=True)
        return [found + (own + 1) / (own.sum() + 1) for found, own in pairs]

    def _converge(self, point: _Point, smoothing: list[Smoother], tolerance: float) -> _Point:
        longest, calm_cycles = 4.0, 0
        for cycle in range(_MAX_CYCLES):
            pseudo = self._pseudo_counts(point.counts, smoothing)
            once = self._expect(self._maximise(point.counts, smoothing))
            twice = self._maximise(once.counts, smoothing)
            values, length = self._extrapolate(point, once.values, twice, pseudo, longest)
            leap = self._expect(self._maximise(self._expect(values).counts, smoothing))
            before, plain, bold = (p.log_likelihood + (pseudo * np.log(p.values)).sum() for p in (point, once, leap))
            if bold >= plain:
                point, longest = leap, longest * 4 if length == longest else longest
            else:
                point, longest = self._expect(twice), max(length / 4, 2.0)
            least = max(tolerance, _SAMPLED * point.sampled_share) * np.minimum(point.counts, 1).sum()
            least += 1e-13 * abs(before)  # rounding
            calm_cycles = calm_cycles + 1 if max(plain, bold) - before < least else 0
            if calm_cycles == (2 if tolerance == _CONVERGED else 1):  # one may just be a failed leap
                return point
            self._progress.advance(0.15 * 0.85**cycle)  # how many are left is not known
        warn(f"EM had not settled after {_MAX_CYCLES} cycles: the known values say little about some of the tables.")
        return point

    def _expect(self, values: np.ndarray) -> _Point:
        question = self._structure, values, self._max_cells
        if isinstance(self._rows, _Distinct):
            counts, log_likelihood, sampled = self._rows.expect(*question, self._workers, self._progress)
        else:
            counts, log_likelihood, sampled = self._rows.total(_Distinct.expect, added, *question)
        return _Point(values, counts, log_likelihood, sampled / self._count)

    def _maximise(self, counts: np.ndarray, smoothing: list[Smoother]) -> np.ndarray:
        return joined([how.table(found) for how, found in zip(smoothing, self._structure.split(counts), strict=True)])

    def _pseudo_counts(self, counts: np.ndarray, smoothing: list[Smoother]) -> np.ndarray:
        """What the smoothing adds to these counts. EM climbs the likelihood of the rows and of these together."""
        pairs = zip(smoothing, self._structure.split(counts), strict=True)
        return joined([how.table(found) * how.concentration(found)[..., None] for how, found in pairs]) - counts

    def _extrapolate(
        self, point: _Point, once: np.ndarray, twice: np.ndarray, pseudo: np.ndarray, longest: float
    ) -> tuple[np.ndarray, float]:
        """Where two steps of EM are heading, and the length of the leap in steps. Logarithms keep it a distribution."""
        start, middle, end = np.log(point.values), np.log(once), np.log(twice)
        step, bend, weights = middle - start, end - 2 * middle + start, np.abs(point.counts + pseudo)
        squared = (weights * step**2).sum() / max((weights * bend**2).sum(), 1e-200)
        length = min(max(math.sqrt(squared), 1.0), longest)
        logs = np.clip(start + 2 * length * step + length**2 * bend, end - 20, end + 20)
        return self._structure.normalised(np.exp(logs)), length


class _Distinct:
    """A table's distinct rows. Those with the same gaps come together, and so share their plan."""

    def __init__(self, table: Table) -> None:
        codes = table.codes[table.columns[:-1]]
        _, first, inverse = np.unique(row_keys(codes), return_index=True, return_inverse=True)
        codes, weights = codes[:, first], np.bincount(inverse, table.frequencies).astype(float)
        order = np.argsort(row_keys(codes == table.states[:-1, None]), kind="stable")
        self.codes, self.weights = codes[:, order], weights[order]  # [variable, row], [row]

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
