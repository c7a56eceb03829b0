"""Stages 7 and 8: add the arcs that pruning lost, and delete those that it kept in vain."""

from __future__ import annotations

from ..graph.dag import GrowingDag, Parents, without_parent
from ..orders.gains import ArcGains


def add_missing_arcs(parents: Parents, gains: ArcGains, everywhere: bool = True) -> Parents:
    """Stage 7: give each variable the new parent that shortens the description most, if it closes no cycle.

    Every pair is tried, but only once the shortlists have nothing left to offer: that is the costliest step of all.
    """
    larger = _add_best(parents, gains)
    if larger == parents and everywhere and gains.lengthen_shortlists(parents):
        return _add_best(parents, gains)
    return larger


def _add_best(parents: Parents, gains: ArcGains) -> Parents:
    found = gains.shortlisted_additions(parents)
    gaining = (found.gains > gains.tolerance).nonzero()[0]
    if not len(gaining):
        return parents
    best_first = gaining[(-found.gains[gaining]).argsort(kind="stable")]
    dag = GrowingDag(parents)
    for child, parent in zip(found.children[best_first].tolist(), found.parents[best_first].tolist(), strict=True):
        # A second arc's gain was measured without the first.
        if not dag.leads_to(child, parent) and dag.parents[child] == parents[child]:
            dag.add(parent, child)
    return dag.parents


def delete_redundant_arcs(parents: Parents, gains: ArcGains) -> Parents:
    """Stage 8: delete arcs, the most wasteful of each family first, while that shortens the description."""
    while max(worst := gains.best_deletions(parents)) >= 0:
        parents = [without_parent(members, p) if p >= 0 else members for members, p in zip(parents, worst, strict=True)]
    return parents
