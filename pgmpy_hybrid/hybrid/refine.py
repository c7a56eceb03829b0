"""Stage 9: search over orders of the variables, so that a wrong collider or a reversed chain can be undone."""

from __future__ import annotations

from itertools import permutations

import numpy as np

from ..core.constraints import Constraints
from ..core.dag import Parents, ancestors_first, arcs, with_parent, without_parent
from ..core.progress import Progress
from ..core.scores import Score
from ..core.workers import Workers
from ..core.counting import *
from .annealing import Annealer, adopt_better_regions
from .families import Families, first_of_each
from .repair import ArcGains

Q = dict(strong=6, first=12, levels=3, beam0=6, beam=6, beam2=2, sweeps=12, hot=(0.1, 0.03,0.01), cold=1.5, chains=6, patience=2, rounds=30, widen=3, slack=6.0, minor=0.5, swap=2,pool=48,z=3,tri=0,sslack=0,pairs=2,kick=0,rev=24)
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
    if Q["z"]:
        df = np.outer(constraints.states - 1, constraints.states - 1) + 1e-9
        strength = np.where(constraints.allowed.T, (np.cbrt(2 * score.sample_size * information / df) - 1 + 2 / 9 / df) * np.sqrt(df), -np.inf) if Q["z"] == 1 else strength * score.sample_size - df / 2 - Q["z"] / 2 * np.sqrt(df)
    pool = np.argsort(-strength, axis=1)[:, :min(size - 1, Q["pool"])]
    done = set()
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
            families.admit([(b, a) for a, b in pairs], Q["rev"])
            if Q["tri"]:
                families.admit([(x, p) for x, v in pairs for p in parents[v]], 24)
            if Q["swap"]:
                bases = [(v, without_parent(parents[v], p)) for v in changed for p in parents[v] if p not in constraints.required[v]]
                if Q["pairs"]:
                    bases += [(v, (p,)) for v in changed for p in pool[v, :Q["pairs"]].tolist() if constraints.required[v] == ()]
                bases = [b for b in dict.fromkeys(bases) if b not in done and b[1]]
                done.update(bases)
                if bases:
                    ch, ba = np.array([b[0] for b in bases]), padded([b[1] for b in bases])
                    ex = np.sort(pool[ch], axis=1)
                    ok = constraints.allowed[ex, ch[:, None]] & (constraints.states[ex] <= constraints.room(ch, ba)[:, None]) & ~(ex[:, :, None] == ba[:, None, :]).any(2) & ~(ex[:, :, None] == families.candidates[ch, None, :32]).any(2)
                    o, j = np.nonzero(ok); ex = ex[o, j]
                    val = score.extended(requests(ch, ba, ex, o)) - score.families(*zip(*bases))[o]
                    top = first_of_each(o, val, Q["swap"]); top = top[val[top] > -Q["sslack"]]
                    families.admit(zip(ex[top].tolist(), ch[o[top]].tolist()), 48)
                    families.add([(bases[i][0], (*bases[i][1], x)) for i, x in zip(o[top].tolist(), ex[top].tolist())])
            families.admit([(v, p) for v in changed for p in parents[v]], 32)
            families.admit([pair for v in changed for pair in permutations(parents[v], 2)], 32)
            urgent = families.add([(v, without_parent(parents[v], p)) for v in changed for p in parents[v] if p not in constraints.required[v]])
        level = np.unique(np.concatenate([best, urgent, wanted]))
        level = families.extend(level[families.unfinished(level)])
        if Q["beam2"]:
            families.extend(level[first_of_each(families.children[level], families.scores[level], Q["beam2"])])
        orders = [ancestors_first(parents, random.permutation(size).tolist())[0] for _ in range(Q["chains"])]
        if Q["kick"] and not any(constraints.required):
            for c in range(0, len(orders), 2):
                pl = np.argsort(orders[c]) + (random.random(size) < Q["kick"]) * random.choice([-size, size], size)
                orders[c] = np.argsort(pl).tolist()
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
