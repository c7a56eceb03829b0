"""The priors of the default score, "map-mdl".

A family's table gets one of eight Dirichlet priors, all equally likely. Five are flat, and suit tables from nearly
deterministic to nearly uniform. Without the last of those, a uniform variable of many states would take false parents,
because a sparse table is the next cheapest way to say "uniform". Three are centred on the child's own distribution,
and suit parents with weak effects.
"""

from __future__ import annotations

import numpy as np

from ..kernels.count_types import Priors
from ..kernels.counts import PSEUDO_STEPS
from ..statistics.table import Table

FLAT = np.array([1 / 32, 3 / 32, 13 / 32, 1.5, 32])  # the pseudo-count of every cell
CENTRED = np.array([1.0, 4.0, 16.0])  # the mean pseudo-count of a cell
_FEWEST_NAMES = 32  # cheaper arcs than this would link small sets of independent columns


def arc_costs(states: np.ndarray) -> np.ndarray:
    """The nats that name an arc, by parent. They are rounded so that sums are exact in any order."""
    return np.rint(np.log(max(len(states), _FEWEST_NAMES) * states / 2) * 2.0**32) / 2.0**32


def pseudo_steps(counts: np.ndarray, total: np.ndarray | float, states: np.ndarray | int) -> np.ndarray:
    """`[prior, state]` in steps of 1 / PSEUDO_STEPS, given each state's count and its variable's total and states."""
    relative = states * (counts + 1) / (total + states)
    pseudo = np.concatenate([np.outer(FLAT, np.ones_like(relative)), np.outer(CENTRED, relative)])
    return np.maximum(np.rint(pseudo * PSEUDO_STEPS), 1).astype(np.int64)


def default_priors(table: Table) -> Priors:
    owners = table.owners
    known = np.arange(len(owners)) - table.first_state[owners] < table.states[owners]
    counts = table.totals * table.unit * known
    steps = pseudo_steps(counts, np.bincount(owners, counts)[owners], table.states[owners]) * known
    return Priors(steps, np.array([np.bincount(owners, row) for row in steps]).astype(np.int64), len(FLAT))


def uniform_priors(table: Table) -> Priors:
    """K2's: one prior, with a pseudo-count of 1 in every cell."""
    return Priors(np.full((1, len(table.totals)), PSEUDO_STEPS), table.states[None] * PSEUDO_STEPS, 1)
