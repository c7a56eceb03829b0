import warnings

import joblib
import naive
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster, get_task_stream
from pgmpy.causal_discovery import PC, ExpertKnowledge, HillClimbSearch
from pgmpy.ci_tests import ChiSquare
from pgmpy.structure_score import AIC
from samples import CHAIN, hybrid, noisy_chain, random_network, skeleton, with_holes
from sklearn.base import clone
from sklearn.metrics import roc_auc_score

import pgmpy_hybrid
from pgmpy_hybrid import bootstrap
from pgmpy_hybrid.causal_discovery import ChowLiuTree, HybridSearch
from pgmpy_hybrid.data.dataset import Dataset
from pgmpy_hybrid.resampling.resamples import Rows
from pgmpy_hybrid.runtime import progress


def test_reversible_edges_count_half_each_way(d):
    result = bootstrap(HybridSearch(), d, 20)
    assert list(result.edges) == ["source", "target", "strength", "direction"]
    sure = result.edges.query("strength == 1")
    assert sorted(sure.source + sure.target) == ["ab", "ba", "bc", "cb"] and (sure.direction == 0.5).all()
    consensus = result.consensus()
    assert skeleton(consensus) == CHAIN and list(consensus) == list(d) and not naive.colliders(consensus)


def test_a_collider_is_directed(d):
    data = d[["a", "z"]].assign(both=d.a & d.z)
    result = bootstrap(HybridSearch(), data, 10)
    assert (result.edges.query("target == 'both'").direction == 1).all()
    assert set(result.consensus().edges) == {("a", "both"), ("z", "both")}


def test_strength_tells_true_edges_from_false_and_the_consensus_holds_up():
    labels, strengths, single, agreed = [], [], 0, 0
    for seed in range(4):
        truth, data = random_network(16, 500, seed)
        result = bootstrap(HybridSearch(), data, 25)
        labels += [
            frozenset(pair) in skeleton(truth) for pair in zip(result.edges.source, result.edges.target, strict=True)
        ]
        strengths += list(result.edges.strength)
        single, agreed = single + naive.shd(truth, hybrid(data)), agreed + naive.shd(truth, result.consensus())
    assert roc_auc_score(labels, strengths) > 0.9 and agreed <= single


@pytest.mark.parametrize("threshold", [None, 0, 0.5, 1])
def test_the_consensus_is_acyclic_and_obeys_the_knowledge(threshold):
    data = random_network(12, 120, 1)[1]
    knowledge = ExpertKnowledge([("v01", "v02")], [("v03", "v04")], [["v09", "v10", "v11"], ["v00", "v05", "v06"]])
    result = bootstrap(HybridSearch("aic-d", expert_knowledge=knowledge, max_indegree=2), data, 12)
    dag = result.consensus(threshold)
    assert nx.is_directed_acyclic_graph(dag) and naive.obeys(dag.edges, knowledge)
    assert all(degree <= 2 for _, degree in dag.in_degree)
    assert all(strength >= (threshold or 0) for *_, strength in dag.edges(data="strength"))


def test_untidy_data_and_other_learners(d):
    rare = with_holes(d, 0.1).assign(rare=np.where(d.index == 3, 1, np.nan)).rename(columns={"z": ("z", 1)})
    counts = d.value_counts().rename("_weight").reset_index()
    other = HillClimbSearch("bic-d", show_progress=False)
    for estimator, data in ((ChowLiuTree("forest"), rare), (HybridSearch(), counts), (other, d)):
        assert skeleton(bootstrap(estimator, data, 5, n_jobs=1).consensus(0.7)) == CHAIN


def test_the_same_result_on_threads_processes_and_a_dask_cluster(monkeypatch):
    data, sent = noisy_chain(66), []
    expected = bootstrap(HybridSearch(), data, 12, n_jobs=1).edges
    assert not expected.equals(bootstrap(HybridSearch(), data, 12, random_state=1).edges)
    with monkeypatch.context() as patch:
        for seconds in (np.inf, 0):  # a short job, and a long one
            patch.setattr("pgmpy_hybrid.resampling.driver._PROCESS_START_SECONDS", seconds)
            pd.testing.assert_frame_equal(bootstrap(HybridSearch(), data, 12, n_jobs=2).edges, expected)
    for backend in ("threading", "loky", "multiprocessing"):
        with joblib.parallel_config(backend=backend):
            pd.testing.assert_frame_equal(bootstrap(HybridSearch(), data, 12, n_jobs=2).edges, expected)
    monkeypatch.setattr(Rows, "__getstate__", lambda rows: sent.append(1) or vars(rows), raising=False)
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster,
        Client(cluster),
        joblib.parallel_config(backend="dask"),
        get_task_stream() as tasks,
    ):
        pd.testing.assert_frame_equal(bootstrap(HybridSearch(), data, 12).edges, expected)
    assert tasks.data and len(sent) == 1


def noise(rows, columns, states):
    return pd.DataFrame(np.random.default_rng(0).integers(0, states, (rows, columns))).add_prefix("c")


def test_survey_weights_endorse_no_noise_at_any_scale():
    data, weights = noise(2000, 10, 3), np.rint(np.random.default_rng(1).lognormal(7, 1, 2000))
    result = bootstrap(HybridSearch(), data, 10, sample_weight=weights, weight_kind="survey")
    assert not result.consensus().edges and (result.edges.strength < 0.5).all()
    with pytest.raises(ValueError, match="weight_kind"):
        bootstrap(HybridSearch(), data, 10, sample_weight=weights)


@pytest.mark.parametrize(("repeats", "weight"), [(2, 1), (30, 1), (1, 9), (2, 4)])
def test_copies_of_rows_endorse_no_noise_and_keep_what_is_there(d, repeats, weight):
    data = pd.concat([d.join(noise(600, 8, 3))] * repeats)
    result = bootstrap(HybridSearch(), data, 6, sample_weight=np.full(len(data), weight))
    assert skeleton(result.consensus(0.5)) == CHAIN


def test_a_resample_keeps_or_drops_a_respondent_and_thins_a_count(workers):
    data, random = pd.DataFrame({"x": 0, "_weight": np.tile([0.25, 4.0], 2000)}), np.random.default_rng(0)
    survey, counts = (Rows.of(Dataset(data, workers, weight_kind=kind), workers) for kind in ("survey", "counts"))
    assert set(survey.draw(random)) == {0, *survey.weights} and set(counts.draw(random)) == {0, 0.25, 1, 2, 3, 4}
    for rows in (survey, counts):
        assert rows.draw(random).sum() == pytest.approx(0.632 * rows.weights.sum(), rel=0.05)


def test_the_weights_and_their_kind_reach_every_fit(d):
    weights = np.where(d.a == d.z, 2000, 1000)  # this ties z to a
    survey = bootstrap(HybridSearch(weight_kind="survey"), d[:200], 10, sample_weight=weights[:200]).edges
    pd.testing.assert_frame_equal(survey, bootstrap(HybridSearch(), d[:200], 10, sample_weight=weights[:200] / 7).edges)
    counts = bootstrap(
        HybridSearch(weight_kind="survey"), d[:200], 10, sample_weight=weights[:200], weight_kind="counts"
    )
    assert len(counts.edges.query("strength == 1")) > len(survey.query("strength == 1"))
    fitted = HybridSearch().fit(d, sample_weight=weights / 7)
    with pytest.raises(ValueError, match="fitted with weights"):
        bootstrap(fitted, d, 5)
    assert skeleton(bootstrap(clone(fitted), d, 5).consensus()) == CHAIN
    assert frozenset("az") in skeleton(bootstrap(fitted, d.assign(_weight=weights / 7), 5).consensus())


def test_pgmpys_learners_get_counts_as_rows_and_no_survey_weights(d):
    learner, counts = HillClimbSearch("bic-d", show_progress=False), d.value_counts().rename("_weight").reset_index()
    assert skeleton(bootstrap(learner, counts, 3).consensus()) == CHAIN
    with pytest.raises(ValueError, match=r"HillClimbSearch.*whole counts"):
        bootstrap(learner, d, 3, sample_weight=d.a + 0.5)


@pytest.mark.parametrize(
    ("learner", "make", "name"),
    [
        (HybridSearch, AIC, "aic-d"),
        (lambda score: HillClimbSearch(score, show_progress=False), AIC, "aic-d"),
        (lambda test: PC(ci_test=test, significance_level=0.3, show_progress=False), ChiSquare, "chi_square"),
    ],
)
def test_an_object_with_rows_of_its_own_is_rebuilt_on_each_resample(learner, make, name):
    data = noise(300, 4, 2)
    estimator = learner(make(data))
    before = estimator.get_params(deep=False)
    found, named = (bootstrap(one, data, 8, n_jobs=1).edges for one in (estimator, learner(name)))
    assert (found.strength < 1).any() and sorted(found.strength) == sorted(named.strength)
    assert estimator.get_params(deep=False) == before


def test_a_score_that_cannot_be_rebuilt_is_refused(d):
    class Fixed(AIC):
        def __init__(self, rows):
            super().__init__(rows)

    with pytest.raises(ValueError, match="scoring_method holds rows of its own"):
        bootstrap(HybridSearch(Fixed(d)), d, 2)


def test_the_consensus_remembers_what_fixed_it(d):
    knowledge = ExpertKnowledge(temporal_order=[["c"], ["b"]])
    dag = bootstrap(HybridSearch(expert_knowledge=knowledge), d, 5).consensus()
    assert nx.get_edge_attributes(dag, "fixed") == {("c", "b"): True} and "resamples" in dag.graph["strength"]
    assert dag.nodes["c"]["tier"] < dag.nodes["b"]["tier"]
    tan = bootstrap(ChowLiuTree("tan", class_node="z"), d, 5).consensus()
    assert set(nx.get_edge_attributes(tan, "fixed")) >= {("z", "a"), ("z", "b"), ("z", "c")}


def test_a_warning_comes_once(d):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        bootstrap(HybridSearch(), d.assign(z=d.z.map({0: "AA", 1: "Aa"})), 6)
    assert len(caught) == 1


def test_progress(d, monkeypatch, capsys):
    monkeypatch.setattr(progress, "DELAY", 0)
    bootstrap(ChowLiuTree(), d, 3)
    assert "bootstrap: 100%" in capsys.readouterr().err


def test_wrong_arguments(d):
    with pytest.raises(TypeError, match="causal_discovery"):
        bootstrap(pgmpy_hybrid.HybridSearch(d), d)
    with pytest.raises(ValueError, match="n_resamples"):
        bootstrap(HybridSearch(), d, 0)
    with pytest.raises(ValueError, match="threshold"):
        bootstrap(HybridSearch(), d, 1).consensus(50)
