"""Slow, obvious versions of what the package computes. They share no code with it."""

import math
from collections import Counter, defaultdict
from itertools import combinations, permutations, product

import networkx as nx
from pgmpy.base import DAG
from scipy.special import betaln, logsumexp


def count(columns, variables, weights=None):
    counts = Counter()
    for row in range(len(columns[0])):
        counts[tuple(int(columns[v][row]) for v in variables)] += 1 if weights is None else weights[row]
    return counts


def dependence(columns, states, x, y, given, weights=None):
    """N times I(x;y|given), its degrees of freedom, and N, on the rows that hold them all."""
    strata = defaultdict(Counter)
    for (a, b, *z), n in count(columns, [x, y, *given], weights).items():
        if all(code < states[v] for code, v in zip((a, b, *z), (x, y, *given), strict=True)):
            strata[tuple(z)][a, b] += n
    total = freedom = rows = 0
    for cells in strata.values():
        by_x, by_y, size = Counter(), Counter(), sum(cells.values())
        for (a, b), n in cells.items():
            by_x[a] += n
            by_y[b] += n
        total += sum(n * math.log(n * size / by_x[a] / by_y[b]) for (a, b), n in cells.items())
        freedom += (len(by_x) - 1) * (len(by_y) - 1)
        rows += size
    return total, freedom, rows


def family_score(name, columns, states, child, parents, weights=None):
    rows = defaultdict(Counter)
    for (state, *given), n in count(columns, [child, *parents], weights).items():
        rows[tuple(given)][state] += n
    margin, r, q = count(columns, [child], weights), int(states[child]), math.prod(int(states[p]) for p in parents)
    size = sum(margin.values())

    def marginal(pseudo):
        return sum(
            math.lgamma(sum(pseudo))
            - math.lgamma(sum(pseudo) + sum(row.values()))
            + sum(math.lgamma(n + pseudo[k]) - math.lgamma(pseudo[k]) for k, n in row.items())
            for row in rows.values()
        )

    if name in ("bic-d", "aic-d", "ll-d"):
        fit = sum(n * math.log(n / sum(row.values())) for row in rows.values() for n in row.values())
        return fit - q * (r - 1) * {"bic-d": math.log(max(size, 1)) / 2, "aic-d": 1, "ll-d": 0}[name]
    if name == "bds":
        return marginal([10 / len(rows) / r] * r) - (len(parents) + (len(states) - 1) / 2) * math.log(2)
    if name in ("k2", "bdeu"):
        return marginal([1 if name == "k2" else 10 / q / r] * r)
    options = [marginal([pseudo] * r) for pseudo in (1 / 32, 3 / 32, 13 / 32, 1.5, 32)]
    for mean in (1, 4, 16):
        pseudo = [max(1, round(32 * mean * r * (margin[k,] + 1) / (size + r))) / 32 for k in range(r)]
        centre = (r - 1) / 2 * math.log(1 + 2.5 * min(len(rows) * (sum(pseudo) + 1), size) / r)
        options.append(marginal(pseudo) - centre)
    for pseudo in (6, *(32 * 4**k for k in range(1, 7))) if len(rows) == 1 else ():
        options.append(marginal([pseudo] * r) - math.log(8))
        if r >= 4:
            most, *others = sorted(margin.values(), reverse=True)
            evenly = sum(math.lgamma(n + pseudo) - math.lgamma(pseudo) for n in others)
            evenly += math.lgamma(pseudo * (r - 1)) - math.lgamma(pseudo * (r - 1) + sum(others))
            options.append(betaln(most + 1, sum(others) + 1) + evenly - math.log(8 * r))
    if len(rows) == 1 and r >= 4:
        centre = [max(1, round(32 * 16 * r * (margin[k,] + 1) / (size + r))) for k in range(r)]
        fit = sum(n * math.log(centre[k] / sum(centre)) for (k,), n in margin.items())
        options.append(fit - (r - 1) / 2 * math.log(1 + 2.5 * size / r) - math.log(8))
    fee = 0.5 * (len(rows) ** 2 - 1) / size
    return logsumexp(options) - math.log(8) - fee - sum(math.log(max(len(states), 32) * states[p] / 2) for p in parents)


def best_total(nodes, family_value):
    """The best sum over any DAG: try every order, and every parent set that it allows."""
    values = {
        (v, frozenset(members)): family_value(v, members)
        for v in nodes
        for size in range(len(nodes))
        for members in combinations([u for u in nodes if u != v], size)
    }
    within = {key: max(x for (v, s), x in values.items() if v == key[0] and s <= key[1]) for key in values}
    return max(sum(within[v, frozenset(order[:i])] for i, v in enumerate(order)) for order in permutations(nodes))


def forests(nodes):
    """Every directed forest, as a list of arcs."""
    for choice in product([None, *nodes], repeat=len(nodes)):
        arcs = [(p, v) for p, v in zip(choice, nodes, strict=True) if p is not None]
        if nx.is_directed_acyclic_graph(nx.DiGraph(arcs)):
            yield arcs


def orientations(edges, fixed=()):
    """Every acyclic way to direct `edges` beside the arcs in `fixed`."""
    for arcs in product(*([edge, edge[::-1]] for edge in edges)):
        if nx.is_directed_acyclic_graph(graph := nx.DiGraph([*arcs, *fixed])):
            yield graph


def colliders(dag):
    near = dag.to_undirected()
    return {(frozenset((a, b)), v) for v in dag for a, b in combinations(dag.pred[v], 2) if b not in near[a]}


def obeys(arcs, knowledge):
    arcs = set(arcs)
    tier = {v: i for i, members in enumerate(knowledge.temporal_order or []) for v in members}
    return (
        knowledge.required_edges <= arcs
        and not knowledge.forbidden_edges & arcs
        and (not knowledge.search_space or arcs <= knowledge.search_space)
        and all(tier[a] <= tier[b] for a, b in arcs if a in tier and b in tier)
    )


def shd(truth, learned):
    """The pairs on which the two equivalence classes differ, by pgmpy's conversion."""
    a, b = (set(DAG(list(graph.edges)).to_pdag().edges) for graph in (truth, learned))
    return len({frozenset(arc) for arc in a ^ b})
