"""The log-likelihood of rows under fitted tables."""

from __future__ import annotations

import numpy as np
from scipy.special import logsumexp

from ..graph.dag import Parents, topological_order
from ..statistics.table import Table

PARTICLES = 256
_BATCH_CELLS = 1 << 23


def log_likelihoods(table: Table, parents: Parents, probabilities: list[np.ndarray]) -> np.ndarray:
    """The log probability of each row's known values.

    It is exact for a complete row. The holes of any other are summed out by likelihood weighting, with a fixed seed.
    """
    gaps = np.zeros(table.rows, bool)
    for v in range(table.variables):
        gaps |= table.column(v) == table.states[v]
    result, order, random = np.zeros(table.rows), topological_order(parents), np.random.default_rng(0)
    width = max(table.variables, *(found.shape[-1] for found in probabilities))
    for rows, particles in ((np.flatnonzero(~gaps), 1), (np.flatnonzero(gaps), PARTICLES)):
        step = 1 + _BATCH_CELLS // (particles * width)
        for start in range(0, len(rows), step):
            batch = rows[start : start + step].repeat(particles)
            codes, logs = {}, np.zeros(len(batch))
            for v in order:
                codes[v] = table.column(v)[batch]
                hole = codes[v] == table.states[v]
                if hole.any():
                    below = probabilities[v][tuple(codes[p][hole] for p in parents[v])].cumsum(axis=-1)[..., :-1]
                    codes[v][hole] = (random.random((hole.sum(), 1)) >= below).sum(axis=1)
                logs += np.log(probabilities[v][tuple(codes[u] for u in (*parents[v], v))]) * ~hole
            result[batch[::particles]] = logsumexp(logs.reshape(-1, particles), axis=1) - np.log(particles)
    return result
