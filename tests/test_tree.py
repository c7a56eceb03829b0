from itertools import combinations

import naive
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from pgmpy.estimators import TreeSearch
from samples import CHAIN, random_network, skeleton, tree, with_holes
from sklearn import metrics

from pgmpy_hybrid import ChowLiuTree, HybridSearch

WEIGHTS = {
    "mutual_info": metrics.mutual_info_score,
    "adjusted_mutual_info": metrics.adjusted_mutual_info_score,
    "normalized_mutual_info": metrics.normalized_mutual_info_score,
}


@pytest.mark.parametrize("share", [0, 0.2])
def test_mutual_information_matches_scikit_learn(share):
    data = with_holes(random_network(6, 500, 0, max_states=20)[1], share)
    estimator = ChowLiuTree(data)
    matrix = estimator.mutual_info_matrix()
    assert list(matrix.index) == list(matrix.columns) == list(data)
    for u in data:
        for v in data:
            both = data[u].notna() & data[v].notna()
            expected = metrics.mutual_info_score(data[u][both], data[v][both])
            assert matrix.loc[u, v] == estimator.mutual_info(u, v) == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("seed", range(5))
def test_the_tree_matches_brute_force(seed):
    data = random_network(5, 300, seed)[1]
    weight = {frozenset(pair): metrics.mutual_info_score(*(data[v] for v in pair)) for pair in combinations(data, 2)}
    spanning = [arcs for arcs in naive.forests(list(data)) if len(arcs) == 4]
    found = tree(data)
    assert nx.is_arborescence(found)
    assert found.size("strength") == pytest.approx(max(sum(weight[frozenset(a)] for a in arcs) for arcs in spanning))


@pytest.mark.parametrize("name", WEIGHTS)
@pytest.mark.parametrize("kind", ["chow-liu", "tan"])
def test_same_tree_and_root_as_treesearch(name, kind):
    data = random_network(8, 700, 3, max_states=5)[1]
    expected = TreeSearch(data, n_jobs=1).estimate(kind, "v00", name, show_progress=False)
    found = tree(data, kind, "v00", name)
    assert set(found.edges) == set(expected.edges) == set(tree(data, kind, "v00", WEIGHTS[name]).edges)
    for u, v, strength in found.edges(data="strength"):
        groups = [part for _, part in data.groupby("v00")] if kind == "tan" and u != "v00" else [data]
        assert strength == pytest.approx(sum(len(g) * WEIGHTS[name](g[u], g[v]) for g in groups) / 700, abs=1e-9)


def test_the_tree_spans_and_the_forest_leaves_noise_alone(d):
    assert nx.is_arborescence(tree(d)) and set(tree(d)) == set(d)
    assert skeleton(tree(d, "forest")) == CHAIN and set(tree(d, "forest")) == set(d)


@pytest.mark.parametrize("seed", range(4))
def test_every_arc_of_the_forest_shortens_the_description(seed):
    data = random_network(12, 150, seed)[1]
    forest, length = tree(data, "forest"), HybridSearch(data).description_length
    assert forest.edges and nx.is_branching(forest)
    for arc in forest.edges:
        assert length(nx.DiGraph(set(forest.edges) - {arc})) > length(forest)


@pytest.mark.parametrize("root", [None, "z"])
@pytest.mark.parametrize("name", WEIGHTS)
def test_a_constant_column_is_a_node_and_costs_no_edge(d, root, name):
    found = ChowLiuTree(d.assign(z=1), root).estimate(edge_weights_fn=name)
    assert set(found) == set(d) and nx.is_arborescence(found) and skeleton(found) > CHAIN
    assert root is None or found.in_degree(root) == 0


def test_pairs_with_no_information_between_them_still_span():
    u, v = np.tile([0, 0, 1, 1], 50), np.tile([0, 1, 0, 1], 50)
    found = tree(pd.DataFrame({"a": u, "b": u, "c": v, "d": v}))
    assert nx.is_arborescence(found) and skeleton(found) > {frozenset("ab"), frozenset("cd")}


def test_tan_roots_at_a_feature_when_the_class_says_most(d):
    found = tree(d, "tan", "b")
    assert set(found.succ["b"]) == {"a", "c", "z"}
    assert nx.is_arborescence(nx.DiGraph(found).subgraph("acz"))


def test_a_random_root_is_repeatable(d):
    roots = [next(nx.topological_sort(tree(d, random_state=seed))) for seed in range(25)]
    assert set(roots) == set(d)
    assert next(nx.topological_sort(tree(d[d.columns[::-1]], random_state=3))) == roots[3]


def test_a_column_seen_in_few_rows_does_not_become_a_hub(d):
    rare = d.b.where(d.index.isin(d.index[(d.a == d.b) & (d.b == d.c)][:6]))
    assert skeleton(tree(d.assign(rare=rare))) > CHAIN


def test_a_callable_gets_named_columns_with_weights_as_repeats():
    calls = []
    data = pd.DataFrame({"a": ["x", "y", None], "b": [5, 7, 7]})
    tree(data, edge_weights_fn=lambda u, v: calls.append((u.name, list(u), list(v))) or 1.0, sample_weight=[2, 1, 1])
    assert calls == [("a", ["x", "x", "y"], [5, 5, 7])]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"estimator_type": "oak"}, "estimator_type.*'chow-liu', 'tan', 'forest'"),
        ({"estimator_type": "tan"}, "class_node.*'a', 'b'"),
        ({"edge_weights_fn": "mi"}, "edge_weights_fn.*'mutual_info'"),
        ({"edge_weights_fn": lambda u, v: np.nan}, "edge_weights_fn must return a finite"),
        ({"edge_weights_fn": max, "sample_weight": np.arange(600) + 0.5}, "edge_weights_fn.*whole"),
        ({"random_state": "x"}, "random_state"),
        ({"n_jobs": 0}, "n_jobs"),
    ],
)
def test_wrong_arguments(d, options, message):
    with pytest.raises(ValueError, match=message):
        tree(d, **options)


def test_wrong_roots(d):
    with pytest.raises(ValueError, match=r"root_node.*'a', 'b'.*'q'"):
        ChowLiuTree(d, "q")
    with pytest.raises(ValueError, match="root_node and class_node"):
        ChowLiuTree(d, "a").estimate("tan", "a")
