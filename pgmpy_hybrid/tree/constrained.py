"""The heaviest tree or forest that prior knowledge allows."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Sequence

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
    incoming = np.where(constraints.allowed.T, weights, -np.inf)[np.ix_(members, members)]
    root_weights = np.full(len(members), -_root_cost(incoming) if spanning else 0.0)
    places = {v: place for place, v in enumerate(members.tolist())}
    if root is not None:
        incoming[places[root]] = -np.inf
    for child, parent in _required_parents(places, constraints, root, labels).items():
        # The required arc is the child's only choice, so its weight does not matter.
        incoming[places[child]] = root_weights[places[child]] = -np.inf
        incoming[places[child], places[parent]] = 0.0
    links = [-1] * len(weights)
    for v, link in zip(places, branching(incoming, root_weights), strict=True):
        links[v] = int(members[link]) if link >= 0 else -1
    if spanning:
        _check_one_root([labels[v] for v in sorted(places) if links[v] < 0])
    return links


def _root_cost(incoming: np.ndarray) -> float:
    """More than any choice of arcs can gain over another, so that the heaviest forest has as few roots as it can."""
    return float(1 + 2 * len(incoming) * np.abs(incoming[np.isfinite(incoming)]).max(initial=0))


def _required_parents(
    members: Collection[int], constraints: Constraints, root: int | None, labels: Sequence[Hashable]
) -> dict[int, int]:
    """The parent among `members` that the knowledge requires, for those members that have one."""
    parents = {}
    for v in members:
        required = [p for p in constraints.required[v] if p in members]
        if len(required) > (0 if v == root else 1):
            role = "is the root_node" if v == root else "can have only one parent"
            raise ValueError(
                f"No tree satisfies expert_knowledge: {labels[v]!r} {role}, but required_edges gives it "
                f"{listing(labels[p] for p in required)}."
            )
        if required:
            parents[v] = required[0]
    return parents


def _check_one_root(roots: list[Hashable]) -> None:
    if len(roots) > 1:
        raise ValueError(
            f"No tree satisfies expert_knowledge: the allowed arcs do not reach every column from one root. At best "
            f'they make separate trees from {listing(roots)}. Allow more arcs, or use estimator_type="forest".'
        )
