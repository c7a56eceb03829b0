"""Turn `scoring_method` into a score."""

from __future__ import annotations

import math
from collections.abc import Hashable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from ..kernels.measure import Requests
from ..runtime.arguments import choice, listing
from ..runtime.workers import Workers
from ..scores.base import Score
from ..scores.counted import SCORE_NAMES, CountedScore
from ..scores.tables import TableScore
from ..statistics.table import Table


def checked_method(scoring_method: Any, labels: Sequence[Hashable]) -> Any:
    if isinstance(scoring_method, type) or not hasattr(scoring_method, "local_score"):
        return choice("scoring_method", scoring_method, SCORE_NAMES, ", or a pgmpy score object such as BDs(data)")
    known = set(getattr(scoring_method, "variables", labels))
    if absent := [label for label in labels if label not in known]:
        raise ValueError(f"scoring_method was built on data without the columns {listing(absent)}.")
    return scoring_method


def new_score(
    method: Any, table: Table, labels: Sequence[Hashable], workers: Workers, max_cells: float = math.inf
) -> Score:
    if isinstance(method, str):
        return CountedScore(method, table, workers, max_cells)
    return PgmpyScore(method, table, labels, max_cells)


class PgmpyScore(TableScore):
    """A pgmpy score object, which counts its own data one family at a time."""

    def __init__(self, method: Any, table: Table, labels: Sequence[Hashable], max_cells: float) -> None:
        super().__init__(table, max_cells)
        self._method, self._labels = method, labels
        self._arc_prior = method.structure_prior_ratio("+") if hasattr(method, "structure_prior_ratio") else 0.0
        self._known: dict[tuple[int, tuple[int, ...]], float] = {}

    def extended(self, batch: Requests) -> np.ndarray:
        bases = zip(batch.children.tolist(), batch.parents.tolist(), pairwise(batch.starts.tolist()), strict=True)
        return np.array(
            [
                self._family(child, tuple(sorted(p for p in (*parents, extra) if 0 <= p != self.nothing)))
                for child, parents, (low, high) in bases
                for extra in batch.extras[low:high].tolist()
            ],
            float,
        )

    def _family(self, child: int, parents: tuple[int, ...]) -> float:
        if (child, parents) not in self._known:
            label, given = self._labels[child], tuple(self._labels[p] for p in parents)
            value = self._method.local_score(label, given)
            if not np.isfinite(value):
                raise ValueError(f"scoring_method must give finite scores; got {value} for {label!r} given {given}.")
            self._known[child, parents] = value + self._arc_prior * len(parents)
        return self._known[child, parents]
