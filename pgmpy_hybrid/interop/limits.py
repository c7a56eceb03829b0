"""The knowledge and the limits on a family that a search was given, checked against each other."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any

from ..data.dataset import Dataset
from ..graph.constraints import MAX_PARENTS, Constraints, TableLimit
from ..graph.dag import arcs
from ..runtime.arguments import listing, whole_number
from .knowledge import read_knowledge


def read_max_cells(max_table_cells: Any) -> int:
    return min(whole_number("max_table_cells", max_table_cells, 1), 2**53)


def knowledge_of(dataset: Dataset, expert_knowledge: Any) -> Constraints:
    """The knowledge on the data's own ids. It allows an ignored column no arc."""
    knowledge = read_knowledge(expert_knowledge, dataset.ids)
    if ignored := list(dataset.ignored):
        dataset.check_used((v for arc in arcs(knowledge.required) for v in arc), "required_edges")
        knowledge.allowed[ignored] = knowledge.allowed[:, ignored] = False
    return knowledge


def read_limits(dataset: Dataset, expert_knowledge: Any, max_indegree: Any, max_table_cells: Any) -> Constraints:
    """The constraints on the data's own ids."""
    unlimited = max_indegree is None or max_indegree == math.inf
    indegree = MAX_PARENTS if unlimited else min(MAX_PARENTS, whole_number("max_indegree", max_indegree, 0))
    cells = read_max_cells(max_table_cells)
    knowledge = knowledge_of(dataset, expert_knowledge)
    constraints = replace(knowledge, max_indegree=indegree, limit=TableLimit(dataset.table.states[:-1], cells))
    if crowded := [
        dataset.labels[v] for v, members in enumerate(knowledge.required) if not constraints.fits(v, members)
    ]:
        raise ValueError(
            f"required_edges gives {listing(crowded)} more parents than max_indegree={indegree} or a larger table than "
            f"max_table_cells={cells:,} allows. Raise the limit, or require fewer arcs."
        )
    return constraints
