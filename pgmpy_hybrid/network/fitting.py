"""Fit probability tables to a graph."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterable, Sequence
from numbers import Real
from typing import Any

import networkx as nx
import numpy as np

from ..data.dataset import Dataset
from ..data.ranges import Ranges
from ..data.schema import Schema
from ..graph.dag import Parents
from ..interop.graphs import guesses_of
from ..interop.knowledge import check_directed, read_dag
from ..partitions.dataset import at_work, read_dataset
from ..runtime.arguments import already_said, listing, progress_bar, thread_count
from ..runtime.progress import Progress
from ..runtime.workers import Workers
from .assemble import new_network
from .binning import binned
from .em import fit_tables
from .families import CountedFamilies
from .model import Network
from .numbering import by_label
from .regressed import Axis, Role

MAX_FITTED_CELLS = 100_000_000
_MAX_AXES = 63  # NumPy's limit, less the child's


def fit_parameters(
    dag: nx.DiGraph,
    data: Any,
    *,
    state_names: dict[Any, Any] | None = None,
    sample_weight: Any = None,
    weight_kind: str | None = None,
    measurements: Iterable[Hashable] | None = None,
    interventions: Any = None,
    n_jobs: int | None = -1,
    show_progress: bool = True,
) -> Network:
    """Return `dag` as a network that is ready to query.

    Measurements are cut into ranges that suit the graph. Tables are smoothed, so no probability is zero and no query
    gives NaN. Rows in which `interventions` says that a variable was set are left out of its own table.
    Missing values are handled by EM. Declared states and a categorical's categories are kept, in their order.
    Columns that are not nodes of `dag` are ignored. `data` may be a Dask frame.
    """
    check_directed(dag, "dag")
    if not len(dag):
        raise ValueError("dag has no nodes. Pass a graph with a node for each variable to fit.")
    with Workers(thread_count(n_jobs)) as workers, progress_bar(show_progress) as progress:
        reading: dict[str, Any] = {"only": list(dag), "measurements": measurements, "interventions": interventions}
        with already_said(guesses_of(dag)):
            dataset = read_dataset(data, workers, progress, state_names, sample_weight, weight_kind, **reading)
        with at_work(dataset, progress, for_last_time=True):
            return fit_network(dag, dataset, workers, progress)


def fit_network(dag: nx.DiGraph, dataset: Dataset, workers: Workers, progress: Progress) -> Network:
    dataset = by_label(dataset)
    labels, parents = dataset.labels, read_dag(dag, dataset.ids, "dag")
    table, parents, ranges = binned(dataset, parents, workers, progress)
    schema = Schema(labels, dataset.categories, {labels[v]: own for v, own in ranges.items()})
    _check_sizes(schema, parents)
    axes = [_axis(table.state_totals(v), states, ranges.get(v)) for v, states in enumerate(schema.states)]
    families = CountedFamilies(table, parents, axes, dataset.intervened, workers)
    tables, concentrations = fit_tables(families, workers, progress)
    return new_network(dag, schema, tables, parents, concentrations, dataset.table.sample_size, families.strengths)


def _axis(totals: np.ndarray, states: Sequence[Any], ranges: Ranges | None) -> Axis:
    if ranges is not None:
        return Axis(totals, np.array(ranges.means), Role.LABELS if ranges.are_labels else Role.RANGES)
    # A few numbers, such as counts of children, are states. They may still act in their order.
    are_numbers = all(isinstance(state, Real) and abs(float(state)) < math.inf for state in states)
    if are_numbers and list(states) == sorted(states):
        return Axis(totals, np.array(states, float))
    return Axis(totals)


def _check_sizes(schema: Schema, parents: Parents) -> None:
    shapes = {schema.labels[v]: [len(schema.states[u]) for u in (*own, v)] for v, own in enumerate(parents)}
    if large := [v for v, shape in shapes.items() if math.prod(shape) > MAX_FITTED_CELLS or len(shape) > _MAX_AXES]:
        raise ValueError(
            f"The tables of {listing(large)} would have more than {MAX_FITTED_CELLS:,} cells or {_MAX_AXES - 1} "
            "parents. Give them fewer parents, merge states, or remove unused categories."
        )
