"""Fit probability tables to a graph, and judge them on other rows."""

from __future__ import annotations

import math
from collections.abc import Hashable
from typing import Any

import networkx as nx
import numpy as np
from pgmpy.factors.discrete import TabularCPD
from pgmpy.models import DiscreteBayesianNetwork

from ..data.dataset import Dataset
from ..gaps.imputation import Imputer
from ..graph.dag import Parents
from ..interop.graphs import fill_graph
from ..interop.knowledge import check_directed, read_dag
from ..runtime.arguments import listing, thread_count
from ..runtime.workers import Workers
from ..scores.probabilities import posterior
from ..statistics.counts import family_counts
from .likelihood import log_likelihoods

MAX_FITTED_CELLS = 100_000_000
_MAX_AXES = 63  # NumPy's limit, less the child's
_AVERAGED_SWEEPS = 20


def fit_parameters(
    dag: nx.DiGraph, data: Any, *, state_names: dict[Any, Any] | None = None, sample_weight: Any = None
) -> DiscreteBayesianNetwork:
    """Return `dag` as a network that is ready to query.

    Tables are smoothed with the priors of the default score, so no probability is zero and no query gives NaN.
    Missing values are handled by EM. Declared states and a categorical's categories are kept, in their order.
    Columns that are not nodes of `dag` are ignored.
    """
    check_directed(dag, "dag")
    if not len(dag):
        raise ValueError("dag has no nodes. Pass a graph with a node for each variable to fit.")
    with Workers(thread_count(-1)) as workers:
        dataset = Dataset(data, workers, state_names, sample_weight, only=list(dag))
        parents, labels, states = read_dag(dag, dataset.ids, "dag"), dataset.labels, dataset.categories
        tables = _fit_tables(dataset, parents, states, workers)
    model = fill_graph(DiscreteBayesianNetwork(), dag.nodes(data=True), dag.edges(data=True))
    for v, (members, table) in enumerate(zip(parents, tables, strict=True)):
        # add_cpds would compare each table with all the others, to find repeats that cannot be here.
        model.cpds.append(
            TabularCPD(
                labels[v],
                len(states[v]),
                table.reshape(-1, len(states[v])).T,
                evidence=[labels[p] for p in members] or None,
                evidence_card=list(table.shape[:-1]) or None,
                state_names={labels[u]: list(states[u]) for u in (v, *members)},
            )
        )
    return model


def mean_log_likelihood(training: Dataset, dag: nx.DiGraph, data: Any, sample_weight: Any, workers: Workers) -> float:
    """Nats a row of `data` under `dag` fitted to `training`. A state that training lacked gets the prior's share."""
    rows = Dataset(data, workers, sample_weight=sample_weight, only=training.labels, screen=False)
    # The rows' own states come first, so that their codes index the tables.
    states = [list(dict.fromkeys([*new, *old])) for new, old in zip(rows.states, training.states, strict=True)]
    parents = read_dag(dag, training.ids, "dag")
    values = log_likelihoods(rows.table, parents, _fit_tables(training, parents, states, workers))
    return float(np.average(values, weights=rows.table.frequencies))


def _fit_tables(dataset: Dataset, parents: Parents, states: list[list[Hashable]], workers: Workers) -> list[np.ndarray]:
    """A table for each variable over `states`, which include the data's, with the parents' axes first."""
    shapes = [[len(states[u]) for u in (*members, v)] for v, members in enumerate(parents)]
    oversized = [v for v, shape in enumerate(shapes) if math.prod(shape) > MAX_FITTED_CELLS or len(shape) > _MAX_AXES]
    if oversized:
        raise ValueError(
            f"The tables of {listing(dataset.labels[v] for v in oversized)} would have more than {MAX_FITTED_CELLS:,} "
            f"cells or {_MAX_AXES - 1} parents. Give them fewer parents, merge states, or remove unused categories."
        )
    table = dataset.table
    if table.is_complete:
        counts = [family_counts(table, v, members) for v, members in enumerate(parents)]
    else:
        imputer = Imputer(table, workers)
        for _ in range(2):  # the first draws blur the tables, and so the choice among the priors
            imputer.sweep(parents, imputer.sweeps)
        counts = imputer.sweep(parents, _AVERAGED_SWEEPS)
    places = []
    for own, wanted in zip(dataset.states, states, strict=True):
        place_of = {state: place for place, state in enumerate(wanted)}
        places.append([place_of[state] for state in own])
    tables = []
    for v in range(len(parents)):
        wider = np.zeros(shapes[v])
        wider[np.ix_(*(places[u] for u in (*parents[v], v)))] = counts[v]
        tables.append(wider)
    return posterior(tables).tables
