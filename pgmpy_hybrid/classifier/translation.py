"""From a data set to coded rows, and from the trained tables to a labelled network."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from numbers import Real

import networkx as nx
import numpy as np
import pandas as pd

from ..data.dataset import Dataset
from ..data.measured import FEW_STATES
from ..data.schema import Schema
from ..measurements.cuts import Target
from ..measurements.ranks import Ranked
from ..network.assemble import new_network
from ..network.model import Network
from ..network.naming import new_ranges
from ..runtime.workers import Workers
from .bounding import bounded
from .ranges import thin_ranges
from .rows import Rows, Variable
from .training import train


def sparse_numbers(frame: pd.DataFrame | dict[Hashable, pd.Series]) -> Iterator[Hashable]:
    """The numeric columns with few values, between which new ones may well come. As states, those would be lost."""
    for label, column in frame.items():
        if column.dtype.kind in "iuf" and 1 < column.nunique() <= FEW_STATES:
            values = np.sort(column.dropna().unique().astype(float))
            has_holes = len(values) > 2 and np.ptp(values) >= len(values)
            if has_holes or (values != np.rint(values)).any():
                yield label


def predictive_network(dataset: Dataset, workers: Workers) -> Network:
    """The class is the last of the data set's variables."""
    sample_size, (dataset, shares) = dataset.table.sample_size, bounded(dataset)
    table, the_class = dataset.table, len(dataset.labels) - 1
    classes = Target(table.column(the_class), len(dataset.states[the_class]))
    ranked = {v: Ranked(values, table.frequencies) for v, values in dataset.values.items()}
    variables, codes, cuts = [], np.empty((the_class, table.rows), np.uint16), {}
    for v in range(the_class):
        if v in ranked:
            cuts[v], variable = thin_ranges(ranked[v], classes)
            codes[v] = ranked[v].codes(cuts[v])
        else:
            codes[v], variable = table.column(v), _discrete(dataset, v)
        variables.append(variable)
    weights = np.ones(table.rows) if table.frequencies is None else table.frequencies
    families, groups = train(Rows(variables, codes, classes.codes.astype(np.intp), weights), ranked, workers)
    if (shares < 1).any():  # the class has no parent, so sampling by class changes no table but its own
        families.tables[-1] = families.tables[-1] / shares / (families.tables[-1] / shares).sum()

    labels, ranges = dataset.labels, {}
    for v, column in ranked.items():
        ranges[labels[v]] = new_ranges(column, cuts[v][np.diff(groups[v]) > 0], dataset.scales[v])
    graph = nx.empty_graph(labels, nx.DiGraph)
    graph.add_edges_from((labels[u], labels[v]) for v, own in enumerate(families.parents) for u in own)
    schema = Schema(labels, dataset.states, ranges)
    return new_network(graph, schema, families.tables, families.parents, sample_size=sample_size)


def _discrete(dataset: Dataset, v: int) -> Variable:
    """States have an order if they are rising numbers, or those of an ordered categorical."""
    table, states = dataset.table, dataset.states[v]
    totals = np.bincount(table.column(v), table.frequencies, len(states))[: len(states)].astype(float)
    if getattr(dataset.frame[dataset.labels[v]].dtype, "ordered", False):
        positions = np.arange(len(states), dtype=float)
    elif all(isinstance(state, Real) for state in states):
        positions = np.array(states, float)
    else:
        return Variable(totals)
    has_order = len(states) <= FEW_STATES and totals.all() and np.isfinite(positions).all()
    return Variable(totals, positions, True) if has_order and (np.diff(positions) > 0).all() else Variable(totals)
