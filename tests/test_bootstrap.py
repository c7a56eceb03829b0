import joblib
import naive
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster, get_task_stream
from pgmpy.causal_discovery import ExpertKnowledge, HillClimbSearch
from samples import CHAIN, hybrid, noisy_chain, random_network, skeleton, with_holes
from sklearn.metrics import roc_auc_score

import pgmpy_hybrid
from pgmpy_hybrid import bootstrap
from pgmpy_hybrid.causal_discovery import ChowLiuTree, HybridSearch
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


def test_the_same_result_on_threads_processes_and_a_dask_cluster():
    data = noisy_chain(60)
    expected = bootstrap(HybridSearch(), data, 12, n_jobs=1).edges
    assert not expected.equals(bootstrap(HybridSearch(), data, 12, random_state=1).edges)
    for backend in ("threading", "loky"):
        with joblib.parallel_config(backend=backend):
            pd.testing.assert_frame_equal(bootstrap(HybridSearch(), data, 12, n_jobs=2).edges, expected)
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster,
        Client(cluster),
        joblib.parallel_config(backend="dask"),
        get_task_stream() as tasks,
    ):
        pd.testing.assert_frame_equal(bootstrap(HybridSearch(), data, 12).edges, expected)
    assert tasks.data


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
