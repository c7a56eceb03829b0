"""Structural EM: the complete table that the search runs on when the data has holes."""

from __future__ import annotations

from itertools import compress

import numpy as np

from ..graph.constraints import Constraints
from ..graph.dag import Parents, arcs, from_arcs
from ..hybrid.driver import search, settle
from ..hybrid.record import Run
from ..runtime.progress import Progress
from ..runtime.workers import Workers
from ..scores.counted import DEFAULT_SCORE, CountedScore
from ..scores.independence import InformationTest
from ..scores.tables import MAX_TABLE_CELLS
from ..statistics.counting import arc_requests
from ..statistics.information import pair_matrix
from ..statistics.sample import Sample
from ..statistics.table import Table
from ..tree.spanning import spanning_forest
from ..tree.weights import edge_weights, shortening_pairs
from .amounts import content_order, fill_amounts
from .imputation import Imputer

_MAX_ROUNDS = 8
_MOSTLY_KNOWN = 0.8  # of each column. With more gaps, searching afresh in each round measured better
_EFFORT = 0.25  # more rounds of a quick search measured better than fewer of a thorough one
_SAMPLED_VALUES = 20_000  # known in each column of a sample. Graphs then scored as well as after EM on all rows


def complete(sample: Sample, worth: float, workers: Workers, progress: Progress) -> Sample:
    """Depends on the data alone, so that every graph and every option is judged on the same rows."""
    if sample.amounts:
        sample = sample.take(content_order(sample), workers)
    table, imputer = sample.table, filled_states(sample.table, worth, workers, progress)
    filled = Sample(imputer.table(), {v: amount.take(imputer.rows) for v, amount in sample.amounts.items()})
    gappy = [v for v in sorted(sample.amounts) if table.widths[v] > table.states[v]]
    fill_amounts(filled, {v: table.column(v)[imputer.rows] == table.states[v] for v in gappy}, worth)
    return filled


def filled_states(table: Table, worth: float, workers: Workers, progress: Progress) -> Imputer:
    em = _StructuralEM(table, worth, workers)
    step = int(em.imputer.sample_size * worth * em.imputer.least_known / _SAMPLED_VALUES)
    if step < 2:
        em.converge(progress)
    else:  # the early rounds only find the strong arcs, which a sample shows as well
        on_sample = _StructuralEM(em.imputer.known_sample(step), min(1.0, worth * step), workers)  # it skips copies
        run = on_sample.converge(progress)
        em.redraw(on_sample.supported(run))
        em.redraw(em.supported(em.learn(run)))
    return em.imputer


class _StructuralEM:
    """Learns a graph from the filled rows, and redraws the gaps by it, in turn (after Friedman 1997)."""

    def __init__(self, table: Table, worth: float, workers: Workers) -> None:
        self.imputer = Imputer(table, workers)
        self._known, self._worth, self._workers = table.discounted(worth), worth, workers

    def converge(self, progress: Progress) -> Run:
        rounds, run = min(_MAX_ROUNDS, self.imputer.sweeps - 2), None
        self.redraw(self._forest())
        for _ in range(rounds):
            run = self.learn(run if self.imputer.least_known >= _MOSTLY_KNOWN else None)
            self.redraw(self.supported(run))
            progress.advance(1 / rounds)
        assert run is not None
        return run

    def learn(self, last: Run | None) -> Run:
        """Search the filled rows: afresh, or from a run whose graph is nearly right."""
        workers, filled, quiet = self._workers, self.imputer.table().discounted(self._worth), Progress()
        score, free = CountedScore(DEFAULT_SCORE, filled, workers, MAX_TABLE_CELLS), Constraints.free(filled.variables)
        information, random = pair_matrix(filled, workers, quiet).values, np.random.default_rng(0)
        if last is not None:
            return settle(
                last, score, free, information, effort=_EFFORT, random=random, workers=workers, progress=quiet
            )
        test = InformationTest(filled, information, workers)
        return search(test, score, free, effort=_EFFORT, random=random, workers=workers, progress=quiet)

    def redraw(self, parents: Parents) -> None:
        self.imputer.sweep(parents, self.imputer.sweeps)

    def supported(self, run: Run) -> Parents:
        """The arcs that the known values bear out. Any other would write itself into the draws and never leave."""
        gains = CountedScore(DEFAULT_SCORE, self._known, self._workers).gains(arc_requests(run.parents))
        return from_arcs(len(run.parents), compress(arcs(run.parents), gains > 0))

    def _forest(self) -> Parents:
        """Draws from the margins would link the columns that go missing together. A forest needs no filled values."""
        weights = edge_weights(self._known, "mutual_info", self._workers, Progress()).values
        usable = shortening_pairs(Sample(self._known), self._workers, Progress())
        links = spanning_forest(np.where(usable, weights, -np.inf), np.arange(len(weights)))
        return [(parent,) if parent >= 0 else () for parent in links]
