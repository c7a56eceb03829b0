"""Draw a graph: `content` and `edges` say what to show, `columns` and `layout` where, and `drawing` shows it.

matplotlib and pygraphviz come with the `plot` extra, and are imported on first use.
"""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import networkx as nx

from ..interop.knowledge import check_directed
from ..runtime.arguments import listing, number
from .columns import assign_columns, check_size
from .content import label_edges, probability_bars, read_mapping, tier_headings, tiers_and_constraints
from .edges import blanket, describe_edges
from .picture import Node, Picture

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def plot(
    dag: nx.DiGraph,
    reference: nx.DiGraph | None = None,
    *,
    evidence: Mapping[Any, Any] | None = None,
    markov_blanket: Hashable | None = None,
    expert_knowledge: Any = None,
    tier_labels: Sequence[str] | None = None,
    node_labels: Mapping[Any, Any] | None = None,
    node_colors: Mapping[Any, Any] | None = None,
    arc_labels: Mapping[tuple[Any, Any], Any] | str | None = None,
    legend: bool = True,
    font_size: float = 10,
    ax: Axes | None = None,
) -> Axes:
    """Draw a DAG, PDAG or fitted network from left to right, and return the matplotlib Axes.

    An arc's width shows its `strength`. It is dashed where an equivalent graph has it the other way.

    Parameters
    ----------
    reference : DAG or PDAG, optional
        Colours the arcs that are extra, missing or directed otherwise.
    evidence : dict, optional
        Draws each node's probabilities as bars, given these states. `{}` draws them with nothing observed.
    markov_blanket : label, optional
        Draws only this variable, its parents, its children and their other parents.
    expert_knowledge : pgmpy's ExpertKnowledge, optional
        Its tiers become columns, and the directions that it fixes are not dashed. A learned graph remembers both.
    tier_labels : list of str, optional
        A heading for each tier.
    node_labels, node_colors : dict, optional
        The text and the matplotlib colour of any of the nodes.
    arc_labels : dict or str, optional
        The text of any (parent, child) pairs, or the name of an attribute of the arcs, such as "strength".
    legend : bool
        Whether to explain widths, dashes and colours below the graph.
    ax : Axes, optional
        The drawing shrinks to fit it. By default a new figure is as large as the labels need at `font_size`.
    """
    _check_graphs(dag, reference, markov_blanket)
    font_size = number("font_size", font_size, 1, 100)
    try:
        from .drawing import draw
    except ModuleNotFoundError as error:
        raise ImportError(f'plot needs {error.name}. Install the plot extra: pip install ".[plot]"') from error
    ids = {node: v for v, node in enumerate(dag)}
    tiers, constraints = tiers_and_constraints(dag, expert_knowledge, ids)
    headings = tier_headings(set(tiers.values()), tier_labels)
    labels, colours = read_mapping("node_labels", node_labels, ids), read_mapping("node_colors", node_colors, ids)

    # Dashes and probabilities come from the whole graph, even where only a part of it is drawn.
    edges = label_edges(describe_edges(dag, reference, ids, constraints), dag, arc_labels)
    shown = set(ids.values()) if markov_blanket is None else blanket(ids[markov_blanket], edges)
    places = {v: place for place, v in enumerate(sorted(shown))}
    edges = [
        edge._replace(source=places[edge.source], target=places[edge.target])
        for edge in edges
        if edge.source in shown and edge.target in shown
    ]
    variables = [node for node in dag if ids[node] in shown]
    columns = assign_columns([tiers.get(node) for node in variables], edges)
    bars, observed = probability_bars(dag, evidence)
    nodes = [
        Node(
            label=str(labels.get(node, node)),
            colour=colours.get(node),
            tier=tiers.get(node),
            is_focus=ids[node] == ids.get(markov_blanket),
            is_observed=node in observed,
            bars=bars.get(node, ()),
        )
        for node in variables
    ]
    picture = Picture(nodes, edges, headings, str(dag.graph.get("strength", "strength")), reference is not None)
    return draw(picture, columns, ax, font_size, legend)


def _check_graphs(dag: nx.DiGraph, reference: nx.DiGraph | None, centre: Hashable | None) -> None:
    check_directed(dag, "dag")
    if reference is not None:
        check_directed(reference, "reference")
        if strange := [node for node in reference if node not in dag]:
            raise ValueError(f"reference has the nodes {listing(strange)}, which dag lacks.")
    if centre is None:
        pairs = {frozenset(arc) for graph in (dag, reference) if graph is not None for arc in graph.edges()}
        check_size(len(dag), len(pairs))
    elif centre not in dag:
        raise ValueError(f"markov_blanket must be one of the nodes {listing(dag)}; got {centre!r}.")
