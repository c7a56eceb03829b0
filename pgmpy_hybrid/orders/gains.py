"""What adding or deleting one arc would gain, for stages 7 to 9."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..graph.dag import Family, Parents, without_parent
from ..graph.matrices import marked
from ..statistics.counting import padded
from .associates import Associates
from .families import Families, first_of_each

SHORTLIST = 12  # associates on a shortlist at first. Twice as many measured no better
NEAR_MISS = 6.0  # nats, about the cost of an arc. An addition that falls short by less can pay in another family
_NEAR_MISSES = 24  # the most that one family may bring in. On a few rows, nearly every variable is one
_BATCH_PAIRS = 1 << 18  # bounds the memory of one batch
_KEPT_FAMILIES = 1 << 13  # a batch of more is scored and forgotten, since few of its families will be wanted again


class Additions(NamedTuple):
    """Arrays with an entry for each new arc, even one that would close a cycle."""

    children: np.ndarray
    parents: np.ndarray
    gains: np.ndarray


class ArcGains:
    """Trying every variable as a new parent of every other takes n² tables. So each child has a *shortlist*.

    That is its strongest associates among the pairs that stage 2 found `dependent`, and whatever has been its parent
    or nearly so.
    """

    def __init__(self, families: Families, associates: Associates, dependent: np.ndarray) -> None:
        self.families, self.associates, self.tolerance = families, associates, families.score.tolerance
        strongest = associates.strongest(families.constraints.allowed & dependent, SHORTLIST)
        self._everyone = np.arange(len(strongest))
        self._shortlist = np.zeros((len(strongest), len(strongest) + 1), bool)  # [child, parent], and the padding
        self._shortlist[self._everyone[:, None], strongest] = True
        self._shortlisted: tuple[Parents, Additions] | None = None  # the last answer
        self._searched: set[Family] = set()  # those beside which every variable has been tried
        self._deletions: dict[Family, int] = {}

    def shortlisted_additions(self, parents: Parents) -> Additions:
        if self._shortlisted is None or self._shortlisted[0] != parents:
            bases = padded(parents)
            self._shortlist[self._everyone[:, None], bases] = True
            self._shortlist[:, -1] = False
            children, extras = marked(self._shortlist)
            gains = self.families.extend(self._everyone, bases, children, extras).gains
            self._shortlisted = list(parents), Additions(children, extras, gains)
        return self._shortlisted[1]

    def lengthen_shortlists(self, parents: Parents) -> bool:
        """Try all other variables, and shortlist those that gain or nearly do. Say whether any gains."""
        children = [v for v, members in enumerate(parents) if (v, members) not in self._searched]
        self._searched.update(enumerate(parents))
        step, any_gains = 1 + _BATCH_PAIRS // len(parents), False
        for start in range(0, len(children), step):
            part = children[start : start + step]
            batch, bases = np.array(part), padded([parents[v] for v in part])
            owners, extras = marked(self.families.score.hopeful(batch, bases) & ~self._shortlist[batch, :-1])
            gains = self.families.extend(batch, bases, owners, extras, keep=len(extras) <= _KEPT_FAMILIES).gains
            near = (gains > -NEAR_MISS).nonzero()[0]
            gaining = near[gains[near] > self.tolerance]
            found = np.concatenate([gaining, near[first_of_each(owners[near], gains[near], _NEAR_MISSES)]])
            self._shortlist[batch[owners[found]], extras[found]] = True
            self._shortlisted, any_gains = None, any_gains or len(gaining) > 0
        return any_gains

    def best_deletions(self, parents: Parents) -> list[int]:
        """For each child, the parent whose deletion gains most, or -1 where none gains."""
        if new := [family for family in enumerate(parents) if family not in self._deletions]:
            self._deletions.update(dict.fromkeys(new, -1))
            required = self.families.constraints.required
            optional = [(v, p) for v, members in new for p in members if p not in required[v]]
            children, extras = np.array(optional, np.int64).reshape(-1, 2).T.copy()
            bases = padded([without_parent(parents[v], p) for v, p in optional])
            losses = self.families.extend(children, bases, np.arange(len(optional)), extras).gains
            wasteful = (losses < -self.tolerance).nonzero()[0]
            for i in wasteful[(-losses[wasteful]).argsort(kind="stable")].tolist():  # the worst is written last
                child, parent = optional[i]
                self._deletions[child, parents[child]] = parent
        return [self._deletions[family] for family in enumerate(parents)]
