"""Every family that a search has scored, by number. Stages 3 to 9 share them, so none is scored twice."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ..graph.constraints import Constraints
from ..graph.dag import Family, Parents
from ..kernels.families import BARRED, CHILD, FIRST_PARENT, Register, number_families
from ..kernels.measure import Requests
from ..kernels.options import keep_first
from ..scores.base import Score
from ..statistics.counting import padded

BARRED_SCORE = -1e300  # finite, so that a difference of two is still a number
_USUAL_FAMILIES = 256  # a variable, which is enough for most searches
_USUAL_PARENTS = 5  # a family's row then fills one cache line
_NONE = np.empty(0, np.int64)


class Extended(NamedTuple):
    """Families, by number, and what each extra parent adds to the score of its base."""

    bases: np.ndarray  # [base]
    larger: np.ndarray  # [extra]
    gains: np.ndarray  # [extra]


class Families:
    """Numbers and scores families. Those that the limits or the knowledge bar are all `BARRED`, and never scored."""

    def __init__(self, score: Score, constraints: Constraints) -> None:
        self.score, self.constraints, size = score, constraints.under(score.limit), constraints.size
        self.count, capacity = 1, 1 << (_USUAL_FAMILIES * size).bit_length()
        self.scores = np.empty(capacity)
        self.scores[BARRED] = BARRED_SCORE
        self._parents: dict[int, tuple[int, ...]] = {}  # the families that have been spelled out
        self._register = Register(
            rows=np.empty((capacity, FIRST_PARENT + _USUAL_PARENTS), np.int64),
            chains=np.zeros(capacity, np.int32),
            salts=_salts(size),
            allowed=np.ascontiguousarray(constraints.allowed),
            states=np.array([*score.limit.states.tolist(), 1], float),
            max_indegree=constraints.max_indegree,
            max_cells=float(score.limit.max_cells),
        )
        self._register.rows[BARRED] = -1

    @property
    def children(self) -> np.ndarray:
        """`[family]`"""
        return self._register.rows[:, CHILD]

    @property
    def members(self) -> np.ndarray:
        """`[family, place]`: its parents in any order, padded with -1."""
        return self._register.rows[:, FIRST_PARENT:]

    def parents(self, family: int) -> tuple[int, ...]:
        if family not in self._parents:
            self._parents[family] = tuple(sorted([p for p in self.members[family].tolist() if p >= 0]))
        return self._parents[family]

    def number(self, families: Sequence[Family]) -> np.ndarray:
        """Of (child, parents) pairs."""
        if not families:
            return _NONE
        children = np.array([v for v, _ in families], np.int64)
        return self.extend(children, padded([members for _, members in families]), _NONE, _NONE).bases

    def extend(
        self,
        children: np.ndarray,
        bases: np.ndarray,
        owners: np.ndarray,
        extras: np.ndarray,
        *,
        on_a_guess: bool = False,
        keep: bool = True,
    ) -> Extended:
        """Score each child with its base, which is padded with -1, and base `owners[k]` with `extras[k]` added.

        `owners` ascends. `on_a_guess` bars the extensions that are not promising. Without `keep`, only the gains last.
        """
        count, asked = self.count, len(children) + len(extras)
        self._make_room(count + asked, bases)
        numbers, new_extras = np.empty((2, asked), np.int64)
        starts = np.empty(len(children) + 1, np.int64)
        cells = float((self.score.promising if on_a_guess else self.score.limit).max_cells)
        arguments = children, bases, owners, extras, cells, keep, numbers, starts, new_extras
        if new := number_families(self._register, count, *arguments):
            self.scores[count : count + new] = self.score.extended(Requests(children, bases, starts, new_extras[:new]))
            self.count += new * keep
        scores, split = self.scores[numbers], len(children)
        return Extended(numbers[:split], numbers[split:], scores[split:] - scores[owners])

    def total(self, parents: Parents) -> float:
        numbers = self.number(list(enumerate(parents)))
        return math.fsum(self.scores[numbers].tolist())

    def better(self, present: Parents, other: Parents) -> Parents:
        """`other` only if it gains more than rounding could."""
        return other if self.total(other) > self.total(present) + self.score.tolerance else present

    def _make_room(self, families: int, bases: np.ndarray) -> None:
        """For this many families in all, and for the extensions of these bases."""
        rows = self._register.rows
        capacity, columns = rows.shape
        if FIRST_PARENT + bases.shape[1] >= columns and np.count_nonzero(bases[:, columns - FIRST_PARENT - 1 :] >= 0):
            columns = FIRST_PARENT + bases.shape[1] + 1
        if families > capacity:
            capacity = 2 * families
        if (capacity, columns) != rows.shape:
            larger, scores = np.empty((capacity, columns), np.int64), np.empty(capacity)
            larger[: self.count, : rows.shape[1]], larger[: self.count, rows.shape[1] :] = rows[: self.count], -1
            scores[: self.count] = self.scores[: self.count]
            self._register, self.scores = self._register._replace(rows=larger), scores


@lru_cache(maxsize=8)
def _salts(size: int) -> np.ndarray:
    salts = np.random.default_rng(0).integers(-(2**63), 2**63, (2, size + 1))
    salts[:, -1] = 0  # `nothing` leaves a key as it is
    return salts


def first_of_each(groups: np.ndarray, priority: np.ndarray, count: int) -> np.ndarray:
    """The indices of the `count` highest priorities in each group. `groups` ascends."""
    kept = np.empty(len(groups), np.int64)
    return kept[: keep_first(groups, priority, count, kept)]
