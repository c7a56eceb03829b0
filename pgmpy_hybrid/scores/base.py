"""All that the search knows of the data's kind: a decomposable score, in nats, where higher is better.

A description length in bits is -score / ln 2. A family is a child and its parents. Many families are asked for at once,
as a few *bases* (parent sets, padded with -1) that are each extended by one *extra* parent at a time.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from ..graph.constraints import TableLimit
from ..kernels.measure import Requests
from ..statistics.counting import padded, requests


class Score(ABC):
    """Scores families, and says which ones it can model."""

    is_cheap = False  # a family needs no pass over the rows, so the search need not spare any

    def __init__(self, rows: np.ndarray, limit: TableLimit, promising: TableLimit) -> None:
        self.rows = rows  # [child]: the rows that its families are scored on
        self.mean_rows = float(rows.sum()) / max(len(rows), 1)
        self.limit = limit  # the admissible families; the search asks for no others
        self.promising = promising  # those of them that are worth scoring on a mere guess
        self.nothing = len(rows)  # as an extra, it leaves the base as it is
        self.tolerance = 1e-9 + 1e-12 * float(rows.max(initial=0))  # smaller differences are rounding

    @abstractmethod
    def extended(self, batch: Requests) -> np.ndarray:
        """The score of each child with its base and one extra parent."""

    @abstractmethod
    def chance(self, children: slice) -> np.ndarray:
        """`[child, variable]`: the rows times mutual information that chance seldom exceeds."""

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

    def hopeful(self, children: np.ndarray, bases: np.ndarray) -> np.ndarray:
        """`[i, variable]`: False where a quick look shows that it is of no use to `children[i]` beside its base."""
        return np.ones((len(children), self.nothing), bool)
