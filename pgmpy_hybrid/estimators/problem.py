"""The data as the hybrid search sees it: complete, and with its variables in an order that the data decides."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..data.dataset import Dataset
from ..gaps.completion import complete
from ..graph.constraints import Constraints
from ..graph.dag import GrowingDag, Parents, arcs
from ..interop.graphs import Arc
from ..interop.knowledge import read_dag
from ..runtime.progress import Progress
from ..runtime.workers import Workers
from ..statistics.counting import arc_requests
from ..statistics.information import canonical_order, dependence, pair_matrix
from ..statistics.table import Table


@dataclass(frozen=True)
class Problem:
    table: Table  # complete: any holes are filled
    known: Table  # as it was given. Every figure that is reported comes from this one
    information: np.ndarray
    labels: list[Hashable]
    ids: dict[Hashable, int]
    order: list[int]  # each variable's id in the data set

    @classmethod
    def of(cls, dataset: Dataset, workers: Workers, progress: Progress) -> Problem:
        progress.stage("mutual information", 0.05)
        pairs = pair_matrix(dataset.table, workers, progress)
        order = canonical_order(dataset.table, pairs, dataset.label_ranks)
        table, labels = dataset.table.reordered(order), [dataset.labels[v] for v in order]
        known = table
        if table.is_complete:
            information = pairs.values.take(order, axis=0).take(order, axis=1)
        else:
            progress.stage("missing values", 0.65)
            table = complete(table, workers, progress)
            information = pair_matrix(table, workers, Progress()).values
        return cls(table, known, information, labels, {label: v for v, label in enumerate(labels)}, order.tolist())

    def named(self, arc: tuple[int, int]) -> Arc:
        return self.labels[arc[0]], self.labels[arc[1]]

    def strengths(self, parents: Parents, workers: Workers) -> dict[Arc, float]:
        """For each arc, what the parent says about the child beyond the other parents, in nats."""
        values = dependence(self.known, arc_requests(parents), workers).information
        return dict(zip(map(self.named, arcs(parents)), values.tolist(), strict=True))


def read_start(start_dag: Any, problem: Problem, constraints: Constraints) -> Parents:
    """The required arcs, and every arc of `start_dag` that the constraints then allow."""
    dag = GrowingDag(constraints.required)
    for parent, child in arcs(read_dag(start_dag, problem.ids, "start_dag")):
        if parent not in dag.parents[child] and constraints.permits(dag, parent, child):
            dag.add(parent, child)
    return dag.parents
