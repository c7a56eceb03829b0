"""Tables with measurements, sampled from known graphs. Floats are measurements, and categoricals are states."""

from __future__ import annotations

import json
from pathlib import Path

import networks
import networkx as nx
import numpy as np
import pandas as pd
from scipy import special, stats

Columns = dict[str, np.ndarray]  # integers are states
Random = np.random.Generator

SHARE_OF_STATES = {"gaussian": 0.0, "skewed": 0.0, "mixed": 0.5, "curved": 0.25}
CURVES = (np.positive, np.sign, np.arctan, lambda x: np.minimum(x**2, 6), lambda x: np.sin(1.5 * x))
SKEWS = (stats.lognorm(1), stats.gamma(1), stats.beta(1, 4), stats.t(3), stats.norm())


def published(name: str, folder: Path | None, rows: int, rng: Random) -> tuple[Columns, nx.DiGraph]:
    """A linear Gaussian network of the bnlearn repository."""
    if folder is None:
        raise SystemExit(f"{name} needs --networks, a folder that holds {name}.json")
    cpds = json.loads((folder / f"{name}.json").read_text())["cpds"]
    graph = nx.DiGraph({v: cpd["parents"] for v, cpd in cpds.items()}).reverse()
    columns: Columns = {}
    for v in nx.lexicographical_topological_sort(graph):
        slopes, (variance,) = cpds[v]["coefficients"], cpds[v]["variance"]
        columns[v] = rng.normal(sum(slopes[p][0] * columns[p] for p in cpds[v]["parents"]), variance**0.5, rows)
    return columns, graph


def additive(kind: str, size: int, rows: int, seed: int, rng: Random) -> tuple[Columns, nx.DiGraph]:
    """Parents' effects add up: to a measurement's mean, or to the log odds of each state."""
    design = np.random.default_rng([seed, size])  # apart from `rng`, so that more rows come from the same model
    parents = networks.random_network(size, seed, mean_parents=2).parents
    columns: Columns = {}

    def effect(parent: np.ndarray) -> np.ndarray:
        if parent.dtype.kind == "i":
            shape = design.permutation(4)[parent]
        else:
            shape = CURVES[design.integers(len(CURVES))](parent) if kind == "curved" else parent
        return stats.zscore(shape) * design.uniform(0.25, 0.9) * design.choice([-1, 1])

    def total(v: str) -> np.ndarray:
        return sum((effect(columns[p]) for p in parents[v]), np.zeros(rows))

    for v in parents:  # parents come first
        if design.random() < SHARE_OF_STATES[kind]:
            log_odds = np.column_stack([np.zeros(rows)] + [1.5 * total(v) for _ in range(design.integers(1, 4))])
            columns[v] = rng.multinomial(1, special.softmax(log_odds, axis=1)).argmax(axis=1)
        else:
            columns[v] = stats.zscore(rng.normal(total(v)))
    return columns, nx.DiGraph(parents).reverse()


def stepped(name: str, folder: Path | None, rows: int, seed: int, rng: Random) -> tuple[Columns, nx.DiGraph]:
    """A discrete network, with half of its variables read as their state's number plus a uniform fraction."""
    case = networks.load(f"{name}-{rows}", folder, seed)
    columns = {v: column.cat.codes.to_numpy() for v, column in case.train.items()}
    for v in rng.choice(list(columns), len(columns) // 2, replace=False):
        columns[v] = columns[v] + rng.random(rows)
    return columns, nx.DiGraph(case.truth)


def load(name: str, folder: Path | None, seed: int = 1) -> networks.Case:
    """Sample KIND:NETWORK-ROWS, such as `skewed:ecoli70-1000`, `mixed:random40-500` or `stepped:alarm-2000`.

    Columns are shuffled, renamed and standardized, since order and variance can both give a graph away.
    """
    kind, network = name.split(":")
    source, rows = network.rsplit("-", 1)
    rng = np.random.default_rng([seed, int(rows)])
    if kind == "stepped":
        columns, graph = stepped(source, folder, int(rows), seed, rng)
    elif source.startswith("random"):
        columns, graph = additive(kind, int(source.removeprefix("random")), int(rows), seed, rng)
    else:
        columns, graph = published(source, folder, int(rows), rng)

    def reported(values: np.ndarray) -> np.ndarray | pd.Categorical:
        if values.dtype.kind == "i":
            return pd.Categorical(values)
        if kind == "skewed":
            values = SKEWS[rng.integers(len(SKEWS))].ppf(stats.norm.cdf(stats.zscore(values)))
        return stats.zscore(values).round(4)  # rounding also makes the checksum the same on any CPU

    names = {str(v): f"m{i}" for i, v in enumerate(rng.permutation(sorted(columns)))}
    train = pd.DataFrame({new: reported(columns[old]) for old, new in names.items()})
    return networks.Case(train, train[:0], [(names.get(a, a), names.get(b, b)) for a, b in graph.edges])
