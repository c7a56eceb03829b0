"""The parent sets that stage 9 has scored, held in arrays."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np

from ..graph.constraints import Constraints
from ..kernels.parent_sets import intern, mark_useful
from ..scores.base import Score
from ..statistics.counting import requests

MAX_CANDIDATES = 64
BITS = np.uint64(1) << np.arange(MAX_CANDIDATES, dtype=np.uint64)
_ALL_OF = np.append(np.uint64(0), BITS.cumsum())
_USELESS_LOSS = 5.0  # nats


def first_of_each(groups: np.ndarray, priority: np.ndarray, count: int) -> np.ndarray:
    """The indices of the `count` highest priorities in each group."""
    ranked = np.lexsort((-priority, groups))
    ordered = groups[ranked]
    return ranked[np.arange(len(ranked)) - ordered.searchsorted(ordered) < count]


class Families:
    """Numbers each family, and scores it once. A parent set is a mask over its child's candidate parents."""

    def __init__(self, score: Score, constraints: Constraints) -> None:
        self._score, self._constraints = score, constraints
        self.candidates = np.full((constraints.size, MAX_CANDIDATES), -1)
        self.candidate_counts = np.zeros(constraints.size, np.int64)
        self._bit_of: list[dict[int, int]] = [{} for _ in range(constraints.size)]
        self._parents: dict[int, tuple[int, ...]] = {}
        self.count = 0
        self._keys = np.empty((2, 0), np.uint64)
        self.scores: np.ndarray = np.empty(0)
        self._tried: np.ndarray = np.empty(0, np.uint64)  # the candidates that each family has been extended by
        self._useless: np.ndarray = np.empty(0, np.uint64)  # those that did a subset of it no good
        self._listed: np.ndarray = np.empty(0, bool)  # not known to be beaten by a subset
        self._grow(256 * constraints.size)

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

    def add(self, families: Sequence[tuple[int, Sequence[int]]]) -> np.ndarray:
        """Number and score (child, parents) families. Those with a parent that is no candidate are left out."""
        families = [family for family in families if self.holds(*family)]
        children = np.array([v for v, _ in families], np.int64)
        masks = np.array([sum(self._bit_of[v][p] for p in members) for v, members in families], np.uint64)
        ids, fresh = self._intern(children, masks)
        if fresh.any():
            self.scores[ids[fresh]] = self._score.families(
                *zip(*(families[i] for i in np.flatnonzero(fresh)), strict=True)
            )
        self._listed[ids] = True
        return ids

    def untried(self, ids: np.ndarray, thorough: np.ndarray | bool = False) -> np.ndarray:
        """The candidates that `extend` would add to each of these families, as bits."""
        closed = self.masks[ids] | self._tried[ids] | np.where(thorough, np.uint64(0), self._useless[ids])
        return _ALL_OF[self.candidate_counts[self.children[ids]]] & ~closed

    def extend(self, ids: np.ndarray, thorough: np.ndarray | bool = False) -> np.ndarray:
        """Score these families with each further candidate, and return the new ones that beat their base.

        A candidate that did a subset no good seldom helps the larger set, and is only tried where `thorough`.
        """
        untried = self.untried(ids, thorough)
        ids, untried = ids[untried > 0], untried[untried > 0]
        self._tried[ids] |= untried
        children, masks, constraints = self.children[ids], self.masks[ids], self._constraints
        bits = BITS[: self.candidate_counts[children].max(initial=0)]
        candidates = self.candidates[children, : len(bits)]
        bases = np.where(masks[:, None] & bits, candidates, -1)
        fitting = constraints.permits_extras(children, bases, candidates)
        owners, slots = np.nonzero((untried[:, None] & bits > 0) & fitting)
        larger, fresh = self._intern(children[owners], masks[owners] | bits[slots])
        batch = requests(children, bases, candidates[owners, slots][fresh], owners[fresh])
        self.scores[larger[fresh]] = self._score.extended(batch)
        gains = self.scores[larger] - self.scores[ids][owners]
        useless = self._useless[ids] & ~untried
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
        ids = ids[np.lexsort((-self.scores[ids], self.children[ids].astype(np.int16)))]
        useful = np.empty(len(ids), bool)
        mark_useful(self.children[ids], self.masks[ids], np.empty(len(ids), np.uint64), useful)
        self._listed[ids] = useful
        return ids[useful]

    def _intern(self, children: np.ndarray, masks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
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
