"""Data with a known truth, and shorthands for learning from it."""

from itertools import pairwise

import dask.dataframe as dd
import networkx as nx
import numpy as np
import pandas as pd
import pytest

from pgmpy_hybrid import ChowLiuTree, HybridSearch
from pgmpy_hybrid.runtime.workers import Workers
from pgmpy_hybrid.statistics.table import build_table, new_codes

CHAIN = {frozenset("ab"), frozenset("bc")}
both_estimators = pytest.mark.parametrize("estimator", [ChowLiuTree, HybridSearch])


def noisy_chain(rows=600):
    """a - b - c, and an unrelated z."""
    r = np.random.default_rng(0)
    a = r.integers(0, 2, rows)
    b = a ^ (r.random(rows) < 0.15)
    c = b ^ (r.random(rows) < 0.15)
    return pd.DataFrame({"a": a, "b": b, "c": c, "z": r.integers(0, 2, rows)})


def random_dag(size, seed, mean_parents=1.3):
    r = np.random.default_rng(seed)
    order = r.permutation(size).tolist()
    dag = nx.DiGraph()
    dag.add_nodes_from(range(size))
    for i, v in enumerate(order):
        dag.add_edges_from((order[j], v) for j in r.permutation(i)[: min(3, r.poisson(mean_parents))])
    return dag


def random_network(size, rows, seed, max_states=3):
    """A random DAG on v00, v01, ... and rows drawn from it."""
    r, dag, columns = np.random.default_rng(seed), random_dag(size, seed), {}
    states = r.integers(2, max_states + 1, size)
    for v in nx.topological_sort(dag):
        table = r.dirichlet([0.5] * states[v], states[list(dag.pred[v])]).cumsum(-1)
        columns[v] = (r.random((rows, 1)) > table[tuple(columns[p] for p in dag.pred[v])][..., :-1]).sum(-1)
    names = {v: f"v{v:02}" for v in dag}
    return nx.relabel_nodes(dag, names), pd.DataFrame({names[v]: columns[v] for v in dag})


def with_holes(frame, share, seed=0):
    return frame.mask(np.random.default_rng(seed).random(frame.shape) < share)


def table_of(columns, states, weights=None):
    """A table from rows of codes, where the code `states[v]` is missing."""
    codes, states = new_codes(*np.shape(columns)), np.array(states)
    codes[:-1] = columns
    return build_table(codes, states, states + (codes[:-1].max(axis=1) == states), weights, Workers())


def learn(estimator, data, *arguments, state_names=None, sample_weight=None, weight_kind=None, n_jobs=-1, **options):
    built = estimator(
        data, state_names=state_names, sample_weight=sample_weight, weight_kind=weight_kind, n_jobs=n_jobs
    )
    return built.estimate(*arguments, show_progress=False, **options)


def hybrid(data, **options):
    return learn(HybridSearch, data, **options)


def tree(data, *arguments, **options):
    return learn(ChowLiuTree, data, *arguments, **options)


def skeleton(graph):
    return {frozenset(edge) for edge in graph.edges}


def split(frame, cuts):
    """A Dask frame whose partitions, which may be empty, end at these row positions."""
    pieces = [frame.iloc[low:high] for low, high in pairwise([0, *cuts, len(frame)])]
    return dd.from_map(pd.DataFrame, pieces, meta=frame.iloc[:0])


def arc_strengths(graph):
    return {(u, v): own["strength"] for u, v, own in graph.edges(data=True)}


def assert_same_tables(found, expected, tolerance=0.0):
    assert set(found.edges) == set(expected.edges) and found.sample_size == pytest.approx(expected.sample_size)
    for cpd in expected.cpds:
        other = found.get_cpds(cpd.variable)
        assert other.state_names == cpd.state_names
        np.testing.assert_allclose(other.values, cpd.values, rtol=0, atol=tolerance)
