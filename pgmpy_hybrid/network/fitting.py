"""Fit probability tables to a graph."""

from __future__ import annotations

import math
from collections.abc import Hashable
from typing import Any

import networkx as nx
import numpy as np

from ..data.columns import in_order
from ..data.dataset import Dataset
from ..data.schema import Schema
from ..interop.knowledge import check_directed, read_dag
from ..runtime.arguments import listing, progress_bar, thread_count
from ..runtime.progress import Progress
from ..runtime.workers import Workers
from ..statistics.table import Table, build_table, new_codes
from .assemble import new_network
from .em import fit_tables
from .model import Network
from .tables import Structure

MAX_FITTED_CELLS = 100_000_000
_MAX_AXES = 63  # NumPy's limit, less the child's


def fit_parameters(
    dag: nx.DiGraph,
    data: Any,
    *,
    state_names: dict[Any, Any] | None = None,
    sample_weight: Any = None,
    weight_kind: str | None = None,
    n_jobs: int | None = -1,
    show_progress: bool = True,
) -> Network:
    """Return `dag` as a network that is ready to query.

    Tables are smoothed with the priors of the default score, so no probability is zero and no query gives NaN.
    Missing values are handled by EM. Declared states and a categorical's categories are kept, in their order.
    Columns that are not nodes of `dag` are ignored.
    """
    check_directed(dag, "dag")
    if not len(dag):
        raise ValueError("dag has no nodes. Pass a graph with a node for each variable to fit.")
    with Workers(thread_count(n_jobs)) as workers, progress_bar(show_progress) as progress:
        dataset = Dataset(data, workers, state_names, sample_weight, weight_kind, only=list(dag))
        return fit_network(dag, dataset, workers, progress)


def fit_network(dag: nx.DiGraph, dataset: Dataset, workers: Workers, progress: Progress) -> Network:
    labels, states = dataset.labels, dict(zip(dataset.labels, dataset.categories, strict=True))
    # pgmpy's `fit_update` takes it for granted that a table's parents are sorted by label.
    named_parents = [in_order(labels[p] for p in own) for own in read_dag(dag, dataset.ids, "dag")]
    _check_sizes(dict(zip(labels, named_parents, strict=True)), states)
    parents = [tuple(dataset.ids[label] for label in own) for own in named_parents]
    structure = Structure(parents, [len(own) for own in dataset.categories])
    fitted = fit_tables(_by_category(dataset, workers), structure, workers, progress)
    schema = Schema(labels, dataset.categories)
    return new_network(dag, schema, fitted.tables, parents, fitted.concentrations, dataset.table.sample_size)


def _check_sizes(parents: dict[Hashable, list[Hashable]], states: dict[Hashable, list[Hashable]]) -> None:
    shapes = {label: [len(states[member]) for member in (*own, label)] for label, own in parents.items()}
    if large := [v for v, shape in shapes.items() if math.prod(shape) > MAX_FITTED_CELLS or len(shape) > _MAX_AXES]:
        raise ValueError(
            f"The tables of {listing(large)} would have more than {MAX_FITTED_CELLS:,} cells or {_MAX_AXES - 1} "
            "parents. Give them fewer parents, merge states, or remove unused categories."
        )


def _by_category(dataset: Dataset, workers: Workers) -> Table:
    """The rows, coded with room for the categories that do not occur."""
    table = dataset.table
    if dataset.states == dataset.categories:
        return table
    codes = new_codes(table.variables, table.rows)
    for v, (states, categories) in enumerate(zip(dataset.states, dataset.categories, strict=True)):
        place_of = {category: place for place, category in enumerate(categories)}
        codes[v] = np.array([*(place_of[state] for state in states), len(categories)], np.uint16)[table.column(v)]
    sizes = np.array([len(categories) for categories in dataset.categories])
    return build_table(codes, sizes, sizes + (table.widths - table.states)[:-1], table.frequencies, workers)
