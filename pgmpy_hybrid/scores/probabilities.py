"""Conditional probability tables: the posterior mean under the priors of the default score."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from ..kernels.reduce import DIRICHLET
from ..statistics.counts import FamilyCounts
from ..statistics.measures import new_measure
from .priors import priors_of_margins

# The states that never occur share the probability of this many observations, however many such states there are.
UNSEEN_OBSERVATIONS = 0.25


class Smoothing(NamedTuple):
    """What the priors add to one variable's counts. EM can hold it still while the counts settle."""

    occurring: np.ndarray  # bool [state]
    pseudo: np.ndarray  # [prior, occurring state]
    shares: np.ndarray  # [prior]: how probable it is, given the counts

    def table(self, counts: np.ndarray) -> np.ndarray:
        """Probabilities in the shape of `counts`. None is zero."""
        rows = _occurring_rows(counts, self.occurring)
        scales = self._scales(rows)
        means = rows * scales.sum(axis=1)[:, None] + np.einsum("rk,ks->rs", scales, self.pseudo)
        if self.occurring.all():
            return means.reshape(counts.shape)
        unseen = UNSEEN_OBSERVATIONS / (rows.sum() + 1)
        table = np.full((len(rows), len(self.occurring)), unseen / np.count_nonzero(~self.occurring))
        table[:, self.occurring] = means * (1 - unseen)
        return table.reshape(counts.shape)

    def concentration(self, counts: np.ndarray) -> np.ndarray:
        """`[parents...]`: the observations, real and prior, behind each row. Times the table, it gives a Dirichlet."""
        return (1 / self._scales(_occurring_rows(counts, self.occurring)).sum(axis=1)).reshape(counts.shape[:-1])

    def _scales(self, rows: np.ndarray) -> np.ndarray:
        return np.asarray(self.shares / (rows.sum(axis=1)[:, None] + self.pseudo.sum(axis=1)))


def choose_smoothing(counts: Sequence[np.ndarray], occurring: Sequence[np.ndarray] | None = None) -> list[Smoothing]:
    """Weigh the priors for each array of counts, whose last axis is the child's.

    `occurring` marks each child's states that the data holds, which by default are those with a count.
    """
    if occurring is None:
        occurring = [found.reshape(-1, found.shape[-1]).sum(axis=0) > 0 for found in counts]
    occurring = [held if held.any() else ~held for held in occurring]
    rows = [_occurring_rows(found, held) for found, held in zip(counts, occurring, strict=True)]
    priors, families = priors_of_margins([found.sum(axis=0) for found in rows]), FamilyCounts(rows)
    shares = softmax(families.measure(new_measure(families, DIRICHLET, priors=priors))[:, 1:], axis=1)
    pseudo = np.split(priors.pseudo[: priors.first_sum].T, priors.first_state[1:], axis=1)
    return list(map(Smoothing, occurring, pseudo, shares))


class Posterior(NamedTuple):
    """For each variable: see `Smoothing.table` and `Smoothing.concentration`."""

    tables: list[np.ndarray]
    concentrations: list[np.ndarray]


def posterior(counts: Sequence[np.ndarray], occurring: Sequence[np.ndarray] | None = None) -> Posterior:
    pairs = list(zip(choose_smoothing(counts, occurring), counts, strict=True))
    return Posterior([how.table(found) for how, found in pairs], [how.concentration(found) for how, found in pairs])


def _occurring_rows(counts: np.ndarray, occurring: np.ndarray) -> np.ndarray:
    rows = counts.reshape(-1, counts.shape[-1])
    return rows if occurring.all() else rows[:, occurring]
