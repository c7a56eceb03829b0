import math

import naive
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from pgmpy import structure_score
from pgmpy.base import DAG, PDAG
from pgmpy.estimators import BIC, PC, StructureEstimator
from pgmpy.inference import VariableElimination
from pgmpy.models import DiscreteBayesianNetwork
from samples import CHAIN, both_estimators, hybrid, learn, random_network, skeleton, tree

from pgmpy_hybrid import HybridSearch
from pgmpy_hybrid.scores.counted import SCORE_NAMES

PGMPY_SCORES = {"bic-d": "BIC", "aic-d": "AIC", "bdeu": "BDeu", "k2": "K2", "bds": "BDs", "ll-d": "LogLikelihood"}


@both_estimators
def test_learn_fit_and_query(estimator, d):
    built = estimator(d)
    dag = built.estimate()
    assert isinstance(built, StructureEstimator) and type(dag) is DAG and list(dag) == built.variables == list(d)
    assert built.state_names["a"] == [0, 1] and built.dtypes["a"] == "N" and built.data.equals(d)
    assert built.state_counts("a").to_numpy().sum() == 600
    assert all(found["weight"] == 1 and found["strength"] > 0 for *_, found in dag.edges(data=True))
    assert set(nx.to_pandas_adjacency(dag).to_numpy().ravel()) == {0, 1}
    nx.draw(dag)
    answer = VariableElimination(DiscreteBayesianNetwork(dag).fit(d)).query(["b"], evidence={"a": 1})
    assert answer.values[1] == pytest.approx(d.b[d.a == 1].mean())


@pytest.mark.parametrize("name", PGMPY_SCORES)
def test_description_length_matches_pgmpy(name):
    truth, data = random_network(6, 3000, 1, max_states=2)
    reference = getattr(structure_score, PGMPY_SCORES[name])(data)
    expected, search = -reference.score(truth) / math.log(2), HybridSearch(data)
    assert search.description_length(truth, name) == pytest.approx(expected, rel=1e-10)
    assert search.description_length(truth, reference) == pytest.approx(expected, rel=1e-10)


@pytest.mark.parametrize("name", SCORE_NAMES)
@pytest.mark.parametrize("seed", range(3))
def test_small_problems_are_solved_exactly(name, seed):
    data = random_network(6, 150, seed)[1].apply(lambda column: pd.factorize(column)[0])
    columns, states, limit = data.to_numpy().T, list(data.nunique()), [1, 2, 5][seed]
    best = naive.best_total(
        range(6), lambda v, ps: naive.family_score(name, columns, states, v, ps) if len(ps) <= limit else -math.inf
    )
    found = hybrid(data, scoring_method=name, max_indegree=limit)
    assert HybridSearch(data).description_length(found, name) == pytest.approx(-best / math.log(2))


@pytest.mark.parametrize("seed", range(5))
def test_more_effort_and_a_start_never_hurt(seed):
    truth, data = random_network(30, 800, seed)
    search = HybridSearch(data)
    lengths = [search.description_length(search.estimate(effort=effort)) for effort in (0, 1, 2)]
    assert lengths[0] + 1e-6 >= lengths[1] >= lengths[2] - 1e-6
    before = list(truth.edges)
    for effort in (0, 1):
        started = search.description_length(search.estimate(start_dag=truth, effort=effort))
        assert started <= min(lengths[0], search.description_length(truth)) + 1e-6
    assert list(truth.edges) == before


def test_random_networks_are_recovered():
    cases = [random_network(40, 20_000, seed) for seed in range(4)]
    errors = sum(naive.shd(truth, hybrid(data)) for truth, data in cases)
    assert errors <= 0.1 * sum(len(truth.edges) for truth, _ in cases)


def test_a_hub_with_a_hundred_children():
    r = np.random.default_rng(0)
    hub = r.integers(0, 4, 3000)
    data = pd.DataFrame({f"x{i}": np.where(r.random(3000) < 0.5, hub, r.integers(0, 4, 3000)) for i in range(100)})
    assert skeleton(hybrid(data.assign(hub=hub))) == {frozenset(("hub", x)) for x in data}


def test_parents_that_only_matter_together():
    data = pd.DataFrame(np.random.default_rng(0).integers(0, 2, (1000, 13)))
    data[13] = data[0] ^ data[1]
    found = hybrid(data)
    assert len(found.edges) == 2 and {v for arc in found.edges for v in arc} == {0, 1, 13}


@pytest.mark.parametrize("size", [5, 11])
def test_pgmpy_score_objects_find_what_the_fast_path_finds(size):
    data = random_network(size, 300, 2)[1]
    search = HybridSearch(data)
    expected = search.description_length(search.estimate("bic-d", max_indegree=2), "bic-d")
    for method in (structure_score.BIC(data), BIC(data)):
        assert search.description_length(search.estimate(method, max_indegree=2), "bic-d") == pytest.approx(expected)


@pytest.mark.parametrize("effort", [0, 1])
def test_limits_hold(effort):
    truth, data = random_network(25, 3000, 0)
    assert max(degree for _, degree in hybrid(data, max_indegree=1, effort=effort, start_dag=truth).in_degree) == 1
    assert not hybrid(data, max_indegree=0, effort=effort).edges
    found, states = hybrid(data, max_table_cells=8, effort=effort), data.nunique()
    assert found.edges and all(states[[v, *found.pred[v]]].prod() <= 8 for v in found)


def test_pdag_is_the_equivalence_class():
    data = random_network(20, 3000, 4)[1]
    pdag, expected = hybrid(data, return_type="pdag"), hybrid(data).to_pdag()
    assert isinstance(pdag, PDAG) and list(pdag) == list(data)
    assert set(pdag.edges) == set(expected.edges) and pdag.directed_edges == expected.directed_edges
    assert pdag.undirected_edges and skeleton(pdag.to_dag()) == skeleton(pdag)


def test_build_skeleton_has_the_form_of_pc(d):
    graph, separating_sets = HybridSearch(d).build_skeleton()
    assert skeleton(graph) == CHAIN and list(graph) == list(d) and not graph.is_directed()
    assert separating_sets == {frozenset("ac"): ("b",), **{frozenset((v, "z")): () for v in "abc"}}
    assert not PC.orient_colliders(graph, separating_sets).directed_edges
    assert frozenset("ac") in skeleton(HybridSearch(d).build_skeleton(max_cond_vars=0)[0])
    assert not HybridSearch(d).build_skeleton(mi_threshold=0.5)[0].edges
    assert skeleton(hybrid(d, mi_threshold=0.5, effort=0)) >= CHAIN  # stage 7 restores what pruning lost


def test_a_table_too_sparse_to_test_keeps_its_edge():
    data = pd.DataFrame(np.random.default_rng(0).integers(0, 10, (200, 3)))
    assert len(HybridSearch(data).build_skeleton()[0].edges) == 3


def test_independent_columns_nearly_always_give_no_arc():
    frames = [
        pd.DataFrame(np.random.default_rng(seed).integers(0, (2, 3, 5, 10, 30)[seed % 5], (300, 6)))
        for seed in range(60)
    ]
    assert sum(len(hybrid(data).edges) for data in frames) <= 3
    assert sum(len(tree(data, "forest").edges) for data in frames) <= 3


def test_few_rows_of_many_states_give_small_tables():
    found = hybrid(pd.DataFrame(np.random.default_rng(0).integers(0, 10, (200, 14))))
    assert not found.edges


def test_dozens_of_copies_give_a_tree():
    base = np.random.default_rng(0).integers(0, 6, 2000)
    found = hybrid(pd.DataFrame({i: base % (6, 6, 3, 2)[i % 4] for i in range(60)}))
    assert len(found.edges) <= 60 and max(degree for _, degree in found.in_degree) <= 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"scoring_method": "bic"}, "scoring_method.*'map-mdl', 'bic-d'"),
        ({"scoring_method": structure_score.BIC}, "scoring_method"),
        ({"return_type": "graph"}, "return_type.*'dag', 'pdag'"),
        ({"max_indegree": -1}, "max_indegree"),
        ({"max_indegree": 1.5}, "max_indegree"),
        ({"significance_level": 1}, "significance_level.*between 0 and 1"),
        ({"mi_threshold": float("nan")}, "mi_threshold"),
        ({"max_cond_vars": None}, "max_cond_vars"),
        ({"max_table_cells": 0}, "max_table_cells"),
        ({"effort": -1}, "effort"),
        ({"random_state": -1}, "random_state"),
        ({"expert_knowledge": [("a", "b")]}, "expert_knowledge must be"),
        ({"start_dag": [("a", "b")]}, "start_dag must be"),
        ({"start_dag": nx.DiGraph([("a", "q")])}, "start_dag.*'q'"),
        ({"start_dag": nx.DiGraph([("a", "b"), ("b", "a")])}, "start_dag.*cycle"),
    ],
)
def test_wrong_arguments(d, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        learn(HybridSearch, d, **options)
