"""Stage 9: search over orders of the variables, so that a wrong collider or a reversed chain can be undone.

Each round widens the candidates of the families that changed, scores more parent sets, and anneals the order several
times. Which sets to extend next is learned from the annealer: those that it most often had to fall back on.
"""

from __future__ import annotations

import math

import numpy as np

from ..graph.dag import Parents, ancestors_first
from ..runtime.progress import Progress
from ..runtime.workers import Workers
from .annealing import Annealer, adopt_better_regions
from .candidates import Candidates
from .families import Families, first_of_each
from .repair import ArcGains

# At effort 1. Many short, hot runs measured better than a few long ones.
ROUNDS = 12
IDLE_ROUNDS = 2
RUNS = 6
SWEEPS = 12
BEAM = 6
FIRST_LEVELS = 2  # of parent sets, scored before the first round
HEAT = (0.1, 0.03, 0.01)  # starting temperatures, in nats a row
COLD = 1.5
QUENCH = (0.3, 0.05, 1e-6)


def refine(
    starts: list[Parents],
    information: np.ndarray,
    gains: ArcGains,
    effort: float,
    random: np.random.Generator,
    workers: Workers,
    progress: Progress,
) -> Parents:
    """A graph that scores at least as well as `starts[0]`. All the starts are within the constraints."""
    score, constraints, parents = gains.score, gains.constraints, list(starts[0])
    size, beam, rounds = constraints.size, math.ceil(BEAM * effort**0.5), math.ceil(ROUNDS * effort)
    families = Families(score, constraints)
    candidates = Candidates(families, information, gains, effort)
    candidates.seed(starts)
    best = families.add(list(enumerate(parents)))
    families.add([family for start in starts[1:] for family in enumerate(start)])
    candidates.widen(parents, list(range(size)))
    promising = families.add(list(enumerate(constraints.required)))
    for _ in range(FIRST_LEVELS):
        promising = families.best_of(families.extend(promising), beam)
    schedules = [
        _schedule(float(score.rows.mean()) * HEAT[run % len(HEAT)]) for run in range(math.ceil(RUNS * effort**0.5))
    ]
    idle = 0
    for done in range(rounds):
        bases = np.union1d(best, promising)
        families.extend(families.best_of(families.extend(bases, bases == best[families.children[bases]]), 2))
        order = ancestors_first(parents, random.permutation(size).tolist())[0]
        results, visited, visits = Annealer(families).run(order, schedules, random, workers)
        before = list(parents)
        gain = sum(adopt_better_regions(best, parents, other, families, score.tolerance) for other in results)
        idle = 0 if gain > max(0.5, size / 50) else idle + 1
        progress.advance(2 / (done + 2) / (done + 3))
        if idle >= IDLE_ROUNDS * effort or done == rounds - 1:
            break
        if changed := [v for v in range(size) if parents[v] != before[v]]:
            candidates.widen(parents, changed)
        unfinished = families.untried(visited) > 0
        visited, visits = visited[unfinished], visits[unfinished]
        promising = visited[first_of_each(families.children[visited], visits, beam)]
    return parents


def _schedule(heat: float) -> np.ndarray:
    hot = max(heat, 2 * COLD)
    return np.append(hot * (COLD / hot) ** np.linspace(0, 1, SWEEPS), QUENCH)
