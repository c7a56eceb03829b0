"""Counts are repeated rows. Survey weights carry the evidence of their effective sample size."""

import numpy as np
import pandas as pd
import pytest
from samples import CHAIN, both_estimators, hybrid, learn, random_network, skeleton, tree, with_holes

from pgmpy_hybrid import HybridSearch
from pgmpy_hybrid.data.dataset import Dataset
from pgmpy_hybrid.runtime.workers import Workers

SURVEY = np.random.default_rng(1).lognormal(0, 0.5, 600)


def read(data, weights=None, kind=None, **options):
    return Dataset(data, Workers(), None, weights, kind, **options)


def cross_table(seed=0, **states):
    cells = pd.MultiIndex.from_product(map(range, states.values()), names=list(states)).to_frame(index=False)
    return cells, np.random.default_rng(seed).integers(50, 5000, len(cells))


@both_estimators
@pytest.mark.parametrize("share", [0, 0.1])
def test_a_table_of_counts_is_its_rows(estimator, share):
    data = with_holes(random_network(12, 4000, 0, max_states=2)[1], share)
    counts = data.value_counts(dropna=False).rename("_weight").reset_index()
    expected = learn(estimator, data)
    assert list(learn(estimator, counts)) == list(data)
    assert dict(learn(estimator, counts).edges) == dict(expected.edges)
    assert learn(estimator, counts[list(data)], sample_weight=counts._weight).edges == expected.edges


@both_estimators
def test_fractional_and_zero_weights(estimator, d):
    split = pd.concat([d, d, d.assign(a=7, z=d.b)])
    weights = np.repeat([0.25, 0.75, 0], 600)
    assert learn(estimator, split, sample_weight=weights, weight_kind="counts").edges == learn(estimator, d).edges
    assert estimator(split, sample_weight=weights).state_names["a"] == [0, 1]


def test_huge_counts_do_not_overflow():
    cells = pd.MultiIndex.from_product([[0, 1]] * 4, names=list("abcz")).to_frame(index=False)
    cells["_weight"] = np.where(cells.a == cells.b, 9, 1) * np.where(cells.b == cells.c, 4, 1) * 10**11
    assert skeleton(hybrid(cells)) == skeleton(tree(cells, "forest")) == CHAIN


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        (np.full(600, -1), "negative"),
        (np.full(600, np.nan), "NaN"),
        (np.zeros(600), "zero for every row"),
        (np.ones(5), "each of the 600 rows"),
        (["x"] * 600, "numbers"),
        (np.full(600, 1e14), "limit"),
        (pd.Series(np.arange(600))[::-1], "another order"),
    ],
)
def test_wrong_weights(d, weights, message):
    with pytest.raises(ValueError, match=f"sample_weight.*{message}"):
        HybridSearch(d, sample_weight=weights)


def test_two_sets_of_weights_and_proportions(d):
    with pytest.raises(ValueError, match="Both"):
        HybridSearch(d.assign(_weight=1), sample_weight=np.ones(600))
    assert dict(hybrid(d.assign(_weight=1 / 600)).edges) == dict(hybrid(d).edges)


@pytest.mark.parametrize("scale", [1e-300, 1 / 600, 1, 3000, 1e300])
def test_survey_weights_have_their_effective_size_at_any_scale(d, scale):
    dataset = read(d, SURVEY * scale)
    assert dataset.weight_kind == "survey"
    assert dataset.table.frequencies == pytest.approx(SURVEY * SURVEY.sum() / (SURVEY @ SURVEY))
    assert skeleton(hybrid(d, sample_weight=SURVEY * scale)) == CHAIN


def test_rows_that_are_not_used_do_not_change_the_effective_size(d):
    padded = pd.concat([d, d * np.nan, d])
    size = read(padded, np.concatenate([SURVEY, SURVEY**8, SURVEY * 0])).table.sample_size
    assert size == pytest.approx(SURVEY.sum() ** 2 / (SURVEY @ SURVEY))


@pytest.mark.parametrize(("weight", "kind"), [(0.3, None), (1e300, None), (3, "survey"), (1000, "survey")])
def test_constant_survey_weights_are_no_weights(d, weight, kind):
    dataset = read(d, np.full(600, weight), kind)
    assert (dataset.table.sample_size, dataset.table.frequencies, dataset.weight_kind) == (600, None, kind)


def test_the_kind_is_counts_only_where_the_caller_says_so(d):
    assert read(d, np.full(600, 2)).weight_kind is None
    assert read(d, kind="counts").weight_kind == "counts"
    assert read(d, np.full(600, 0.5), "counts").table.sample_size == 300
    with pytest.raises(ValueError, match="weight_kind must be one of"):
        read(d, kind="frequency")


@pytest.mark.parametrize(("rows", "columns", "states"), [(50, 10, 3), (600, 2, 2), (600, 8, 4), (600, 40, 3)])
@pytest.mark.parametrize("spread", [0, 1])
@pytest.mark.parametrize("mean", [30, 5000])
def test_rounded_population_weights_ask_for_their_kind(rows, columns, states, spread, mean):
    data = pd.DataFrame(np.random.default_rng(0).integers(0, states, (rows, columns)))
    weights = np.rint(mean * SURVEY[:rows] ** spread)
    with pytest.raises(ValueError, match=r'weight_kind="survey".*weight_kind="counts"'):
        read(data, weights)
    with pytest.raises(ValueError, match="weight_kind"):
        read(data.assign(person=range(rows), home=np.arange(rows) // 2, w=weights), weights, only=[0, 1])
    assert read(data, weights, "survey").table.sample_size <= rows
    assert read(data, weights, "counts").table.sample_size == weights.sum()


def real_counts():
    yield cross_table(a=2, b=2)
    ship, aboard = cross_table(deck=4, sex=2, age=2, saved=2)
    yield ship, aboard
    yield ship[5:], aboard[5:]
    yield ship.drop(columns="age"), aboard
    yield ship.drop(columns="age").assign(upper=ship.deck < 2), aboard
    r = np.random.default_rng(0)
    yield pd.DataFrame(r.integers(0, 2, (200, 40))), np.ceil(np.exp(r.uniform(0, 7, 200)))  # a few of many baskets
    census, people = cross_table(district=90, sex=2, age=18)
    census = census.assign(name="d" + census.district.astype(str), region=census.district // 10, people=people)
    yield census.sample(frac=0.4, random_state=0).pipe(lambda rows: (rows.drop(columns="people"), rows.people))
    for size, rows in [(5, 100_000), (9, 100_000), (30, 5000)]:
        counts = random_network(size, rows, size)[1].value_counts()
        yield counts.index.to_frame(index=False), counts.to_numpy()
    for most in (3, 10):
        yield random_network(10, 600, 0)[1], np.random.default_rng(0).integers(1, most + 1, 600)


@pytest.mark.parametrize(("data", "counts"), list(real_counts()))
def test_real_counts_pass_with_any_of_their_columns(data, counts):
    assert read(data, counts).table.sample_size == counts.sum()
    assert read(data.assign(n=counts), counts, only=list(data)[-2:]).table.sample_size == counts.sum()


@pytest.mark.parametrize("weights", [np.full(600, 3), np.full(600, 3000), np.arange(600) % 5 + 1, SURVEY * 100])
def test_weights_do_not_hide_an_identifier(d, weights):
    kind = "counts" if weights.min() == 3000 else None  # which could be a survey's
    with pytest.warns(UserWarning, match="identifiers or row numbers: 'id', 'n'"):
        assert read(d.assign(id=[f"r{i}" for i in range(600)], n=range(600)), weights, kind).ignored == {4, 5}


def test_a_table_of_counts_may_have_a_column_with_few_rows_a_state():
    r = np.random.default_rng(0)
    rows = pd.DataFrame({"town": r.integers(0, 90, 5000), "flooded": r.random(5000) < 0.01})
    counts = rows.value_counts().rename("_weight").reset_index()
    assert len(counts) < 180 and read(counts).states == read(rows).states


def test_shares_ask_for_their_number_of_rows(d):
    shares = d.value_counts(normalize=True).rename("_weight").reset_index()
    with pytest.raises(ValueError, match="add up to 1"):
        read(shares)
    assert hybrid(shares.assign(_weight=shares._weight * 600), weight_kind="counts").edges == hybrid(d).edges
    assert read(d, SURVEY / SURVEY.sum()).weight_kind == "survey"
