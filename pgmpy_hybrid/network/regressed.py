"""The table of a family that holds a measurement: its counts, shrunk towards a regression.

Ranges are many and their cells sparse, but neighbouring ranges act alike and parents mostly add up. The regression has
lines, smooth curves and pairwise interactions. The counts overrule it only as far as they show it to be wrong.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from enum import Enum
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln, ndtri, softmax

from ..scores.probabilities import UNSEEN_OBSERVATIONS
from .logit import Block, Logit

MAX_FEATURES = 1_500  # parents with more states than this in all are left to the plain priors
_STEP_WORK = 2e8  # rows times squared coefficients: some hundredths of a second for each Newton step
_COEFFICIENTS = 120, 500  # the least and the most that this work is taken to allow
_FITTED_ROWS = 10_000  # of the table; a larger one is fitted on its fullest
_MOST_WAVES, _CHILD_CURVES = 20, 4
_MOST_CONTRASTS = 24
_CURVE_DECAY = 1.5  # of a wave's size with its frequency: between that of steps, 1, and of smooth bends, 2
_STRAY_OBSERVATIONS = 2.0  # spread over each row's states, since a regression is too sure about its far tails
_STRENGTHS = 2.0 ** np.arange(-3, 21)
_MISFIT = 3.0  # nats by which the counts must prefer a weaker prior


class Role(Enum):
    STATES = "states"  # if they are numbers, then most likely amounts
    RANGES = "ranges"  # of a measurement
    LABELS = "labels"  # the single values of a measurement, whose order says little


class Axis(NamedTuple):
    """A variable of a family."""

    totals: np.ndarray  # [state]: its observations
    numbers: np.ndarray | None = None  # [state]: the ascending values for which they stand, if they do
    role: Role = Role.STATES

    @property
    def shares(self) -> np.ndarray:
        return np.asarray((self.totals + 0.5) / (self.totals + 0.5).sum())

    def terms(self) -> list[np.ndarray]:
        """`[state, term]` for its main effect, its curves, and whatever else its states may do."""
        size, shares = len(self.totals), self.shares
        indicators, nothing = np.eye(size) - shares, np.empty((size, 0))
        if self.numbers is None or size < 3:
            return [indicators, nothing, nothing]
        lines = np.column_stack([ndtri(shares.cumsum() - shares / 2), self.numbers / np.abs(self.numbers).max()])
        lines -= shares @ lines
        lines = (lines / np.sqrt(shares @ lines**2 + 1e-300)).clip(-5, 5)
        orders = np.arange(1, min(size, _MOST_WAVES))
        waves = (
            np.cos(np.pi * np.outer(np.arange(size) + 0.5, orders) / size) / np.maximum(orders - 1, 1) ** _CURVE_DECAY
        )
        curves = np.column_stack([lines[:, 0] ** 2 / 2, waves])
        curves -= shares @ curves
        if self.role == Role.LABELS:
            return [indicators, np.hstack([lines, curves]), nothing]
        return [lines / 2**0.5, curves, indicators if self.role == Role.STATES else nothing]


class Shrunk(NamedTuple):
    """Smooths counts as `Smoothing` does."""

    prior: np.ndarray  # [parents..., state]
    strength: float  # the observations that it is worth in each row

    def table(self, counts: np.ndarray) -> np.ndarray:
        return np.asarray((counts + self.strength * self.prior) / (counts.sum(axis=-1, keepdims=True) + self.strength))

    def concentration(self, counts: np.ndarray) -> np.ndarray:
        return np.asarray(counts.sum(axis=-1) + self.strength)


class Regression:
    """`axes` are the parents' and then the child's. `counts` only serve to choose the terms that there is room for."""

    def __init__(self, axes: Sequence[Axis], counts: np.ndarray) -> None:
        self._shape, self._occurring = counts.shape, axes[-1].totals > 0
        numbers = None if axes[-1].numbers is None else axes[-1].numbers[self._occurring]
        self._child = axes[-1]._replace(totals=axes[-1].totals[self._occurring], numbers=numbers)
        # Each set of features is a product of terms of some parents, given as (parent, [state, term]).
        self._products: list[list[tuple[int, np.ndarray]]] = []
        self._width = 0
        rows = min(int(np.count_nonzero(counts.sum(axis=-1))), _FITTED_ROWS)
        room = int(np.clip(math.sqrt(_STEP_WORK / max(rows, 1)), *_COEFFICIENTS))
        self._logit = self._new_logit([axis.terms() for axis in axes[:-1]], counts[..., self._occurring], room)

    def smoothing(self, counts: np.ndarray, known: np.ndarray) -> Shrunk:
        """`counts` may be EM's, which hide the noise, so the misfit is judged on the rows that are wholly `known`."""
        rows = counts.reshape(-1, counts.shape[-1])[:, self._occurring]
        totals = rows.sum(axis=1)
        fitted = np.argsort(-totals, kind="stable")[: min(np.count_nonzero(totals), _FITTED_ROWS)]
        self._logit.fit(self._features(fitted), rows[fitted])
        chances = softmax(self._log_odds().reshape(rows.shape), axis=1)
        stray = _STRAY_OBSERVATIONS / (totals.sum() + 2 * _STRAY_OBSERVATIONS)
        unseen = UNSEEN_OBSERVATIONS / (totals.sum() + 1) / (np.count_nonzero(~self._occurring) or 1)
        prior = np.full((len(rows), counts.shape[-1]), unseen)
        prior[:, self._occurring] = chances * (1 - stray) + stray * self._child.shares
        prior /= prior.sum(axis=1, keepdims=True)
        return Shrunk(prior.reshape(counts.shape), _strength(known.reshape(prior.shape), prior))

    def _new_logit(self, parents: list[list[np.ndarray]], counts: np.ndarray, room: int) -> Logit:
        """Every main effect, and then the optional blocks in their order while there is room."""
        constant = self._add([])
        mains = [self._add([(p, terms[0])]) for p, terms in enumerate(parents)]
        own = self._child.terms()
        states = len(self._child.totals)
        own[1] = own[1][:, : _CHILD_CURVES + 1]
        if states > 2 and (self._child.numbers is None or self._child.role == Role.LABELS):
            own[0] = _leading_contrasts(counts)[:, : np.clip(room // (2 * self._width), 1, _MOST_CONTRASTS)]
        elif states == 2:
            own[0] = own[0][:, :1]
        own.append(np.eye(states) if states <= 2 * _MOST_CONTRASTS else np.hstack(own[:2]))
        starts = np.cumsum([0, *(terms.shape[1] for terms in own)])
        line, curve, rest, each_state = map(np.arange, starts, starts[1:])
        blocks = [Block(constant, each_state, False), *(Block(main, line, False) for main in mains)]

        def offer(features: np.ndarray, contrasts: np.ndarray) -> None:
            block = Block(features, contrasts, True)
            if 0 < block.size <= room - sum(taken.size for taken in blocks):
                blocks.append(block)

        curves = [self._add([(p, terms[1])]) for p, terms in enumerate(parents)]
        for features in curves:
            offer(features, line)
        for main in mains:
            offer(main, curve)
        for p, terms in enumerate(parents):
            offer(self._add([(p, terms[2])]), line)
        for p, q in combinations(range(len(parents)), 2):
            if len(mains[p]) * len(mains[q]) * len(line) <= room - sum(taken.size for taken in blocks):
                offer(self._add([(p, parents[p][0]), (q, parents[q][0])]), line)
        for main, features in zip(mains, curves, strict=True):
            offer(main, rest)
            offer(features, curve)
        return Logit(blocks, np.hstack(own), np.log(self._child.shares))

    def _add(self, factors: list[tuple[int, np.ndarray]]) -> np.ndarray:
        """Add the features that multiply these parents' terms, and return their places."""
        start = self._width
        self._products.append(factors)
        self._width += math.prod(terms.shape[1] for _, terms in factors)
        return np.arange(start, self._width)

    def _features(self, rows: np.ndarray) -> np.ndarray:
        """`[row, feature]`, for these rows of the table."""
        states, columns = np.unravel_index(rows, self._shape[:-1]), []
        for factors in self._products:
            product = np.ones((len(rows), 1))
            for p, terms in factors:
                pairs = product[:, :, None] * terms[states[p], None, :]
                product = pairs.reshape(len(rows), product.shape[1] * terms.shape[1])
            columns.append(product)
        return np.hstack(columns)

    def _log_odds(self) -> np.ndarray:
        """`[parents..., state]`. Each product is a small table of its own, so no row's features need be made."""
        slopes, start, parts = self._logit.slopes(self._width), 0, []
        for factors in self._products:
            sizes, shape = [terms.shape[1] for _, terms in factors], [1] * (len(self._shape) - 1)
            part = slopes[start : start + math.prod(sizes)].reshape(*sizes, slopes.shape[1])
            start += math.prod(sizes)
            for p, terms in reversed(factors):
                part, shape[p] = np.tensordot(terms, part, (1, len(factors) - 1)), len(terms)
            parts.append(part.reshape(*shape, -1))
        parts.sort(key=lambda part: [size > 1 for size in part.shape[::-1]])  # the sum stays small the longest
        return np.asarray(sum(parts, np.log(self._child.shares)))


def _leading_contrasts(counts: np.ndarray) -> np.ndarray:
    """`[state, contrast]`, orthonormal: those that the parents move most come first, as in correspondence analysis."""
    parents, residuals = range(counts.ndim - 1), []
    for p in parents:
        pair = counts.sum(axis=tuple(q for q in parents if q != p)) + 1e-6
        expected = np.outer(pair.sum(axis=1), pair.sum(axis=0)) / pair.sum()
        residuals.append((pair - expected) / np.sqrt(expected))
    directions = np.linalg.svd(np.vstack(residuals), full_matrices=False)[2].T / np.sqrt(pair.sum(axis=0))[:, None]
    return np.asarray(np.linalg.qr(np.column_stack([np.ones(len(directions)), directions]))[0][:, 1:])


def _strength(counts: np.ndarray, prior: np.ndarray) -> float:
    """Of the Dirichlet prior with these means that makes the counts likeliest. Without clear misfit, the strongest."""
    totals = counts.sum(axis=1)
    cells = (counts > 0) & (totals > 1)[:, None]  # a lone observation is equally likely under all
    totals, found, means = totals[totals > 1], counts[cells], prior[cells]
    likelihoods = np.array(
        [
            (gammaln(found + strength * means) - gammaln(strength * means)).sum()
            - (gammaln(totals + strength) - gammaln(strength)).sum()
            for strength in _STRENGTHS
        ]
    )
    return float(_STRENGTHS[likelihoods.argmax() if likelihoods.max() > likelihoods[-1] + _MISFIT else -1])
