"""Directed errors with and without `interventions`, on sampled networks and on the protein data of Sachs et al. (2005).

An error is a pair whose arc is missing, extra or reversed. Each sampled case has as many rows in all three columns:
"observed" has no experiment, "untold" has experiments that the search is not told of, and "told" has the masks too.
"""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
from networks import Edge, Network, downloaded, parser, random_network, read_bif

from pgmpy_hybrid import HybridSearch

Masks = dict[str, np.ndarray]
TARGET_SHARE, SET_ROWS_SHARE = 0.3, 0.5  # of the variables, and of the rows; each such row has one variable set
SACHS_REAGENTS = {
    "akt": ["aktinhib", "ly"],
    "pkc": ["g0076", "pma"],
    "pip2": ["psitect"],
    "mek": ["u0126"],
    "pka": ["b2camp"],
}
SACHS_CHILDREN = {
    "erk": "akt",
    "mek": "erk",
    "pip2": "pkc",
    "pip3": "akt pip2 plc",
    "pka": "akt erk jnk mek p38 raf",
    "pkc": "jnk mek p38 pka raf",
    "plc": "pip2 pkc",
    "raf": "mek",
}


def errors(truth: Iterable[Edge], data: pd.DataFrame, masks: Masks | None) -> dict[str, int]:
    true, found = set(truth), set(HybridSearch(data, interventions=masks).estimate(show_progress=False).edges)
    right, turned = len(found & true), len(found & {(b, a) for a, b in true})
    missing, extra = len(true) - right - turned, len(found) - right - turned
    return {"right": right, "reversed": turned, "missing": missing, "extra": extra, "errors": turned + missing + extra}


def sample(network: Network, linear: bool, rows: int, masks: Masks, seed: int) -> pd.DataFrame:
    """A variable that is set gets any state alike or, in a linear network, a shifted normal value."""
    random, graph, columns = np.random.default_rng(seed), nx.DiGraph(network.edges), {}
    graph.add_nodes_from(network.states)
    for v in nx.lexicographical_topological_sort(graph):
        parents = [columns[p] for p in network.parents[v]]
        if linear:
            slopes = random.uniform(0.4, 1, len(parents)) * random.choice([-1, 1], len(parents))
            natural = sum(map(np.multiply, slopes, parents)) + random.normal(size=rows)
            forced = random.normal(1, 1, rows)
        else:
            natural = (random.random((rows, 1)) >= network.tables[v].cumsum(-1)[tuple(parents)][..., :-1]).sum(-1)
            forced = random.integers(len(network.states[v]), size=rows)
        columns[v] = np.where(masks.get(v, False), forced, natural)
    return pd.DataFrame(columns)[list(random.permutation(list(columns)))]


def compare(network: Network, linear: bool, rows: int, seed: int) -> dict[str, int]:
    random = np.random.default_rng([seed, 1])
    targets = random.choice(list(network.states), round(TARGET_SHARE * len(network.states)), replace=False).tolist()
    which = np.where(random.random(rows) < SET_ROWS_SHARE, random.integers(len(targets), size=rows), -1)
    masks = {v: which == i for i, v in enumerate(targets)}
    observed, disturbed = (sample(network, linear, rows, own, seed) for own in ({}, masks))
    runs = {"observed": (observed, None), "untold": (disturbed, None), "told": (disturbed, masks)}
    return {"arcs": len(network.edges)} | {name: errors(network.edges, *run)["errors"] for name, run in runs.items()}


def sachs(folder: Path) -> pd.DataFrame:
    """Against the consensus graph."""
    data = pd.read_csv(folder / "sachs_measured.csv.gz")
    truth = [(parent, child) for parent, children in SACHS_CHILDREN.items() for child in children.split()]
    proteins = data[sorted({protein for arc in truth for protein in arc})]
    masks = {protein: data[reagents].any(axis=1).to_numpy() for protein, reagents in SACHS_REAGENTS.items()}
    return pd.DataFrame({"untold": errors(truth, proteins, None), "told": errors(truth, proteins, masks)}).T


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--names", nargs="+", default=["child", "insurance", "alarm", "random40"])
    options.add_argument("--rows", type=int, default=5000)
    options.add_argument("--repeats", type=int, default=5)
    options.add_argument("--data", type=Path, help="a folder with sachs_measured.csv.gz; without it Sachs is left out")
    chosen, means = options.parse_args(), {}
    for name in chosen.names:
        if name.startswith("random"):
            network = random_network(int(name.removeprefix("random")), chosen.seed)
        else:
            network = read_bif(chosen.networks / f"{name}.bif.gz") if chosen.networks else downloaded(name)
        for kind in ("discrete", "linear"):
            seeds = range(chosen.seed, chosen.seed + chosen.repeats)
            runs = [compare(network, kind == "linear", chosen.rows, seed) for seed in seeds]
            means[kind, name] = pd.DataFrame(runs).mean()
    print(f"Mean errors in {chosen.rows:,} rows", pd.DataFrame(means).T.sort_index().round(1).to_string(), sep="\n")
    if chosen.data:
        print("Sachs", sachs(chosen.data).to_string(), sep="\n")
