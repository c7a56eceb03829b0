"""Known networks, and cases sampled from them."""

from __future__ import annotations

import argparse
import gzip
import re
from collections.abc import Hashable
from dataclasses import dataclass
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd

Edge = tuple[Hashable, Hashable]


@dataclass(frozen=True)
class Network:
    """A discrete network. `tables[v]` has one axis per parent, then v's own."""

    states: dict[str, list[str]]
    parents: dict[str, list[str]]
    tables: dict[str, np.ndarray]

    @property
    def edges(self) -> list[Edge]:
        return [(p, v) for v, ps in self.parents.items() for p in ps]

    def sample(self, rows: int, seed: int) -> pd.DataFrame:
        """Forward-sample. Columns are shuffled: file order is often topological and flatters greedy search."""
        rng = np.random.default_rng(seed)
        graph = nx.DiGraph(self.edges)
        graph.add_nodes_from(self.states)
        codes: dict[str, np.ndarray] = {}
        for v in nx.lexicographical_topological_sort(graph):
            cumulative = self.tables[v].cumsum(-1)
            cumulative = (cumulative / cumulative[..., -1:])[tuple(codes[p] for p in self.parents[v])]
            codes[v] = (rng.random((rows, 1)) >= cumulative[..., :-1]).sum(-1).astype(np.int8)
        names = [str(v) for v in rng.permutation(sorted(self.states))]
        return pd.DataFrame(
            {v: pd.Categorical.from_codes(codes[v], self.states[v]).remove_unused_categories() for v in names}
        )


def read_bif(path: Path) -> Network:
    """Read a gzipped network as the bnlearn repository writes them."""
    text = gzip.decompress(path.read_bytes()).decode()
    declarations = re.findall(r"variable (\S+) \{\s*type discrete \[ \d+ \] \{ (.*?) \};", text)
    states = {v: listed.split(", ") for v, listed in declarations}
    parents, tables = {}, {}
    for head, body in re.findall(r"probability \( (.*?) \) \{(.*?)\}", text, re.S):
        v, _, given = head.partition(" | ")
        parents[v] = given.split(", ") if given else []
        tables[v] = np.zeros([len(states[u]) for u in (*parents[v], v)])
        for key, numbers in re.findall(r"(?:table|\((.*)\)) (.*);", body):
            index = tuple(states[p].index(s) for p, s in zip(parents[v], key.split(", "), strict=False))
            tables[v][index] = np.array(numbers.split(", "), float)
    return Network(states, parents, tables)


def random_network(size: int, seed: int, mean_parents: float = 1.5, max_states: int = 4) -> Network:
    """A random sparse network with Dirichlet(0.5) tables and at most four parents a node."""
    rng = np.random.default_rng(seed)
    names = [f"v{i}" for i in rng.permutation(size)]
    states = {v: [f"s{k}" for k in range(rng.integers(2, max_states + 1))] for v in names}
    parents, tables = {}, {}
    for i, v in enumerate(names):
        count = min(i, 4, rng.poisson(mean_parents))
        parents[v] = [names[j] for j in rng.choice(i, count, replace=False)] if count else []
        tables[v] = rng.dirichlet([0.5] * len(states[v]), [len(states[p]) for p in parents[v]])
    return Network(states, parents, tables)


def downloaded(name: str) -> Network:
    """A network of the bnlearn repository, through `pgmpy.example_models`."""
    from pgmpy.example_models import load_model

    cpds = {cpd.variable: cpd for cpd in load_model(f"bnlearn/{name}").cpds}
    return Network(
        {v: cpd.state_names[v] for v, cpd in cpds.items()},
        {v: cpd.variables[1:] for v, cpd in cpds.items()},
        {v: np.moveaxis(cpd.values, 0, -1) for v, cpd in cpds.items()},
    )


@dataclass(frozen=True)
class Case:
    """Categorical rows, other rows to test on, and the true arcs."""

    train: pd.DataFrame
    test: pd.DataFrame
    truth: list[Edge]


def load(name: str, folder: Path | None, seed: int = 1) -> Case:
    """Sample NETWORK-ROWS, such as `alarm-10000` or `random500-2000`.

    Constant columns are dropped, since some peers refuse them. The rest are renamed, so that names tell nothing.
    """
    source, rows = name.split("-")
    if source.startswith("random"):
        network = random_network(int(source.removeprefix("random")), seed)
    else:
        network = read_bif(folder / f"{source}.bif.gz") if folder else downloaded(source)
    train, test = network.sample(int(rows), seed), network.sample(5000, seed + 1000)
    names = {c: f"v{i}" for i, c in enumerate(train.columns[train.nunique() > 1])}
    train, test = (frame[list(names)].rename(columns=names) for frame in (train, test))
    return Case(train, test, [(names.get(a, f"constant {a}"), names.get(b, f"constant {b}")) for a, b in network.edges])


def parser(description: str | None) -> argparse.ArgumentParser:
    """The options that every benchmark takes."""
    options = argparse.ArgumentParser(description=description)
    options.add_argument("--networks", type=Path, help="a folder of NAME.bif.gz and NAME.json files")
    options.add_argument("--seed", type=int, default=1)
    return options
