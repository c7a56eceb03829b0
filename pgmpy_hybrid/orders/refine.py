"""Stage 9, which is our own addition: search over orders with ever more candidate parents.

Stage 6 may only direct edges. Here each round first admits whatever arcs could improve the families that changed, so
that a wrong collider can be undone together with the arcs that were added to make up for it.
"""

from __future__ import annotations

import math

import numpy as np

from ..graph.dag import Parents
from ..runtime.progress import Progress
from .candidates import Candidates
from .gains import ArcGains
from .search import IDLE_NATS, OrderSearch, Pace

# At effort 1. Rounds grow with the effort, and runs and beam each with its square root.
MAX_ROUNDS = 16  # only dense graphs still gain by then
RUNS = 6  # two from each starting temperature
FIRST_LEVELS = 2  # parents in the sets that are scored unasked. Two is the least that shows a collider
FEW_VARIABLES = 40  # up to here, leaving the pairs to the first round gave graphs as good. On 200 it did not
QUICK_LOOK = Pace(runs=2, beam=2)  # a first round, where few variables are in doubt. There, a full one seldom gained
FEW_IN_DOUBT = 0.25  # of the variables


def refine(
    starts: list[Parents],
    search: OrderSearch,
    gains: ArcGains,
    effort: float,
    progress: Progress,
    doubtful: np.ndarray | None = None,
) -> Parents:
    """A graph that scores at least as well as `starts[0]`. The other starts lend their families.

    Most of the work goes to the variables that `doubtful` marks, which by default are all, and to those that change.
    """
    doubtful = np.ones(search.constraints.size, bool) if doubtful is None else doubtful.copy()
    full = Pace(math.ceil(RUNS * effort**0.5), math.ceil(search.plan.beam * effort**0.5), hasty=effort <= 1)
    pace = min(full, QUICK_LOOK) if np.count_nonzero(doubtful) < FEW_IN_DOUBT * len(doubtful) else full
    for start in reversed(starts):
        search.move_to(start)
    candidates = Candidates(search.options, gains, effort)
    candidates.admit_strongest()
    bases = candidates.widen(search.parents, doubtful)
    if candidates.are_all:
        search.plan_all_pairs()
    else:
        is_brief = full.hasty and search.plan.is_thrifty and search.constraints.size <= FEW_VARIABLES
        search.score_small_families(
            1 if is_brief else FIRST_LEVELS, min(pace.beam, math.ceil(search.plan.first_beam * effort**0.5))
        )
    idle_rounds = 0
    for done in range(math.ceil(MAX_ROUNDS * effort)):
        before = search.parents
        gained = search.improve(pace, bases, doubtful if done else None)
        progress.advance(2 / (done + 2) / (done + 3))  # these sum to 1, however many rounds it takes
        idle_rounds = 0 if gained > IDLE_NATS * search.constraints.size else idle_rounds + 1
        if idle_rounds >= effort:
            break
        pace = full
        doubtful |= changed_variables(before, search.parents)
        bases = candidates.widen(search.parents, doubtful)
    return search.parents


def changed_variables(before: Parents, after: Parents) -> np.ndarray:
    """`[variable]`: it is in a family that differs between the graphs."""
    changed = np.zeros(len(before), bool)
    for v, (old, new) in enumerate(zip(before, after, strict=True)):
        if old != new:
            changed[[v, *old, *new]] = True
    return changed
