"""What adding or deleting one arc would gain, for stages 7 to 9."""

from __future__ import annotations

import numpy as np

from ..graph.constraints import Constraints
from ..graph.dag import Family, Parents, without_parent
from ..scores.base import Score
from ..statistics.counting import padded
from .associates import strongest_associates

SHORTLIST = 12  # associates on a shortlist at first. Twice as many measured no better
NEAR_MISS = 6.0  # nats, about the cost of an arc. An addition that falls short by less can pay in another family
_BATCH_FAMILIES = 1 << 19  # bounds the memory of one batch


class ArcGains:
    """Remembers its answers, so that only families that have changed are scored again.

    Trying every variable as a new parent of every other takes n² tables. So each child has a *shortlist*: its strongest
    associates among the pairs that stage 2 found `dependent`, and whatever has been its parent or nearly so.
    """

    def __init__(self, score: Score, constraints: Constraints, information: np.ndarray, dependent: np.ndarray) -> None:
        self.score, self.constraints = score, constraints
        associates = strongest_associates(information, score, constraints.allowed & dependent, SHORTLIST)
        size = constraints.size
        self._shortlist = np.zeros((size, size), bool)  # [child, parent]
        self._shortlist[np.nonzero(associates >= 0)[0], associates[associates >= 0]] = True
        self._additions = np.full((size, size), -np.inf)  # [child, new parent]
        self._added_to: list[tuple[int, ...] | None] = [None] * size  # the parents that each row was scored beside
        self._tried_all = np.zeros(size, bool)  # [child]: its row goes beyond the shortlist
        self._deletions: dict[Family, tuple[float, int]] = {}

    def shortlisted_additions(self, parents: Parents) -> np.ndarray:
        """`[child, new parent]`, even where the arc would close a cycle; -inf where it is barred or was not tried."""
        if parents == self._added_to:
            return self._additions
        changed = np.flatnonzero([old != new for old, new in zip(self._added_to, parents, strict=True)])
        self._additions[changed], self._tried_all[changed], self._added_to = -np.inf, False, list(parents)
        self._try(changed, self._shortlist[changed], parents)
        return self._additions

    def all_additions(self, parents: Parents) -> np.ndarray:
        """Likewise, with every arc tried."""
        self.shortlisted_additions(parents)
        children = np.flatnonzero(~self._tried_all)
        self._try(children, ~self._shortlist[children], parents)
        self._tried_all[:] = True
        return self._additions

    def _try(self, children: np.ndarray, extras: np.ndarray, parents: Parents) -> None:
        """Score `children[i]` with each new parent that the row `extras[i]` marks."""
        size = self.constraints.size
        step = max(1, _BATCH_FAMILIES // size)
        for start in range(0, len(children), step):
            batch = children[start : start + step]
            bases = padded([parents[v] for v in batch.tolist()])
            wanted = extras[start : start + step] & self.constraints.permits_extras(batch, bases, np.arange(size))
            has_parent = np.nonzero(bases >= 0)[0]
            wanted[has_parent, bases[bases >= 0]] = False
            gains = self.score.extension_gains(batch, bases, np.arange(size), wanted)
            self._additions[batch] = np.maximum(self._additions[batch], gains)
            self._shortlist[batch] |= gains > -NEAR_MISS
            self._shortlist[batch[has_parent], bases[bases >= 0]] = True

    def best_deletions(self, parents: Parents) -> list[tuple[float, int]]:
        """For each child, the most that deleting an arc gains, and that arc's parent."""
        new = [family for family in enumerate(parents) if family not in self._deletions]
        self._deletions.update(dict.fromkeys(new, (-np.inf, -1)))
        optional = [(v, p) for v, members in new for p in members if p not in self.constraints.required[v]]
        pairs = [(v, members) for v, p in optional for members in (without_parent(parents[v], p), parents[v])]
        for (v, p), (without_arc, with_arc) in zip(optional, self.score.of(pairs).reshape(-1, 2).tolist(), strict=True):
            self._deletions[v, parents[v]] = max(self._deletions[v, parents[v]], (without_arc - with_arc, p))
        return [self._deletions[family] for family in enumerate(parents)]
