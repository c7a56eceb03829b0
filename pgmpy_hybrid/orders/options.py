"""The parent sets that the search over orders may choose from.

Each variable has a few *candidate* parents, and an *option* is a set of them, held as a bit for each. A set that scores
no better than one of its subsets can never be chosen (Teyssier and Koller 2005), and is not listed.
"""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from ..graph.dag import Family
from ..kernels.families import BARRED
from .families import Families, first_of_each, marked

MAX_CANDIDATES = 64  # the bits of a mask
GUESSED_CANDIDATES = 20  # the most that guesses may bring a variable to, or a hub would fill its bits with its children
BITS = np.uint64(1) << np.arange(MAX_CANDIDATES, dtype=np.uint64)
_FIRST_BITS = np.append(np.uint64(0), BITS.cumsum())  # [count]: the mask of that many candidates
_FIRST_ROOM = 2048  # families
_USELESS_LOSS = 5.0  # nats. A parent that costs a family this much is not tried in its supersets, which saves a fifth


class Options:
    """Only the arcs in `allowed[parent, child]` can become candidates."""

    def __init__(self, families: Families, allowed: np.ndarray) -> None:
        self.families, self._allowed, size = families, allowed, len(allowed)
        self.candidates = np.full((size, MAX_CANDIDATES), -1)  # [child, bit]: the parent, or -1
        self._counts = np.zeros(size, np.int64)  # [child]: its candidates
        self._bit_of: list[dict[int, int]] = [{} for _ in range(size)]  # [child][parent]: its mask
        # The rest is indexed by family, and means something only for those that have been offered.
        self.masks = np.empty(0, np.uint64)
        self.listed = np.empty(0, bool)  # it is not known to be beaten by a subset
        self._offered = np.empty(0, bool)
        self._tried = np.empty(0, np.uint64)  # the candidates that it has been extended by
        self._useless = np.empty(0, np.uint64)  # those that did a subset of it no good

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
        numbers = self.families.number(kept)
        self._offer(numbers, np.array(masks, np.uint64))
        return np.asarray(numbers[numbers != BARRED])

    def untried(self, numbers: np.ndarray) -> np.ndarray:
        """The candidates that `extend` would add to each of these families, as bits."""
        closed = self.masks[numbers] | self._tried[numbers] | self._useless[numbers]
        return np.asarray(_FIRST_BITS[self._counts[self.families.children[numbers]]] & ~closed)

    def extend(self, numbers: np.ndarray) -> np.ndarray:
        """Score these options with each further candidate. Offer, and return, the new ones that beat their base."""
        families, untried = self.families, self.untried(numbers)
        self._tried[numbers] |= untried
        children, masks, useless = families.children[numbers], self.masks[numbers], self._useless[numbers]
        owners, slots = marked(untried[:, None] & BITS[: self._counts.max()] > 0)
        extras, bits = self.candidates[children[owners], slots], BITS[slots]
        _, larger, gains = families.extend(children, families.members[numbers], owners, extras)
        self._keep_up()

        # A parent that says nothing alone can still help beside another, so the empty set condemns none.
        masks = masks[owners]
        np.add.at(useless, owners, bits * ((gains < -_USELESS_LOSS) & (masks > 0)))
        self._useless[larger] |= useless[owners]
        better = ((gains > families.score.tolerance) & ~self._offered[larger]).nonzero()[0]
        self._offer(larger[better], (masks | bits)[better])
        return self.distinct(larger[better])

    def distinct(self, *groups: np.ndarray) -> np.ndarray:
        """The families in any of these groups, in ascending order."""
        is_member = np.zeros(self.families.count, bool)
        for numbers in groups:
            is_member[numbers] = True
        return is_member.nonzero()[0]

    def best_of(self, numbers: np.ndarray, count: int) -> np.ndarray:
        """The `count` highest-scoring of these families, for each child."""
        families = self.families
        return numbers[first_of_each(families.children[numbers], families.scores[numbers], count)]

    def ranked(self) -> np.ndarray:
        """The listed families, by child and then best first."""
        numbers = self.listed.nonzero()[0]
        children = self.families.children[numbers].astype(np.int16)  # 16 bits sort by radix
        return numbers[np.lexsort((-self.families.scores[numbers], children))]

    def _offer(self, numbers: np.ndarray, masks: np.ndarray) -> None:
        self._keep_up()
        self.masks[numbers] = masks
        self.listed[numbers] = self._offered[numbers] = True
        self.listed[BARRED] = False

    def _keep_up(self) -> None:
        """Make room for the families that have been numbered since."""
        if self.families.count > len(self.masks):
            more = max(2 * self.families.count, _FIRST_ROOM) - len(self.masks)
            self.masks, self.listed, self._offered, self._tried, self._useless = (
                np.concatenate([old, np.zeros(more, old.dtype)])
                for old in (self.masks, self.listed, self._offered, self._tried, self._useless)
            )
