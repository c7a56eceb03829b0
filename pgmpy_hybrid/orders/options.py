"""The parent sets that the search over orders may choose from.

Each variable has a few *candidate* parents, and an *option* is a set of them, held as a bit for each. A set that scores
no better than one of its subsets can never be chosen (Teyssier and Koller 2005), and is not listed.
"""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from ..graph.dag import Family
from ..graph.matrices import marked
from ..kernels.families import BARRED
from ..kernels.options import LISTED, MASK, STANDING, TRIED, USELESS, list_extensions, note_extensions
from .families import Families, first_of_each

MAX_CANDIDATES = 64  # the bits of a mask
GUESSED_CANDIDATES = 20  # the most that guesses may bring a variable to, or a hub would fill its bits with its children
BITS = np.uint64(1) << np.arange(MAX_CANDIDATES, dtype=np.uint64)
_FIRST_ROOM = 2048  # families
_USELESS_LOSS = 5.0  # nats. A parent that costs a family this much is not tried in its supersets, which saves a fifth


class Options:
    """Only the arcs in `allowed[parent, child]` can become candidates."""

    def __init__(self, families: Families, allowed: np.ndarray) -> None:
        self.families, self._allowed, size = families, allowed, len(allowed)
        self.candidates = np.full((size, MAX_CANDIDATES), -1)  # [child, bit]: the parent, or -1
        self._counts = np.zeros(size, np.int64)  # [child]: its candidates
        self._bit_of: list[dict[int, int]] = [{} for _ in range(size)]  # [child][parent]: its mask
        self.notes = np.zeros((_FIRST_ROOM, STANDING + 1), np.uint64)  # [family]: see `kernels/options.py`

    def admit(self, pairs: Iterable[tuple[int, int]], limit: int = MAX_CANDIDATES) -> None:
        """Make each (parent, child) a candidate arc, if it is allowed and the child has fewer than `limit`."""
        # A memoryview reads and writes single cells quickest.
        bit_of, allowed, candidates, counts = self._bit_of, self._allowed.data, self.candidates.data, self._counts.data
        for parent, child in pairs:
            known = bit_of[child]
            if parent not in known and (count := len(known)) < limit and allowed[parent, child]:
                known[parent], candidates[child, count], counts[child] = 1 << count, parent, count + 1

    def are_candidates(self, children: np.ndarray, parents: np.ndarray) -> np.ndarray:
        """`[i, j]`: is `parents[i, j]` a candidate of `children[i]`?"""
        size = len(self._counts)
        is_candidate = np.zeros((size, size + 1), bool)  # the last column takes the padding
        is_candidate[np.arange(size)[:, None], self.candidates[:, : self._counts.max()]] = True
        return np.asarray(is_candidate[children[:, None], parents])

    def add(self, families: Iterable[Family]) -> np.ndarray:
        """Offer (child, parents) families, and return their numbers. Any with other than candidates is left out."""
        kept, masks = [], []
        for family in families:
            bits, mask = self._bit_of[family[0]], 0
            for parent in family[1]:
                mask |= bits.get(parent, -1)
            if mask >= 0:
                kept.append(family)
                masks.append(mask)
        return self._offer(self.families.number(kept), np.array(masks, np.uint64))

    def add_each_candidate(self, numbers: np.ndarray) -> np.ndarray:
        """Offer these options with each further candidate, even where that does no good. Return those families."""
        families, children = self.families, self.families.children[numbers]
        owners, slots = marked(self.candidates[children] >= 0)
        found = families.extend(children, families.members[numbers], owners, self.candidates[children[owners], slots])
        return self._offer(found.larger, self.notes[numbers[owners], MASK] | BITS[slots])

    def can_grow(self, numbers: np.ndarray) -> np.ndarray:
        """For each of these families, is there a candidate that `extend` would add?"""
        notes = self.notes[numbers]
        closed = notes[:, MASK] | notes[:, TRIED] | notes[:, USELESS]
        return np.asarray(np.bitwise_count(closed) < self._counts[self.families.children[numbers]])

    def extend(self, numbers: np.ndarray) -> np.ndarray:
        """Score these options with each further candidate. Offer, and return, the new ones that beat their base."""
        families, children = self.families, self.families.children[numbers]
        found = np.empty((3, self._counts[children].sum()), np.int64)
        owners, _, extras = found[:, : list_extensions(self.notes, numbers, self.candidates, children, found)]
        _, larger, gains = families.extend(children, families.members[numbers], owners, extras)
        self._keep_up()
        offered, tolerance = np.empty_like(larger), families.score.tolerance
        return offered[: note_extensions(self.notes, numbers, found, larger, gains, tolerance, _USELESS_LOSS, offered)]

    def best_of(self, numbers: np.ndarray, count: int) -> np.ndarray:
        """The `count` highest-scoring of these families, for each child. They are in the order of their children."""
        families = self.families
        return numbers[first_of_each(families.children[numbers], families.scores[numbers], count)]

    def ranked(self) -> np.ndarray:
        """The listed families, by child and then best first."""
        numbers = (self.notes[: self.families.count, STANDING] == LISTED).nonzero()[0]
        children = self.families.children[numbers].astype(np.int16)  # 16 bits sort by radix
        return numbers[np.lexsort((-self.families.scores[numbers], children))]

    def _offer(self, numbers: np.ndarray, masks: np.ndarray) -> np.ndarray:
        self._keep_up()
        self.notes[numbers, MASK], self.notes[numbers, STANDING] = masks, LISTED
        self.notes[BARRED] = 0
        return np.asarray(numbers[numbers != BARRED])

    def _keep_up(self) -> None:
        """Make room for the families that have been numbered since."""
        if self.families.count > len(self.notes):
            notes = np.zeros((2 * self.families.count, STANDING + 1), np.uint64)
            notes[: len(self.notes)] = self.notes
            self.notes = notes
