"""Small networks with known tables, and brute-force answers from their whole joint distribution."""

import networkx as nx
import numpy as np
import pandas as pd
from pgmpy.factors.discrete import TabularCPD

from pgmpy_hybrid import Network


def network_of(parents, tables):
    """Each table has its parents' axes first. States are s0, s1, ..."""
    model = Network()
    model.add_nodes_from(parents)
    nx.DiGraph.add_edges_from(model, [(p, v) for v, own in parents.items() for p in own])
    for v, own in parents.items():
        table = np.asarray(tables[v], float)
        names = {u: [f"s{k}" for k in range(size)] for u, size in zip((*own, v), table.shape, strict=True)}
        values = table.reshape(-1, table.shape[-1]).T
        model.cpds.append(TabularCPD(v, len(values), values, own or None, table.shape[:-1] or None, names))
    return model


def random_model(size, seed, most_parents=3, zeros=False, states=(1, 2, 2, 3, 3, 4)):
    r = np.random.default_rng(seed)
    order = [f"v{v}" for v in r.permutation(size)]
    counts, parents, tables = {v: int(r.choice(states)) for v in order}, {}, {}
    for i, v in enumerate(order):
        parents[v] = [order[j] for j in r.permutation(i)[: r.integers(most_parents + 1)]]
        table = r.dirichlet([0.8] * counts[v], [counts[p] for p in parents[v]])
        table *= (table > 0.2 * zeros) | (table == table.max(axis=-1, keepdims=True))
        tables[v] = table / table.sum(axis=-1, keepdims=True)
    return network_of({v: parents[v] for v in sorted(order)}, tables)


def rows_of(model, count, seed=0):
    r, codes = np.random.default_rng(seed), {}
    cpds = {cpd.variable: cpd for cpd in model.cpds}
    for v in nx.topological_sort(model):
        below = np.moveaxis(cpds[v].values, 0, -1).cumsum(-1)[tuple(codes[p] for p in cpds[v].variables[1:])]
        codes[v] = (r.random((count, 1)) >= below[..., :-1]).sum(-1)
    return pd.DataFrame({v: np.array(cpds[v].state_names[v], object)[codes[v]] for v in model})


def joint(model, evidence=(), do=()):
    """An axis for each node: the probability of those states together with the evidence."""
    nodes, operands, do = list(model), [], dict(do)
    for cpd in model.cpds:
        if cpd.variable not in do:
            operands += [cpd.values, [nodes.index(v) for v in cpd.variables]]
    for v, state in (dict(evidence) | do).items():
        if pd.notna(state):
            operands += [np.array([own == state for own in model.states[v]], float), [nodes.index(v)]]
    return np.einsum(*operands, range(len(nodes)))


def margin(model, variables, evidence=(), do=()):
    nodes = list(model)
    table = np.einsum(joint(model, evidence, do), range(len(nodes)), [nodes.index(v) for v in variables])
    return table / table.sum()
