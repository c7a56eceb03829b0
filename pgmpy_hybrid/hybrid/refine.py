"""Stage 9: search over orders of the variables, so that a wrong collider or a reversed chain can be undone."""

from __future__ import annotations

from itertools import permutations

import numpy as np

from ..core.constraints import Constraints
from ..core.dag import Parents, ancestors_first, arcs, with_parent, without_parent
from ..core.progress import Progress
from ..core.scores import Score
from ..core.workers import Workers
from .annealing import Annealer, adopt_better_regions
from .families import Families, first_of_each
from .repair import ArcGains

Q = dict(strong=3, first=12, levels=3, beam0=6, beam=6, beam2=2, sweeps=40, hot=(0.01, 0.002), cold=0.5, chains=2, patience=2, rounds=30, widen=2, slack=2.0, minor=0.5, swap=1)
LOG = []

def refine(
    starts: list[Parents],
    information: np.ndarray,
    gains: ArcGains,
    effort: float,
    random: np.random.Generator,
    workers: Workers,
    progress: Progress,
) -> Parents:
    score, constraints = gains.score, gains.constraints
    size = constraints.size
    families = Families(score, constraints)
    parents = list(starts[0])
    for start in starts:
        families.admit(arcs(start))
    strength = np.where(constraints.allowed.T, information, -np.inf)
    k = min(Q["strong"], size - 1)
    strongest = np.argpartition(-strength, k, axis=1)[:, :k]
    near = [(p, v) for v, row in enumerate(strongest.tolist()) for p in row]
    families.admit(near)
    related = near + arcs(parents) + [pair for members in parents for pair in permutations(members, 2)]
    related.sort(key=lambda pair: -information[pair])
    families.admit([(b, a) for a, b in related], Q["first"])
    best = families.add(list(enumerate(parents)))
    for start in starts[1:]:
        adopt_better_regions(best, parents, families.add(list(enumerate(start))), families, score.tolerance)
    level = families.add(list(enumerate(constraints.required)))
    for _ in range(Q["levels"]):
        level = families.extend(level)
        level = level[first_of_each(families.children[level], families.scores[level], Q["beam0"])]
    seen: list = [None] * size
    idle = 0
    wanted = np.empty(0, np.int64)
    for round_ in range(int(Q["rounds"] * effort)):
        changed = [v for v in range(size) if seen[v] != parents[v]]
        seen = list(parents)
        urgent = best[:0]
        if changed:
            table = gains.additions(parents)[changed]
            places = np.argsort(ancestors_first(parents, range(size))[0])
            rows, extras = np.nonzero(table > -Q["slack"])
            children = np.array(changed)[rows]
            top = first_of_each(2 * children + (places[extras] < places[children]), table[rows, extras], Q["widen"])
            pairs = list(zip(extras[top].tolist(), children[top].tolist()))
            families.admit(pairs, 56)
            families.admit([(b, a) for a, b in pairs], 24)
            families.admit([(v, p) for v in changed for p in parents[v]], 32)
            families.admit([pair for v in changed for pair in permutations(parents[v], 2)], 32)
            urgent = families.add([(v, without_parent(parents[v], p)) for v in changed for p in parents[v] if p not in constraints.required[v]])
        level = np.unique(np.concatenate([best, urgent, wanted]))
        level = families.extend(level[families.unfinished(level)])
        if Q["beam2"]:
            families.extend(level[first_of_each(families.children[level], families.scores[level], Q["beam2"])])
        orders = [ancestors_first(parents, random.permutation(size).tolist())[0] for _ in range(Q["chains"])]
        sweeps = int(Q["sweeps"] * effort)
        hots = [max(2.0, score.sample_size * Q["hot"][(round_ * Q["chains"] + c) % len(Q["hot"])]) for c in range(Q["chains"])]
        schedules = [np.append(h * (Q["cold"] / h) ** (np.arange(sweeps) / sweeps), [0.2, 0.05, 0.01, 1e-6]) for h in hots]
        results, visited, visits = Annealer(families).run(orders, schedules, random, workers)
        gain = sum(adopt_better_regions(best, parents, other, families, score.tolerance) for other in results)
        open_ = families.unfinished(visited)
        visited, visits = visited[open_], visits[open_]
        wanted = visited[first_of_each(families.children[visited], visits, Q["beam"])]
        idle = 0 if gain > Q["minor"] else idle + 1
        LOG.append((round_, round(gain, 1), families.count, len(changed), round(families.candidate_counts.mean(), 1)))
        if idle >= Q["patience"] * effort:
            break
    return parents
