"""Stages 7 and 8: add the arcs that pruning lost, and delete those that it kept in vain."""

from __future__ import annotations

import numpy as np

from ..graph.dag import GrowingDag, Parents, without_parent
from ..orders.gains import ArcGains


def add_missing_arcs(parents: Parents, gains: ArcGains, everywhere: bool = True) -> Parents:
    """Stage 7: give each variable the new parent that shortens the description most, if it closes no cycle.

    Every pair is tried, but only once the shortlists have nothing left to offer: that is the costliest step of all.
    """
    larger = _add_best(parents, gains.shortlisted_additions(parents), gains.score.tolerance)
    if larger == parents and everywhere:
        return _add_best(parents, gains.all_additions(parents), gains.score.tolerance)
    return larger


def _add_best(parents: Parents, additions: np.ndarray, least: float) -> Parents:
    children, extras = np.nonzero(additions > least)
    if not len(children):
        return parents
    best_first = np.argsort(-additions[children, extras], kind="stable")
    dag = GrowingDag(parents)
    for child, parent in zip(children[best_first].tolist(), extras[best_first].tolist(), strict=True):
        # A second arc's gain was measured without the first.
        if dag.parents[child] == parents[child] and not dag.leads_to(child, parent):
            dag.add(parent, child)
    return dag.parents


def delete_redundant_arcs(parents: Parents, gains: ArcGains) -> Parents:
    """Stage 8: delete arcs, the most wasteful of each family first, while that shortens the description."""
    while True:
        fewer = [
            without_parent(members, parent) if gain > gains.score.tolerance else members
            for members, (gain, parent) in zip(parents, gains.best_deletions(parents), strict=True)
        ]
        if fewer == parents:
            return parents
        parents = fewer
