"""Structural errors and time beside other learners. Peers that are not installed, or too slow, are left blank."""

from __future__ import annotations

import subprocess
import sys
from functools import partial
from pathlib import Path

import matplotlib.pyplot as plt
import networks
import numpy as np
import pandas as pd
import peers
from measures import shd

from pgmpy_hybrid import ChowLiuTree, HybridSearch

CASES = [f"{name}-10000" for name in ("child", "insurance", "alarm", "hailfinder", "hepar2", "win95pts")]
OURS = {
    "HybridSearch": lambda data: HybridSearch(data).estimate(show_progress=False).edges,
    "effort=0": lambda data: HybridSearch(data).estimate(effort=0, show_progress=False).edges,
    "ChowLiuTree": lambda data: ChowLiuTree(data).estimate(show_progress=False).edges,
}
PEERS = ["agrum:ghc", "bnlearn:hc", "bnlearn:tabu", "bnlearn:mmhc", "pgmpy:hc", "pgmpy:pc", "pgmpy:tree"]


def measure(name: str, case: networks.Case, rivals: list[str], limit: float) -> list[dict[str, object]]:
    rows = []
    for learner in (*OURS, *rivals):
        try:
            if learner in OURS:
                OURS[learner](case.train[:200])  # compile
                seconds, edges = peers.timed(partial(OURS[learner], case.train))
            else:
                seconds, edges = peers.run(learner, case.train, limit)
            errors = shd(case.truth, edges)
        except (subprocess.TimeoutExpired, RuntimeError, OSError) as error:
            print(f"{name}, {learner}: {type(error).__name__} {str(error)[-80:]}", file=sys.stderr)
            continue
        rows.append({"case": name, "learner": learner, "seconds": seconds, "SHD": errors, "arcs": len(case.truth)})
    return rows


def draw(results: pd.DataFrame, path: Path) -> None:
    """Each learner's mean, over the cases that most learners finished."""
    finished = results.groupby("case").learner.transform("size")
    common = results[finished >= finished.median()]
    common = common[common.groupby("learner").case.transform("size") == common.case.nunique()]
    ax = plt.subplots(figsize=(7, 4.2), layout="constrained")[1]
    for learner, rows in common.groupby("learner"):
        point = np.exp(np.log(rows.seconds).mean()), (rows.SHD / rows.arcs).mean()
        ax.scatter(*point, color="#d0342c" if learner in OURS else "#46535e")
        ax.annotate(str(learner), point, xytext=(0, 6), textcoords="offset points", fontsize=9, ha="center")
    ax.set(xscale="log", xlabel="seconds (geometric mean)", ylabel="structural errors per true arc")
    ax.set_title(", ".join(common.case.unique()), fontsize=8)
    ax.margins(0.1)
    ax.set_ylim(bottom=0)
    ax.figure.savefig(path, dpi=110)


if __name__ == "__main__":
    parser = networks.parser(__doc__)
    parser.add_argument("cases", nargs="*", default=CASES, metavar="NETWORK-ROWS")
    parser.add_argument("--peers", nargs="*", default=PEERS)
    parser.add_argument("--limit", type=float, default=30, help="seconds for one peer on one case")
    parser.add_argument("--plot", type=Path, help="where to save errors against time")
    options = parser.parse_args()
    found = [
        row
        for name in options.cases
        for row in measure(name, networks.load(name, options.networks, options.seed), options.peers, options.limit)
    ]
    table = pd.DataFrame(found)
    cells = table.assign(cell=table.SHD.astype(str) + table.seconds.map(" / {:.3g}".format))
    print("SHD / seconds")
    print(cells.pivot_table("cell", "learner", "case", "first", "", sort=False).to_string())
    if options.plot:
        draw(table, options.plot)
