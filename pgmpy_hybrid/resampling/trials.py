"""How sure is each edge? Learn the graph again on resampled rows, and count."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from pgmpy.base import DAG
from sklearn.base import clone

from ..data.dataset import Dataset
from ..data.frames import named_frame
from ..data.screening import FEW_STATES
from ..data.weights import WEIGHT_COLUMN
from ..graph.constraints import Constraints
from ..graph.dag import arcs
from ..interop.graphs import equivalence_class, to_dag
from ..interop.limits import read_limits
from ..runtime.arguments import RandomState, generator, number, progress_bar, thread_count, whole_number
from ..runtime.workers import Workers
from ..statistics.table import Table
from .consensus import Votes, consensus_dag

# An ordinary bootstrap sample holds this share of the distinct rows. Its repeats are left out: they look like evidence
# of dependence, and measured many times more false edges.
KEPT_SHARE = 0.632
# The fit to all rows has seen more than any resample, so in the consensus it votes like this share of them.
FULL_FIT_VOTE = 0.8
_PROCESS_START_SECONDS = 8.0  # a job shorter than this is over before new processes have earned their imports


@dataclass(frozen=True)
class BootstrapResult:
    """`edges` has two rows, one each way, for each pair that any resample joined.

    `strength` is the share of resamples that join the pair. `direction` is the share of those that point from `source`
    to `target`, where a reversible edge counts half each way.
    """

    edges: pd.DataFrame
    n_resamples: int
    _labels: list[Hashable] = field(repr=False)
    _votes: dict[tuple[int, int], Votes] = field(repr=False)
    _constraints: Constraints = field(repr=False)
    _full_fit: dict[tuple[int, int], Votes] = field(repr=False)

    def consensus(self, threshold: float | None = None) -> DAG:
        """A DAG that obeys the estimator's knowledge and limits, with each edge's bootstrap `strength`.

        It has the edges of strength `threshold` or more. By default it has those that win a majority when the fit to
        all rows votes too: that fit's edges down to a strength of 0.1, and others from 0.9.
        """
        least = None if threshold is None else number("threshold", threshold, 0, 1)
        kept = {}
        for pair, votes in self._votes.items():
            bonus = np.multiply(self._full_fit.get(pair, Votes()), FULL_FIT_VOTE * self.n_resamples)
            combined = Votes(*(votes + bonus).tolist())
            majority = 2 * sum(combined) >= (1 + FULL_FIT_VOTE) * self.n_resamples - 1e-9
            if majority if least is None else sum(votes) / self.n_resamples >= least:
                kept[pair] = combined
        strengths = {
            (self._labels[a], self._labels[b]): sum(self._votes.get((min(a, b), max(a, b)), ())) / self.n_resamples
            for a, b in arcs(consensus_dag(kept, self._constraints))
        }
        return to_dag(self._labels, strengths)


def bootstrap(
    estimator: Any,
    data: Any,
    n_resamples: int = 200,
    random_state: RandomState = 0,
    n_jobs: int | None = -1,
    *,
    sample_weight: Any = None,
    show_progress: bool = True,
) -> BootstrapResult:
    """Fit a scikit-learn style `estimator` to `n_resamples` random samples, each of about 63% of the rows.

    The fits run through joblib, so `joblib.parallel_config` chooses where. The result is the same anywhere.
    """
    if isinstance(estimator, type) or not (hasattr(estimator, "fit") and hasattr(estimator, "get_params")):
        raise TypeError(
            "estimator must be a scikit-learn style learner, such as pgmpy_hybrid.causal_discovery.HybridSearch(); "
            f"got {estimator!r}."
        )
    count, options = whole_number("n_resamples", n_resamples, 1), estimator.get_params(deep=False)
    seeds = generator(random_state).integers(2**63, size=count).tolist()
    with Workers(thread_count(n_jobs)) as workers:
        dataset = Dataset(named_frame(data), workers, options.get("state_names"), sample_weight)
    limits = (options.get("expert_knowledge"), options.get("max_indegree"), options.get("max_table_cells", 2**53))
    constraints = read_limits(dataset, *limits)
    # A resample can have too few rows of a many-valued column to tell it from an identifier.
    declared = {
        label: states for label, states in zip(dataset.labels, dataset.states, strict=True) if len(states) > FEW_STATES
    }
    settings = {"n_jobs": 1, "show_progress": False, "state_names": {**declared, **(options.get("state_names") or {})}}
    learner = clone(estimator).set_params(**{name: value for name, value in settings.items() if name in options})
    trial = _Trial(learner, dataset.table, dataset.labels, dataset.states, constraints)
    with progress_bar(show_progress and options.get("show_progress", True)) as progress:
        progress.stage("bootstrap", 1)
        full_fit, began = trial(None), time.perf_counter()  # the first fit may compile, so the second is timed
        found = [trial(seeds[0])]
        short = (time.perf_counter() - began) * count < _PROCESS_START_SECONDS
        parallel = Parallel(n_jobs, prefer="threads" if short else "processes", return_as="generator")
        for result in parallel(delayed(trial)(seed) for seed in seeds[1:]):
            found.append(result)
            progress.advance(1 / count)
    votes, labels = _tally(found), dataset.labels
    return BootstrapResult(_edge_table(votes, labels, count), count, labels, votes, constraints, _tally([full_fit]))


@dataclass(frozen=True, eq=False)  # joblib's Dask backend hashes it
class _Trial:
    """Fits one resample, in whichever thread or process."""

    learner: Any
    table: Table
    labels: list[Hashable]
    states: list[list[Hashable]]
    constraints: Constraints

    def __call__(self, seed: int | None) -> list[tuple[int, int, str]]:
        """Each learned edge as (lower id, higher id, a field of `Votes`). No seed means all rows."""
        counts = self._weights if seed is None else self._draw(np.random.default_rng(seed))
        graph = clone(self.learner).fit(self._frame(counts)).causal_graph_
        ids = {label: v for v, label in enumerate(self.labels)}
        edges, reversible = equivalence_class(graph, ids, "causal_graph_", self.constraints)
        return [
            (min(a, b), max(a, b), "reversible" if (a, b) in reversible else "forward" if a < b else "backward")
            for a, b in edges
        ]

    @property
    def _weights(self) -> np.ndarray:
        return np.ones(self.table.rows) if self.table.frequencies is None else self.table.frequencies

    def _draw(self, random: np.random.Generator) -> np.ndarray:
        """Each row's new weight."""
        table = self.table
        # A row of weight 2.5 is two rows and a half, each of which is kept or not.
        parts, whole = np.modf(self._weights)
        counts = random.binomial(whole.astype(np.int64), KEPT_SHARE) + parts * (random.random(table.rows) < KEPT_SHARE)
        for v in range(table.variables):
            known = table.column(v) < table.states[v]
            if not counts.any(where=known):  # a wholly empty column would be refused
                row = random.choice(np.flatnonzero(known))
                counts[row] = min(1, whole[row] + parts[row])
        return counts

    def _frame(self, counts: np.ndarray) -> pd.DataFrame:
        table, rows = self.table, np.flatnonzero(counts)
        columns: list[Any] = []
        for v, dtype in enumerate(self._dtypes):
            codes = table.column(v)[rows].astype(np.int32)
            codes[codes == table.states[v]] = -1
            columns.append(pd.Categorical.from_codes(codes, dtype=dtype, validate=False))
        labels = self.labels
        if table.weights.size:
            columns, labels = [*columns, counts[rows]], [*labels, WEIGHT_COLUMN]
        frame = pd.DataFrame(dict(enumerate(columns)), copy=False)
        frame.columns = pd.Index(labels, tupleize_cols=False)
        return frame

    @cached_property
    def _dtypes(self) -> list[pd.CategoricalDtype]:
        return [pd.CategoricalDtype(pd.Index(states, dtype=object, tupleize_cols=False)) for states in self.states]


def _tally(results: list[list[tuple[int, int, str]]]) -> dict[tuple[int, int], Votes]:
    counts = Counter(vote for result in results for vote in result)
    return {(a, b): Votes(*(counts[a, b, way] for way in Votes._fields)) for a, b, _ in sorted(counts)}


def _edge_table(votes: dict[tuple[int, int], Votes], labels: list[Hashable], count: int) -> pd.DataFrame:
    rows = [
        (labels[source], labels[target], sum(cast) / count, (this_way + cast.reversible / 2) / sum(cast))
        for (a, b), cast in sorted(votes.items(), key=lambda item: -sum(item[1]))
        for source, target, this_way in sorted([(a, b, cast.forward), (b, a, cast.backward)], key=lambda row: -row[2])
    ]
    table = pd.DataFrame(rows, columns=["source", "target", "strength", "direction"], dtype=object)
    return table.astype({"strength": float, "direction": float})
