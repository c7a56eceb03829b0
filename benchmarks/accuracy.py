"""Structural errors on discrete networks, beside the peers' recorded errors. No peer needs to be installed."""

from __future__ import annotations

import networks
import pandas as pd
import peers
from measures import shd
from record import recorded_errors
from report import OURS, learn, share, show

NETWORKS = ["child", "insurance", "alarm", "hailfinder", "hepar2", "win95pts", "andes"]
NETWORKS += ["water", "barley", "mildew", "pathfinder", "munin1", "pigs"]  # many states, or nearly deterministic
CASES = [f"{name}-{rows}" for name in NETWORKS for rows in (1000, 10000)]
EARLY_STAGES = "`effort=0`"
CLOSEST = ["tetrad:boss_bdeu", "tetrad:fges_bdeu"]


def show_cases(errors: dict[str, dict[str, int]], arcs: dict[str, int]) -> None:
    rows = {}
    for name, found in errors.items():
        best = min(found.keys() & peers.NAMES, key=lambda peer: (found[peer], peer), default=None)
        rows[name] = {
            "True arcs": arcs[name],
            OURS: found[OURS],
            **{peers.NAMES[peer]: found.get(peer, "") for peer in CLOSEST},
            "Best peer": f"{found[best]} ({peers.NAMES[best]})" if best else "",
        }
    show("Case", rows)


def show_shares(per_arc: pd.DataFrame) -> None:
    """The closest peer comes first. The last row takes whichever peer did best on each case."""
    theirs = per_arc.drop(columns=[OURS, EARLY_STAGES]).rename(columns=peers.NAMES)
    per_arc = per_arc[[OURS, EARLY_STAGES]].join(theirs).assign(**{"The best on each case": theirs.min(axis=1)})
    ranked = sorted(theirs, key=lambda peer: -share(per_arc, OURS, peer))
    rows = {
        peer: {
            "Cases": per_arc[peer].count(),
            "Its errors per true arc": f"{per_arc[peer].mean():.2f}",
            "Ours over its": f"{share(per_arc, OURS, peer):.2f}",
            f"With {EARLY_STAGES}": f"{share(per_arc, EARLY_STAGES, peer):.2f}",
        }
        for peer in (*ranked, per_arc.columns[-1])
    }
    show("Peer", rows)


if __name__ == "__main__":
    parser = networks.parser(__doc__)
    parser.add_argument("cases", nargs="*", default=CASES, metavar="NETWORK-ROWS")
    options = parser.parse_args()
    errors, arcs = {}, {}
    for name in options.cases:
        case = networks.load(name, options.networks, options.seed)
        arcs[name], errors[name] = len(case.truth), recorded_errors(name, options.seed, case)
        errors[name][OURS] = shd(case.truth, learn(case.train))
        errors[name][EARLY_STAGES] = shd(case.truth, learn(case.train, effort=0))
    show_shares(pd.DataFrame(errors).T.div(pd.Series(arcs), axis=0))
    show_cases(errors, arcs)
