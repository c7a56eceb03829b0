"""The answers of `Network`, against brute force and pgmpy."""

import copy
import pickle
import re
import tracemalloc
import warnings

import numpy as np
import pandas as pd
import pytest
from networks import joint, margin, network_of, random_model, rows_of
from pgmpy.causal_discovery import ExpertKnowledge
from pgmpy.factors.discrete import TabularCPD
from pgmpy.inference import BeliefPropagation, CausalInference, VariableElimination
from pgmpy.models import DiscreteBayesianNetwork
from samples import hybrid, tree, with_holes
from scipy.special import expit

from pgmpy_hybrid import Network, fit_parameters

seeds = pytest.mark.parametrize("seed", range(12))


def gappy_case(seed, **options):
    model = random_model(8, seed, zeros=seed % 3 == 0, **options)
    hidden = list(model)[: 1 + seed % 4]
    return model, hidden, with_holes(rows_of(model, 15, seed).drop(columns=hidden), 0.15 * (seed % 5), seed)


@seeds
def test_probabilities_and_likelihoods_equal_brute_force(seed):
    model, hidden, rows = gappy_case(seed)
    found, logs = model.predict_probability(rows), model.score_samples(rows)
    assert list(found) == [f"{v}_{state}" for v in hidden for state in model.states[v]]
    for i, row in rows.iterrows():
        assert found.loc[i].to_numpy() == pytest.approx(np.concatenate([margin(model, [v], row) for v in hidden]))
        assert logs[i] == pytest.approx(np.log(joint(model, row).sum()))


@seeds
def test_predict_is_the_joint_map_with_gaps_summed_out_and_then_filled(seed):
    model, hidden, rows = gappy_case(seed)
    found = model.predict(rows)
    assert list(found) == [*rows, *hidden] and ((found[list(rows)] == rows) | rows.isna()).all(axis=None)
    for i, row in rows.iterrows():
        for variables, known in ((hidden, row), (row.index[row.isna()], {**row, **found.loc[i, hidden]})):
            chances = margin(model, variables, known)
            chosen = tuple(model.states[v].index(found.loc[i, v]) for v in variables)
            assert chances[chosen] == pytest.approx(chances.max())


@seeds
def test_queries_and_interventions_equal_brute_force_and_pgmpy(seed):
    model, r = random_model(8, seed), np.random.default_rng(seed)
    row, order = rows_of(model, 1, seed).iloc[0], r.permutation(list(model)).tolist()
    evidence, do = dict(row[order[: seed % 4]]), dict(row[order[4 : 4 + seed % 3]])
    everything = model.marginals(evidence, do)
    for v in model:
        answer = model.query(v, evidence, do)
        assert list(answer.index) == model.states[v]
        assert answer.to_numpy() == pytest.approx(margin(model, [v], evidence, do))
        assert everything[v].to_numpy() == pytest.approx(answer.to_numpy())
    theirs = VariableElimination(model.do(list(do))).query([order[-1]], evidence | do, show_progress=False)
    assert everything[order[-1]].to_numpy() == pytest.approx(theirs.values)


def test_groups_of_many_variables_and_many_batches_equal_pgmpy():
    model = random_model(90, 1, most_parents=2, states=(2, 3))
    hidden = list(model)[::2]
    rows = with_holes(rows_of(model, 6000).drop(columns=hidden), 0.8)
    found = model.predict_probability(rows, n_jobs=2)
    assert found.equals(model.predict_probability(rows, n_jobs=1))
    for i, v in zip(range(0, 6000, 599), hidden, strict=False):
        theirs = VariableElimination(model).query([v], dict(rows.loc[i].dropna()), show_progress=False)
        assert found.loc[i, [f"{v}_{state}" for state in model.states[v]]].to_numpy() == pytest.approx(theirs.values)


def test_predict_equals_pgmpy_and_takes_its_arguments():
    model = random_model(6, 2, states=(2, 3))
    rows = rows_of(model, 12).drop(columns=["v0", "v3"]).set_axis([5, 5, *range(10, 0, -1)])
    ours = model.predict(rows)
    for theirs in (
        model.predict(rows, VariableElimination, n_jobs=1),
        model.predict(rows, elimination_order="MinFill"),
    ):
        assert theirs.index.equals(rows.index) and (theirs[list(ours)].to_numpy() == ours.to_numpy()).all()
    theirs = DiscreteBayesianNetwork.predict_probability(model, rows)
    pd.testing.assert_frame_equal(model.predict_probability(rows), theirs, check_like=True)


@pytest.mark.parametrize("max_cells", [10**6, 4])
@pytest.mark.filterwarnings("ignore:Exact inference")
def test_stochastic_predictions_follow_the_joint_posterior(max_cells):
    model = random_model(6, 5, states=(2, 3))
    model.max_cells, rows = max_cells, rows_of(model, 1).loc[[0] * 3000, ["v0", "v1"]]
    drawn = model.predict(rows, stochastic=True, seed=1)
    shares = pd.crosstab(drawn.v2.to_numpy(), drawn.v3.to_numpy(), normalize=True)
    shares = shares.reindex(index=model.states["v2"], columns=model.states["v3"], fill_value=0)
    assert shares.to_numpy() == pytest.approx(margin(model, ["v2", "v3"], rows.iloc[0]), abs=0.03)
    again, other = (model.predict(rows[:50], stochastic=True, seed=seed) for seed in (1, 2))
    assert again.equals(drawn[:50]) and not other.equals(again)


def test_rows_keep_their_order_and_states_their_types(d):
    data = d.assign(b=pd.cut(d.b, 2), z=d.z == 1).sample(frac=1, random_state=0)
    found = fit_parameters(hybrid(data), data).predict(data[["c", "a"]])
    assert found.index.equals(data.index) and found[["c", "a"]].equals(data[["c", "a"]])
    assert (found.b.to_numpy() == data.b.to_numpy()).mean() > 0.8 and found.z.dtype == bool


@pytest.mark.parametrize("labels", [[3, 1, 2, 0], [("a", 1), ("a", 2), ("b", 1), ("b", 2)], ["a", 1, (2, 3), 4.5]])
def test_any_labels(d, labels):
    data = d.set_axis(pd.Index(labels, dtype=object, tupleize_cols=False), axis=1)
    model, plain = fit_parameters(tree(data), data), fit_parameters(tree(d), d)
    found = model.predict(with_holes(data.iloc[:, 1:], 0.1))
    assert list(found) == [*labels[1:], labels[0]]
    assert (found.to_numpy() == plain.predict(with_holes(d.iloc[:, 1:], 0.1)).to_numpy()).all()
    assert model.query(labels[0], {labels[1]: 1}).tolist() == pytest.approx(plain.query("a", {"b": 1}).tolist())
    assert set(model.effects(labels[0]).variable) == set(labels[1:])


def test_a_wide_classifier_is_finite_and_right():
    r = np.random.default_rng(0)
    y = r.integers(0, 2, 500)
    data = pd.DataFrame(r.integers(0, 5, (500, 600)) + y[:, None] * (r.random((500, 600)) < 0.3)).add_prefix("x")
    model = fit_parameters(tree(data.assign(y=y), "tan", class_node="y"), data.assign(y=y))
    for rows in (data, with_holes(data, 0.2)):
        assert (model.predict(rows).y == y).all()
        assert model.predict_probability(rows).y_1.to_numpy() == pytest.approx(y, abs=1e-3)


def test_evidence_that_swings_past_the_range_of_floats():
    features = [f"x{i}" for i in range(801)]
    tables = {"y": [0.5, 0.5], **dict.fromkeys(features, ((0.99, 0.01), (0.01, 0.99)))}
    model = network_of({"y": [], **{x: ["y"] for x in features}}, tables)
    row = {x: "s0" if i < 400 else "s1" for i, x in enumerate(features)}
    assert model.query("y", row)["s1"] == pytest.approx(expit(np.log(99)))
    assert model.score_samples(pd.DataFrame([row]))[0] == pytest.approx(400 * np.log(0.0099) + np.log(0.5))


def test_a_long_chain_gives_marginals_and_no_joint():
    step = np.full((3, 3), 0.1) + 0.7 * np.eye(3)
    model = network_of({v: [v - 1][:v] for v in range(30)}, {v: step if v else step[0] for v in range(30)})
    found = model.predict_probability(pd.DataFrame({v: ["s1"] for v in range(5)}))
    assert found.shape == (1, 75) and found.iloc[0, -3:].tolist() == pytest.approx(np.linalg.matrix_power(step, 25)[1])


def test_gaps_and_unseen_values_are_summed_out(d):
    model = fit_parameters(hybrid(d), d + 1)
    rows = pd.DataFrame({"a": [0, None, "?!"], "c": 2})
    with pytest.warns(UserWarning, match=r"summed out.*'a' has 0, '\?!'") as caught:
        found = model.predict_probability(rows)
    assert len(caught) == 1 and caught[0].filename == __file__
    assert found.b_2.tolist() == pytest.approx([model.query("b", {"c": 2})[2]] * 3)
    with pytest.warns(UserWarning, match="summed out"):
        assert model.predict(rows).a.tolist() == [0, 2, "?!"]
    with pytest.warns(UserWarning, match="cost 6.4 nats"):
        logs = model.score_samples(rows)
    assert logs[0] == logs[2] == pytest.approx(logs[1] - np.log(601))


def test_an_isolated_column(d):
    model = fit_parameters(hybrid(d), d)
    assert model.query("z", {"a": 1})[1] == pytest.approx(d.z.mean(), abs=0.02)
    assert model.query("a", {"z": 1, "b": np.nan}).tolist() == pytest.approx(model.query("a").tolist())


def test_identifiers_and_empty_columns_change_no_answer(d):
    data = d.assign(id=[f"r{i}" for i in range(600)], empty=np.nan)
    with pytest.warns(UserWarning, match="isolated"):
        model, plain = fit_parameters(hybrid(data), data), fit_parameters(hybrid(d), d)
    rows = data.drop(columns="a")
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert model.score_samples(data).to_numpy() == pytest.approx(plain.score_samples(d).to_numpy())
        assert model.predict(rows).drop(columns="a").equals(rows)
        assert list(model.predict_probability(d.drop(columns="a"))) == ["a_0", "a_1"]
        assert model.query("a", rows.iloc[0]).tolist() == pytest.approx(plain.query("a", d.iloc[0, 1:]).tolist())
        assert set(model.effects("a").variable) == {"b", "c", "z"}


def test_no_rows_and_no_columns(d):
    model = fit_parameters(hybrid(d), d)
    assert model.predict(d[:0][["a"]]).shape == (0, 4) and model.predict_probability(d[:0][["a"]]).shape == (0, 6)
    assert model.predict_probability(d[:2][[]]).a_1.tolist() == pytest.approx([model.query("a")[1]] * 2)


def test_wrong_questions():
    model = network_of({"a": [], "b": ["a"], "c": []}, {"a": [0.5, 0.5], "b": np.eye(2), "c": [0.5, 0.5]})
    clash = pd.DataFrame({"a": ["s0", "s0"], "b": ["s0", "s1"]}, ["fine", "odd"])
    for ask, message in (
        (lambda: model.query("c", {"a": "s0", "b": "s1"}), "evidence .* is impossible"),
        (lambda: model.predict(clash), "rows 'odd' are impossible"),
        (lambda: model.predict_probability(clash), "rows 'odd' are impossible"),
        (lambda: model.query("q"), "variable names 'q'"),
        (lambda: model.query(["a"]), "not one of the variables"),
        (lambda: model.query("a", {"b": 1}), "the state 1, but its states are 's0', 's1'"),
        (lambda: model.query("a", {"b": "s0"}, {"b": "s0"}), "both evidence and do"),
        (lambda: model.predict(clash.assign(C=1)), "'C', which are not in the model"),
        (lambda: model.predict(clash.assign(c="s0")), "No variable missing"),
        (lambda: model.predict_probability(clash.assign(c="s0")), "No variable missing"),
        (lambda: Network([("a", "b")]).query("a"), "no table for 'a', 'b'"),
    ):
        with pytest.raises(ValueError, match=message):
            ask()
    assert model.score_samples(clash).tolist() == [np.log(0.5), -np.inf]


def edit_values(model):
    model.get_cpds("b").values[:] = model.get_cpds("b").values[::-1].copy()


EDITS = {
    "values": edit_values,
    "add_cpds": lambda model: model.add_cpds(TabularCPD("a", 2, [[0.9], [0.1]])),
    "fit": lambda model: model.fit(pd.DataFrame({"a": [0, 1, 1], "b": [1, 0, 1], "c": [0, 1, 1], "z": [0, 1, 0]})),
    "fit_update": lambda model: model.fit_update(pd.DataFrame(0, range(50), list("abcz")), n_prev_samples=10),
    "do": lambda model: model.do("b", inplace=True),
    "remove_node": lambda model: model.remove_node("b"),
}


@pytest.mark.parametrize("edit", EDITS)
@pytest.mark.parametrize(
    "clone", [Network.copy, Network.from_pgmpy, copy.deepcopy, lambda m: pickle.loads(pickle.dumps(m))]
)
def test_never_stale_and_copies_are_apart(d, edit, clone):
    model = fit_parameters(tree(d, expert_knowledge=ExpertKnowledge(required_edges=[("a", "b"), ("b", "c")])), d)
    before, other = model.query("a", {"c": 1}), clone(model)
    assert type(other) is Network and other.query("a", {"c": 1}).equals(before)
    assert dict(other.edges) == dict(model.edges) and other.graph == model.graph
    EDITS[edit](other)
    after = other.query("a", {"c": 1})
    assert after.to_numpy() == pytest.approx(margin(other, ["a"], {"c": 1})) and abs(after[0] - before[0]) > 0.01
    assert model.query("a", {"c": 1}).equals(before)


def test_states_that_are_equal_but_of_another_type_are_noticed(d):
    model = fit_parameters(Network([("a", "b")]), d)
    size = len(pickle.dumps(model))
    assert model.query("b").index.dtype.kind == "i" and len(pickle.dumps(model)) < size + 200
    model.get_cpds("b").state_names["b"][:] = [False, True]
    assert model.query("b").index.dtype == bool


def test_tables_that_no_longer_fit_are_refused(d):
    for spoil, message in (
        (lambda model: model.add_edge("z", "c"), "Fit the network again"),
        (lambda model: model.get_cpds("c").values.fill(0.7), "table of 'c' .* do not add up"),
        (lambda model: model.add_cpds(TabularCPD("a", 2, [[0.5], [0.5]], state_names={"a": [1, 0]})), "does not match"),
    ):
        model = fit_parameters(Network([("a", "b"), ("b", "c"), ("a", "z")]), d)
        model.query("a")
        spoil(model)
        with pytest.raises(ValueError, match=message):
            model.query("a")


def test_it_works_in_pgmpy_and_holds_no_rows(d):
    data = d.replace({0: "no", 1: "yes"})
    model = fit_parameters(tree(data), data)
    for engine in (VariableElimination, BeliefPropagation, CausalInference):
        theirs = engine(model).query(["a"], evidence={"c": "yes"}, show_progress=False)
        assert theirs.values == pytest.approx(model.query("a", {"c": "yes"}).to_numpy())
    assert (model.simulate(20, do={"b": "no"}, seed=0, show_progress=False).b == "no").all()
    assert len(pickle.dumps(fit_parameters(tree(data), pd.concat([data] * 20)))) < 4000


def test_complete_rows_are_exact_where_no_junction_tree_fits():
    model = random_model(200, 0, most_parents=8, states=(2,))
    rows, target = rows_of(model, 20), max(model, key=model.degree)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        found = model.predict_probability(rows.drop(columns=target))
        logs = [model.score_samples(rows.assign(**{target: state})) for state in ("s0", "s1")]
    assert found[f"{target}_s1"].to_numpy() == pytest.approx(expit(logs[1] - logs[0]))
    with pytest.raises(ValueError, match=r"more than max_cells.*predict_probability"):
        model.predict(rows.iloc[:, :2])
    with pytest.warns(UserWarning, match="sampled"):
        assert len(model.marginals(rows.iloc[0, :2])) == 200


@pytest.mark.parametrize("seed", range(6))
def test_the_sampler_is_seeded_and_within_its_stated_error(seed):
    model = random_model(14, seed, most_parents=4, zeros=seed == 0, states=(2, 3))
    rows = with_holes(rows_of(model, 60, seed).iloc[:, 3:], 0.6)
    small = model.copy()
    small.max_cells = 12
    for method in ("predict_probability", "score_samples"):
        with pytest.warns(UserWarning, match="standard error") as caught:
            found, backwards = getattr(small, method)(rows), getattr(small, method)(rows[::-1])
        stated = float(re.search(r"about (.*)\.$", str(caught[0].message))[1])
        errors = np.abs(found - getattr(model, method)(rows)).to_numpy()
        assert 0 < errors.max() < 4 * stated < 2 and errors.mean() < 0.03 and found.equals(backwards[::-1])


@pytest.mark.filterwarnings("ignore:Exact inference")
def test_one_column_is_predicted_past_the_limit():
    model = random_model(12, 3, states=(2, 3))
    rows = with_holes(rows_of(model, 100).drop(columns="v0"), 0.5)
    exact, model.max_cells = model.predict(rows), 4
    found = model.predict(rows)
    assert (found.v0 == exact.v0).mean() > 0.95 and (found == exact).to_numpy().mean() > 0.9


def test_memory_follows_the_output():
    model = random_model(20, 0, states=(3, 4))
    rows = rows_of(model, 1000).iloc[:, 1:8].astype("category").iloc[np.arange(50_000) % 1000]
    model.predict_probability(rows[:5])
    tracemalloc.start()
    found = model.predict_probability(rows, n_jobs=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.5 * found.to_numpy().nbytes


def test_long_runs_show_progress(d, capsys, monkeypatch):
    monkeypatch.setattr("pgmpy_hybrid.runtime.progress.DELAY", 0)
    model = fit_parameters(Network([("a", "b")]), with_holes(d, 0.1))
    assert "Fitting the tables: 100%" in capsys.readouterr().err
    for method in (model.predict, model.predict_probability, model.score_samples):
        method(d[["a"]], show_progress=False)
        assert not capsys.readouterr().err
        method(d[["a"]])
        assert "Inference: 100%" in capsys.readouterr().err
