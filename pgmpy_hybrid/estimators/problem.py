"""The data as the hybrid search sees it, with its variables in an order that the data decides."""

from __future__ import annotations

import math
from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np

from ..data.dataset import Dataset
from ..gaps.completion import complete
from ..gaps.known import known_scores, supported_arcs
from ..graph.constraints import Constraints
from ..graph.dag import GrowingDag, Parents, arcs
from ..interop.frames import as_numbers
from ..interop.graphs import Arc
from ..interop.knowledge import read_dag
from ..interop.scores import PgmpyScore
from ..runtime.progress import Progress
from ..runtime.workers import Workers
from ..scores.base import Score
from ..scores.counted import DEFAULT_SCORE, CountedScore
from ..scores.gaussian import GAUSSIAN_NAMES, GaussianScore
from ..scores.independence import InformationTest
from ..scores.mixed import MixedScore, default_score
from ..scores.mixed_independence import MixedTest
from ..statistics.counting import arc_requests
from ..statistics.information import canonical_order
from ..statistics.regression import any_dependence, any_pair_matrix
from ..statistics.sample import Sample
from ..tree.repeats import row_worth


class Completed(NamedTuple):
    """A sample without gaps, and the mutual information of its pairs."""

    sample: Sample
    information: np.ndarray


class Problem:
    """The search scores graphs on a completed sample. Every figure that is reported comes from the known values."""

    def __init__(self, dataset: Dataset, sample: Sample, workers: Workers, progress: Progress) -> None:
        progress.stage("mutual information", 0.05)
        pairs = any_pair_matrix(sample, workers, progress)
        order = canonical_order(sample.table, pairs, dataset.label_ranks)
        self.order: list[int] = order.tolist()  # each variable's id in the data set
        self.labels: list[Hashable] = [dataset.labels[v] for v in self.order]
        self.ids = {label: v for v, label in enumerate(self.labels)}
        self.information = pairs.values.take(order, axis=0).take(order, axis=1)
        self._dataset, self._given = dataset, sample.reordered(order)
        self.worth = row_worth(self._given, self.information, dataset.weight_kind)
        self.known = self._given.discounted(self.worth)
        self.has_gaps = not sample.table.is_complete
        self._completed = None if self.has_gaps else Completed(self._given, self.information)

    def completed(self, workers: Workers, progress: Progress) -> Completed:
        if self._completed is None:
            progress.stage("missing values", 0.65)
            sample = complete(self._given, self.worth, workers, progress)
            self._completed = Completed(sample, any_pair_matrix(sample, workers, Progress()).values)
        return self._completed

    def test(self, level: float, threshold: float | None, workers: Workers, progress: Progress) -> InformationTest:
        """What stage 2 prunes by."""
        arguments = self.known.table, self.information, workers, level, threshold
        if not self.known.amounts:
            return InformationTest(*arguments)
        return MixedTest(*arguments, known=self.known, completed=self.completed(workers, progress).sample)

    def score(self, method: Any, workers: Workers, progress: Progress, max_cells: float) -> Score:
        """What the search maximises."""
        return self._score(method, self.completed(workers, progress).sample, workers, max_cells)

    def supported(self, parents: Parents, required: Parents, method: Any, filled: Score, workers: Workers) -> Parents:
        """The graph less the arcs that only filled values support."""
        known = self._score(method, self._given, workers)
        if not isinstance(known, CountedScore | MixedScore):
            return parents
        return supported_arcs(parents, required, self._given.table, known, filled, workers)

    def bits(self, method: Any, children: list[int], parents: Parents, workers: Workers) -> np.ndarray:
        """The description length of each of these families."""
        score = self._score(method, self._given, workers)
        if self.has_gaps and isinstance(score, CountedScore | MixedScore):
            return -known_scores(score, children, parents) / math.log(2)
        return -score.families(children, parents) / math.log(2)

    def total_bits(self, method: Any, parents: Parents, workers: Workers) -> float:
        return math.fsum(self.bits(method, list(range(len(parents))), parents, workers))

    def strengths(self, parents: Parents, workers: Workers) -> dict[Arc, float]:
        """For each arc, what the parent says about the child beyond the other parents, in nats."""
        values = any_dependence(self._given, arc_requests(parents), workers).information
        return dict(zip(map(self.named, arcs(parents)), values.tolist(), strict=True))

    def named(self, arc: tuple[int, int]) -> Arc:
        return self.labels[arc[0]], self.labels[arc[1]]

    def _score(self, method: Any, sample: Sample, workers: Workers, max_cells: float = math.inf) -> Score:
        """Only the default score discounts copied rows. The classical ones count every row, as they do in pgmpy."""
        if method == DEFAULT_SCORE:
            return default_score(
                self.known if sample is self._given else sample.discounted(self.worth), workers, max_cells
            )
        if method in GAUSSIAN_NAMES:
            return GaussianScore(method, as_numbers(self._dataset, self.order), sample.table, workers)
        if isinstance(method, str):
            return CountedScore(method, sample.table, workers, max_cells)
        return PgmpyScore(method, sample.table, self.labels, max_cells)


def read_start(start_dag: Any, problem: Problem, constraints: Constraints) -> Parents:
    """The required arcs, and every arc of `start_dag` that the constraints then allow."""
    dag = GrowingDag(constraints.required)
    for parent, child in arcs(read_dag(start_dag, problem.ids, "start_dag")):
        if parent not in dag.parents[child] and constraints.permits(dag, parent, child):
            dag.add(parent, child)
    return dag.parents
