"""The parent sets that the search over orders has scored, held in arrays.

A set that scores no better than one of its subsets can never be chosen (Teyssier and Koller 2005), and is not listed.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np

from ..graph.constraints import Constraints
from ..graph.dag import Family
from ..kernels.parent_sets import intern, mark_useful
from ..scores.base import Score
from ..statistics.counting import requests

MAX_CANDIDATES = 64  # the bits of a mask
GUESSED_CANDIDATES = 20  # the most that guesses may bring a variable to, or a hub would fill its bits with its children
BITS = np.uint64(1) << np.arange(MAX_CANDIDATES, dtype=np.uint64)
_FIRST_BITS = np.append(np.uint64(0), BITS.cumsum())  # [count]: the mask of that many candidates
_USELESS_LOSS = 5.0  # nats. A parent that costs a family this much is not tried in its supersets, which saves a fifth
_FIRST_CAPACITY = 256  # families a variable, which is enough for most searches


def first_of_each(groups: np.ndarray, priority: np.ndarray, count: int) -> np.ndarray:
    """The indices of the `count` highest priorities in each group."""
    ranked = np.lexsort((-priority, groups))
    ordered = groups[ranked]
    return ranked[np.arange(len(ranked)) - ordered.searchsorted(ordered) < count]


class Families:
    """Numbers each family, and scores it once. A parent set is a mask over its child's candidate parents."""

    def __init__(self, score: Score, constraints: Constraints) -> None:
        self._score, self._constraints = score, constraints
        self.candidates = np.full((constraints.size, MAX_CANDIDATES), -1)  # [child, bit]: the parent, or -1
        self.candidate_counts = np.zeros(constraints.size, np.int64)  # [child]
        self._bit_of: list[dict[int, int]] = [{} for _ in range(constraints.size)]  # [child][parent]: its mask
        self._parents: dict[int, tuple[int, ...]] = {}  # the families that have been spelled out
        self.count = 0
        # The rest is indexed by family id, with room to grow.
        self._keys = np.empty((2, 0), np.uint64)  # `children` and `masks`
        self.scores: np.ndarray = np.empty(0)
        self._tried: np.ndarray = np.empty(0, np.uint64)  # the candidates that it has been extended by
        self._useless: np.ndarray = np.empty(0, np.uint64)  # those that did a subset of it no good
        self._listed: np.ndarray = np.empty(0, bool)  # it is not known to be beaten by a subset
        self._grow(_FIRST_CAPACITY * constraints.size)

    @property
    def children(self) -> np.ndarray:
        return self._keys[0].view(np.int64)

    @property
    def masks(self) -> np.ndarray:
        return self._keys[1]

    def admit(self, pairs: Iterable[tuple[int, int]], limit: int = MAX_CANDIDATES) -> None:
        """Make each (parent, child) a candidate arc, if it is allowed and the child has fewer than `limit`."""
        for parent, child in pairs:
            known = self._bit_of[child]
            if parent not in known and len(known) < limit and self._constraints.allowed[parent, child]:
                self.candidates[child, len(known)] = parent
                known[parent] = 1 << len(known)
                self.candidate_counts[child] = len(known)

    def parents(self, family: int) -> tuple[int, ...]:
        if family not in self._parents:
            mask = self._keys.item(1, family)
            bits = self._bit_of[self._keys.item(0, family)]
            self._parents[family] = tuple(sorted(parent for parent, bit in bits.items() if mask & bit))
        return self._parents[family]

    def holds(self, child: int, parents: Sequence[int]) -> bool:
        """Are all these parents candidates?"""
        return all(map(self._bit_of[child].__contains__, parents))

    def add(self, families: Sequence[Family]) -> np.ndarray:
        """Number and score (child, parents) families. Those with a parent that is no candidate are left out."""
        families = [family for family in families if self.holds(*family)]
        children = np.array([v for v, _ in families], np.int64)
        masks = np.array([sum(self._bit_of[v][p] for p in members) for v, members in families], np.uint64)
        ids, fresh = self._intern(children, masks)
        self.scores[ids[fresh]] = self._score.of([families[i] for i in np.flatnonzero(fresh)])
        self._listed[ids] = True
        return ids

    def untried(self, ids: np.ndarray) -> np.ndarray:
        """The candidates that `extend` would add to each of these families, as bits."""
        closed = self.masks[ids] | self._tried[ids] | self._useless[ids]
        return np.asarray(_FIRST_BITS[self.candidate_counts[self.children[ids]]] & ~closed)

    def extend(self, ids: np.ndarray) -> np.ndarray:
        """Score these families with each further candidate, and return the new ones that beat their base."""
        untried = self.untried(ids)
        ids, untried = ids[untried > 0], untried[untried > 0]
        self._tried[ids] |= untried
        children, masks = self.children[ids], self.masks[ids]
        bits = BITS[: self.candidate_counts[children].max(initial=0)]
        candidates = self.candidates[children, : len(bits)]
        bases = np.where(masks[:, None] & bits, candidates, -1)
        wanted = (untried[:, None] & bits > 0) & self._constraints.permits_extras(children, bases, candidates)

        owners, slots = np.nonzero(wanted)  # for each extension, its base and its new bit
        larger, fresh = self._intern(children[owners], masks[owners] | bits[slots])
        batch = requests(children, bases, candidates[wanted][fresh], owners[fresh])
        self.scores[larger[fresh]] = self._score.extended(batch)
        gains = self.scores[larger] - self.scores[ids][owners]

        # A parent that says nothing alone can still help beside another, so the empty set condemns none.
        useless = self._useless[ids]
        np.add.at(useless, owners, bits[slots] * ((gains < -_USELESS_LOSS) & (masks[owners] > 0)))
        self._useless[larger] |= useless[owners]
        better = larger[fresh & (gains > self._score.tolerance)]
        self._listed[better] = True
        return better

    def best_of(self, ids: np.ndarray, count: int) -> np.ndarray:
        """The `count` highest-scoring of these families, for each child."""
        return ids[first_of_each(self.children[ids], self.scores[ids], count)]

    def ranked(self) -> np.ndarray:
        """The families that beat all their known subsets, sorted by child and then best first."""
        ids = np.flatnonzero(self._listed[: self.count])
        ids = ids[np.lexsort((-self.scores[ids], self.children[ids].astype(np.int16)))]  # 16 bits sort by radix
        useful = np.empty(len(ids), bool)
        mark_useful(self.children[ids], self.masks[ids], np.empty(len(ids), np.uint64), useful)
        self._listed[ids] = useful
        return ids[useful]

    def _intern(self, children: np.ndarray, masks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each family's id, and whether it is new."""
        if self.count + len(children) > len(self.scores):
            self._grow(2 * (self.count + len(children)))
        ids, fresh = np.empty(len(children), np.int64), np.empty(len(children), bool)
        self.count = intern(self._slots, self._keys, self.count, children, masks, ids, fresh)
        return ids, fresh

    def _grow(self, least: int) -> None:
        capacity = 1 << least.bit_length()
        children, masks = self.children[: self.count], self.masks[: self.count]
        self.scores, self._tried, self._useless, self._listed = (
            np.concatenate([old, np.zeros(capacity - len(old), old.dtype)])
            for old in (self.scores, self._tried, self._useless, self._listed)
        )
        self._slots = np.full(2 * capacity, -1, np.int32)
        self._keys, self.count = np.empty((2, capacity), np.uint64), 0
        self._intern(children, masks)
