"""Fit the terms by penalised conditional likelihood, with penalties that the data chooses.

A term's coefficients have a normal prior. Its variance is re-estimated by MacKay's (1992) rule for the evidence, and
drawn towards that of its kind. So many weak effects are shrunk together, and a strong one among them is left alone.
"""

from __future__ import annotations

import numpy as np
from scipy.linalg import cholesky
from scipy.linalg.lapack import dtrtri
from scipy.optimize import minimize

from .rows import Rows
from .terms import Design, Effects, Kind, Term

# Each variance is drawn towards a wider one, which counts as so many of its own coefficients.
_PRIOR_COEFFICIENTS = 0.5  # a kind's, towards its first guess
_KINSHIP = 3.0  # a term's, towards its kind's; less follows noise, and more blurs a strong effect among weak ones
_CLASS_KINSHIP = 0.5  # a term's for one class, towards that for all
# A category, or a standard deviation, typically moves the log odds by about a half; a found step or pair by more.
_FIRST_VARIANCES = {
    Kind.CONSTANT: 100,
    Kind.STATES: 0.2,
    Kind.TREND: 0.2,
    Kind.CURVE: 0.05,
    Kind.STEP: 1,
    Kind.PAIR: 0.3,
    Kind.LEVELS: 0.05,
}
_STEPS = 8  # of L-BFGS between two estimates of the variances; the curvature makes each nearly a Newton step
_JOINT_FEATURES = 700  # the curvature of any more is taken one by one, as its cost grows with their cube
_CURVATURE_ROWS = 4000  # a sample is enough: it steers the steps and the penalties, but is no part of the loss


class Logit:
    """`coefficients[feature, k]` give each class's log odds or, of two classes, only the second's."""

    def __init__(self, rows: Rows, terms: list[Term]) -> None:
        self.rows, classes = rows, len(rows.class_totals)
        self._is_binary = classes == 2
        self._free = slice(1, 2) if self._is_binary else slice(0, classes)  # the classes that have coefficients
        self.outcomes = np.eye(classes)[rows.classes, self._free]  # [row, k]
        self._offsets = np.zeros_like(self.outcomes)  # [row, k]: added to the log odds
        self.coefficients = np.zeros((0, self.outcomes.shape[1]))
        # Together, many columns are not expected to say much more than ten would.
        crowd = np.bincount([term.kind for term in terms], minlength=len(Kind))
        self._guesses = np.array([_FIRST_VARIANCES[kind] for kind in Kind]) / np.maximum(crowd / 10, 1)
        self._kind_variances, self._variances = self._guesses.copy(), self.coefficients.copy()  # [kind], [term, k]
        self.terms: list[Term] = []
        self.add(terms)
        self.coefficients[0] = self._as_odds(np.log(rows.class_totals))

    def add(self, terms: list[Term]) -> None:
        self.terms = self.terms + terms
        self.design = Design(self.rows, self.terms)
        added = len(self.design.term_of) - len(self.coefficients)
        self.coefficients = np.pad(self.coefficients, ((0, added), (0, 0)))
        guesses = self._kind_variances[[term.kind for term in terms], None]
        self._variances = np.vstack([self._variances, guesses.repeat(self.outcomes.shape[1], axis=1)])

    def set_odds(self, rows: np.ndarray, logs: np.ndarray) -> None:
        """Choose the offsets of these rows so that their log probabilities are now `logs[row, class]`."""
        self._offsets[rows] = self._as_odds(logs) - self.design.times(self.coefficients)[rows]

    def _as_odds(self, logs: np.ndarray) -> np.ndarray:
        """Log probabilities `[..., class]` as log odds `[..., k]`."""
        base = logs[..., :1] if self._is_binary else logs.mean(axis=-1, keepdims=True)
        return np.asarray(logs[..., self._free] - base)

    def effects(self) -> Effects:
        by_cell = np.pad(self.design.features @ self.coefficients, ((0, 0), (self._free.start, 0)))
        effects = {}
        for members, span in self.design.spans.items():
            shape = [self.rows.variables[v].states + 1 for v in members]
            effects[members] = by_cell[span].reshape(*shape, -1)[(slice(-1),) * len(members)]
        return effects

    def residuals(self) -> tuple[np.ndarray, np.ndarray]:
        """`[row, k]` twice: the slope of the log-likelihood along the row's log odds, and its curvature."""
        chances, weights = self._chances(self.coefficients)[0], self.rows.weights[:, None]
        return weights * (self.outcomes - chances), weights * (chances * (1 - chances) + 1e-9)

    def improve(self, rounds: int) -> None:
        for _ in range(rounds):
            self._estimate_variances(self.descend())

    def descend(self) -> np.ndarray:
        """Move towards the best coefficients. Returns `[feature, k]`: how far the data determines each, from 0 to 1."""
        variances = self._variances[self.design.term_of]
        spread, start = _Spread(self.design, self.residuals()[1], variances), self.coefficients

        def centred(values: np.ndarray) -> np.ndarray:
            return values if self._is_binary else values - values.mean(axis=1, keepdims=True)

        def loss_and_slope(step: np.ndarray) -> tuple[float, np.ndarray]:
            coefficients = start + centred(spread.times(step.reshape(start.shape)))
            chances, loss = self._chances(coefficients)
            slope = self.design.sums(self.rows.weights[:, None] * (chances - self.outcomes)) + coefficients / variances
            penalty = (coefficients**2 / variances).sum() / 2
            return loss + penalty, spread.times(centred(slope), transposed=True).ravel()

        options = {"maxiter": _STEPS, "gtol": 0.01, "ftol": 0}
        step = minimize(loss_and_slope, np.zeros(start.size), jac=True, method="L-BFGS-B", options=options).x
        self.coefficients = start + centred(spread.times(step.reshape(start.shape)))
        determined = (1 - spread.variances / variances).clip(min=0)
        # Where every class has coefficients, they add up to zero, so one class's are not free.
        return np.asarray(determined if self._is_binary else determined * (1 - 1 / start.shape[1]))

    def _chances(self, coefficients: np.ndarray) -> tuple[np.ndarray, float]:
        """The probabilities `[row, k]`, and the log loss."""
        odds = self.design.times(coefficients) + self._offsets
        top = odds.clip(min=0) if self._is_binary else odds.max(axis=1, keepdims=True)
        raised = np.exp(odds - top)
        total = raised + np.exp(-top) if self._is_binary else raised.sum(axis=1, keepdims=True)
        losses = (top + np.log(total))[:, 0] - np.einsum("rk,rk->r", odds, self.outcomes)
        return raised / total, float(self.rows.weights @ losses)

    def _estimate_variances(self, determined: np.ndarray) -> None:
        kinds = np.array([term.kind for term in self.terms])
        starts = self.design.term_of.searchsorted(np.arange(len(kinds)))
        squares, counts = np.add.reduceat(self.coefficients**2, starts), np.add.reduceat(determined, starts)
        # A term that has a larger variance than its kind says that much less about the kind.
        typical = self._kind_variances * np.bincount(kinds, (squares / self._variances).sum(axis=1), len(Kind))
        evidence = np.bincount(kinds, counts.sum(axis=1), len(Kind))
        self._kind_variances = (typical + _PRIOR_COEFFICIENTS * self._guesses) / (evidence + _PRIOR_COEFFICIENTS)
        shared = (squares.sum(axis=1) + _KINSHIP * self._kind_variances[kinds]) / (counts.sum(axis=1) + _KINSHIP)
        self._variances = shared[:, None]
        if not self._is_binary:  # of many classes, a column often marks out only one or two
            self._variances = (squares + _CLASS_KINSHIP * shared[:, None]) / (counts + _CLASS_KINSHIP)
        self._variances[0] = _FIRST_VARIANCES[Kind.CONSTANT]


class _Spread:
    """A square root of the coefficients' posterior covariance, class by class, by Laplace's approximation."""

    def __init__(self, design: Design, curvatures: np.ndarray, priors: np.ndarray) -> None:
        own = design.sums(curvatures, power=2)  # [feature, k]
        self.variances = 1 / (own + 1 / priors)  # [feature, k]
        self._deviations = np.sqrt(self.variances)
        most = int(_JOINT_FEATURES / curvatures.shape[1] ** (1 / 3))
        self._joint = np.sort(np.argsort(-(own * priors).sum(axis=1), kind="stable")[:most])
        rows, factors = sample_rows(curvatures.sum(axis=1), _CURVATURE_ROWS)
        block, self._roots = design.block(rows, self._joint), []
        for k, exact in enumerate(own[self._joint].T):
            weighted = block * np.sqrt(curvatures[rows, k] * factors)[:, None]
            precision = weighted.T @ weighted
            # The sample gives the correlations. A rare state may be missing from it, so the diagonal is the exact one.
            scales = np.sqrt(exact / np.maximum(precision.diagonal(), 1e-100))
            precision *= np.outer(scales, scales)
            np.fill_diagonal(precision, exact * (1 + 1e-10) + 1 / priors[self._joint, k])
            self._roots.append(dtrtri(cholesky(precision, check_finite=False))[0])
            self.variances[self._joint, k] = (self._roots[k] ** 2).sum(axis=1)

    def times(self, values: np.ndarray, transposed: bool = False) -> np.ndarray:
        product = values * self._deviations
        for k, root in enumerate(self._roots):
            product[self._joint, k] = (root.T if transposed else root) @ values[self._joint, k]
        return np.asarray(product)


def sample_rows(importances: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray]:
    """Evenly spaced rows, more of the important ones, and the factor by which each stands for those left out."""
    if len(importances) <= most:
        return np.arange(len(importances)), np.ones(len(importances))
    chances = np.minimum(importances * most / importances.sum(), 1)
    rows = np.flatnonzero(np.diff(np.floor(chances.cumsum() + 0.5), prepend=0))
    return rows, 1 / chances[rows]
