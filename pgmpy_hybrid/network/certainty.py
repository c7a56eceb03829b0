"""How sure a fitted table is. pgmpy's CPDs have no room for that, and can be edited behind our back."""

from __future__ import annotations

from hashlib import sha256
from typing import NamedTuple

import numpy as np
from pgmpy.factors.discrete import TabularCPD
from scipy.sparse import csr_array

_PRIOR_PRECISION = 2.0  # of log odds that no row speaks of: they may be off by a factor of about two
# A regression that is worth this many times all the rows leaves each row an error of its own of under 1% in variance.
_OVERWHELMING = 100


class Certainty(NamedTuple):
    concentration: np.ndarray  # [value of the parents]: the observations, real and prior, behind that row of the table
    digest: str  # of the table that this was measured for
    borrowed: float = 0.0  # how many of each row's observations stand for a regression on all the rows

    @classmethod
    def of(cls, cpd: TabularCPD, concentration: np.ndarray, borrowed: float = 0.0) -> Certainty:
        return cls(np.ravel(concentration), _digest(cpd), borrowed)

    def holds_for(self, cpd: TabularCPD) -> bool:
        return self.digest == _digest(cpd)


class UncertainTable:
    """Each row is a Dirichlet distribution, about a mean that the error of any regression moves."""

    def __init__(self, table: np.ndarray, certainty: Certainty) -> None:
        """`table` has the parents' axes first."""
        self._chances, self._concentration = table.reshape(1, -1, table.shape[-1]), certainty.concentration[:, None]
        self._shared = _SharedError(table, certainty) if certainty.borrowed and table.ndim > 1 else None
        observations = (certainty.concentration - certainty.borrowed).sum()
        self._is_all_shared = self._shared is not None and certainty.borrowed > _OVERWHELMING * observations

    def odds(self, random: np.random.Generator, count: int) -> np.ndarray:
        """`[draw, cell]`: in proportion to each row's probabilities."""
        odds = self._chances
        if self._shared is not None:
            odds = odds * self._shared.factors(random, count)
        if not self._is_all_shared:
            shapes = odds * (self._concentration / np.einsum("drs->dr", odds)[..., None])
            odds = random.standard_gamma(shapes, (count, *odds.shape[1:]))
        return np.maximum(odds, 1e-100).reshape(count, -1)  # a tiny shape draws zeros


class _SharedError:
    """The error of a regression, which is common to a table's rows and so does not average out over them.

    It is taken for that of a logit in which each state of each parent has an effect on each of the child's.
    """

    def __init__(self, table: np.ndarray, certainty: Certainty) -> None:
        sizes, chances = table.shape[:-1], table.reshape(-1, table.shape[-1])
        places = (np.indices(sizes).reshape(len(sizes), -1).T + np.cumsum([0, *sizes[:-1]])).ravel()
        starts = np.arange(len(chances) + 1) * len(sizes)
        self._indicators = csr_array((np.ones(len(places)), places, starts), (len(chances), sum(sizes)))
        # With this scale, the shared error and a row's own add up to that of its counts alone.
        self._scales = np.sqrt(certainty.borrowed / certainty.concentration)
        counts = (certainty.concentration - certainty.borrowed).clip(0)
        rest = (1 - counts @ chances / max(counts.sum(), 1)).clip(1e-9)
        held, self._roots = np.flatnonzero(counts), []  # for each of the child's states, a root of the covariance
        for weights in (counts[:, None] * chances * (1 - chances) / rest)[held].T:
            information = (self._indicators[held].T.multiply(weights) @ self._indicators[held]).toarray()
            self._roots.append(np.linalg.inv(np.linalg.cholesky(information + _PRIOR_PRECISION * np.eye(sum(sizes)))).T)

    def factors(self, random: np.random.Generator, count: int) -> np.ndarray:
        """`[draw, row, state]`: by how much the odds of each cell may be off."""
        effects = np.stack([root @ random.standard_normal((len(root), count)) for root in self._roots], axis=-1)
        logs = self._indicators @ effects.reshape(len(effects), -1)  # [row, (draw, state)]
        logs *= self._scales[:, None]
        return np.asarray(np.exp(logs, out=logs).reshape(len(logs), count, -1).swapaxes(0, 1))


def _digest(cpd: TabularCPD) -> str:
    return sha256(np.ascontiguousarray(cpd.values, float).tobytes()).hexdigest()
