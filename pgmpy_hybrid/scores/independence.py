"""Tests of independence: what stage 2 asks of one, and the one for discrete data.

The G-test compares 2N·I(X;Y|Z) with chi-square. Leaving empty rows and columns out of the degrees of freedom, and
giving no verdict on under five rows a cell, follow Tsamardinos, Brown and Aliferis (2006). Ruling tests out from the
pairwise information, without counting them, is our own.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple, Protocol

import numpy as np
from scipy.special import chdtri

from ..runtime.progress import Progress
from ..runtime.workers import Workers
from ..statistics.counting import requests
from ..statistics.information import Dependence, dependence, pair_matrix
from ..statistics.table import Table

SIGNIFICANCE_LEVEL = 0.01
_ROWS_PER_CELL = 5  # with fewer, chi-square no longer describes G
_LEAST_FILL = 0.5  # a table counts as at least this share of its cells, so that hopeless ones need no counting
_SYNERGY = 1.5  # several variables can say more together than the sum of what each says


class Marginals(NamedTuple):
    """Symmetric `[variable, variable]` matrices, which the caller may change."""

    independent: np.ndarray  # bool
    untested: np.ndarray  # bool: too few rows hold the pair


class Verdicts(NamedTuple):
    """Arrays with an entry for each test."""

    independent: np.ndarray  # bool
    information: np.ndarray  # nats; infinite where nothing was measured
    vacuous: np.ndarray  # bool: the set fixes one end's value, so it would separate that end from anything


class IndependenceTest(Protocol):
    @property
    def information(self) -> np.ndarray:
        """`[variable, variable]`: the mutual information."""

    def marginal(self) -> Marginals:
        """Test every pair, given nothing."""

    def conditional(self, x: np.ndarray, y: np.ndarray, given: np.ndarray) -> Verdicts:
        """Test `x[i]` and `y[i]` given `given[i]`, which is padded with -1."""


@dataclass(frozen=True)
class InformationTest:
    """A G-test or, with `threshold`, a fixed limit in nats on the mutual information.

    Where `table` has holes, each test rests on the rows that hold all its variables.
    """

    table: Table
    information: np.ndarray
    workers: Workers
    significance_level: float = SIGNIFICANCE_LEVEL
    threshold: float | None = None

    def marginal(self) -> Marginals:
        if not self.table.is_complete:
            return self._marginal_with_holes()
        # Pairs with the same numbers of states share a limit.
        sizes, kinds = np.unique(self._seen_states[:-1], return_inverse=True)
        sparse = self._too_sparse(np.outer(sizes, sizes), self.table.sample_size)
        limits = np.where(sparse, -1, self._limits(np.outer(sizes - 1, sizes - 1), self.table.sample_size))
        return Marginals(self.information < limits[kinds][:, kinds], sparse[kinds][:, kinds])

    def _marginal_with_holes(self) -> Marginals:
        independent, untested = np.zeros((2, *self.information.shape), bool)

        def judge(found: Dependence, x: np.ndarray, y: np.ndarray) -> np.ndarray:
            untested[x, y] = sparse = self._too_sparse(self._seen_states[x] * self._seen_states[y], found.rows)
            independent[x, y] = ~sparse & (found.information < self._limits(found.freedom, found.rows))
            return found.information

        pair_matrix(self.table, self.workers, Progress(), judge)
        return Marginals(independent | independent.T, untested | untested.T)

    def conditional(self, x: np.ndarray, y: np.ndarray, given: np.ndarray) -> Verdicts:
        states, all_rows = self._seen_states, self.table.sample_size
        strata = states[given].prod(axis=1)  # the padding reads the last entry, which is 1
        least_cells = strata * states[x] * states[y] * _LEAST_FILL
        hopeful = ~self._too_sparse(least_cells, all_rows)
        if self.table.is_complete:  # the bound needs every pair measured on the same rows
            most_freedom = strata * (states[x] - 1) * (states[y] - 1)
            hopeful &= self._least_information(x, y, given) < self._limits(most_freedom, all_rows)
        verdicts = Verdicts(np.zeros(len(x), bool), np.full(len(x), np.inf), np.zeros(len(x), bool))
        if not len(run := np.flatnonzero(hopeful)):
            return verdicts
        found = dependence(self.table, requests(x[run], given[run], y[run]), self.workers)
        sparse = self._too_sparse(np.maximum(found.area, least_cells[run]), found.rows)
        verdicts.independent[run] = ~sparse & (found.information < self._limits(found.freedom, found.rows))
        verdicts.information[run] = np.where(found.rows > 0, found.information, np.inf)
        verdicts.vacuous[run] = found.freedom == 0
        return verdicts

    def _least_information(self, x: np.ndarray, y: np.ndarray, given: np.ndarray) -> np.ndarray:
        """I(X;Y|Z) >= I(X;Y) - min(I(X;Z), I(Y;Z)). For several variables, I(X;Z) is guessed from what each says."""
        present = given >= 0
        about_x, about_y = ((self.information[end[:, None], given] * present).sum(axis=1) for end in (x, y))
        explained = np.minimum(about_x, about_y) * np.where(present.sum(axis=1) > 1, _SYNERGY, 1)
        return np.asarray(self.information[x, y] - explained)

    @cached_property
    def _seen_states(self) -> np.ndarray:
        """`[variable]`: how many of its states occur."""
        table = self.table
        is_state = np.arange(len(table.totals)) - table.first_state[table.owners] < table.states[table.owners]
        return np.bincount(table.owners, is_state & (table.totals > 0))

    def _limits(self, freedom: np.ndarray, rows: np.ndarray | float) -> np.ndarray:
        """The information below which a table shows independence."""
        if self.threshold is not None:
            return np.full(freedom.shape, self.threshold)
        distinct = np.unique(freedom)
        critical = np.array([_critical_value(value, self.significance_level) for value in distinct.tolist()])
        return np.asarray(critical[distinct.searchsorted(freedom)] / (2 * np.maximum(rows, 1e-300)))

    def _too_sparse(self, cells: np.ndarray, rows: np.ndarray | float) -> np.ndarray:
        """A fixed threshold needs only some row."""
        return np.asarray((rows <= 0) | (_ROWS_PER_CELL * cells > rows) & (self.threshold is None))


@lru_cache(maxsize=1 << 14)
def _critical_value(freedom: float, significance_level: float) -> float:
    return float(chdtri(max(freedom, 1), significance_level))
