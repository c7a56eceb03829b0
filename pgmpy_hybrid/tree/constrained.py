"""The heaviest tree or forest that prior knowledge allows."""

from __future__ import annotations

from collections.abc import Hashable, Sequence

import numpy as np

from ..graph.constraints import Constraints
from ..runtime.arguments import listing
from .spanning import branching


def constrained_forest(
    weights: np.ndarray,
    members: np.ndarray,
    constraints: Constraints,
    root: int | None,
    spanning: bool,
    labels: Sequence[Hashable],
) -> list[int]:
    """Links among `members`, whose order settles ties. A required arc is there even where its weight is -inf."""
    places = {v: place for place, v in enumerate(members.tolist())}
    incoming = np.where(constraints.allowed.T, weights, -np.inf)[np.ix_(members, members)]
    # In a spanning tree a further root costs more than any arcs could gain.
    root_cost = 1 + 2 * len(members) * np.abs(incoming[np.isfinite(incoming)]).max(initial=0) if spanning else 0.0
    root_weights = np.full(len(members), -root_cost)
    if root is not None:
        incoming[places[root]] = -np.inf
    for v, place in places.items():
        required = [p for p in constraints.required[v] if p in places]
        if len(required) > (v != root):
            role = "is the root_node" if v == root else "can have only one parent"
            raise ValueError(
                f"No tree satisfies expert_knowledge: {labels[v]!r} {role}, but required_edges gives it "
                f"{listing(labels[p] for p in required)}."
            )
        if required:
            incoming[place] = root_weights[place] = -np.inf
            incoming[place, places[required[0]]] = 0.0
    links = [-1] * len(weights)
    for v, link in zip(places, branching(incoming, root_weights), strict=True):
        links[v] = int(members[link]) if link >= 0 else -1
    roots = [labels[v] for v in sorted(places) if links[v] < 0]
    if spanning and len(roots) > 1:
        raise ValueError(
            f"No tree satisfies expert_knowledge: the allowed arcs do not reach every column from one root. At best "
            f'they make separate trees from {listing(roots)}. Allow more arcs, or use estimator_type="forest".'
        )
    return links
