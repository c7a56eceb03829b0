"""Draw a graph. matplotlib and igraph come with the `plot` extra, and are imported on first use."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import networkx as nx

from ..interop.knowledge import check_directed, read_knowledge
from ..runtime.arguments import listing, number
from .edges import describe_edges

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAX_NODES = 1000
MAX_EDGES = 3000


def plot(
    dag: nx.DiGraph,
    reference: nx.DiGraph | None = None,
    *,
    ax: Axes | None = None,
    expert_knowledge: Any = None,
    font_size: float = 10,
) -> Axes:
    """Draw a DAG or PDAG in layers from left to right, and return the matplotlib Axes.

    An edge's width shows its `strength`. It is dashed where an equivalent graph has it the other way.

    Parameters
    ----------
    reference : DAG or PDAG, optional
        Colours the edges that are extra, missing or directed otherwise, comparing equivalence classes.
    ax : Axes, optional
        The drawing shrinks to fit it. By default a new figure is as large as the labels need.
    expert_knowledge : pgmpy's ExpertKnowledge, optional
        Directions that it fixes are not drawn as reversible.
    """
    check_directed(dag, "dag")
    if reference is not None:
        check_directed(reference, "reference")
        if strange := [node for node in reference if node not in dag]:
            raise ValueError(f"reference has the nodes {listing(strange)}, which dag lacks.")
    arcs = max(graph.number_of_edges() for graph in (dag, reference) if graph is not None)
    if not 0 < len(dag) <= MAX_NODES or arcs > MAX_EDGES:
        raise ValueError(
            f"plot draws 1 to {MAX_NODES:,} nodes and up to {MAX_EDGES:,} arcs; got {len(dag):,} and {arcs:,}. "
            "Pass a part, such as dag.subgraph(nodes)."
        )
    try:
        from .drawing import draw
    except ModuleNotFoundError as error:
        raise ImportError(f'plot needs {error.name}. Install the plot extra: pip install ".[plot]"') from error
    ids = {node: v for v, node in enumerate(dag)}
    edges = describe_edges(dag, reference, ids, read_knowledge(expert_knowledge, ids))
    return draw([str(node) for node in dag], edges, ax, number("font_size", font_size, 1, 100), reference is not None)
