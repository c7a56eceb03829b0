"""What a graph may hold: prior knowledge and the limits on a family's size."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from .dag import GrowingDag, Parents

MAX_PARENTS = 40


@dataclass(frozen=True)
class TableLimit:
    """Admits the families whose table has at most `max_cells` cells. `states` has an entry for each variable."""

    states: np.ndarray
    max_cells: float

    def admits(self, child: int, parents: Sequence[int]) -> bool:
        return math.prod(map(self.states.item, parents), start=self.states.item(child)) <= self.max_cells


@dataclass(frozen=True)
class Constraints:
    allowed: np.ndarray  # [parent, child], which covers the required arcs too
    required: Parents
    max_indegree: int = MAX_PARENTS
    limit: TableLimit | None = None

    @classmethod
    def free(cls, size: int) -> Constraints:
        return cls(~np.eye(size, dtype=bool), [()] * size)

    @property
    def size(self) -> int:
        return len(self.required)

    def under(self, limit: TableLimit) -> Constraints:
        return replace(self, limit=limit)

    def fits(self, child: int, parents: Sequence[int]) -> bool:
        """Is the family small enough? One without parents always is."""
        if not parents:
            return True
        return len(parents) <= self.max_indegree and (self.limit is None or self.limit.admits(child, parents))

    def permits(self, dag: GrowingDag, parent: int, child: int) -> bool:
        """May this arc be added?"""
        legal = self.allowed[parent, child] and not dag.leads_to(child, parent)
        return bool(legal) and self.fits(child, (*dag.parents[child], parent))

    def reordered(self, order: Sequence[int]) -> Constraints:
        """The constraints whose variable i is this one's `order[i]`. `limit` knows the old ids, and is left out."""
        places = np.argsort(order).tolist()
        required = [tuple(sorted(places[p] for p in self.required[v])) for v in order]
        return Constraints(self.allowed.take(order, axis=0).take(order, axis=1), required, self.max_indegree)

    def fixed(self, arcs: Iterable[tuple[int, int]]) -> set[tuple[int, int]]:
        """Those of `arcs` whose direction prior knowledge settles."""
        return {arc for arc in arcs if not self.is_open(*arc)}

    def is_open(self, a: int, b: int) -> bool:
        """Does prior knowledge leave the direction between a and b to the data?"""
        both_ways = self.allowed[a, b] and self.allowed[b, a]
        return bool(both_ways) and a not in self.required[b] and b not in self.required[a]
