"""Structural EM: the complete table that the search runs on when the data has holes."""

from __future__ import annotations

import numpy as np

from ..graph.constraints import Constraints
from ..graph.dag import Parents, arcs, from_arcs
from ..hybrid.driver import search, settle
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


def complete(sample: Sample, worth: float, workers: Workers, progress: Progress) -> Sample:
    """Depends on the data alone, so that every graph and every option is judged on the same rows."""
    if sample.amounts:
        sample = sample.take(content_order(sample), workers)
    table, imputer = sample.table, _filled_states(sample.table, worth, workers, progress)
    filled = Sample(imputer.table(), {v: amount.take(imputer.rows) for v, amount in sample.amounts.items()})
    gappy = [v for v in sorted(sample.amounts) if table.widths[v] > table.states[v]]
    fill_amounts(filled, {v: table.column(v)[imputer.rows] == table.states[v] for v in gappy}, worth)
    return filled


def _filled_states(table: Table, worth: float, workers: Workers, progress: Progress) -> Imputer:
    imputer, quiet = Imputer(table, workers), Progress()
    constraints, table = Constraints.free(table.variables), table.discounted(worth)
    # Draws from the margins would link the columns that go missing together. A forest needs no filled values.
    weights = edge_weights(table, "mutual_info", workers, quiet).values
    links = spanning_forest(
        np.where(shortening_pairs(Sample(table), workers, quiet), weights, -np.inf), np.arange(len(weights))
    )
    imputer.sweep([(parent,) if parent >= 0 else () for parent in links], imputer.sweeps)
    rounds = min(_MAX_ROUNDS, imputer.sweeps - 2)
    run = None
    for _ in range(rounds):
        filled, random = imputer.table().discounted(worth), np.random.default_rng(0)
        score, information = (
            CountedScore(DEFAULT_SCORE, filled, workers, MAX_TABLE_CELLS),
            pair_matrix(filled, workers, quiet).values,
        )
        if run is None or imputer.least_known < _MOSTLY_KNOWN:
            test = InformationTest(filled, information, workers)
            run = search(test, score, constraints, effort=_EFFORT, random=random, workers=workers, progress=quiet)
        else:  # few values have changed, so the last round's graph is nearly right
            run = settle(
                run, score, constraints, information, effort=_EFFORT, random=random, workers=workers, progress=quiet
            )
        imputer.sweep(_borne_out(run.parents, table, workers), imputer.sweeps)
        progress.advance(1 / rounds)
    return imputer


def _borne_out(parents: Parents, table: Table, workers: Workers) -> Parents:
    """The arcs that the known values support. Any other would write itself into the draws and never leave."""
    gains = CountedScore(DEFAULT_SCORE, table, workers).gains(arc_requests(parents))
    return from_arcs(len(parents), (arc for arc, gain in zip(arcs(parents), gains, strict=True) if gain > 0))
