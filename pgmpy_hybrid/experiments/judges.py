"""A score and a test that judge each variable by its own rows."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..kernels.measure import Requests
from ..runtime.workers import Workers
from ..scores.base import Score
from ..scores.independence import IndependenceTest, Marginals, Verdicts
from ..statistics.counting import owners_of, part_of, requests
from ..statistics.regression import tested_dependence
from ..statistics.sample import Sample
from .design import ALL_ROWS, NO_ROWS, Design

ARC_WITHOUT_ROWS = 1.0  # nats. Any cost would do: it keeps out the parents for which no row speaks


class OwnRowsScore(Score):
    """`scores[group]` is built on that group's own rows."""

    def __init__(self, design: Design, scores: list[Score]) -> None:
        self._design, self._scores, whole = design, scores, scores[ALL_ROWS]
        rows = np.zeros(len(design.groups))
        for group, variables in design.split(np.arange(len(rows))):
            rows[variables] = scores[group].rows[variables]
        super().__init__(rows, whole.limit, whole.promising)
        self.is_cheap = whole.is_cheap

    def extended(self, batch: Requests) -> np.ndarray:
        owners = owners_of(batch)
        sizes = (batch.parents >= 0).sum(axis=1)[owners] + (batch.extras != self.nothing)
        values = -ARC_WITHOUT_ROWS * sizes
        for group, places in self._design.split(batch.children[owners]):
            values[places] = self._scores[group].extended(part_of(batch, owners, places))
        return np.asarray(values)

    def chance(self, children: slice) -> np.ndarray:
        return self._scores[ALL_ROWS].chance(children)


@dataclass(frozen=True)
class OwnRowsTest:
    """Separates a pair only if the own rows of each end do, since either end could be the child.

    On all rows together, those in which the child was set could hide an arc. An edge that this test keeps in vain is
    one for stage 8 to delete.
    """

    design: Design
    tests: list[IndependenceTest]  # [group]
    information: np.ndarray

    @property
    def is_cheap(self) -> bool:
        return self.tests[ALL_ROWS].is_cheap

    def marginal(self) -> Marginals:
        independent, untested = self.tests[ALL_ROWS].marginal()
        is_set = self.design.groups != ALL_ROWS
        x, y = np.nonzero(np.triu(is_set | is_set[:, None], 1))
        independent[x, y] = independent[y, x] = self.conditional(x, y, np.empty((len(x), 0), np.int64)).independent
        untested[x, y] = untested[y, x] = False
        return Marginals(independent, untested)

    def conditional(self, x: np.ndarray, y: np.ndarray, given: np.ndarray) -> Verdicts:
        groups = self.design.groups
        verdicts = Verdicts(np.ones(len(x), bool), np.zeros(len(x)), np.zeros(len(x), bool))
        for end, asked in ((x, np.arange(len(x))), (y, np.flatnonzero(groups[x] != groups[y]))):
            for group, places in self.design.split(end[asked]):
                run = asked[places]
                found = self.tests[group].conditional(x[run], y[run], given[run])
                verdicts.independent[run] &= found.independent
                verdicts.information[run] = np.maximum(verdicts.information[run], found.information)
                verdicts.vacuous[run] |= found.vacuous
        return verdicts


def own_information(design: Design, samples: list[Sample], pooled: np.ndarray, workers: Workers) -> np.ndarray:
    """`[child, variable]`: the mutual information on the child's own rows. `pooled` is that of all rows."""
    if design.is_plain:
        return pooled
    information, size = pooled.copy(), len(pooled)
    information[design.groups == NO_ROWS] = 0
    for child in np.flatnonzero(design.groups > ALL_ROWS).tolist():
        others = np.delete(np.arange(size), child)
        batch = requests(np.array([child]), np.empty((1, 0)), others, np.zeros(size - 1))
        information[child, others] = tested_dependence(samples[design.groups[child]], batch, workers).information
    return information
