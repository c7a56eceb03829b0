"""Guess each variable's Markov blanket before there is a graph, by forward selection among all features."""

from __future__ import annotations

import math

import numpy as np

from ..statistics.moments import NOISE_FLOOR

MAX_PREDICTORS = 12  # more add little to a fit, and each takes a pass over all the features


def predictors(
    correlations: np.ndarray, target: np.ndarray, rows: float, barred: np.ndarray | None = None
) -> np.ndarray:
    """The other features that each pay for their coefficients and their name, in explaining the `target` features."""
    if not len(target):  # a variable whose other states are all very rare has no features
        return np.empty(0, np.int64)
    cost = math.log(len(correlations)) + len(target) * math.log(max(rows, 2)) / 2 - 1
    # All of these are what the chosen features leave unexplained.
    variances, with_target = correlations.diagonal().copy(), correlations[target]
    factors = np.empty((MAX_PREDICTORS, len(correlations)))  # the rows of a Cholesky factor
    chosen: list[int] = []
    for step in range(MAX_PREDICTORS):
        usable = np.maximum(variances, 10 * NOISE_FLOOR)
        explained = (1 / usable[target]) @ with_target**2 / usable
        explained[target if barred is None else barred] = 0
        best = int(explained.argmax())
        if explained[best] * rows / 2 <= cost:
            break
        factors[step] = (correlations[best] - factors[:step, best] @ factors[:step]) / math.sqrt(usable[best])
        with_target -= factors[step, target, None] * factors[step]
        variances -= factors[step] ** 2
        chosen.append(best)
    return np.array(chosen, np.int64)


def information(correlations: np.ndarray, first: np.ndarray, second: np.ndarray) -> float:
    """Between two sets of features, in nats a row, as if they were Gaussian."""
    both = np.concatenate([first, second])
    matrix = correlations[both[:, None], both] + NOISE_FLOOR * np.eye(len(both))
    parts = (matrix[: len(first), : len(first)], matrix[len(first) :, len(first) :], matrix)
    of_first, of_second, of_both = (np.linalg.slogdet(part)[1] for part in parts)
    return float(of_first + of_second - of_both) / 2
