"""Translate pgmpy's prior knowledge and graphs to integer ids."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd

from ..graph.constraints import Constraints
from ..graph.dag import Parents, ancestors_first, from_arcs
from ..runtime.arguments import listing

Ids = Mapping[Hashable, int]
_ARC_LISTS = ("required_edges", "forbidden_edges", "search_space")


def read_knowledge(knowledge: Any, ids: Ids) -> Constraints:
    """Read the four public attributes of an ExpertKnowledge, whose methods would change it."""
    free = Constraints.free(len(ids))
    if knowledge is None:
        return free
    if not all(hasattr(knowledge, name) for name in (*_ARC_LISTS, "temporal_order")):
        raise TypeError(f"expert_knowledge must be pgmpy's ExpertKnowledge or None; got {type(knowledge).__name__}.")
    given = {name: _pairs(name, getattr(knowledge, name) or ()) for name in _ARC_LISTS}
    tiers = list(knowledge.temporal_order or ())
    if not all(map(pd.api.types.is_list_like, tiers)):
        raise ValueError(f"temporal_order must be a list of tiers, each a list of columns; got {tiers!r}.")
    named = {label for group in (*tiers, *(arc for pairs in given.values() for arc in pairs)) for label in group}
    if unknown := sorted(named - ids.keys(), key=repr):
        raise ValueError(f"expert_knowledge names {listing(unknown)}, not among the columns {listing(ids)}.")
    required, forbidden, space = (
        np.array([(ids[a], ids[b]) for a, b in given[name]], np.int64).reshape(-1, 2).T for name in _ARC_LISTS
    )
    labels, allowed = sorted(ids, key=ids.__getitem__), free.allowed

    def refuse_barred(reason: str) -> None:
        barred = [(labels[a], labels[b]) for a, b in sorted(required.T.tolist()) if not allowed[a, b]]
        if barred:
            raise ValueError(f"expert_knowledge has required_edges that {reason}: {listing(barred)}.")

    parents = from_arcs(len(ids), zip(*required.tolist(), strict=True))
    _refuse_cycle(parents, labels, "expert_knowledge has required_edges that form a cycle")
    allowed[tuple(forbidden)] = False
    refuse_barred("are also forbidden")
    if space.size:
        inside = np.zeros_like(allowed)
        inside[tuple(space)] = True
        allowed &= inside
        refuse_barred("are outside search_space")
    earlier: list[int] = []
    for tier in tiers:
        members = [ids[label] for label in tier]
        if repeated := sorted(set(members).intersection(earlier)):
            raise ValueError(f"temporal_order has {listing(labels[v] for v in repeated)} in more than one tier.")
        allowed[np.ix_(members, earlier)] = False
        earlier += members
    refuse_barred("run against temporal_order")
    return Constraints(allowed, parents)


def read_tiers(knowledge: Any) -> dict[Hashable, int]:
    """The tier of each label in the `temporal_order` of knowledge that `read_knowledge` has accepted."""
    tiers = () if knowledge is None else knowledge.temporal_order or ()
    return {label: place for place, tier in enumerate(tiers) for label in tier}


def read_dag(dag: Any, ids: Ids, argument: str) -> Parents:
    """A column that the graph lacks has no arcs."""
    check_directed(dag, argument)
    if unknown := [node for node in dag if node not in ids]:
        raise ValueError(f"{argument} has the nodes {listing(unknown)}, not among the columns {listing(ids)}.")
    parents = from_arcs(len(ids), ((ids[a], ids[b]) for a, b in dag.edges()))
    _refuse_cycle(parents, sorted(ids, key=ids.__getitem__), f"{argument} must be a DAG, but has a cycle")
    return parents


def check_directed(graph: Any, argument: str) -> None:
    if not isinstance(graph, nx.DiGraph):
        raise TypeError(f"{argument} must be a pgmpy DAG or a networkx DiGraph; got {type(graph).__name__}.")


def _pairs(name: str, arcs: Iterable[Any]) -> set[tuple[Hashable, Hashable]]:
    arcs = list(arcs)
    if wrong := [arc for arc in arcs if not isinstance(arc, tuple | list) or len(arc) != 2]:
        raise ValueError(f"{name} must be a list of (parent, child) pairs; got {listing(wrong)}.")
    return {(a, b) for a, b in arcs}


def _refuse_cycle(parents: Parents, labels: list[Hashable], message: str) -> None:
    if cycle := ancestors_first(parents, range(len(parents)))[1]:
        raise ValueError(f"{message}: {' -> '.join(repr(labels[v]) for v in (cycle[0], *cycle[::-1]))}.")
