"""Decomposable scores, in nats, where higher is better. A description length in bits is -score / ln 2."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from ..kernels.count_types import Requests
from ..kernels.counts import BDEU, DIRICHLET, PENALISED
from ..runtime.workers import Workers
from ..statistics.counting import measure_all, new_measure, padded, requests
from ..statistics.table import Table
from .priors import arc_costs, default_priors, uniform_priors

SCORE_NAMES = ("map-mdl", "bic-d", "aic-d", "bdeu", "k2")
BDEU_SAMPLE_SIZE = 10  # pgmpy's default


class Score(ABC):
    """Scores families in batches. The variable `nothing` extends a parent set without changing it."""

    def __init__(self, table: Table) -> None:
        self.nothing = table.nothing
        self.sample_size = table.sample_size
        # Smaller differences are rounding.
        self.tolerance = 1e-9 + 1e-12 * table.sample_size

    @abstractmethod
    def extended(self, batch: Requests) -> np.ndarray:
        """The score of each child with its parents and one extra parent."""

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

    def total(self, parents: Sequence[Sequence[int]]) -> float:
        return math.fsum(self.families(range(len(parents)), parents))


class CountedScore(Score):
    """One of `SCORE_NAMES`, from the counting kernel."""

    def __init__(self, name: str, table: Table, workers: Workers) -> None:
        super().__init__(table)
        self._table, self._workers = table, workers
        self._arc_costs = np.zeros(table.variables + 1)  # the last serves both `nothing` and the padding of -1
        if name == "map-mdl":
            self._measure = new_measure(table, DIRICHLET, priors=default_priors(table))
            self._arc_costs[:-1] = arc_costs(table.states[:-1])
        elif name == "k2":
            self._measure = new_measure(table, DIRICHLET, priors=uniform_priors(table))
        elif name == "bdeu":
            self._measure = new_measure(table, BDEU, BDEU_SAMPLE_SIZE)
        else:
            per_parameter = {"bic-d": 0.5 * math.log(max(table.sample_size, 1)), "aic-d": 1.0}[name]
            self._measure = new_measure(table, PENALISED, per_parameter)

    def extended(self, batch: Requests) -> np.ndarray:
        fit = measure_all(self._table, batch, self._measure, self._workers)[0]
        base_costs = self._arc_costs[batch.parents].sum(axis=1).repeat(batch.starts[1:] - batch.starts[:-1])
        return fit - (base_costs + self._arc_costs[batch.extras])

    def gains(self, batch: Requests) -> np.ndarray:
        """What each extra adds to its base's score, with both measured on the rows that hold child and extra."""
        with_extra, without = (
            measure_all(self._table, batch, self._measure._replace(ignore_extra=ignore), self._workers)[0]
            for ignore in (False, True)
        )
        return with_extra - without - self._arc_costs[batch.extras]
