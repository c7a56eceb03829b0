"""All that the search knows of the data's kind: a decomposable score, in nats, where higher is better.

A description length in bits is -score / ln 2. A family is a child and its parents. Many families are asked for at once,
as a few *bases* (parent sets, padded with -1) that are each extended by one *extra* parent at a time.
"""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from ..graph.constraints import FamilyLimit
from ..graph.dag import Family, Parents
from ..kernels.measure import Requests
from ..statistics.counting import padded, requests


class Score(ABC):
    """Scores families, and says which ones it can model."""

    is_cheap = False  # a family needs no pass over the rows, so the search need not spare any

    def __init__(self, rows: np.ndarray, limit: FamilyLimit, promising: FamilyLimit) -> None:
        self.rows = rows  # [child]: the rows that its families are scored on
        self.limit = limit  # the admissible families; the search asks for no others
        self.promising = promising  # those of them that are worth scoring on a mere guess
        self.nothing = len(rows)  # as an extra, it leaves the base as it is
        self.tolerance = 1e-9 + 1e-12 * float(rows.max(initial=0))  # smaller differences are rounding
        self._remembered: dict[Family, float] = {}

    @abstractmethod
    def extended(self, batch: Requests) -> np.ndarray:
        """The score of each child with its base and one extra parent."""

    @abstractmethod
    def chance(self, children: np.ndarray) -> np.ndarray:
        """`[i, variable]`: the rows times mutual information with `children[i]` that chance seldom exceeds."""

    def families(self, children: Sequence[int], parents: Sequence[Sequence[int]]) -> np.ndarray:
        """The score of `children[i]` with `parents[i]`. Consecutive sets that differ in the last parent share work."""
        bases: list[tuple[int, Sequence[int]]] = []
        owners, extras = [], []
        for child, members in zip(children, parents, strict=True):
            if not bases or bases[-1] != (child, members[:-1]):
                bases.append((child, members[:-1]))
            owners.append(len(bases) - 1)
            extras.append(members[-1] if members else self.nothing)
        base_children, base_parents = np.array([b[0] for b in bases]), padded([b[1] for b in bases])
        return self.extended(requests(base_children, base_parents, np.array(extras), np.array(owners)))

    def of(self, families: Sequence[Family]) -> np.ndarray:
        """The same for (child, parents) pairs. They are remembered, since each stage asks for those of the last."""
        keys = [(child, tuple(sorted(parents))) for child, parents in families]
        if new := sorted({key for key in keys if key not in self._remembered}):
            self._remembered.update(zip(new, self.families(*zip(*new, strict=True)).tolist(), strict=True))
        return np.array([self._remembered[key] for key in keys], float)

    def extension_gains(
        self, children: np.ndarray, bases: np.ndarray, extras: np.ndarray, wanted: np.ndarray
    ) -> np.ndarray:
        """`[i, j]`: what `extras[i, j]`, or a 1-D `extras[j]`, adds to base i; -inf where it is not `wanted`."""
        # One more column asks for the base itself.
        asked = np.column_stack([wanted, wanted.any(axis=1)])
        added = np.column_stack([np.broadcast_to(extras, wanted.shape), np.full(len(children), self.nothing)])
        values = np.zeros(asked.shape)
        if asked.any():
            values[asked] = self.extended(requests(children, bases, added[asked], np.nonzero(asked)[0]))
        return np.where(wanted, values[:, :-1] - values[:, -1:], -np.inf)

    def better(self, present: Parents, other: Parents) -> Parents:
        """`other` only if it gains more than rounding could."""
        return other if self.total(other) > self.total(present) + self.tolerance else present

    def total(self, parents: Parents) -> float:
        return math.fsum(self.of(list(enumerate(parents))))
