"""Tests of independence on a table with measurements: the likelihood ratio of two regressions against chi-square."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..runtime.progress import Progress
from ..statistics.counting import requests
from ..statistics.information import Dependence
from ..statistics.regression import any_dependence, any_pair_matrix
from ..statistics.sample import Sample
from .independence import InformationTest, Marginals, Verdicts


@dataclass(frozen=True, kw_only=True)
class MixedTest(InformationTest):
    """Where all of a test's variables are discrete, it is the G-test."""

    known: Sample
    completed: Sample  # the same, if there are no gaps
    is_cheap = True

    def marginal(self) -> Marginals:
        independent, untested = np.zeros((2, *self.information.shape), bool)

        def judge(found: Dependence, x: np.ndarray, y: np.ndarray) -> np.ndarray:
            untested[x, y], independent[x, y] = self._too_sparse(found.area, found.rows), self._separates(found)
            return found.information

        any_pair_matrix(self.known, self.workers, Progress(), judge)
        return Marginals(independent | independent.T, untested | untested.T)

    def conditional(self, x: np.ndarray, y: np.ndarray, given: np.ndarray) -> Verdicts:
        run = np.arange(len(x)) if self.table.is_complete else self._worth_running(x, y, given)
        found = any_dependence(self.known, requests(x[run], given[run], y[run]), self.workers)
        verdicts = Verdicts.unmeasured(len(x))
        verdicts.independent[run], verdicts.vacuous[run] = self._separates(found), found.freedom == 0
        verdicts.information[run] = np.where(found.rows > 0, found.information, np.inf)
        return verdicts

    def _worth_running(self, x: np.ndarray, y: np.ndarray, given: np.ndarray) -> np.ndarray:
        """A test on known values takes a pass over the rows, so the completed ones pick each pair's likeliest set.

        Filled values blur a separator, so that set need only explain half of the pair's information there.
        """
        found = any_dependence(self.completed, requests(x, given, y), self.workers)
        hopeful = np.flatnonzero(self._separates(found) | (found.information < self.information[x, y] / 2))
        hopeful = hopeful[np.argsort((found.total - found.freedom / 2)[hopeful], kind="stable")]
        first_of_pair = np.unique(x[hopeful] * len(self.information) + y[hopeful], return_index=True)[1]
        return np.sort(hopeful[first_of_pair])

    def _separates(self, found: Dependence) -> np.ndarray:
        below = found.information < self._limits(found.freedom, found.rows)
        return np.asarray(below & ~self._too_sparse(found.area, found.rows))
