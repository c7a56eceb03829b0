"""`fit_parameters` on measurements and experiments, against the distributions that made the data."""

import json
import pickle
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from pgmpy.inference import VariableElimination
from pgmpy.models import DiscreteBayesianNetwork
from scipy.special import expit
from scipy.stats import norm

from pgmpy_hybrid import Network, fit_parameters, plot
from pgmpy_hybrid.network.held_out import mean_log_likelihood
from pgmpy_hybrid.network.logit import Block, Logit

pytestmark = pytest.mark.filterwarnings("ignore:Left as isolated")
ARCS = [("age", "ill"), ("sex", "ill"), ("age", "lab")]


def fit(arcs, data, **options):
    graph = nx.DiGraph()
    graph.add_nodes_from(data)
    graph.add_edges_from(arcs)
    return fit_parameters(graph, data, **options)


def people(rows, seed=0):
    random = np.random.default_rng(seed)
    age, male = random.integers(20, 90, rows), random.random(rows) < 0.5
    ill = random.random(rows) < expit((age - 60) / 15 + male)
    lab = np.exp(age / 40 + random.normal(0, 0.3, rows))
    day = pd.Timestamp("2020-01-01") + pd.to_timedelta(random.integers(900, size=rows), "D")
    columns = {"age": age, "sex": np.where(male, "m", "f"), "ill": np.where(ill, "yes", "no"), "lab": lab, "day": day}
    return pd.DataFrame(columns).assign(id=[f"p{row}" for row in range(rows)], empty=np.nan)


def risks(model, column="ill_yes", **given):
    return model.predict_probability(pd.DataFrame(given))[column].to_numpy()


@pytest.fixture(scope="module")
def fitted():
    return fit(ARCS, people(1500))


@pytest.fixture
def model(fitted):
    return fitted.copy()


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("gaps", [0, 0.25])
def test_risk_rises_with_age_as_it_truly_does(seed, gaps):
    data, ages = people(600, seed), np.arange(20, 90)
    found = risks(fit(ARCS, data.mask(np.random.default_rng(seed).random(data.shape) < gaps)), age=ages, sex="m")
    assert (np.diff(found) >= 0).all()
    assert np.abs(found - expit((ages - 60) / 15 + 1)).mean() < 0.06


def test_a_threshold_is_found_and_is_round():
    random = np.random.default_rng(0)
    x = random.normal(120, 20, 3000)
    model = fit([("x", "y")], pd.DataFrame({"x": x, "y": random.random(3000) < np.where(x >= 126, 0.9, 0.1)}))
    assert 126 in model.cut_points["x"] and all(cut.is_integer() for cut in model.cut_points["x"])
    assert risks(model, "y_True", x=[-1e9, 125.9, 126, 1e9]) == pytest.approx([0.1, 0.1, 0.9, 0.9], abs=0.06)


def test_curves_and_interactions_are_kept():
    random = np.random.default_rng(0)
    a, b = random.normal(size=(2, 3000))
    data = pd.DataFrame({"a": a, "b": b, "u": a**2 + random.normal(0, 0.3, 3000)})
    model = fit([("a", "u"), ("a", "y"), ("b", "y")], data.assign(y=random.random(3000) < expit(3 * a * b)))
    found = model.predict(data[["a"]]).u
    assert (found - data.u.groupby(model.transform(data).a, observed=True).transform("mean")).abs().mean() < 0.05
    assert found.corr(data.u) > 0.85
    assert risks(model, "y_True", a=[1, 1, -1, -1], b=[1, -1, 1, -1]) == pytest.approx(
        [0.95, 0.05, 0.05, 0.95], abs=0.1
    )


def test_a_column_that_is_mostly_zero_still_has_ranges_for_the_rest():
    random = np.random.default_rng(0)
    x = np.where(random.random(3000) < 0.9, 0, random.lognormal(5, 1, 3000))
    cuts = fit([], pd.DataFrame({"x": x})).cut_points["x"]
    assert 0 < cuts[0] <= x[x > 0].min() and len(cuts) >= 8


def wide(rows, parents, seed):
    random = np.random.default_rng(seed)
    data = pd.DataFrame(random.normal(size=(rows, parents))).add_prefix("x")
    chances = expit(data.sum(axis=1) * 0.7)
    return data.assign(y=random.random(rows) < chances), chances


def test_many_parents_are_calibrated_though_nearly_all_cells_are_empty():
    model = fit([(f"x{i}", "y") for i in range(8)], wide(1000, 8, 0)[0])
    rows, chances = wide(2000, 8, 1)
    found = model.predict_probability(rows.drop(columns="y")).y_True
    assert (found - chances).abs().mean() < 0.09 and np.polyfit(found, chances, 1)[0] == pytest.approx(1, abs=0.1)


def test_intervals_do_not_average_a_regressions_error_away(tmp_path):
    data = wide(400, 3, 0)[0].assign(treated=np.arange(400) % 2)
    fit([(column, "y") for column in data if column != "y"], data).save(tmp_path / "model.json")
    row = Network.load(tmp_path / "model.json").effects("y").query("variable == 'treated' and how == 'set'").iloc[1]
    chances = expit(data.iloc[:, :3].sum(axis=1) * 0.7)
    error = np.sqrt((chances * (1 - chances)).mean() * 2 / 200)  # of a difference between two arms, after adjustment
    assert row.difference_high - row.difference_low == pytest.approx(2 * 1.96 * error, rel=0.2)


def test_a_table_stays_within_its_limit(monkeypatch):
    monkeypatch.setattr("pgmpy_hybrid.network.binning.MAX_MEASURED_CELLS", 2**6)
    data = wide(2000, 5, 0)[0].assign(noise=np.random.default_rng(1).normal(size=2000))
    with pytest.warns(UserWarning, match=r"lacks the arcs .*\('noise', 'y'\)"):
        model = fit([(column, "y") for column in data if column != "y"], data)
    assert model.check_model() and set(model.predecessors("y")) == {f"x{i}" for i in range(5)}
    assert fit([(f"x{i}", "y") for i in range(5)], data).get_cpds("y").values.size <= 2**17


@pytest.mark.parametrize("gaps", [0, 0.1])
def test_the_order_of_nodes_and_columns_does_not_matter(gaps, monkeypatch):
    monkeypatch.setattr("pgmpy_hybrid.network.budget._FAMILY_LIMITS", [(300, 2)])  # too few for all to have six ranges
    data, arcs = wide(600, 3, 0)[0].assign(side=np.arange(600) % 3), [(f"x{i}", "y") for i in range(3)]
    data = data.mask(np.random.default_rng(0).random(data.shape) < gaps)
    options = {"interventions": {"x1": np.arange(600) < 50}}
    one, other = fit(arcs, data, **options), fit(arcs[::-1], data.iloc[:, ::-1], **options)
    assert one.cut_points == other.cut_points and len(set(map(len, one.cut_points.values()))) > 1
    assert all((one.get_cpds(v).values == other.get_cpds(v).values).all() for v in data)
    assert list(other) == [cpd.variable for cpd in other.cpds] == list(data)[::-1]


def test_labels_keep_their_dependences():
    random = np.random.default_rng(0)
    district, rates = random.integers(40, size=8000), random.choice([0.1, 0.9], 40)
    model = fit(
        [("district", "y")], pd.DataFrame({"district": district * 10, "y": random.random(8000) < rates[district]})
    )
    assert risks(model, "y_True", district=np.arange(40) * 10) == pytest.approx(rates, abs=0.08)
    guess = model.predict(pd.DataFrame({"y": [True]})).district[0]
    assert guess % 10 == 0 and rates[guess // 10] == 0.9
    with pytest.warns(UserWarning, match="act as labels.*'district' has .*15"):
        model.query("y", {"district": 15})


def test_measurements_names_further_ones():
    data = pd.DataFrame({"dose": np.tile([0, 5, 10, 20], 50)})
    assert fit([], data).cut_points == {} and fit([], data, measurements=["dose"]).cut_points == {"dose": [5, 10, 20]}


def test_weights_equal_repeated_rows():
    data, counts = people(300).drop(columns="id"), np.random.default_rng(0).integers(1, 40, 300)
    weighted = fit(ARCS, data, sample_weight=counts, weight_kind="counts")
    repeated = fit(ARCS, data.loc[data.index.repeat(counts)], weight_kind="counts")
    assert weighted.cut_points == repeated.cut_points
    assert weighted.get_cpds("ill").values == pytest.approx(repeated.get_cpds("ill").values)


def test_predict_gives_numbers_and_dates_and_leaves_known_values(model):
    rows = people(400, 1)
    found = model.predict(rows.drop(columns=["lab", "day"]))
    assert np.abs(found.lab / np.exp(rows.age / 40 + 0.045) - 1).mean() < 0.08
    assert found.day.between("2021-02-01", "2021-06-01").all() and found.day.equals(found.day.dt.normalize())
    holed = rows.astype({"age": "Int64", "lab": "float32"}).mask(np.random.default_rng(0).random(rows.shape) < 0.2)
    filled = model.predict(holed)
    pd.testing.assert_frame_equal(filled.mask(holed.isna())[["age", "lab", "day"]], holed[["age", "lab", "day"]])
    assert filled.drop(columns=["id", "empty"]).notna().all(axis=None)
    assert model.predict(model.transform(holed)).age.isin(model.states["age"]).all()
    drawn = model.predict(rows.drop(columns="lab"), stochastic=True, seed=0).lab
    assert drawn.std() == pytest.approx(rows.lab.std(), rel=0.15)


def test_pgmpy_agrees_on_the_transformed_rows(model):
    row = people(30, 1).iloc[[7]].drop(columns="ill")
    expected = VariableElimination(model).query(["ill"], model.transform(row).iloc[0].to_dict()).values
    assert model.query("ill", row.iloc[0]).tolist() == pytest.approx(expected)
    assert model.predict(row, algo=VariableElimination).lab.equals(row.lab)
    assert model.get_state_probability({"age": 200}) == pytest.approx(model.query("age").iloc[-1])
    assert set(model.simulate(20, do={"age": 5}, seed=0, show_progress=False).age) == {model.states["age"][0]}
    assert model.query("ill", {"age": "?", "sex": "?"}).equals(model.query("ill"))


def test_edits_keep_the_cut_points(model):
    cuts, older = model.cut_points, people(3000, 1).query("age > 70")
    assert model.do(["lab"]).cut_points == pickle.loads(pickle.dumps(model)).cut_points == cuts
    before = model.query("age").iloc[-1]
    model.fit_update(older, n_prev_samples=100)
    assert model.query("age").iloc[-1] > 2 * before and model.cut_points == cuts
    assert model.fit(older).query("age").iloc[0] == 0 and model.cut_points == cuts
    model.remove_node("day")
    assert "day" not in model.cut_points


def test_effects_and_plot(model):
    table = model.effects("ill", reference={"age": 50}).query("variable == 'age' and how == 'set'")
    assert set(table.reference) == {model.transform(pd.DataFrame({"age": [50]})).age[0]}
    assert table.probability.tolist() == pytest.approx([model.query("ill", do={"age": s})["yes"] for s in table.state])
    texts = [text.get_text() for text in plot(model, evidence={"age": 61.5, "id": "p1"}).texts]
    assert not any("others" in text for text in texts) and any("_or_more" in text for text in texts)


@pytest.mark.parametrize("filetype", ["bif", "xdsl", "net", "xmlbif"])
def test_pgmpys_formats_keep_the_ranges_as_states(filetype, tmp_path):
    model, path = fit(ARCS[:2], people(300)[["age", "sex", "ill"]]), tmp_path / f"model.{filetype}"
    with pytest.warns(UserWarning, match="ranges .* plain states"):
        model.save(path)
    assert DiscreteBayesianNetwork.load(str(path), filetype).states["age"] == model.states["age"]


def test_a_version_1_file_with_cuts_loads(tmp_path):
    path = Path(__file__).with_name("network_version_1_cuts.json")
    model = Network.load(path)
    assert model.cut_points == {"age": [40, 60], "day": [pd.Timestamp("2020-01-01")]}
    assert model.query("ill", {"age": 45, "day": "2021-01-01"})["yes"] == pytest.approx(0.5)
    for damage in ({"cuts": [60, 40]}, {"means": [1]}, {"scale": {"kind": "colour"}}, {"scale": {"origin": "x"}}):
        document = json.loads(path.read_text())
        document["variables"][2]["ranges"] |= damage
        (tmp_path / "damaged.json").write_text(json.dumps(document))
        with pytest.raises(ValueError, match="damaged"):
            Network.load(tmp_path / "damaged.json")


def test_the_score_is_the_information_that_arcs_add_whatever_the_cuts():
    def pairs(rows, seed):
        return pd.DataFrame(np.random.default_rng(seed).multivariate_normal([0, 0], [[1, 0.7], [0.7, 1]], rows))

    def score(arcs, rows):
        return mean_log_likelihood(fit(arcs, pairs(rows, 0)), pairs(5000, 1), None, 1)

    assert score([], 100) == pytest.approx(0, abs=0.02) and score([], 5000) == pytest.approx(0, abs=0.01)
    information = norm.entropy() - norm.entropy(scale=0.51**0.5)
    assert score([(0, 1)], 5000) == pytest.approx(information, abs=0.035)


def test_copied_rows_do_not_narrow_the_intervals():
    def width(data, **options):
        table = fit(ARCS, data, **options).effects("ill").query("variable == 'sex'")
        return (table.probability_high - table.probability_low).mean()

    data = people(500).drop(columns="id")
    assert width(pd.concat([data] * 4)) == pytest.approx(width(data), rel=0.1)
    assert width(pd.concat([data] * 4), weight_kind="counts") < 0.7 * width(data)


@pytest.mark.parametrize("gaps", [0, 0.3])
@pytest.mark.parametrize("measured", [False, True])
def test_rows_where_a_variable_was_set_are_left_out_of_its_own_table_only(measured, gaps):
    random, rows = np.random.default_rng(0), 12_000
    a, was_set = random.random(rows) < 0.5, np.arange(rows) % 2 == 0
    b = random.random(rows) < np.where(was_set, 0.95, np.where(a, 0.8, 0.1))
    c = random.random(rows) < np.where(b, np.where(was_set, 0.9, 0.5), 0.2)
    data = pd.DataFrame({"a": a + random.random(rows) if measured else a * 1, "b": b * 1, "c": c * 1})
    model = fit(["ab", "bc"], data.mask(random.random(data.shape) < gaps), interventions={"b": was_set})
    assert risks(model, "b_1", a=[0.5, 1.5] if measured else [0, 1]) == pytest.approx([0.1, 0.8], abs=0.05)
    assert model.query("c", {"b": 1})[1] == pytest.approx(c[b].mean(), abs=0.02)


def test_a_variable_that_was_always_set_knows_nothing_of_its_parents():
    model = fit(ARCS, people(300), interventions={"lab": np.ones(300, bool)})
    assert model.query("lab", {"age": 20}).tolist() == pytest.approx(model.query("lab", {"age": 80}).tolist())


def test_the_logit_recovers_known_coefficients():
    x = np.linspace(-2, 2, 9)
    chances = np.exp(np.outer(x, [0, 1, -2]) + np.array([0, 0.5, -1]))
    chances /= chances.sum(axis=1, keepdims=True)
    features, states = np.column_stack([np.ones(9), x, np.cos(3 * x)]), np.arange(3)
    logit = Logit([Block(np.array([f]), states, f == 2) for f in range(3)], np.eye(3), np.zeros(3))
    logit.fit(features, chances * 1e5)
    assert np.exp(logit.log_chances(features)) == pytest.approx(chances, abs=1e-4)
