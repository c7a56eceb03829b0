"""The mutual information that two variables show by chance."""

from __future__ import annotations

import math

import numpy as np

from .jit import kernel

_NEGLIGIBLE = 1e-17


@kernel
def expected_joint_terms(a: float, others: np.ndarray, rows: float, logs: np.ndarray, out: np.ndarray) -> None:
    """E[n ln n] for the overlap n of `a` rows and `others[i]` rows, each drawn at random from `rows`.

    n is hypergeometric. Its probabilities are walked outwards from the mode, each from the one before.
    """
    for i in range(len(others)):
        b = others[i]
        mode, mass, total = float(math.floor((a + 1) / (rows + 2) * (b + 1))), 0.0, 0.0
        mode = min(max(mode, a + b - rows), a, b)
        for step in (1.0, -1.0):
            n, chance = mode, 1.0
            while chance > _NEGLIGIBLE:
                if step > 0 or n < mode:
                    mass += chance
                    total += chance * (logs[int(n)] if n < len(logs) else n * math.log(n))
                if step > 0:
                    chance *= (a - n) * (b - n) / ((n + 1) * (rows - a - b + n + 1))
                else:
                    chance *= n * (rows - a - b + n) / ((a - n + 1) * (b - n + 1))
                n += step
        out[i] = total / mass
