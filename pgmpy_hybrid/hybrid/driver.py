"""Run the nine stages in turn, and record what each did."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from ..graph.constraints import Constraints
from ..graph.dag import Parents
from ..orders.exact import MAX_EXACT_VARIABLES, best_dag
from ..orders.refine import refine
from ..orders.repair import ArcGains, add_missing_arcs, delete_redundant_arcs, repair
from ..runtime.progress import Progress
from ..runtime.workers import Workers
from ..scores.base import Score
from .mdl_orientation import orient_by_mdl
from .orient import PartialGraph, apply_knowledge, orient_by_ancestry, orient_chains, orient_colliders
from .prune import IndependenceTest, Skeleton, complete_graph, prune

STAGES = (
    "complete graph",
    "prune",
    "colliders",
    "chains",
    "ancestors",
    "MDL orientation",
    "missing edges",
    "redundant edges",
    "refine",
)
_BAR_SHARES = {"prune": 0.15, "MDL orientation": 0.05, "missing edges": 0.1, "refine": 1.0}
_ORIENTATION_EFFORT = 0.25
MAX_COND_VARS = 3


@dataclass
class Run:
    """A finished search."""

    skeleton: Skeleton
    directed_by: dict[tuple[int, int], str]  # the arcs that were fixed before stage 6, and by what
    history: list[tuple[str, Parents]]  # the graph after each step from stage 6 on
    seconds: dict[str, float]

    @property
    def parents(self) -> Parents:
        return self.history[-1][1]


def search(
    test: IndependenceTest,
    score: Score,
    constraints: Constraints,
    *,
    effort: float,
    random: np.random.Generator,
    workers: Workers,
    progress: Progress,
    max_cond_vars: int = MAX_COND_VARS,
    start: Parents | None = None,
) -> Run:
    """`start`, if given, is within the constraints."""
    seconds, constraints = dict.fromkeys(STAGES, 0.0), constraints.under(score.limit)

    @contextmanager
    def stage(name: str) -> Iterator[None]:
        progress.stage(name, _BAR_SHARES.get(name, 0.0))
        began = time.perf_counter()
        yield
        seconds[name] += time.perf_counter() - began

    def search_orders(parents: Parents, limits: Constraints) -> Parents:
        return refine(
            [parents], test.information, ArcGains(score, limits), _ORIENTATION_EFFORT, random, workers, progress
        )

    with stage("complete graph"):
        adjacent = complete_graph(constraints)
    with stage("prune"):
        skeleton = prune(adjacent, test, constraints, max_cond_vars, workers, progress)
    with stage("colliders"):
        graph = PartialGraph(skeleton, constraints, score.promising)
        apply_knowledge(graph, skeleton)
        orient_colliders(graph, skeleton)
    changed = True
    while changed:
        with stage("chains"):
            changed = orient_chains(graph, skeleton)
        with stage("ancestors"):
            changed |= orient_by_ancestry(graph)
    with stage("MDL orientation"):
        parents = orient_by_mdl(graph, score, search_orders)
    history, gains = [("MDL orientation", parents)], ArcGains(score, constraints)
    before = None
    while parents != before:
        before = parents
        with stage("redundant edges"):
            parents = delete_redundant_arcs(parents, gains)
        history.append(("redundant edges", parents))
        with stage("missing edges"):
            parents = add_missing_arcs(parents, gains)
        history.append(("missing edges", parents))
    starts = [parents]
    if start is not None:
        starts = sorted([parents, repair(start, gains)], key=score.total, reverse=True)
        history.append(("start_dag", starts[0]))
    if effort > 0:
        with stage("refine"):
            if constraints.size <= MAX_EXACT_VARIABLES:
                starts.insert(0, max(starts[0], best_dag(score, constraints), key=score.total))
            else:
                # A longer search goes on from the default one, so it is never worse.
                for level in sorted({min(effort, 1), effort}):
                    refined = refine(starts, test.information, gains, level, random, workers, progress)
                    starts.insert(0, repair(refined, gains))
        history.append(("refine", starts[0]))
    return Run(skeleton, graph.directed_by, history, seconds)
