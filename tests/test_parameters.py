import networkx as nx
import numpy as np
import pandas as pd
import pytest
from pgmpy.base import DAG
from pgmpy.inference import VariableElimination
from pgmpy.models import DiscreteBayesianNetwork
from pgmpy.parameter_estimator import DiscreteBayesianEstimator
from samples import hybrid, noisy_chain, random_network

from pgmpy_hybrid import fit_parameters

CHAIN = nx.DiGraph([("a", "b"), ("b", "c")])


def mean_log_likelihood(model, data):
    return sum(
        np.log(cpd.values[tuple(data[v].map(cpd.name_to_no[v]) for v in cpd.variables)]).mean() for cpd in model.cpds
    )


def test_tables_approach_the_frequencies():
    truth, data = random_network(7, 100_000, 3)
    model = fit_parameters(truth, data)
    assert model.check_model() and max(degree for _, degree in truth.in_degree) >= 2
    best = mean_log_likelihood(DiscreteBayesianNetwork(truth).fit(data), data)
    assert best - 1e-4 < mean_log_likelihood(model, data) <= best


def test_predicts_at_least_as_well_as_bdeu():
    lead = 0
    for seed in range(4):
        truth, data = random_network(15, 6000, seed)
        train, test, states = data[:300], data[300:], {v: sorted(set(data[v])) for v in data}
        prior = DiscreteBayesianEstimator(state_names=states, prior_type="BDeu")
        lead += mean_log_likelihood(fit_parameters(truth, train, state_names=states), test)
        lead -= mean_log_likelihood(DiscreteBayesianNetwork(truth).fit(train, estimator=prior), test)
    assert lead >= 0


def test_unseen_evidence_gives_finite_probabilities(d):
    model = fit_parameters(CHAIN, d.assign(b=d.a))
    answer = VariableElimination(model).query(["c"], evidence={"a": 0, "b": 1}).values
    assert np.isfinite(answer).all() and answer.sum() == pytest.approx(1)


def test_nodes_states_and_their_order_are_kept(d):
    data = d.assign(a=pd.Categorical(d.a, [1, 5, 0]), c=d.c.mask(d.index < 9), unused_id=range(600))
    model = fit_parameters(hybrid(d), data, state_names={"b": [9, 1, 0]})
    assert list(model) == list(d) and model.check_model()
    assert model.states == {"a": [1, 5, 0], "b": [9, 1, 0], "c": [0, 1], "z": [0, 1]}
    assert all(type(state) is int for state in model.states["c"])
    assert VariableElimination(model).query(["b"], {"a": 0}).values == pytest.approx([0, 0.15, 0.85], abs=0.05)


def test_weights_are_repeats(d):
    counts = d.value_counts().rename("_weight").reset_index()
    for one, other in zip(fit_parameters(CHAIN, counts).cpds, fit_parameters(CHAIN, d).cpds, strict=True):
        assert one.values == pytest.approx(other.values)


def test_holes_that_depend_on_another_column_cause_no_bias():
    data = noisy_chain(20_000)
    gappy = data.assign(a=data.a.mask((data.b == 1) & (data.index % 10 < 6)))
    assert gappy.a.mean() < 0.4
    assert fit_parameters(CHAIN, gappy).get_cpds("a").values[1] == pytest.approx(data.a.mean(), abs=0.01)


def test_predict_simulate_save_and_load(d, tmp_path):
    data = d.replace({0: "no", 1: "yes"})
    model = fit_parameters(hybrid(data), data)
    assert (model.predict(data[["a", "b", "z"]][:60], n_jobs=1).c == data.b[:60]).all()
    drawn = model.simulate(2000, seed=0, show_progress=False)
    assert (drawn.a == drawn.b).mean() == pytest.approx(0.85, abs=0.04)
    model.save(str(tmp_path / "model.bif"))
    loaded = DiscreteBayesianNetwork.load(str(tmp_path / "model.bif"))
    assert set(loaded.edges) == set(model.edges) and all(loaded.get_cpds(v) == model.get_cpds(v) for v in model)


def test_wrong_graphs(d):
    wide = pd.DataFrame(np.random.default_rng(0).integers(0, 20, (500, 9)))
    for dag, data, message in (
        (nx.DiGraph([("a", "q")]), d, "no column for 'q'"),
        (nx.DiGraph([("a", "b"), ("b", "a")]), d, "cycle"),
        (DAG(), d, "no nodes"),
        (nx.DiGraph((v, 0) for v in range(1, 9)), wide, "tables of 0 would have more"),
    ):
        with pytest.raises(ValueError, match=message):
            fit_parameters(dag, data)
