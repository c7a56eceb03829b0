"""The built-in scores of discrete families, from the counting kernel."""

from __future__ import annotations

import math

import numpy as np

from ..kernels.measure import Requests
from ..kernels.reduce import BDEU, DIRICHLET, PENALISED
from ..runtime.workers import Workers
from ..statistics.counting import measure_all
from ..statistics.measures import new_measure
from ..statistics.table import Table
from .priors import arc_costs, default_priors, uniform_priors
from .tables import TableScore

SCORE_NAMES = ("map-mdl", "bic-d", "aic-d", "bdeu", "k2")
BDEU_SAMPLE_SIZE = 10  # pgmpy's default


class CountedScore(TableScore):
    """One of `SCORE_NAMES`, from the counting kernel."""

    def __init__(self, name: str, table: Table, workers: Workers, max_cells: float = math.inf) -> None:
        super().__init__(table, max_cells)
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
