"""What a graph may hold: prior knowledge and the limits on a family's size."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from .dag import GrowingDag, Parents

MAX_PARENTS = 40


class FamilyLimit(Protocol):
    """Says which families can be modelled. Each score has one. Any subset of an admitted family is admitted."""

    def admits(self, child: int, parents: Sequence[int]) -> bool:
        """May the child have these parents, of which there is at least one?"""

    def admits_extras(self, children: np.ndarray, bases: np.ndarray, extras: np.ndarray) -> np.ndarray:
        """`[i, j]`: `admits` for `children[i]` with `bases[i]` and `extras[i, j]`, or `extras[j]` if that is 1-D."""


@dataclass(frozen=True)
class Constraints:
    allowed: np.ndarray  # [parent, child], which covers the required arcs too
    required: Parents
    max_indegree: int = MAX_PARENTS
    limit: FamilyLimit | None = None

    @classmethod
    def free(cls, size: int) -> Constraints:
        return cls(~np.eye(size, dtype=bool), [()] * size)

    @property
    def size(self) -> int:
        return len(self.required)

    def under(self, limit: FamilyLimit) -> Constraints:
        return replace(self, limit=limit)

    def fits(self, child: int, parents: Sequence[int]) -> bool:
        """Is the family small enough? One without parents always is."""
        if not parents:
            return True
        return len(parents) <= self.max_indegree and (self.limit is None or self.limit.admits(child, parents))

    def permits_extras(self, children: np.ndarray, bases: np.ndarray, extras: np.ndarray) -> np.ndarray:
        """`[i, j]`: may `children[i]` have `extras[i, j]`, or a 1-D `extras[j]`, beside `bases[i]`, cycles apart?

        The bases are padded with -1.
        """
        has_room = (bases >= 0).sum(axis=1) < self.max_indegree
        allowed = self.allowed.T[children][:, extras] if extras.ndim == 1 else self.allowed[extras, children[:, None]]
        permitted: np.ndarray = allowed & has_room[:, None]
        return permitted if self.limit is None else permitted & self.limit.admits_extras(children, bases, extras)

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
