"""Conditional probability tables: the posterior mean under the priors of the default score."""

from __future__ import annotations

import math

import numpy as np
from scipy.special import softmax

from ..graph.dag import Parents
from ..kernels.count_types import Priors
from ..kernels.counts import DIRICHLET, PSEUDO_STEPS
from ..runtime.workers import Workers
from ..statistics.counting import measure_all, new_measure, padded, requests
from ..statistics.table import Table
from .priors import default_priors, pseudo_steps


def family_counts(table: Table, child: int, parents: tuple[int, ...]) -> np.ndarray:
    """The counts of complete data, with an axis for each parent and then the child's."""
    shape = [int(table.states[v]) for v in (*parents, child)]
    cells = np.zeros(table.rows, np.int32)
    for v, states in zip((*parents, child), shape, strict=True):
        cells *= states
        cells += table.column(v)
    return np.bincount(cells, table.frequencies, math.prod(shape)).reshape(shape).astype(float)


def prior_shares(table: Table, parents: Parents, workers: Workers) -> np.ndarray:
    """`[variable, prior]`: how probable each prior is, given the family's counts."""
    priors, size = default_priors(table), table.variables
    batch = requests(np.arange(size), padded(parents), np.full(size, table.nothing))
    alone = (Priors(priors.steps[[k]], priors.row_steps[[k]], int(k < priors.flat)) for k in range(len(priors.steps)))
    evidence = [measure_all(table, batch, new_measure(table, DIRICHLET, priors=one), workers)[0] for one in alone]
    return np.asarray(softmax(np.array(evidence).T, axis=1))


def smoothed(counts: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Probabilities in the shape of `counts`. None is zero."""
    rows = counts.reshape(-1, counts.shape[-1])
    margin = rows.sum(axis=0)
    pseudo = pseudo_steps(margin, margin.sum(), len(margin)) / PSEUDO_STEPS
    scales = shares / (rows.sum(axis=1)[:, None] + pseudo.sum(axis=1))
    return (rows * scales.sum(axis=1)[:, None] + np.einsum("rk,ks->rs", scales, pseudo)).reshape(counts.shape)
