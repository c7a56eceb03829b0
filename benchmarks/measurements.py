"""Tables with measurements: errors beside recorded peers, seconds beside FLOP, and the cost of tall tables."""

from __future__ import annotations

from pathlib import Path

import networks
import pandas as pd
import peers
import readings
from measures import shd
from record import recorded_errors
from report import OURS, Options, cost, learn, peer_seconds, run_parts, seconds, share, show

KINDS = {
    "gaussian": ["ecoli70-1000", "magic-irri-5000", "random50-500"],
    "skewed": ["ecoli70-5000", "magic-niab-2000", "random50-1000"],
    "mixed": ["random30-500", "random30-5000", "random60-2000"],
    "curved": ["random30-1000", "random30-10000", "random60-2000"],
    "stepped": ["child-2000", "insurance-5000", "alarm-2000"],
}
TIMED = ["ecoli70-5000", "magic-niab-2000", "arth150-1000", "random50-10000", "random200-2000"]
QUARTILES = "`HybridSearch` on quartiles"


def quartiles(column: pd.Series) -> pd.Series:
    return column if column.dtype == "category" else pd.qcut(column, 4, labels=False, duplicates="drop")


def errors(options: Options) -> None:
    found = {}
    for kind, names in KINDS.items():
        for name in names:
            case = readings.load(f"{kind}:{name}", options.networks, options.seed)
            theirs = recorded_errors(f"{kind}:{name}", options.seed, case)
            counts = {
                OURS: shd(case.truth, learn(case.train)),
                QUARTILES: shd(case.truth, learn(case.train.apply(quartiles))),
                **{peers.NAMES[peer]: count for peer, count in theirs.items()},
            }
            found[kind, name] = pd.Series(counts) / len(case.truth)
    per_arc = pd.DataFrame(found).T
    means = per_arc.groupby(level=0, sort=False).mean()
    rows = {
        learner: {
            **means[learner].dropna().map("{:.2f}".format),
            "Cases": per_arc[learner].count(),
            "Ours over its": f"{share(per_arc, OURS, learner):.2f}" if learner != OURS else "",
        }
        for learner in per_arc
    }
    show("Errors per true arc", rows)


def speed(options: Options) -> None:
    rows = {}
    for name in TIMED:
        data = readings.load(f"gaussian:{name}", options.networks, options.seed).train
        rows[name] = {OURS: seconds(data), **peer_seconds(["flop:raw", "flop:once"], data, limit=30)}
    show("Seconds", rows)


def tall(options: Options) -> None:
    costs = {
        f"{rows:,} rows of 50 mixed columns": cost(readings.load(f"mixed:random50-{rows}", None, options.seed).train)
        for rows in (100_000, 1_000_000)
    }
    if options.table:
        costs[options.table.name] = cost(pd.read_csv(options.table))
    show("Table", {name: {"Seconds": time, "Peak MB beyond the frame": peak} for name, (time, peak) in costs.items()})


if __name__ == "__main__":
    parser = networks.parser(__doc__)
    parser.add_argument("--table", type=Path, help="a CSV file for tall to take as it comes, such as UCI's adult")
    run_parts(parser, errors, speed, tall)
