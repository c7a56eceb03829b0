"""A multinomial logit on counts, whose blocks of coefficients are each shrunk as far as the evidence says.

Each block has a normal prior. Its variance is re-estimated between Newton steps (MacKay 1992).
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import log_softmax

_MAX_STEPS, _MAX_HALVINGS = 30, 20
_FIRST_STEPS = 3  # before these, small coefficients only mean that the fit has just begun
_SETTLED = 0.05  # nats that a step still gains
_INTERCEPT_VARIANCE = 1e4
_MOST_VARIANCE = 2e3  # enough for a correlation of 0.99
_LEAST_VARIANCE = 1e-7  # a block that falls below this is dropped
_DOUBT = 0.5  # degrees of freedom against an optional block, which then seldom fits mere noise


class Block(NamedTuple):
    """A coefficient for each pair of a feature of the parents and a contrast of the child's states."""

    features: np.ndarray
    contrasts: np.ndarray
    is_optional: bool

    @property
    def size(self) -> int:
        return len(self.features) * len(self.contrasts)


class Logit:
    """The first block is the intercept. Each fit starts from the last."""

    def __init__(self, blocks: Sequence[Block], contrasts: np.ndarray, offsets: np.ndarray) -> None:
        self._contrasts, self._offsets = contrasts, offsets  # [state, contrast] and [state]
        # For each coefficient:
        self._feature = np.concatenate([block.features.repeat(len(block.contrasts)) for block in blocks])
        self._contrast = np.concatenate([np.tile(block.contrasts, len(block.features)) for block in blocks])
        self._block = np.arange(len(blocks)).repeat([block.size for block in blocks])
        self._coefficients = np.zeros(len(self._block))
        # For each block:
        self._is_optional = np.array([block.is_optional for block in blocks])
        self._variances = np.array([_INTERCEPT_VARIANCE, *np.ones(len(blocks) - 1)])
        self._steps = 0

    def slopes(self, width: int) -> np.ndarray:
        """`[feature, state]`: what each of so many features adds to the log odds."""
        return self._slopes(width, self._coefficients)

    def log_chances(self, features: np.ndarray) -> np.ndarray:
        """`[row, state]`, from `features[row, feature]`."""
        return self._log_chances(features, self._coefficients)

    def fit(self, features: np.ndarray, counts: np.ndarray) -> None:
        """`counts[row, state]`."""
        for _ in range(_MAX_STEPS):
            used = np.flatnonzero(self._variances[self._block] > _LEAST_VARIANCE)
            precisions = 1 / self._variances[self._block[used]]
            slopes, curvature = self._derivatives(features, counts, used)
            covariance = np.linalg.inv(curvature + np.diag(precisions))
            gain = self._climb(features, counts, used, covariance @ (slopes - precisions * self._coefficients[used]))
            self._steps += 1
            if self._steps >= _FIRST_STEPS:
                self._reweigh(used, 1 - precisions * covariance.diagonal())
            if self._steps > _FIRST_STEPS and gain < _SETTLED:
                return

    def _log_chances(self, features: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
        log_odds = features @ self._slopes(features.shape[1], coefficients) + self._offsets
        return np.asarray(log_softmax(log_odds, axis=1))

    def _slopes(self, width: int, coefficients: np.ndarray) -> np.ndarray:
        matrix = np.zeros((width, self._contrasts.shape[1]))
        matrix[self._feature, self._contrast] = coefficients
        return np.asarray(matrix @ self._contrasts.T)

    def _derivatives(self, features: np.ndarray, counts: np.ndarray, used: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The gradient of the log likelihood by the used coefficients, and minus its Hessian."""
        feature, contrast = self._feature[used], self._contrast[used]
        chances = np.exp(self.log_chances(features))
        expected = chances * counts.sum(axis=1, keepdims=True)
        slopes = (features.T @ (counts - expected) @ self._contrasts)[feature, contrast]
        columns, means = features.T[feature], chances @ self._contrasts
        curvature = np.empty((len(used), len(used)))
        for j in np.unique(contrast):
            covariances = self._contrasts.T @ (expected * (self._contrasts[:, j] - means[:, [j]])).T  # [contrast, row]
            own, later = np.flatnonzero(contrast == j), np.flatnonzero(contrast >= j)
            part = columns[own] @ (columns[later] * covariances[contrast[later]]).T
            curvature[np.ix_(own, later)], curvature[np.ix_(later, own)] = part, part.T
        return slopes, curvature

    def _climb(self, features: np.ndarray, counts: np.ndarray, used: np.ndarray, step: np.ndarray) -> float:
        """Take the step, or the largest half of it that gains, and return the gain."""

        def height(coefficients: np.ndarray) -> float:
            penalty = (coefficients**2 / self._variances[self._block]).sum() / 2
            return float((counts * self._log_chances(features, coefficients)).sum() - penalty)

        start = height(self._coefficients)
        for halvings in range(_MAX_HALVINGS):
            moved = self._coefficients.copy()
            moved[used] += step / 2**halvings
            if (gain := height(moved) - start) >= 0:
                self._coefficients = moved
                return gain
        return 0.0

    def _reweigh(self, used: np.ndarray, freedom: np.ndarray) -> None:
        """`freedom` says how far the data, and not the prior, decide each used coefficient."""
        squares, decided = (
            np.bincount(self._block[used], each, len(self._variances))
            for each in (self._coefficients[used] ** 2, freedom.clip(0))
        )
        # The graph vouches for a main effect, so that counts a further coefficient of size one.
        variances = np.where(self._is_optional, squares / (decided + _DOUBT), (squares + 1) / (decided + 1))
        self._variances[1:] = variances[1:].clip(_LEAST_VARIANCE, _MOST_VARIANCE)
        self._coefficients[self._variances[self._block] <= _LEAST_VARIANCE] = 0
