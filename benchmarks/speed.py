"""Seconds on discrete networks, beside peers that run here and now."""

from __future__ import annotations

import os
from pathlib import Path
from statistics import geometric_mean, mean
from typing import Any

import matplotlib.pyplot as plt
import networks
import peers
from measures import shd
from report import OURS, Options, learn, peer_seconds, run_parts, seconds, show

from pgmpy_hybrid import ChowLiuTree, HybridSearch

HYBRID_CASES = [f"{name}-10000" for name in ("child", "mildew", "barley", "hepar2", "win95pts", "andes")]
HYBRID_CASES += ["child-1000", "alarm-200000"]
TREE_CASES = ["andes-10000", "pigs-10000", "alarm-200000", "random1000-10000"]
FIELD_CASES = ["insurance-10000", "alarm-10000"]
FIELD = ["agrum:ghc", "agrum:miic", "bnlearn:hc", "bnlearn:h2pc", "pgmpy:hc", "pgmpy:pc"]
FIELD += ["tetrad:fges_bdeu", "tetrad:boss_bdeu"] if "TETRAD_JAR" in os.environ else []


def race(estimator: Any, names: list[str], rivals: list[str], options: Options) -> None:
    rows, leads = {}, []
    for name in names:
        data = networks.load(name, options.networks, options.seed).train
        ours, theirs = seconds(data, estimator), peer_seconds(rivals, data, options.limit)
        rows[name] = {f"`{estimator.__name__}`": ours, **theirs}
        if theirs:
            leads.append(min(theirs.values()) / ours)
            rows[name]["Lead"] = f"{leads[-1]:.1f}x"
    show("Seconds", rows | {"Geometric mean": {"Lead": f"{geometric_mean(leads):.1f}x"}})


def hybrid(options: Options) -> None:
    race(HybridSearch, HYBRID_CASES, ["agrum:ghc", "bnlearn:hc", "bnlearn:mmhc"], options)


def tree(options: Options) -> None:
    race(ChowLiuTree, TREE_CASES, ["blas:tree", "bnlearn:chow.liu"], options)


def field(options: Options) -> None:
    """The slower peers too, on networks that all of them finish."""
    cases = [networks.load(name, options.networks, options.seed) for name in FIELD_CASES]
    runs = {OURS: [(seconds(case.train), learn(case.train)) for case in cases]}
    runs |= {peers.NAMES[peer]: [peers.run(peer, case.train, limit=120) for case in cases] for peer in FIELD}
    rows, points = {}, {}
    for learner, results in runs.items():
        times, graphs = zip(*results, strict=True)
        errors = mean(shd(case.truth, edges) / len(case.truth) for case, edges in zip(cases, graphs, strict=True))
        rows[learner] = {**dict(zip(FIELD_CASES, times, strict=True)), "Errors per true arc": f"{errors:.2f}"}
        points[learner] = geometric_mean(times), errors
    show("Seconds", rows)
    if options.plot:
        draw(points, options.plot)


def draw(points: dict[str, tuple[float, float]], path: Path) -> None:
    ax = plt.subplots(figsize=(7, 4.2), layout="constrained")[1]
    for learner, point in points.items():
        ax.scatter(*point, color="#d0342c" if learner == OURS else "#46535e")
        ax.annotate(learner.replace("`", ""), point, xytext=(0, 6), textcoords="offset points", size=9, ha="center")
    ax.set(xscale="log", xlabel="seconds (geometric mean)", ylabel="structural errors per true arc")
    ax.set_title(" and ".join(FIELD_CASES), fontsize=9)
    ax.margins(0.15)
    ax.set_ylim(bottom=0)
    ax.figure.savefig(path, dpi=110)


if __name__ == "__main__":
    parser = networks.parser(__doc__)
    parser.add_argument("--limit", type=int, default=20, help="seconds of CPU for a peer in hybrid and tree")
    parser.add_argument("--plot", type=Path, help="where field saves errors against time")
    run_parts(parser, hybrid, tree, field)
