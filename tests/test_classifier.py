import itertools
import pickle
from unittest import mock

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pgmpy.inference import VariableElimination
from scipy.special import expit, rel_entr, softmax
from sklearn.datasets import load_breast_cancer, load_digits, load_wine
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from pgmpy_hybrid import Network, NetworkClassifier
from pgmpy_hybrid.causal_discovery import ChowLiuTree, HybridSearch
from pgmpy_hybrid.classifier.rows import Rows, Variable
from pgmpy_hybrid.classifier.tables import Forest

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def patients(rows=1500, seed=0):
    random = np.random.default_rng(seed)
    age = random.uniform(20, 80, rows)
    X = pd.DataFrame(
        {
            "id": [f"p{seed}-{row}" for row in range(rows)],
            "age": age,
            "pressure": np.where(random.random(rows) < 0.2, np.nan, 100 + age / 2 + random.normal(0, 5, rows)),
            "smoker": random.choice(np.array(["no", "yes", None]), rows),
            "seen": pd.Timestamp("2020-01-01") + pd.to_timedelta(random.integers(900, size=rows), "D"),
            "empty": np.nan,
        }
    )
    odds = (age - 55) / 10 + 1.5 * (X["smoker"] == "yes").to_numpy(bool)
    return X, pd.Series(np.where(random.logistic(size=rows) < odds, "ill", "well"), name="health")


def regret(X, odds, train, spoil=lambda X: X):
    """Nats a new row that the classifier loses to the true probabilities."""
    y = np.random.default_rng(9).logistic(size=len(odds)) < odds
    found = NetworkClassifier().fit(spoil(X[:train]), y[:train]).predict_proba(X[train:])
    return rel_entr(np.column_stack([expit(-odds), expit(odds)])[train:], found).sum(axis=1).mean()


@parametrize_with_checks([NetworkClassifier()])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("learner", [None, ChowLiuTree("tan"), HybridSearch(return_type="pdag")])
def test_probabilities_are_the_networks_by_pgmpys_own_inference(learner):
    (X, y), (new, truth) = patients(), patients(300, seed=1)
    new.loc[0, "age"], new.loc[1, "smoker"] = 500.0, "pipe"
    classifier = NetworkClassifier(learner).fit(X, y)
    network, found = classifier.network_, classifier.predict_proba(new)
    assert isinstance(network, Network)
    assert network.check_model()
    assert network.degree("id") == network.degree("empty") == 0
    for row, states in enumerate(network.transform(new.drop(columns=["id", "empty"]))[:12].to_dict("records")):
        evidence = {label: state for label, state in states.items() if pd.notna(state)}
        posterior = VariableElimination(network).query(["health"], evidence, show_progress=False)
        assert posterior.state_names["health"] == list(classifier.classes_)
        np.testing.assert_allclose(found[row], posterior.values, atol=1e-9)
    assert classifier.score(new, truth) > 0.72


def test_a_learners_graph_is_used_and_the_learner_is_left_alone():
    X, y = patients()
    for learner, twin in [(ChowLiuTree("tan"), ChowLiuTree("tan", class_node="health")), (HybridSearch(),) * 2]:
        before = learner.get_params()
        edges = set(NetworkClassifier(learner).fit(X, y).network_.edges)
        assert learner.get_params() == before
        assert not hasattr(learner, "causal_graph_")
        assert edges == set(twin.fit(X.assign(health=y)).causal_graph_.edges)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.integers(2, 4), st.booleans())
def test_tables_have_exactly_the_given_odds_and_the_datas_margins(seed, classes, balanced):
    random = np.random.default_rng(seed)
    sizes, common = random.integers(2, 5, 4), random.integers(12, size=400)
    codes = np.array([np.where(random.random(400) < 0.6, common, random.integers(12, size=400)) % n for n in sizes])
    variables = [Variable(np.bincount(own) * 1.0) for own in codes]
    rows = Rows(variables, codes.astype(np.uint16), random.integers(classes, size=400), np.ones(400))
    members = [(), (int(random.integers(4)),), tuple(sorted(random.choice(4, 2, replace=False).tolist()))]
    effects = {own: random.normal(size=(*sizes[list(own)], classes)) for own in members}
    with mock.patch("pgmpy_hybrid.classifier.tables._BALANCING_STEPS", 10 * balanced):
        families = Forest(rows, effects).families(effects)

    joint = np.ones((*sizes, classes))
    for cell in itertools.product(*map(range, joint.shape)):
        for v, (parents, table) in enumerate(zip(*families, strict=True)):
            joint[cell] *= table[tuple(cell[u] for u in (*parents, v))]
    for cell in itertools.product(*map(range, sizes)):
        odds = sum(effect[tuple(cell[v] for v in own)] for own, effect in effects.items())
        np.testing.assert_allclose(joint[cell] / joint[cell].sum(), softmax(odds))
    assert joint.sum() == pytest.approx(1)
    for v, variable in enumerate([] if balanced else variables):  # balancing trades them for the class's
        np.testing.assert_allclose(np.einsum(joint, range(5), [v]), variable.shares, atol=0.01)


SHAPES = {
    "linear": (lambda x: x[0] - x[1], 0.006),
    "U": (lambda x: x[0] ** 2 - 1, 0.012),
    "step": (lambda x: 5 * (x[0] > 0.7) - 3, 0.01),
    "product": (lambda x: 2 * x[0] * x[1], 0.015),
    "exclusive or": (lambda x: 2 * np.sign(x[0] * x[1]), 0.06),
    "noise": (lambda x: 0 * x[0] - 1, 0.004),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_probabilities_come_close_to_the_true_ones(shape):
    X, (odds, limit) = np.random.default_rng(1).normal(size=(6000, 6)), SHAPES[shape]
    assert regret(X, odds(X.T), 3000) < limit


def test_copies_of_a_column_are_not_counted_again():
    X = np.random.default_rng(2).normal(size=(3000, 1)) + np.random.default_rng(3).normal(0, 0.05, (3000, 10))
    assert regret(X, X.mean(axis=1), 1500) < 0.006


def test_a_few_effects_are_found_among_600_columns():
    X = np.random.default_rng(4).normal(size=(1500, 600))
    assert regret(X, 1.5 * X[:, :3].sum(axis=1), 700) < 0.06


def test_numbers_may_be_labels_and_a_heap_of_zeros_hides_nothing():
    random = np.random.default_rng(5)
    district, gain = random.integers(40, size=8000), random.lognormal(size=8000) * (random.random(8000) < 0.1)
    X = pd.DataFrame({"district": district, "gain": gain})
    assert regret(X, random.normal(size=40)[district] + 4 * (gain > 1.5), 5000) < 0.012


def test_a_gap_is_stood_in_for_by_a_related_column():
    random = np.random.default_rng(6)
    cause = random.normal(size=4000)
    X = pd.DataFrame({"cause": cause, "proxy": cause + random.normal(0, 0.3, 4000)})
    classifier = NetworkClassifier().fit(X, random.logistic(size=4000) < 2 * cause)
    found = classifier.predict_proba(pd.DataFrame({"cause": np.nan, "proxy": [-1, np.nan, 1]}))[:, 1]
    np.testing.assert_allclose(found, [0.15, 0.5, 0.85], atol=0.05)


def test_gaps_in_training_do_not_distort_complete_rows():
    random = np.random.default_rng(7)
    X = random.normal(size=(8000, 1)) + random.normal(0, 0.5, (8000, 3))
    assert regret(X, 3 * X[:, 0], 5000, lambda X: np.where(random.random(X.shape) < 0.4, np.nan, X)) < 0.008


@pytest.mark.parametrize("load", [load_breast_cancer, load_wine])
def test_real_tables_are_predicted_about_as_well_as_by_logistic_regression(load):
    models = NetworkClassifier(), make_pipeline(StandardScaler(), LogisticRegression())
    ours, theirs = (-cross_val_score(m, *load(return_X_y=True), scoring="neg_log_loss").mean() for m in models)
    assert ours < theirs + 0.02


def test_a_row_of_gaps_gets_the_shares_of_the_classes():
    X, y = (part[:400] for part in load_digits(n_class=4, return_X_y=True))
    found = NetworkClassifier().fit(X, y).predict_proba(np.full((1, 64), np.nan))
    np.testing.assert_allclose(found[0], np.bincount(y) / 400, atol=0.003)


def test_order_scale_threads_and_repeats_change_nothing():
    X, y = patients(600)
    X, weights = X.drop(columns="id"), np.random.default_rng(0).integers(4, size=600)
    expected = NetworkClassifier().fit(X, y, weights).predict_proba(X)
    rows = np.random.default_rng(1).permutation(np.arange(600).repeat(weights))
    np.testing.assert_allclose(NetworkClassifier(n_jobs=1).fit(X.iloc[rows], y.iloc[rows]).predict_proba(X), expected)
    other = X.assign(age=X["age"] * 1e-6 + 3).iloc[:, ::-1]
    np.testing.assert_allclose(NetworkClassifier().fit(other, y, weights).predict_proba(other), expected, atol=0.02)
    assert np.abs(NetworkClassifier().fit(X, y).predict_proba(X) - expected).max() > 0.02


def test_pipelines_searches_pickles_and_files(tmp_path):
    X, y = patients(400)
    grid = {"networkclassifier__learner": [None, ChowLiuTree("tan")]}
    search = GridSearchCV(make_pipeline(NetworkClassifier()), grid, cv=2, error_score="raise").fit(X, y)
    assert search.best_score_ > 0.7
    classifier = NetworkClassifier().fit(X, y)
    expected = classifier.predict_proba(X)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(classifier)).predict_proba(X), expected)
    classifier.network_.save(tmp_path / "health.json")
    np.testing.assert_allclose(Network.load(tmp_path / "health.json").predict_probability(X), expected)


@pytest.mark.parametrize("learner", [None, ChowLiuTree("tan")])
@pytest.mark.parametrize("classes", [["?", "NA", "a", "a "], [False, True], [-1.0, 3.0], list(range(30))])
def test_classes_are_taken_as_they_are(classes, learner):
    places = np.arange(600) % len(classes)
    X, y = pd.DataFrame({"class": [f"k{place}" for place in places]}), np.array(classes)[places]
    classifier = NetworkClassifier(learner).fit(X, y)
    assert classifier.classes_.tolist() == classes
    assert classifier.class_node_ == "class_1"
    np.testing.assert_array_equal(classifier.predict(X), y)
    assert list(X) == ["class"]


@pytest.mark.parametrize("values", [[0.5, 1.5, 4.0], [0, 10, 50], list(range(0, 200, 2))])
def test_new_numbers_count_even_beside_few_values_or_in_an_integer_array(values):
    X = np.array(values * 30)[:, None]
    classifier = NetworkClassifier().fit(X, X[:, 0] > values[len(values) // 2])
    assert classifier.predict_proba([[1001]])[0, 1] > 0.9 > 0.1 > classifier.predict_proba([[-1]])[0, 1]


def test_labels_as_pandas_leaves_them():
    X = pd.DataFrame({("a", "b"): np.arange(40) % 2})
    y = pd.Series([False, True] * 20, dtype=object, name="_weight")
    assert NetworkClassifier().fit(X, y).predict(X).tolist() == y.tolist()


def test_columns_that_say_nothing_give_the_shares_of_the_classes():
    X = pd.DataFrame({"id": [f"p{row}" for row in range(100)], "same": 1, "empty": None})
    classifier = NetworkClassifier().fit(X, np.arange(100) % 4 == 0)
    np.testing.assert_allclose(classifier.predict_proba(X[:1]), [[0.75, 0.25]], atol=0.005)
    assert nx.is_empty(classifier.network_)


def test_options_for_reading_have_their_effect():
    X, y = pd.DataFrame({"grade": np.arange(300) % 5, "dose": np.arange(300) % 3 / 2}), np.arange(300) % 5 > 2
    assert list(NetworkClassifier().fit(X, y).network_.cut_points) == ["dose"]
    network = NetworkClassifier(measurements=["grade"], state_names={"dose": [1.0, 0.5, 0.0, 9.0]}).fit(X, y).network_
    assert list(network.cut_points) == ["grade"]
    assert network.states["dose"] == [1.0, 0.5, 0.0, 9.0]
    sizes = [
        NetworkClassifier(weight_kind=kind).fit(X, y, np.full(300, 50)).network_.sample_size
        for kind in ("counts", "survey")
    ]
    assert sizes == [15_000, 300]


def test_refusals():
    X, y = patients(100)
    with pytest.raises(TypeError, match="causal_discovery"):
        NetworkClassifier("tan").fit(X, y)
    for wrong, message in [(y.mask(y.index == 3), "position 3"), (y[::-1], "another order"), (["a"] * 100, "1 class")]:
        with pytest.raises(ValueError, match=message):
            NetworkClassifier().fit(X, wrong)
    with pytest.raises(ValueError, match="feature names"):
        NetworkClassifier().fit(X, y).predict(X.drop(columns="age"))
