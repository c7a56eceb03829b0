"""Rows in which a variable was set are left out of its own family, and of no other."""

import itertools
import math

import matplotlib.pyplot as plt
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from matplotlib.patches import FancyArrowPatch
from pgmpy.base import DAG
from pgmpy.estimators import ExpertKnowledge
from pgmpy.structure_score import BIC, get_scoring_method
from samples import random_dag, skeleton, with_holes
from sklearn.base import clone
from sklearn.metrics import mutual_info_score
from sklearn.model_selection import KFold, cross_validate

from pgmpy_hybrid import HybridSearch, bootstrap, causal_discovery, fit_parameters, plot
from pgmpy_hybrid.experiments import design

CHAIN = [("a", "b"), ("b", "c")]
kinds = pytest.mark.parametrize("linear", [False, True])


def experiment(edges, shares, linear=False, rows=1500, seed=0, nodes=()):
    """Rows of a network, and the masks of the variables in `shares`, each of which is set in that share of rows."""
    r, dag, columns = np.random.default_rng(seed), nx.DiGraph(edges), {}
    dag.add_nodes_from(nodes)
    masks = {v: r.random(rows) < share for v, share in shares.items()}
    for v in nx.topological_sort(dag):
        drive = sum((2.0 * columns[p] - 1 if not linear else columns[p] for p in dag.pred[v]), np.zeros(rows))
        values = np.where(masks.get(v, False), 0, drive) + r.normal(size=rows)
        columns[v] = values if linear else (values > 0).astype(int)
    return pd.DataFrame(columns), masks


def learned(data, masks, sample_weight=None, **options):
    return HybridSearch(data, interventions=masks, sample_weight=sample_weight).estimate(show_progress=False, **options)


def twin(name, data, masks):
    """A family's score by pgmpy, on the rows in which the child was not set."""
    frame = data if name.endswith("g") else data.astype("category")
    scores = {v: get_scoring_method(name, frame[~masks[v]] if v in masks else frame) for v in data}
    known = {}

    def family(v, parents):
        if (v, parents) not in known:
            known[v, parents] = scores[v].local_score(v, parents)
        return known[v, parents]

    return family


@pytest.mark.parametrize("name", ["bic-d", "aic-d", "ll-d", "k2", "bdeu", "bic-g", "aic-g", "ll-g", "bic-cg"])
def test_description_length_is_pgmpys_score_of_each_familys_own_rows(name):
    edges = [*CHAIN, ("a", "c"), ("c", "e")]
    data, masks = experiment(edges, {"b": 0.3, "c": 0.6}, linear=name.endswith("g"), rows=400)
    masks["e"] = masks["b"]
    family, dag = twin(name, data, masks), DAG(edges)
    nats = sum(family(v, tuple(dag.pred[v])) for v in dag)
    assert HybridSearch(data, interventions=masks).description_length(dag, name) == pytest.approx(-nats / math.log(2))


@pytest.mark.parametrize("name", ["bic-d", "bic-g"])
@pytest.mark.parametrize("seed", range(3))
def test_the_graph_is_the_best_of_all(name, seed):
    truth = nx.relabel_nodes(random_dag(4, seed), dict(enumerate("abce")))
    data, masks = experiment(truth.edges, {"a": 0.4, "c": 0.2}, name == "bic-g", 300, seed, truth)
    family = twin(name, data, masks)

    def best(v, earlier):
        return max(family(v, p) for k in range(len(earlier) + 1) for p in itertools.combinations(sorted(earlier), k))

    optimum = max(sum(best(v, order[:i]) for i, v in enumerate(order)) for order in itertools.permutations(data))
    dag = learned(data, masks, scoring_method=name)
    assert sum(family(v, tuple(sorted(dag.pred[v]))) for v in dag) == pytest.approx(optimum)


@pytest.mark.parametrize("seed", range(12))
def test_the_pdag_is_what_all_graphs_share_that_no_experiment_tells_apart(seed):
    truth = random_dag(6, seed, 1.1)
    data, masks = experiment(truth.edges, {seed % 6: 0.3}, rows=600, seed=seed, nodes=truth)
    masks[(seed + 1) % 6] = masks[seed % 6]
    dag, pdag = learned(data, masks), learned(data, masks, return_type="pdag")

    def signature(graph):
        """Hauser and Bühlmann's theorem 10: the colliders, and the skeleton under each experiment."""
        pairs = ((v, frozenset(pair)) for v in graph for pair in itertools.combinations(graph.pred[v], 2))
        cut = {frozenset(arc) for arc in graph.edges if arc[1] not in masks}
        return {(v, pair) for v, pair in pairs if pair not in skeleton(graph)}, cut

    turned = (nx.DiGraph(list(arcs)) for arcs in itertools.product(*([arc, arc[::-1]] for arc in dag.edges)))
    alike = [g for g in turned if nx.is_directed_acyclic_graph(g) and signature(g) == signature(dag)]
    assert set(pdag.edges) == {arc for graph in alike for arc in graph.edges}


@kinds
@pytest.mark.parametrize("edges", [CHAIN, [("c", "b"), ("b", "a")], [("b", "a"), ("b", "c")]])
@pytest.mark.parametrize(("share", "holes"), [(0.3, 0), (0.3, 0.15), (0.7, 0.15)])
def test_one_experiment_directs_a_chain(linear, edges, share, holes):
    data, masks = experiment(edges, {"b": share}, linear)
    search = HybridSearch(with_holes(data, holes), interventions=masks)
    assert set(search.estimate(return_type="pdag", show_progress=False).edges) == set(edges)
    dag, why = search.estimate(show_progress=False), search.explain("a", "b")
    assert nx.get_edge_attributes(dag, "fixed") == dict.fromkeys(edges, True)
    assert why.compelled and why.directed_by == "experiments"
    without = DAG([arc for arc in edges if arc != why.arc])
    assert why.bits_saved == pytest.approx(search.description_length(without) - search.description_length(dag))
    assert search.summary().description_length == pytest.approx(search.description_length(dag))


def test_plots_and_effects_take_settled_arcs_for_compelled():
    data, masks = experiment(CHAIN, {"b": 0.4})
    for own, is_settled in ((masks, True), (None, False)):
        dag = learned(data, own)
        styles = {arrow.get_linestyle() for arrow in plot(dag).patches if isinstance(arrow, FancyArrowPatch)}
        model = fit_parameters(dag, data)
        assert ("--" not in styles) == (not model.effects("c").unsettled.any()) == is_settled
    plt.close("all")


def test_strengths_and_tests_rest_on_own_rows():
    data, masks = experiment(CHAIN, {"b": 0.5})
    search, own = HybridSearch(data, interventions=masks), data[~masks["b"]]
    dag = search.estimate(show_progress=False)
    assert dag.edges["a", "b"]["strength"] == pytest.approx(mutual_info_score(own.a, own.b))
    assert dag.edges["b", "c"]["strength"] == pytest.approx(mutual_info_score(data.b, data.c))
    assert f"{len(own):,} rows" in str(search.explain("a", "b"))


@kinds
@pytest.mark.parametrize("effort", [0, 1])
def test_experiments_neither_hide_an_edge_nor_invent_one(linear, effort):
    data, masks = experiment(CHAIN, {"b": 0.97}, linear, rows=4000, nodes=[f"n{i}" for i in range(10)])
    together = np.arange(4000) % 3 == 0
    data.loc[together, ["n0", "n1"]] = 1 + linear * (2 + data.loc[together, ["n0", "n1"]])
    masks |= {"n0": together, "n1": together}
    assert set(learned(data, masks, effort=effort).edges) == set(CHAIN)
    assert HybridSearch(data, interventions=masks).build_skeleton(show_progress=False)[0].has_edge("a", "b")
    assert frozenset(("n0", "n1")) in skeleton(learned(data, None, effort=effort))


@kinds
@pytest.mark.parametrize("holes", [0, 0.1])
def test_a_variable_that_is_always_set_has_no_parents(linear, holes):
    data, _ = experiment(CHAIN, {}, linear)
    always = np.ones(len(data), bool)
    search = HybridSearch(with_holes(data, holes), interventions={"a": always, "b": always})
    assert set(search.estimate(return_type="pdag", show_progress=False).edges) == {("b", "c")}
    assert "both were set in every row" in str(search.explain("a", "b"))
    assert not search.explain("a", "c").present
    dag = search.estimate(expert_knowledge=ExpertKnowledge(required_edges=[("a", "b")]), show_progress=False)
    assert set(dag.edges) == set(CHAIN) and search.explain("a", "b").bits_saved is None


@kinds
@pytest.mark.parametrize("most", [4, 40])
def test_masks_follow_the_rows_through_weights_empty_rows_and_shuffles(linear, most):
    data, masks = experiment(CHAIN, {"b": 0.4}, linear, rows=300)
    data, r = with_holes(data, 0.1), np.random.default_rng(1)
    data.iloc[::7] = np.nan
    weights = r.integers(0, most, 300)
    rows = r.permutation(np.flatnonzero(data.notna().any(axis=1)).repeat(weights[data.notna().any(axis=1)]))
    weighted = HybridSearch(data, sample_weight=weights, weight_kind="counts", interventions=masks)
    repeated = HybridSearch(data.iloc[rows], weight_kind="counts", interventions={"b": masks["b"][rows]})
    assert weighted.description_length(DAG(CHAIN)) == pytest.approx(repeated.description_length(DAG(CHAIN)), rel=1e-3)
    assert set(weighted.estimate(show_progress=False).edges) == set(repeated.estimate(show_progress=False).edges)


@kinds
@pytest.mark.parametrize("share", [0.2, 0.5, 0.8])
def test_masks_follow_the_rows_through_gap_filling(linear, share, workers):
    data, _ = experiment(CHAIN, {}, linear, rows=500)
    flag = np.random.default_rng(2).permutation(500) < share * 500
    search = HybridSearch(with_holes(data, 0.2).assign(flag=flag), interventions={"b": flag})
    search.estimate(show_progress=False)
    problem = search._problem
    own = problem.completed(workers, None).samples[1].table
    assert own.rows == (~flag).sum() and np.ptp(own.column(problem.ids["flag"])) == 0


def test_no_set_row_is_no_experiment(d):
    assert learned(d, {"a": np.zeros(600)}, return_type="pdag").edges == learned(d, None, return_type="pdag").edges


def test_a_score_object_is_built_again_on_own_rows():
    data, masks = experiment(CHAIN, {"b": 0.4})
    search = HybridSearch(data, interventions=masks)
    assert search.description_length(DAG(CHAIN), BIC(data)) == pytest.approx(
        search.description_length(DAG(CHAIN), "bic-d")
    )
    with pytest.raises(ValueError, match="With interventions, scoring_method"):
        search.estimate(type("Own", (), {"local_score": lambda *_: 0.0})())


@pytest.mark.parametrize(
    ("masks", "message"),
    [
        (["a"], "must be a dict"),
        ({"A": [True] * 600}, "names 'A', not among the columns"),
        ({"a": [3, 5]}, "for each of the 600 rows"),
        ({"a": True}, "for each of the 600 rows"),
        ({"a": [0, 2] * 300}, "got 2 at row position 1"),
        ({"a": ["no"] * 600}, "got 'no'"),
        ({"a": [0, np.nan] * 300}, "got nan"),
        ({"a": pd.array([True, None] * 300)}, "got <NA>"),
        ({"a": pd.Series(True, range(599, -1, -1))}, "index in another order"),
    ],
)
def test_wrong_masks(d, masks, message):
    with pytest.raises((TypeError, ValueError), match=message):
        HybridSearch(d, interventions=masks)


def test_too_many_masks_are_refused(d, monkeypatch):
    monkeypatch.setattr(design, "MAX_COPIED_CELLS", 1000)
    with pytest.raises(ValueError, match="the limit is 1,000"):
        learned(d, {"a": d.z})


def test_the_scikit_learn_style_and_cross_validation():
    data, masks = experiment(CHAIN, {"b": 0.4})
    plain = causal_discovery.HybridSearch(return_type="pdag", show_progress=False)
    by_index = clone(plain).set_params(interventions={"b": pd.Series(masks["b"])})
    folds = {"cv": KFold(2, shuffle=True, random_state=0), "return_estimator": True}
    fitted = [
        clone(plain).fit(data, interventions=masks),
        clone(plain).set_params(interventions=masks).fit(data),
        clone(by_index).fit(data.sample(frac=1, random_state=0)),
        *cross_validate(by_index, data, **folds)["estimator"],
        *cross_validate(plain, data, params={"interventions": pd.DataFrame(masks)}, **folds)["estimator"],
    ]
    assert all(set(each.causal_graph_.edges) == set(CHAIN) for each in fitted)
    with pytest.raises(ValueError, match="for each of the 700 rows"):
        clone(plain).set_params(interventions=masks).fit(data[:700])
    with pytest.raises(ValueError, match="both the constructor and fit"):
        by_index.fit(data, interventions=masks)
    with pytest.raises(TypeError, match="Only HybridSearch"):
        causal_discovery.ChowLiuTree().fit(data, interventions=masks)


@kinds
def test_the_bootstrap_counts_settled_directions(linear):
    data, masks = experiment(CHAIN, {"b": 0.4}, linear)
    learner = causal_discovery.HybridSearch(show_progress=False)
    result = bootstrap(learner, data, 6, n_jobs=1, interventions=masks)
    assert result.edges.set_index(["source", "target"]).loc[CHAIN].eq(1).all(axis=None)
    assert nx.get_edge_attributes(result.consensus(), "fixed") == dict.fromkeys(CHAIN, True)
    assert bootstrap(clone(learner).set_params(interventions=masks), data, 6, n_jobs=1).edges.equals(result.edges)
    with pytest.raises(ValueError, match="was fitted with interventions"):
        bootstrap(learner.fit(data, interventions=masks), data)
    with pytest.raises(ValueError, match="ChowLiuTree cannot use interventions"):
        bootstrap(causal_discovery.ChowLiuTree(), data, interventions=masks)
