"""What a picture shows, before anything has a place. Nodes are numbered as they stand in `Picture.nodes`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

SAME, OTHER_DIRECTION, ONE_DIRECTED = "as in the reference", "other direction", "directed in only one"
EXTRA, MISSING = "extra", "missing"


class Node(NamedTuple):
    label: str
    colour: Any  # as matplotlib reads it, or None for the default
    tier: int | None
    is_focus: bool  # the variable whose Markov blanket is drawn
    is_observed: bool
    bars: Sequence[tuple[str, float]]  # each state's name and probability


class Edge(NamedTuple):
    source: int
    target: int
    strength: float | None
    reversible: bool
    arrow: bool  # a PDAG's undirected edge has none
    verdict: str = SAME
    label: str = ""


class Picture(NamedTuple):
    nodes: list[Node]
    edges: list[Edge]
    headings: dict[int, str]  # by tier
    strength_meaning: str
    is_comparison: bool
