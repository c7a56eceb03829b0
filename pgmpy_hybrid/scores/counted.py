"""The built-in scores of discrete families, from the counting kernel."""

from __future__ import annotations

import math
from functools import cached_property

import numpy as np

from ..kernels.measure import Requests, charge_arcs
from ..kernels.reduce import BDEU, BDS, BIC, DIRICHLET, PENALISED
from ..runtime.workers import Workers
from ..statistics.counting import measure_all
from ..statistics.measures import new_measure
from ..statistics.screen import Screen
from ..statistics.table import Table
from .priors import SPARSENESS_FEE, arc_costs, default_priors, uniform_priors
from .tables import TableScore

DEFAULT_SCORE = "map-mdl"
_EQUIVALENT_SAMPLE_SIZE = 10  # pgmpy's default
# The kind of measure, and its constant.
_PLAIN_SCORES = {
    "bic-d": (BIC, 0),
    "aic-d": (PENALISED, 1),
    "ll-d": (PENALISED, 0),
    "bdeu": (BDEU, _EQUIVALENT_SAMPLE_SIZE),
    "bds": (BDS, _EQUIVALENT_SAMPLE_SIZE),
}
SCORE_NAMES = (DEFAULT_SCORE, *_PLAIN_SCORES, "k2")


class CountedScore(TableScore):
    """One of `SCORE_NAMES`, from the counting kernel."""

    def __init__(self, name: str, table: Table, workers: Workers, max_cells: float = math.inf) -> None:
        super().__init__(table, max_cells)
        self._name, self._table, self._workers = name, table, workers
        self._arc_costs = np.zeros(table.variables + 1)  # the last serves both `nothing` and the padding of -1
        self._family_cost = 0.0
        if name == DEFAULT_SCORE:
            self._measure = new_measure(table, DIRICHLET, SPARSENESS_FEE, default_priors(table))
            self._arc_costs[:-1] = arc_costs(table.states[:-1])
        elif name == "k2":
            self._measure = new_measure(table, DIRICHLET, priors=uniform_priors(table))
        else:
            self._measure = new_measure(table, *_PLAIN_SCORES[name])
        if name == "bds":  # its prior on graphs costs a bit for each pair, and another for each arc
            self._arc_costs[:-1], self._family_cost = math.log(2), (table.variables - 1) / 2 * math.log(2)

    def extended(self, batch: Requests) -> np.ndarray:
        scores = measure_all(self._table, batch, self._measure, self._workers)[0]
        charge_arcs(batch, self._arc_costs, self._family_cost, scores)
        return np.asarray(scores)

    def hopeful(self, children: np.ndarray, bases: np.ndarray) -> np.ndarray:
        return self._screen.dependent(children, bases) if self._screen else super().hopeful(children, bases)

    @cached_property
    def _screen(self) -> Screen | None:
        """Under the other scores, a parent can gain though it says little more than chance would."""
        is_strict = self._name == DEFAULT_SCORE
        return Screen(self._table, self._workers) if is_strict and Screen.suits(self._table) else None

    def gains(self, batch: Requests) -> np.ndarray:
        """What each extra adds to its base's score, with both measured on the rows that hold them all."""
        with_extra, without = (
            measure_all(self._table, batch, self._measure._replace(ignore_extra=ignore), self._workers)[0]
            for ignore in (False, True)
        )
        return with_extra - without - self._arc_costs[batch.extras]
