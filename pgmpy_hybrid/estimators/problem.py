"""The data as the hybrid search sees it: complete, and with its variables in an order that the data decides."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..arguments import listing, whole_number
from ..core.constraints import MAX_PARENTS, Constraints
from ..core.counting import arc_requests
from ..core.dag import GrowingDag, Parents, arcs
from ..core.information import canonical_order, dependence, pair_matrix
from ..core.progress import Progress
from ..core.table import Table
from ..core.workers import Workers
from ..data.dataset import Dataset
from ..data.graphs import Arc
from ..data.knowledge import read_dag, read_knowledge
from ..hybrid.completion import complete


@dataclass(frozen=True)
class Problem:
    table: Table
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
        if table.is_complete:
            information = pairs.values.take(order, axis=0).take(order, axis=1)
        else:
            progress.stage("missing values", 0.65)
            table = complete(table, workers, progress)
            information = pair_matrix(table, workers, Progress()).values
        return cls(table, information, labels, {label: v for v, label in enumerate(labels)}, order.tolist())

    def named(self, arc: tuple[int, int]) -> Arc:
        return self.labels[arc[0]], self.labels[arc[1]]

    def strengths(self, parents: Parents, workers: Workers) -> dict[Arc, float]:
        """For each arc, what the parent says about the child beyond the other parents, in nats."""
        values = dependence(self.table, arc_requests(parents), workers).information
        return dict(zip(map(self.named, arcs(parents)), values.tolist(), strict=True))


def read_limits(dataset: Dataset, expert_knowledge: Any, max_indegree: Any, max_table_cells: Any) -> Constraints:
    """The constraints on the data's own ids."""
    indegree = MAX_PARENTS if max_indegree is None else min(MAX_PARENTS, whole_number("max_indegree", max_indegree, 0))
    cells = min(whole_number("max_table_cells", max_table_cells, 1), 2**53)
    knowledge = read_knowledge(expert_knowledge, dataset.ids, dataset.table.states[:-1])
    constraints = replace(knowledge, max_indegree=indegree, max_cells=cells)
    if crowded := [
        dataset.labels[v] for v, members in enumerate(knowledge.required) if not constraints.fits(v, members)
    ]:
        raise ValueError(
            f"required_edges gives {listing(crowded)} more parents than max_indegree={indegree} or a larger table than "
            f"max_table_cells={cells:,} allows. Raise the limit, or require fewer arcs."
        )
    return constraints


def read_start(start_dag: Any, problem: Problem, constraints: Constraints) -> Parents:
    """The required arcs, and every arc of `start_dag` that the constraints then allow."""
    dag = GrowingDag(constraints.required)
    for parent, child in arcs(read_dag(start_dag, problem.ids, "start_dag")):
        if parent not in dag.parents[child] and constraints.permits(dag, parent, child):
            dag.add(parent, child)
    return dag.parents
