"""The data as the hybrid search sees it, with its variables in an order that the data decides."""

from __future__ import annotations

import math
from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np

from ..data.dataset import Dataset
from ..gaps.completion import complete
from ..gaps.known import known_scores
from ..graph.constraints import Constraints
from ..graph.dag import GrowingDag, Parents, arcs
from ..interop.graphs import Arc
from ..interop.knowledge import read_dag
from ..interop.scores import new_score
from ..runtime.progress import Progress
from ..runtime.workers import Workers
from ..scores.base import Score
from ..scores.counted import DEFAULT_SCORE, CountedScore
from ..statistics.counting import arc_requests
from ..statistics.information import canonical_order, dependence, pair_matrix
from ..statistics.table import Table
from ..tree.repeats import row_worth


class Completed(NamedTuple):
    """A table without gaps, and the mutual information of its pairs."""

    table: Table
    information: np.ndarray


class Problem:
    """The search scores graphs on a completed table. Every figure that is reported comes from the known values."""

    def __init__(self, dataset: Dataset, workers: Workers, progress: Progress) -> None:
        progress.stage("mutual information", 0.05)
        pairs = pair_matrix(dataset.table, workers, progress)
        order = canonical_order(dataset.table, pairs, dataset.label_ranks)
        self.order: list[int] = order.tolist()  # each variable's id in the data set
        self.labels: list[Hashable] = [dataset.labels[v] for v in self.order]
        self.ids = {label: v for v, label in enumerate(self.labels)}
        self.information = pairs.values.take(order, axis=0).take(order, axis=1)
        self._given = dataset.table.reordered(order)
        self.worth = row_worth(self._given, self.information, dataset.weight_kind)
        self.known = self._given.discounted(self.worth)
        self._completed = Completed(self._given, self.information) if self._given.is_complete else None

    def completed(self, workers: Workers, progress: Progress) -> Completed:
        if self._completed is None:
            progress.stage("missing values", 0.65)
            table = complete(self._given, self.worth, workers, progress)
            self._completed = Completed(table, pair_matrix(table, workers, Progress()).values)
        return self._completed

    def score(self, method: Any, workers: Workers, progress: Progress, max_cells: float) -> Score:
        """What the search maximises."""
        table = self._as_scored(self.completed(workers, progress).table, method)
        return new_score(method, table, self.labels, workers, max_cells)

    def bits(self, method: Any, children: list[int], parents: Parents, workers: Workers) -> np.ndarray:
        """The description length of each of these families."""
        score = new_score(method, self._as_scored(self._given, method), self.labels, workers)
        if isinstance(score, CountedScore) and not self._given.is_complete:
            return -known_scores(score, children, parents) / math.log(2)
        return -score.families(children, parents) / math.log(2)

    def total_bits(self, method: Any, parents: Parents, workers: Workers) -> float:
        return math.fsum(self.bits(method, list(range(len(parents))), parents, workers))

    def strengths(self, parents: Parents, workers: Workers) -> dict[Arc, float]:
        """For each arc, what the parent says about the child beyond the other parents, in nats."""
        values = dependence(self._given, arc_requests(parents), workers).information
        return dict(zip(map(self.named, arcs(parents)), values.tolist(), strict=True))

    def named(self, arc: tuple[int, int]) -> Arc:
        return self.labels[arc[0]], self.labels[arc[1]]

    def _as_scored(self, table: Table, method: Any) -> Table:
        """The classical scores count every row, as they do in pgmpy."""
        return table.discounted(self.worth) if method == DEFAULT_SCORE else table


def read_start(start_dag: Any, problem: Problem, constraints: Constraints) -> Parents:
    """The required arcs, and every arc of `start_dag` that the constraints then allow."""
    dag = GrowingDag(constraints.required)
    for parent, child in arcs(read_dag(start_dag, problem.ids, "start_dag")):
        if parent not in dag.parents[child] and constraints.permits(dag, parent, child):
            dag.add(parent, child)
    return dag.parents
