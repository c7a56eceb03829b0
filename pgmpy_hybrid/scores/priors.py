"""The priors of the default score, "map-mdl".

A family's table gets one of eight Dirichlet priors, all equally likely. Five are flat, and suit tables from nearly
deterministic to nearly uniform. Three are centred on the child's own distribution, and suit parents with weak effects.
The marginal likelihood is that of Cooper and Herskovits (1992). The choice of priors, the lone ones and the two costs
are ours.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..kernels.dirichlet import Priors
from ..kernels.lanes import LANES
from ..statistics.table import Table

PSEUDO_STEPS = 32  # pseudo-counts are whole 32nds, so that their sums are exact in any order
FLAT = np.array([1 / 32, 3 / 32, 13 / 32, 1.5, 32])  # the pseudo-count of every cell
CENTRED = np.array([1.0, 4.0, 16.0])  # the mean pseudo-count of a cell
# A variable without parents has further flat priors, up to one that is all but uniform. Otherwise spreading
# its rows over a false parent's states would be the cheapest way to say "nearly uniform". With rungs four times apart,
# a false parent gains at most half of what the best rung does.
LONE = np.array([6.0, *(32.0 * 4.0 ** np.arange(1, 7))])
LONE_SHARE = 1 / 8  # each beside one of the eight, so that together they count about as one more
# Nats, times the squared number of parent values that occur, over the rows. It is next to nothing for a well-filled
# table, and half a nat a row where each row has its own cell, which a few repeated rows would otherwise pay for.
SPARSENESS_FEE = 0.5
_FEWEST_NAMES = 32  # cheaper arcs than this would link small sets of independent columns
_IS_CENTRED = np.repeat([0.0, 1.0], [len(FLAT), len(CENTRED)])
_LONE_LANES = np.array([[*LONE, 1], [*np.full(len(LONE), np.log(LONE_SHARE)), -np.inf]])  # the last lane is idle


def arc_costs(states: np.ndarray) -> np.ndarray:
    """The nats that name an arc, by parent. They are rounded so that sums are exact in any order."""
    return np.rint(np.log(max(len(states), _FEWEST_NAMES) * states / 2) * 2.0**32) / 2.0**32


def default_priors(table: Table) -> Priors:
    owners = table.owners
    is_state = np.arange(len(owners)) - table.first_state[owners] < table.states[owners]
    return _priors(table.totals * table.unit, is_state, owners, table.first_state)


def priors_of_margins(margins: Sequence[np.ndarray]) -> Priors:
    """The default priors of variables whose states have these counts."""
    states = np.array([len(margin) for margin in margins])
    owners = np.arange(len(states)).repeat(states)
    return _priors(np.concatenate(margins), np.ones(len(owners), bool), owners, states.cumsum() - states)


def uniform_priors(table: Table) -> Priors:
    """K2's: a pseudo-count of 1 in every cell, whichever the prior."""
    pseudo = np.append(np.ones(len(table.totals)), table.states)[:, None].repeat(LANES, axis=1)
    return Priors(pseudo, table.first_state, len(table.totals), np.zeros(LANES), np.empty((0, LANES)))


def _priors(counts: np.ndarray, is_state: np.ndarray, owners: np.ndarray, first_state: np.ndarray) -> Priors:
    """The first three have an entry for each code of each variable. The code of a missing value is no state."""
    states, total = (np.bincount(owners, values)[owners] for values in (is_state, counts * is_state))
    relative = states * (counts + 1) / np.maximum(total + states, 1)  # 1 for a state of average frequency
    pseudo = np.empty((len(owners), LANES))
    pseudo[:, : len(FLAT)], pseudo[:, len(FLAT) :] = FLAT, relative[:, None] * CENTRED
    pseudo = np.maximum(np.rint(pseudo * PSEUDO_STEPS), 1) / PSEUDO_STEPS
    sums = np.zeros((len(first_state), LANES))
    np.add.at(sums, owners, pseudo * is_state[:, None])
    return Priors(np.concatenate([pseudo, sums]), first_state, len(owners), _IS_CENTRED, _LONE_LANES)
