"""What a graph may hold: prior knowledge and the limits on a family's size."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from .dag import GrowingDag, Parents

MAX_PARENTS = 40


@dataclass(frozen=True)
class Constraints:
    """`allowed[parent, child]` covers the required arcs too. `states` has an entry for each variable."""

    allowed: np.ndarray
    required: Parents
    states: np.ndarray
    max_indegree: int = MAX_PARENTS
    max_cells: float = math.inf

    @classmethod
    def free(cls, states: np.ndarray) -> Constraints:
        allowed = np.ones((len(states), len(states)), bool)
        np.fill_diagonal(allowed, False)
        return cls(allowed, [()] * len(states), states)

    @property
    def size(self) -> int:
        return len(self.required)

    def cells(self, child: int, parents: Sequence[int]) -> int:
        return math.prod(map(self.states.item, parents), start=self.states.item(child))

    def fits(self, child: int, parents: Sequence[int]) -> bool:
        """Is the family within the limits? One without parents always is."""
        return not parents or (len(parents) <= self.max_indegree and self.cells(child, parents) <= self.max_cells)

    def room(self, children: np.ndarray, parents: np.ndarray, max_cells: float = math.inf) -> np.ndarray:
        """The most states that one more parent may have, for parent sets padded with -1."""
        present = parents >= 0
        cells = np.where(present, self.states[parents], 1.0).prod(axis=1) * self.states[children]
        return np.where(present.sum(axis=1) < self.max_indegree, min(max_cells, self.max_cells) / cells, 0)

    def permits(self, dag: GrowingDag, parent: int, child: int) -> bool:
        """May this arc be added?"""
        legal = self.allowed[parent, child] and not dag.leads_to(child, parent)
        return bool(legal) and self.fits(child, (*dag.parents[child], parent))

    def reordered(self, order: Sequence[int]) -> Constraints:
        """The constraints whose variable i is this one's `order[i]`."""
        places = np.argsort(order).tolist()
        required = [tuple(sorted(places[p] for p in self.required[v])) for v in order]
        allowed = self.allowed.take(order, axis=0).take(order, axis=1)
        return replace(self, allowed=allowed, required=required, states=self.states.take(order))

    def fixed(self, arcs: Iterable[tuple[int, int]]) -> set[tuple[int, int]]:
        """Those of `arcs` whose direction prior knowledge settles."""
        return {arc for arc in arcs if not self.is_open(*arc)}

    def is_open(self, a: int, b: int) -> bool:
        """Does prior knowledge leave the direction between a and b to the data?"""
        both_ways = self.allowed[a, b] and self.allowed[b, a]
        return bool(both_ways) and a not in self.required[b] and b not in self.required[a]
