"""What the stages add: structural errors and seconds of stages 1 to 8, of all nine, and of stage 9 alone."""

from __future__ import annotations

import time
from functools import partial
from unittest.mock import patch

import networks
import numpy as np
import pandas as pd
from measures import shd

from pgmpy_hybrid import HybridSearch
from pgmpy_hybrid.graph.skeleton import Skeleton
from pgmpy_hybrid.hybrid.driver import refine_and_repair
from pgmpy_hybrid.hybrid.record import Run
from pgmpy_hybrid.orders.associates import Associates
from pgmpy_hybrid.orders.families import Families
from pgmpy_hybrid.orders.gains import ArcGains
from pgmpy_hybrid.orders.plans import plan_for
from pgmpy_hybrid.orders.search import OrderSearch

NETWORKS = ("child", "insurance", "alarm", "hailfinder", "hepar2", "win95pts", "andes", "pigs", "random60", "random150")
CASES = [f"{name}-{rows}" for rows in (1000, 10000) for name in NETWORKS]


def hybrid(effort: float, data: pd.DataFrame) -> list[networks.Edge]:
    return list(HybridSearch(data, n_jobs=1).estimate(effort=effort, show_progress=False).edges)


def from_the_empty_graph(test, score, constraints, *, effort, random, workers, progress, **_):
    """Stands in for `hybrid.driver.search`, since no public option skips stages 1 to 8."""
    families = Families(score, constraints)
    orders = OrderSearch(families, constraints, plan_for(score, is_thorough=effort > 1), random, workers)
    gains = ArcGains(families, Associates(test.information, score), dependent=constraints.allowed)
    parents = refine_and_repair([constraints.required], orders, gains, effort, progress)
    unpruned = Skeleton(constraints.allowed, test.information, ~constraints.allowed)
    return Run(unpruned, {}, set(), [("refine", parents)], {})


def stage_9_alone(effort: float, data: pd.DataFrame) -> list[networks.Edge]:
    with patch("pgmpy_hybrid.estimators.hybrid_search.search", from_the_empty_graph):
        return hybrid(effort, data)


LEARNERS = {
    "effort=0": partial(hybrid, 0),
    "default": partial(hybrid, 1),
    "stage 9 alone": partial(stage_9_alone, 1),
    "stage 9 alone, effort=2": partial(stage_9_alone, 2),
}


def measure(name: str, case: networks.Case) -> list[dict[str, object]]:
    rows = []
    for learner, learn in LEARNERS.items():
        began = time.perf_counter()
        edges = learn(case.train)
        seconds, errors = time.perf_counter() - began, shd(case.truth, edges)
        rows.append({"case": name, "learner": learner, "SHD": errors, "arcs": len(case.truth), "seconds": seconds})
    return rows


if __name__ == "__main__":
    parser = networks.parser(__doc__)
    parser.add_argument("cases", nargs="*", default=CASES, metavar="NETWORK-ROWS")
    parser.add_argument("--samples", type=int, default=5, help="of each case, since errors vary much between them")
    options = parser.parse_args()
    hybrid(1, networks.load("random20-500", None).train)  # compile
    results = pd.DataFrame(
        row
        for name in options.cases
        for seed in range(options.seed, options.seed + options.samples)
        for row in measure(name, networks.load(name, options.networks, seed))
    )
    by_case = results.pivot_table(["SHD", "seconds"], "case", "learner", sort=False)
    print(by_case.SHD.round(1), by_case.seconds.round(3), sep="\n\n", end="\n\n")
    overall = results.assign(per_arc=results.SHD / results.arcs, log_seconds=np.log(results.seconds))
    means = overall.groupby("learner", sort=False)[["per_arc", "log_seconds"]].mean()
    print(pd.DataFrame({"errors per true arc": means.per_arc, "seconds (geometric mean)": np.exp(means.log_seconds)}))
