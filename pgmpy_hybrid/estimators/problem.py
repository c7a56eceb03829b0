"""The data as the hybrid search sees it, with its variables in an order that the data decides."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterator
from copy import copy
from typing import Any, NamedTuple

import numpy as np

from ..data.dataset import Dataset
from ..experiments.design import ALL_ROWS, NO_ROWS, Design
from ..experiments.judges import ARC_WITHOUT_ROWS, OwnRowsScore, OwnRowsTest, own_information
from ..gaps.known import known_scores, supported_arcs
from ..graph.constraints import Constraints
from ..graph.dag import GrowingDag, Parents, arcs
from ..interop.frames import as_numbers
from ..interop.graphs import Arc
from ..interop.knowledge import read_dag
from ..interop.scores import PgmpyScore, on_rows
from ..network.filling import filled
from ..runtime.progress import Progress
from ..runtime.workers import Workers
from ..scores.base import Score
from ..scores.counted import DEFAULT_SCORE, SCORE_NAMES, CountedScore
from ..scores.gaussian import GAUSSIAN_NAMES, GaussianScore
from ..scores.independence import IndependenceTest, InformationTest
from ..scores.mixed import MixedScore, default_score
from ..scores.mixed_independence import MixedTest
from ..statistics.counting import arc_requests
from ..statistics.information import canonical_order, pair_matrix
from ..statistics.merging import merged
from ..statistics.regression import any_dependence, any_pair_matrix
from ..statistics.sample import Sample
from ..tree.repeats import excerpt_of, row_worth

KNOWN_VALUES = "known values"  # the last check of a run, as a stage
# With fewer families, or fewer families times rows, merging equal rows takes longer than it saves.
_MERGING_FAMILIES, _MERGING_WORK = 400, 2e7


class Completed(NamedTuple):
    """The rows without gaps."""

    samples: list[Sample]  # [group]: its own rows
    information: np.ndarray  # [child, variable]


class Problem:
    """The search scores graphs on a completed sample. Every figure that is reported comes from the known values.

    Each family is judged on its own rows, which are all rows unless an experiment set the child; see `Design`.
    """

    def __init__(self, dataset: Dataset, sample: Sample, workers: Workers, progress: Progress) -> None:
        progress.stage("mutual information", 0.05)
        self.has_gaps = not sample.table.is_complete
        is_counted = not (self.has_gaps or sample.amounts or dataset.intervened)
        excerpt = excerpt_of(sample, workers, dataset.label_ranks) if is_counted or sample.drawn else None
        pairs = excerpt.pairs if excerpt and is_counted else any_pair_matrix(sample.drawn or sample, workers, progress)
        self.worth = row_worth(sample, dataset.weight_kind, workers, pairs.values, excerpt)
        order = canonical_order(sample.table, pairs, dataset.label_ranks)
        self.order: list[int] = order.tolist()  # each variable's id in the data set
        self.labels: list[Hashable] = [dataset.labels[v] for v in self.order]
        self.ids = {label: v for v, label in enumerate(self.labels)}
        self.ignored = {self.ids[dataset.labels[v]] for v in dataset.ignored}
        intervened = {self.ids[dataset.labels[v]]: mask for v, mask in dataset.intervened.items()}
        self.design = Design.of(len(order), intervened, self.ignored)
        pooled, sample = pairs.values.take(order, axis=0).take(order, axis=1), sample.reordered(order)
        self._dataset, self._given = dataset, self.design.own_rows(sample, workers)
        self._information = own_information(self.design, self._given, pooled, workers)
        self._pooled = pooled  # of a tall table, its largest sample's
        self._known = [own.discounted(self.worth) for own in self._given]
        self.known = self._known[ALL_ROWS]
        self._completed = None if self.has_gaps else Completed(self._given, self._information)
        self._samples: list[Problem] = []
        if sample.drawn:
            self._samples = [self._on(sample.drawn, pooled)]
        elif excerpt:
            matrices = [pair_matrix(table, workers, Progress()).values for table in excerpt.samples[:-1]]
            self._samples = [
                self._on(Sample(table).reordered(order), matrix.take(order, axis=0).take(order, axis=1))
                for table, matrix in zip(excerpt.samples, [*matrices, pairs.values], strict=True)
            ]

    def completed(self, workers: Workers, progress: Progress) -> Completed:
        if self._completed is not None:
            return self._completed
        progress.stage("missing values", 0.65)
        if self._samples:  # only rows that are spread over parts have both gaps and a sample
            (drawn,) = self._samples
            sample = filled(self._given[ALL_ROWS], drawn.worth, workers, progress)
            self._completed = Completed([sample], drawn.completed(workers, progress).information)
        else:
            sample, design = self.design.completed(self._given[ALL_ROWS], self.worth, workers, progress)
            samples, pooled = design.own_rows(sample, workers), any_pair_matrix(sample, workers, Progress()).values
            self._completed = Completed(samples, own_information(design, samples, pooled, workers))
        return self._completed

    def samples(self, method: Any) -> list[Problem]:
        """The problem on each sample of a tall table, smallest first. A score object only knows all the rows."""
        return self._samples if method in SCORE_NAMES else []

    def _on(self, sample: Sample, pooled: np.ndarray) -> Problem:
        """`pooled` is the sample's mutual information."""
        part = copy(self)
        # A sample takes copies in proportion, so its rows are independent until they outnumber the observations.
        part.worth = min(1.0, self.known.table.sample_size / sample.table.sample_size)
        part._given, part._samples, part.known = [sample], [], sample.discounted(part.worth)
        part._pooled, part._information = pooled, own_information(self.design, part._given, pooled, Workers())
        part._known, part._completed = [part.known], None if self.has_gaps else Completed([sample], part._information)
        return part

    def known_for(self, child: int) -> Sample | None:
        """The known values of the child's own rows, if it has any."""
        group = self.design.groups[child]
        return None if group == NO_ROWS else self._known[group]

    def test(self, level: float, threshold: float | None, workers: Workers, progress: Progress) -> IndependenceTest:
        """What stage 2 prunes by."""
        tests: list[IndependenceTest] = []
        pooled = any_pair_matrix(self._given[ALL_ROWS], workers, progress).values if self._samples else self._pooled
        for group, known in enumerate(self._known):
            # Pairwise information only spares tests that cannot succeed, and zero spares none.
            information = pooled if group == ALL_ROWS else np.broadcast_to(0.0, pooled.shape)
            arguments = known.table, information, workers, level, threshold
            if known.amounts:
                completed = self.completed(workers, progress).samples[group]
                tests.append(MixedTest(*arguments, known=known, completed=completed))
            else:
                tests.append(InformationTest(*arguments))
        if not self._dataset.intervened:
            return tests[ALL_ROWS]
        return OwnRowsTest(self.design, tests, np.maximum(self._information, self._information.T))

    def score(self, method: Any, workers: Workers, progress: Progress, max_cells: float, exact: bool = False) -> Score:
        """What the search maximises. An `exact` search scores every family."""
        samples = self.completed(workers, progress).samples
        if exact and method in SCORE_NAMES:
            samples = [_with_fewer_rows(sample, workers) for sample in samples]
        scores = [self._score(method, group, sample, workers, max_cells) for group, sample in enumerate(samples)]
        return scores[ALL_ROWS] if self.design.is_plain else OwnRowsScore(self.design, scores)

    def last_words(
        self, parents: Parents, start: Parents | None, required: Parents, method: Any, searched: Score, workers: Workers
    ) -> list[tuple[str, Parents]]:
        """Further steps for a run's history, where filled values or heavy rows may have misled its score."""
        trim = method == DEFAULT_SCORE and self._dataset.weight_kind == "survey" and self.known.has_heavy_rows
        if not (self.has_gaps or trim):
            return []
        for group, children, own in self._by_group(parents):
            sample = self._given[group].trimmed(workers) if trim else self._given[group]
            known = self._score(method, group, sample, workers)
            if isinstance(known, CountedScore | MixedScore):
                kept = supported_arcs(own, required, sample.table, known, searched, workers)
                parents = [kept[v] if v in children else members for v, members in enumerate(parents)]
        if start and self.total_bits(method, start, workers) < self.total_bits(method, parents, workers):
            return [(KNOWN_VALUES, parents), ("start_dag", start)]
        return [(KNOWN_VALUES, parents)]

    def bits(self, method: Any, children: list[int], parents: Parents, workers: Workers) -> np.ndarray:
        """The description length of each of these families."""
        nats = -ARC_WITHOUT_ROWS * np.array([len(members) for members in parents])
        for group, places in self.design.split(children):
            score = self._score(method, group, self._given[group], workers)
            families = [children[i] for i in places], [parents[i] for i in places]
            if self.has_gaps and isinstance(score, CountedScore | MixedScore):
                nats[places] = known_scores(score, *families)
            else:
                nats[places] = score.families(*families)
        return -nats / math.log(2)

    def total_bits(self, method: Any, parents: Parents, workers: Workers) -> float:
        return math.fsum(self.bits(method, list(range(len(parents))), parents, workers))

    def strengths(self, parents: Parents, workers: Workers) -> dict[Arc, float]:
        """For each arc, what the parent says about the child beyond the other parents, in nats."""
        strengths = dict.fromkeys(arcs(parents), 0.0)
        for group, _, own in self._by_group(parents):
            values = any_dependence(self._given[group], arc_requests(own), workers).information
            strengths.update(zip(arcs(own), values.tolist(), strict=True))
        return {self.named(arc): value for arc, value in strengths.items()}

    def fixed(self, parents: Parents, constraints: Constraints) -> set[tuple[int, int]]:
        """The arcs whose direction the knowledge or an experiment settles."""
        return constraints.fixed(arcs(parents)) | self.design.settled(arcs(parents))

    def named(self, arc: tuple[int, int]) -> Arc:
        return self.labels[arc[0]], self.labels[arc[1]]

    def _by_group(self, parents: Parents) -> Iterator[tuple[int, set[int], Parents]]:
        """Each group that has rows, its variables, and the graph of their families alone."""
        for group, places in self.design.split(np.arange(len(parents))):
            children = set(places.tolist())
            yield group, children, [members if v in children else () for v, members in enumerate(parents)]

    def _score(self, method: Any, group: int, sample: Sample, workers: Workers, max_cells: float = math.inf) -> Score:
        """Only the default score discounts copied rows. The classical ones count every row, as they do in pgmpy."""
        if method == DEFAULT_SCORE:
            evidence = self._known[group] if sample is self._given[group] else sample.discounted(self.worth)
            return default_score(evidence, workers, max_cells)
        rows = slice(None) if group == ALL_ROWS else ~self.design.masks[group - 1]
        if method in GAUSSIAN_NAMES:
            return GaussianScore(method, as_numbers(self._dataset, self.order)[:, rows], sample.table, workers)
        if isinstance(method, str):
            return CountedScore(method, sample.table, workers, max_cells)
        own = method if isinstance(rows, slice) else on_rows(method, self._dataset, rows)
        return PgmpyScore(own, sample.table, self.labels, max_cells)


def _with_fewer_rows(sample: Sample, workers: Workers) -> Sample:
    variables, rows = sample.table.variables, sample.table.rows
    families = variables * 2 ** (variables - 1)
    if sample.amounts or families < _MERGING_FAMILIES or families * rows < _MERGING_WORK:
        return sample
    return Sample(merged(sample.table, workers))


def read_start(start_dag: Any, problem: Problem, constraints: Constraints) -> Parents:
    """The required arcs, and every arc of `start_dag` that the constraints then allow."""
    dag = GrowingDag(constraints.required)
    for parent, child in arcs(read_dag(start_dag, problem.ids, "start_dag")):
        if parent not in dag.parents[child] and constraints.permits(dag, parent, child):
            dag.add(parent, child)
    return dag.parents
