"""Read from `plot`'s arguments what the picture says: tiers, names, colours and probabilities."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Mapping
from itertools import pairwise
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
from pgmpy.models import DiscreteBayesianNetwork

from ..data.columns import means_missing
from ..graph.constraints import Constraints
from ..interop.knowledge import Ids, read_knowledge, read_tiers
from ..network.cpds import current_ranges
from ..network.model import Network
from ..network.naming import joined_name
from ..runtime.arguments import listing, warn, whole_number
from .picture import Edge

MAX_BARS = 8  # a taller box would dwarf the graph


def tiers_and_constraints(dag: nx.DiGraph, expert_knowledge: Any, ids: Ids) -> tuple[dict[Hashable, int], Constraints]:
    """The knowledge's tiers or else the graph's own, and the directions that knowledge and tiers rule out."""
    constraints = read_knowledge(expert_knowledge, ids)
    tiers = read_tiers(expert_knowledge) or {
        node: whole_number(f"The tier of {node!r}", tier, 0)
        for node, tier in dag.nodes(data="tier")
        if tier is not None
    }
    places = np.array([tiers.get(node, np.nan) for node in ids])
    constraints.allowed[places[:, None] > places] = False
    return tiers, constraints


def tier_headings(tiers: Collection[int], tier_labels: Any) -> dict[int, str]:
    if tier_labels is None:
        return {tier: f"Tier {tier + 1}" for tier in tiers}
    if not tiers:
        raise ValueError("tier_labels needs tiers: pass expert_knowledge with a temporal_order.")
    if not isinstance(tier_labels, list | tuple) or len(tier_labels) <= max(tiers):
        raise ValueError(f"tier_labels must be a list of {max(tiers) + 1} names, one a tier; got {tier_labels!r}.")
    return {tier: str(tier_labels[tier]) for tier in tiers}


def read_mapping(argument: str, given: Any, known: Collection[Any]) -> dict[Any, Any]:
    """Strange keys are no error, since one codebook may serve many graphs."""
    if given is None:
        return {}
    if not isinstance(given, Mapping | pd.Series):
        raise TypeError(f"{argument} must be a dict or a Series; got {type(given).__name__}.")
    entries = {key: value for key, value in given.items() if pd.isna(value) is not True}
    if strange := [key for key in entries if key not in known]:
        warn(f"{argument} names {listing(strange)}, which the graph lacks.")
    return entries


def label_edges(edges: list[Edge], dag: nx.DiGraph, arc_labels: Any) -> list[Edge]:
    """`arc_labels` maps arcs to their labels, or names the attribute of the arcs that holds them."""
    if isinstance(arc_labels, str):
        attribute, arc_labels = arc_labels, nx.get_edge_attributes(dag, arc_labels)
        if dag.edges and not arc_labels:
            raise ValueError(f"arc_labels names the attribute {attribute!r}, which no arc has.")
    nodes = list(dag)
    edge_of = {(nodes[edge.source], nodes[edge.target]): edge for edge in edges}
    edge_of |= {(b, a): edge for (a, b), edge in edge_of.items() if not edge.arrow}
    labels = {edge_of.get(arc): label for arc, label in read_mapping("arc_labels", arc_labels, edge_of).items()}
    return [edge._replace(label=short_text(labels.get(edge, ""))) for edge in edges]


def short_text(value: Any) -> str:
    """A fraction keeps two decimals or, where that would be less, two significant digits."""
    if not isinstance(value, float | np.floating):
        return str(value)
    fraction = float(value)
    return f"{round(fraction, 2):.12g}" if abs(fraction) >= 1 else f"{fraction:.2g}"


def probability_bars(network: nx.DiGraph, evidence: Any) -> tuple[dict[Hashable, list[tuple[str, float]]], set[Any]]:
    """Each variable's bars given the evidence, and the variables that are observed."""
    if evidence is None:
        return {}, set()
    if not isinstance(network, DiscreteBayesianNetwork):
        raise TypeError(
            f"evidence needs a network with tables, such as fit_parameters(dag, data); got {type(network).__name__}."
        )
    marginals = Network.from_pgmpy(network).marginals(evidence)
    observed = {node for node, state in evidence.items() if not means_missing(state) or state in marginals[node].index}
    ordered = {node for node, ranges in current_ranges(network).items() if not ranges.are_labels}
    return {node: (_range_bars if node in ordered else _bars)(own) for node, own in marginals.items()}, observed


def _range_bars(marginal: pd.Series) -> list[tuple[str, float]]:
    """Of too many ranges, the least likely neighbours share a bar."""
    bars = [marginal.iloc[[place]] for place in range(len(marginal))]
    while len(bars) > MAX_BARS:
        place = int(np.argmin([lower.sum() + upper.sum() for lower, upper in pairwise(bars)]))
        bars[place : place + 2] = [pd.concat(bars[place : place + 2])]
    return [(joined_name(list(bar.index)), float(bar.sum())) for bar in bars]


def _bars(marginal: pd.Series) -> list[tuple[str, float]]:
    """The states in their own order. Of too many, the least likely and the impossible share the last bar."""
    bars = [(str(state), float(chance)) for state, chance in marginal.items()]
    if len(bars) <= MAX_BARS:
        return bars
    likeliest_first = np.argsort(-marginal.to_numpy(), kind="stable")
    count = min(MAX_BARS - 1, int(np.count_nonzero(marginal)))
    shown, others = sorted(likeliest_first[:count]), likeliest_first[count:]
    return [*(bars[state] for state in shown), (f"{len(others)} others", float(marginal.iloc[others].sum()))]
