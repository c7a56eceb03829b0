import networkx as nx
import numpy as np
import pandas as pd
import pytest
from networks import joint, network_of, random_model, rows_of
from pgmpy.base import DAG
from pgmpy.inference import VariableElimination
from pgmpy.models import DiscreteBayesianNetwork
from pgmpy.parameter_estimator import DiscreteBayesianEstimator
from samples import hybrid, noisy_chain, random_network, with_holes

from pgmpy_hybrid import fit_parameters
from pgmpy_hybrid.causal_discovery import ChowLiuTree, HybridSearch
from pgmpy_hybrid.network.engine import Engine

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


@pytest.mark.parametrize("gaps", [0, 0.3])
def test_categories_that_never_occur_get_next_to_nothing(d, gaps):
    data = with_holes(d[:100], gaps).astype(pd.CategoricalDtype(range(10)))
    for model in (fit_parameters(CHAIN, data), fit_parameters(CHAIN, d[:100], state_names=dict.fromkeys(d, range(10)))):
        assert all(0 < answer[2:].sum() < 0.01 for answer in model.marginals().values())


@pytest.mark.parametrize("arcs", [["xy"], ["yx"], ["xy", "yz"]], ids=str)
def test_em_converges_where_nearly_all_is_missing(arcs):
    r = np.random.default_rng(0)
    x = r.integers(0, 2, 50_000)
    y = (r.random(50_000) < np.where(x, 0.9, 0.2)) * 1
    data = pd.DataFrame({"x": x, "y": y, "z": y ^ (r.random(50_000) < 0.45)})
    data["y"] = data.y.mask((x == 1) & (r.random(50_000) < 0.95))
    found = fit_parameters(nx.DiGraph(map(tuple, arcs)), data).query("y", {"x": 1})[1]
    assert found == pytest.approx(data.y[x == 1].mean(), abs=0.002 if len(arcs) == 1 else 0.01)


def plain_em(model, data, steps=500):
    """Maximum likelihood by unaccelerated EM on the whole joint distribution."""
    model, groups = model.copy(), data.value_counts(dropna=False)
    flat = network_of({v: [] for v in model}, {v: np.ones(len(model.states[v])) for v in model})
    fits = np.array([joint(flat, zip(data, row, strict=True)) for row in groups.index])
    for _ in range(steps):
        chances = (fits * joint(model)).reshape(len(fits), -1)
        counts = (groups.to_numpy() / chances.sum(axis=1) @ chances).reshape(fits.shape[1:])
        for cpd in model.cpds:
            own = np.einsum(counts, range(len(model)), [list(model).index(v) for v in cpd.variables])
            cpd.values = own / own.sum(axis=0)
    return model


@pytest.mark.parametrize("seed", range(3))
def test_em_reaches_the_maximum_that_plain_em_does(seed):
    truth = random_model(5, seed, most_parents=2, states=(2,))
    data = with_holes(rows_of(truth, 3000, seed), 0.6).dropna(how="all")
    # So many rows leave the priors no say.
    model = fit_parameters(truth, data, sample_weight=np.full(len(data), 10_000), weight_kind="counts")
    assert model.score_samples(data).sum() == pytest.approx(plain_em(truth, data).score_samples(data).sum(), abs=0.01)


def nearly_hidden():
    r = np.random.default_rng(0)
    parents = {"v0": [], "v1": ["v0"], "v2": ["v1"], "v3": ["v1"]}
    truth = network_of(parents, {v: r.dirichlet([3] * 3, [3] * len(own)) for v, own in parents.items()})
    data = rows_of(truth, 30_000)
    return truth, data.assign(v1=data.v1.mask(data.index >= 150))


def test_em_goes_on_where_each_step_gains_little():
    truth, data = nearly_hidden()
    model = fit_parameters(truth, data, sample_weight=np.full(len(data), 10_000), weight_kind="counts")
    assert plain_em(model, data, 2000).score_samples(data).sum() - model.score_samples(data).sum() < 0.001


def test_em_takes_few_passes_to_come_well_within_sampling_error(monkeypatch):
    truth, passes, expect = random_model(6, 5, most_parents=2, states=(2,)), [], Engine.expected_counts
    data = with_holes(rows_of(truth, 20_000), 0.2).dropna(how="all")
    monkeypatch.setattr(Engine, "expected_counts", lambda *arguments: passes.append(0) or expect(*arguments))
    found = fit_parameters(truth, data).score_samples(data).sum()
    assert len(passes) <= 6 and plain_em(truth, data, 50).score_samples(data).sum() - found < 0.1


def test_one_slow_table_is_not_lost_among_many_quick_ones(monkeypatch):
    truth, data = nearly_hidden()
    wider = data.assign(
        **dict(zip("wxyz", np.random.default_rng(1).choice(list("abcdefghijkl"), (4, 30_000)), strict=True))
    )
    found = fit_parameters(nx.DiGraph([*truth.edges, "wz", "xz", "yz"]), wider).score_samples(data).sum()
    monkeypatch.setattr("pgmpy_hybrid.network.em._ROUGH", 1e-8)
    assert found == pytest.approx(fit_parameters(truth, data).score_samples(data).sum(), abs=0.03)


@pytest.mark.parametrize("max_cells", [2**24, 1], ids=["exact", "sampled"])
def test_gaps_in_a_constant_parent_change_nothing(d, monkeypatch, max_cells):
    data = d.assign(b=d.b.mask((d.c == 1) & (d.index % 3 > 0)), k=np.where(d.a == d.b, "same", None))
    expected = fit_parameters(CHAIN, data).query("b", {"a": 0})[0]
    monkeypatch.setattr("pgmpy_hybrid.network.em.MAX_CELLS", max_cells)
    monkeypatch.setattr("pgmpy_hybrid.network.em.DRAWS", 20_000)
    found = fit_parameters(nx.DiGraph([*CHAIN.edges, "kb"]), data).query("b", {"a": 0})[0]
    assert found == pytest.approx(expected, abs=0.002)


@pytest.mark.parametrize("many_rows", [10**9, 200], ids=["importance sampling", "imputation"])
def test_em_that_must_sample_comes_close_to_exact_em(monkeypatch, many_rows):
    truth = random_model(12, 0, states=(2, 3))
    data, unseen = with_holes(rows_of(truth, 3000), 0.4), rows_of(truth, 3000, seed=1)
    exact = fit_parameters(truth, data).score_samples(unseen).mean()
    monkeypatch.setattr("pgmpy_hybrid.network.em.MAX_CELLS", 30)
    monkeypatch.setattr("pgmpy_hybrid.network.em.MANY_SAMPLED_ROWS", many_rows)
    assert 0 < abs(fit_parameters(truth, data).score_samples(unseen).mean() - exact) < 0.01


def test_gaps_give_the_same_tables_in_any_row_order_and_on_any_threads(d):
    data = with_holes(d, 0.4)
    one, other = fit_parameters(CHAIN, data, n_jobs=1), fit_parameters(CHAIN, data[::-1], n_jobs=2)
    assert all((a.values == b.values).all() for a, b in zip(one.cpds, other.cpds, strict=True))


def test_survey_weights_carry_their_effective_size(d):
    weights = np.where(d.a, 300, 100)
    survey, counts = (fit_parameters(CHAIN, d, sample_weight=weights, weight_kind=k) for k in ("survey", "counts"))
    assert survey.sample_size == pytest.approx(weights.sum() ** 2 / (weights @ weights))
    assert counts.sample_size == weights.sum()
    assert survey.query("a")[1] == pytest.approx(np.average(d.a, weights=weights), abs=0.005)


def test_fit_update_does_not_scramble_the_parents():
    truth = network_of(
        {"sale": [], "ad": [], "buy": ["sale", "ad"]},
        {"sale": [0.4, 0.6], "ad": [0.7, 0.3], "buy": [[[0.95, 0.05], [0.3, 0.7]], [[0.7, 0.3], [0.05, 0.95]]]},
    )
    shop, plain = rows_of(truth, 3000), DiscreteBayesianNetwork(truth.edges)
    plain.add_cpds(*fit_parameters(truth, shop).cpds)
    for model in (fit_parameters(truth, shop), plain, truth):
        model.fit_update(shop[:50], n_prev_samples=3000)
        assert model.get_cpds("buy").get_value(buy="s1", ad="s1", sale="s0") == pytest.approx(0.7, abs=0.05)


def test_score_sums_out_gaps_exactly_and_ranks_the_true_graph_first():
    _, data = random_network(40, 3000, 0)
    test = with_holes(data[2500:], 0.5)
    searches = [learner(show_progress=False).fit(data[:2500]) for learner in (ChowLiuTree, HybridSearch)]
    for search in searches:
        assert search.score(test) == pytest.approx(
            fit_parameters(search.causal_graph_, data[:2500]).score_samples(test).mean()
        )
    assert searches[0].score(test) < searches[1].score(test)


def test_score_fits_once_and_honours_weights(d, monkeypatch):
    search, weights = HybridSearch().fit(d[:400]), np.arange(200) % 3
    repeated = search.score(d[400:].loc[d[400:].index.repeat(weights)])
    monkeypatch.delattr("pgmpy_hybrid.estimators.base.fit_network")
    assert search.score(d[400:], sample_weight=weights / 7) == pytest.approx(repeated) != search.score(d[400:])
    assert search.score(d[400:].assign(_weight=weights, other="x")) == pytest.approx(repeated)
    with pytest.raises(ValueError, match="no column for 'a'"):
        search.score(d.drop(columns="a"))


def test_a_state_that_training_lacked_makes_a_row_less_likely(d):
    search = HybridSearch().fit(d)
    with pytest.warns(UserWarning, match="'b' has 7"):
        assert -np.inf < search.score(d[:1].assign(b=7)) < min(search.score(d[:1].assign(b=b)) for b in (0, 1))
