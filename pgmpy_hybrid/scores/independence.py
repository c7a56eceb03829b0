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

from ..kernels.measure import Requests
from ..runtime.progress import Progress
from ..runtime.workers import Workers
from ..statistics.information import Dependence, dependence, pair_matrix
from ..statistics.table import Table

SIGNIFICANCE_LEVEL = 0.01
_ROWS_PER_CELL = 5  # with fewer, chi-square no longer describes G
_LEAST_FILL = 0.5  # a table counts as at least this share of its cells, so that hopeless ones need no counting
_LISTED_FREEDOM = 2048  # nearly all tests have fewer degrees, and their critical values take 2 ms to list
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

    @classmethod
    def unmeasured(cls, tests: int) -> Verdicts:
        return cls(np.zeros(tests, bool), np.full(tests, np.inf), np.zeros(tests, bool))


class IndependenceTest(Protocol):
    @property
    def is_cheap(self) -> bool:
        """A test needs no pass over the rows."""

    @property
    def information(self) -> np.ndarray:
        """`[variable, variable]`: the mutual information."""

    def marginal(self) -> Marginals:
        """Test every pair, given nothing."""

    def conditional(self, x: np.ndarray, y: np.ndarray, given: np.ndarray) -> Verdicts:
        """Test `x[i]` and `y[i]` given `given[i]`, which is padded with -1 at its end."""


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
    is_cheap = False

    def marginal(self) -> Marginals:
        if not self.table.is_complete:
            return self._marginal_with_holes()
        # Pairs with the same numbers of states share a limit.
        states, rows = self._seen_states[:-1], self.table.sample_size
        sizes = np.array(sorted(set(states.tolist())))
        kinds, sparse = sizes.searchsorted(states), self._too_sparse(sizes[:, None] * sizes, rows)
        limits = np.where(sparse, -1, self._limits((sizes[:, None] - 1) * (sizes - 1), rows))
        return Marginals(self.information < limits.take(kinds, 1)[kinds], sparse.take(kinds, 1)[kinds])

    def _marginal_with_holes(self) -> Marginals:
        independent, untested = np.zeros((2, *self.information.shape), bool)

        def judge(found: Dependence, x: np.ndarray, y: np.ndarray) -> np.ndarray:
            untested[x, y] = sparse = self._too_sparse(self._seen_states[x] * self._seen_states[y], found.rows)
            independent[x, y] = ~sparse & (found.information < self._limits(found.freedom, found.rows))
            return found.information

        pair_matrix(self.table, self.workers, Progress(), judge)
        return Marginals(independent | independent.T, untested | untested.T)

    def conditional(self, x: np.ndarray, y: np.ndarray, given: np.ndarray) -> Verdicts:
        states, all_rows, members = self._seen_states, self.table.sample_size, given.T.copy()
        strata, x_states, y_states = states[members].prod(axis=0), states[x], states[y]  # the padding reads a 1
        least_cells = strata * x_states * y_states * _LEAST_FILL
        hopeful = ~self._too_sparse(least_cells, all_rows)
        if self.table.is_complete:  # the bound needs every pair measured on the same rows
            most_freedom = strata * (x_states - 1) * (y_states - 1)
            hopeful &= self._least_information(x, y, members) < self._limits(most_freedom, all_rows)
        verdicts, run = Verdicts.unmeasured(len(x)), hopeful.nonzero()[0]
        if len(run):
            found = dependence(self.table, Requests(x[run], given[run], np.arange(len(run) + 1), y[run]), self.workers)
            information = found.information
            sparse = self._too_sparse(np.maximum(found.area, least_cells[run]), found.rows)
            verdicts.independent[run] = ~sparse & (information < self._limits(found.freedom, found.rows))
            verdicts.information[run] = np.where(found.rows > 0, information, np.inf)
            verdicts.vacuous[run] = found.freedom == 0
        return verdicts

    def _least_information(self, x: np.ndarray, y: np.ndarray, members: np.ndarray) -> np.ndarray:
        """I(X;Y|Z) >= I(X;Y) - min(I(X;Z), I(Y;Z)). For several variables, I(X;Z) is guessed from what each says."""
        present = members >= 0
        about_x, about_y = self.information[x, members] * present, self.information[y, members] * present
        explained = np.minimum(about_x.sum(axis=0), about_y.sum(axis=0))
        if len(members) > 1:
            explained[present[1]] *= _SYNERGY
        return np.asarray(self.information[x, y] - explained)

    @cached_property
    def _seen_states(self) -> np.ndarray:
        """`[variable]`: how many of its states occur."""
        table = self.table
        totals = np.concatenate([[0], (table.totals > 0).cumsum()])
        return np.asarray(totals[table.first_state + table.states] - totals[table.first_state], float)

    def _limits(self, freedom: np.ndarray, rows: np.ndarray | float) -> np.ndarray:
        """The information below which a table shows independence."""
        if self.threshold is not None:
            return np.full(freedom.shape, self.threshold)
        listed = _critical_values(self.significance_level)
        critical = listed.take(freedom.astype(np.int64), mode="clip")
        if (is_large := freedom >= _LISTED_FREEDOM).any():
            distinct, places = np.unique(freedom[is_large], return_inverse=True)
            critical[is_large] = chdtri(distinct, self.significance_level)[places]
        return np.asarray(critical / (2 * np.maximum(rows, 1e-300)))

    def _too_sparse(self, cells: np.ndarray, rows: np.ndarray | float) -> np.ndarray:
        """A fixed threshold needs only some row."""
        return np.asarray(np.maximum(cells * (_ROWS_PER_CELL if self.threshold is None else 0), 1e-300) > rows)


@lru_cache(maxsize=8)
def _critical_values(significance_level: float) -> np.ndarray:
    """`[degrees of freedom]`, of which there is taken to be at least one."""
    return np.asarray(chdtri(np.arange(_LISTED_FREEDOM).clip(1), significance_level))
