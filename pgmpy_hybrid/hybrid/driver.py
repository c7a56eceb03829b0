"""Run the nine stages in turn.

Stages 1 to 5 find a skeleton and some directions by tests of independence, and stages 6 to 9 shorten the description
length. A stage sees the data only through an `IndependenceTest` or a `Score`. `docs/method.md` describes each.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..graph.constraints import Constraints
from ..graph.dag import Parents, arcs
from ..graph.matrices import joined_pairs
from ..orders.associates import Associates
from ..orders.exact import MAX_EXACT_VARIABLES, best_dag
from ..orders.families import Families
from ..orders.gains import ArcGains
from ..orders.plans import plan_for
from ..orders.refine import changed_variables, refine
from ..orders.search import OrderSearch
from ..runtime.progress import Progress
from ..runtime.workers import Workers
from ..scores.base import Score
from ..scores.independence import IndependenceTest
from .mdl_orientation import orient_by_mdl, reorient
from .orient import apply_knowledge, orient_by_ancestry, orient_chains, orient_colliders
from .prune import complete_graph, prune
from .record import Log, Run
from .repair import add_missing_arcs, delete_redundant_arcs

MAX_COND_VARS = 3  # larger sets leave too few rows a cell to test, and measured no better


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
    information: np.ndarray | None = None,
) -> Run:
    """`start` is within the constraints. `information` is that of the score's rows, if they are not the test's."""
    log = Log(progress)
    information = test.information if information is None else information
    constraints = constraints.under(score.limit)
    # In a dense skeleton one direction forces dozens, and would build families far too large to be of use.
    cautious = constraints.under(score.promising)
    families, associates = Families(score, constraints), Associates(information, score)
    plan = plan_for(score, is_thorough=effort == 0)
    orders = OrderSearch(families, constraints, plan, random, workers)

    adjacent = log.stage("complete graph", complete_graph, constraints)
    skeleton = log.stage("prune", prune, adjacent, test, constraints, max_cond_vars, workers, progress)
    graph = log.stage("colliders", apply_knowledge, skeleton, constraints)
    log.stage("colliders", orient_colliders, graph, skeleton, families, cautious)
    changed = True
    while changed:
        changed = log.stage("chains", orient_chains, graph, skeleton, cautious)
        changed |= log.stage("ancestors", orient_by_ancestry, graph, cautious)
    oriented = log.step("MDL orientation", orient_by_mdl, graph, associates, orders)

    gains = ArcGains(families, associates, dependent=~skeleton.independent)
    parents = _repair(oriented, gains, log, everywhere=False)  # many families are about to change
    for _ in range(0 if is_exact(effort, constraints.size) else plan.reorientations):
        if parents != oriented:
            parents = oriented = log.step("MDL orientation", reorient, parents, skeleton.adjacent, associates, orders)
        parents = _repair(parents, gains, log)
        if parents == oriented:
            break

    starts = _best_first(parents, start, gains, log)
    if effort > 0:
        doubtful = _in_doubt(starts[0], skeleton.adjacent) if plan.is_thrifty else None
        log.step("refine", refine_and_repair, starts, orders, gains, effort, progress, doubtful)
    return Run(skeleton, graph.causes, graph.dropped, log.history, log.seconds)


def settle(
    run: Run,
    score: Score,
    constraints: Constraints,
    information: np.ndarray,
    *,
    effort: float,
    random: np.random.Generator,
    workers: Workers,
    progress: Progress,
    start: Parents | None = None,
) -> Run:
    """Go on from a run on other rows of the same source, such as a sample, with the score of the rows that count.

    Stages 7 and 8 try every arc again. Where they change nothing the graph stands, and otherwise stage 9 follows.
    """
    log, constraints = Log(progress, after=run), constraints.under(score.limit)
    gains = ArcGains(Families(score, constraints), Associates(information, score), dependent=constraints.allowed)
    parents = log.stage("refine", _repair, run.parents, gains) if effort > 0 else _repair(run.parents, gains, log)
    starts = _best_first(parents, start, gains, log)
    if effort > 0:
        doubtful = changed_variables(run.parents, starts[0])
        if doubtful.any() or effort > 1 or is_exact(effort, constraints.size):
            orders = OrderSearch(gains.families, constraints, plan_for(score), random, workers)
            log.step("refine", refine_and_repair, starts, orders, gains, effort, progress, doubtful)
        else:
            log.history.append(("refine", starts[0]))
    return replace(run, history=log.history, seconds=log.seconds)


def is_exact(effort: float, variables: int) -> bool:
    """Will stage 9 find the best graph of all?"""
    return effort > 0 and variables <= MAX_EXACT_VARIABLES


def _best_first(parents: Parents, start: Parents | None, gains: ArcGains, log: Log) -> list[Parents]:
    """The graph and, if there is one, the caller's start after repair."""
    if start is None:
        return [parents]
    starts = sorted([parents, _repair(start, gains)], key=gains.families.total, reverse=True)
    log.history.append(("start_dag", starts[0]))
    return starts


def _in_doubt(parents: Parents, skeleton: np.ndarray) -> np.ndarray:
    """`[variable]`: tests and score disagree on an edge of it, or it has none, as when parents matter only together."""
    joined = joined_pairs(arcs(parents), len(parents))
    return np.asarray((joined != skeleton).any(axis=1) | ~joined.any(axis=1))


def _repair(parents: Parents, gains: ArcGains, log: Log | None = None, everywhere: bool = True) -> Parents:
    """Stages 7 and 8 in turn, until neither changes anything."""
    log, before = log or Log(Progress()), None
    while parents != before:
        before = parents
        parents = log.step("missing edges", add_missing_arcs, parents, gains, everywhere)
        parents = log.step("redundant edges", delete_redundant_arcs, parents, gains)
    return parents


def refine_and_repair(
    starts: list[Parents],
    orders: OrderSearch,
    gains: ArcGains,
    effort: float,
    progress: Progress,
    doubtful: np.ndarray | None = None,
) -> Parents:
    """Stage 9: a graph that scores at least as well as `starts[0]`, and that no single arc improves."""
    if is_exact(effort, orders.constraints.size):
        return orders.families.better(starts[0], best_dag(orders.families, orders.constraints))
    parents = _repair(refine(starts, orders, gains, min(effort, 1), progress, doubtful), gains)
    if effort > 1:  # a longer search goes on from the default one, so it is never worse
        orders.plan = plan_for(orders.families.score, is_thorough=True)
        parents = _repair(refine([parents], orders, gains, effort, progress), gains)
    return parents
