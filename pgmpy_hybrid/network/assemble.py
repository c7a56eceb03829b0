"""Build a network from given tables."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from copy import deepcopy

import networkx as nx
import numpy as np

from ..data.columns import in_order
from ..data.schema import Schema
from ..graph.dag import Parents
from ..interop.graphs import fill_graph
from .certainty import Certainty
from .cpds import new_cpd
from .model import Network


def new_network(
    graph: nx.DiGraph,
    schema: Schema,
    tables: Sequence[np.ndarray],
    parents: Parents,
    concentrations: Sequence[np.ndarray] | None = None,
    sample_size: float | None = None,
    borrowed: Mapping[int, float] | None = None,
) -> Network:
    """`tables[v]` has an axis for each of `parents[v]`, and then v's own. `concentrations[v]` lacks that last one.

    The arcs are those of `parents`. `graph` gives the order of the nodes, and all attributes. For `borrowed`, see
    `Certainty`.
    """
    labels, ids, states = schema.labels, schema.ids, dict(zip(schema.labels, schema.states, strict=True))
    arcs = [arc for arc in graph.edges(data=True) if ids[arc[0]] in parents[ids[arc[1]]]]
    model: Network = fill_graph(Network(), deepcopy(list(graph.nodes(data=True))), arcs)
    model.graph.update(graph.graph)
    model.sample_size, model._ranges = sample_size, dict(schema.ranges)
    for label in graph:
        v = ids[label]
        # pgmpy's `fit_update` takes it for granted that a table's parents are sorted by label.
        named = in_order(labels[p] for p in parents[v])
        axes = [list(parents[v]).index(ids[parent]) for parent in named]
        # add_cpds would compare each table with all the others, to find repeats that cannot be here.
        model.cpds.append(new_cpd(label, named, tables[v].transpose([*axes, len(axes)]), states))
        if concentrations is not None:
            concentration = np.transpose(concentrations[v], axes)
            model._certainties[label] = Certainty.of(model.cpds[-1], concentration, (borrowed or {}).get(v, 0.0))
    return model
