"""Combine two graphs, by taking from one each region in which it scores better. The idea is our own.

A large graph is never at its best everywhere at once, so a whole run of the annealer would rarely win. A *region* is a
set of families that differ between the graphs and must change together, or else there would be a cycle.
"""

from __future__ import annotations

import numpy as np

from ..graph.dag import Parents, ancestors_first, cycle_arcs
from .families import Families


class _Regions:
    """Disjoint sets of the variables whose families have yet to be adopted."""

    def __init__(self, gains: dict[int, float]) -> None:
        self._gains = gains
        self.around = {v: [v] for v in gains}

    def gain(self, v: int) -> float:
        return sum(self._gains[u] for u in self.around[v])

    def join(self, a: int, b: int) -> None:
        small, large = sorted((self.around[a], self.around[b]), key=len)
        if small is not large:
            large += small
            self.around.update(dict.fromkeys(small, large))

    def remove(self, v: int) -> None:
        for u in self.around[v]:
            del self.around[u]


def adopt_better_regions(
    present: np.ndarray, parents: Parents, other: np.ndarray, families: Families, least: float
) -> float:
    """Copy into `present` and `parents` each region where `other` gains over `least`, and return the total gain.

    `present` and `other` hold a family id for each variable, and `parents` spells `present` out.
    """
    changed = (present != other).nonzero()[0]
    differences = families.scores[other[changed]] - families.scores[present[changed]]
    if differences.max(initial=0) <= least:
        return 0.0
    gains = dict(zip(changed.tolist(), differences.tolist(), strict=True))
    new = {v: families.parents(family) for v, family in zip(gains, other[changed].tolist(), strict=True)}
    regions = _Regions(gains)
    for v, members in new.items():
        for parent in members:
            if v in parents[parent]:  # the arc has turned round
                regions.join(v, parent)

    total = 0.0
    for v in sorted(gains, key=lambda v: -gains[v]):
        while v in regions.around and (gain := regions.gain(v)) > least:
            region, trial = regions.around[v], list(parents)
            for u in region:
                trial[u] = new[u]
            if cycle := ancestors_first(trial, region)[1]:
                # `other` is acyclic, so the cycle has an arc that it lacks. That arc's child must change too.
                blockers = [u for parent, u in cycle_arcs(cycle) if u in regions.around and parent not in new[u]]
                regions.join(v, max(blockers, key=regions.gain))
            else:
                parents[:], present[region], total = trial, other[region], total + gain
                regions.remove(v)
    return total
