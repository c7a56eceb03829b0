import naive
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from samples import CHAIN, both_estimators, hybrid, learn, random_network, skeleton, tree, with_holes

from pgmpy_hybrid import HybridSearch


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
        (np.full(600, 1e300), "limit"),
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


def test_holes_leave_the_chain(d):
    data = d.assign(b=d.b.mask(d.index % 10 == 0))
    assert (
        skeleton(hybrid(data))
        == skeleton(tree(data, "forest"))
        == skeleton(HybridSearch(data).build_skeleton()[0])
        == CHAIN
    )


@both_estimators
@pytest.mark.parametrize("share", [0, 0.1])
def test_wholly_empty_rows_change_nothing(estimator, d, share):
    data = with_holes(d, share)
    padded = data.reindex(np.arange(0, 600, 0.5))
    assert dict(learn(estimator, padded).edges) == dict(learn(estimator, data).edges)


def test_fifteen_per_cent_missing_costs_little():
    cases = [random_network(25, 10_000, seed) for seed in range(3)]
    rise = sum(
        naive.shd(truth, hybrid(with_holes(data, 0.15))) - naive.shd(truth, hybrid(data)) for truth, data in cases
    )
    assert rise <= 0.15 * sum(len(truth.edges) for truth, _ in cases)


@pytest.mark.parametrize("share", [0.3, 0.6, 0.9])
@pytest.mark.parametrize("seed", range(3))
def test_columns_that_go_missing_together_are_not_linked(seed, share):
    r = np.random.default_rng(seed)
    data = pd.DataFrame(r.integers(0, 3, (4000, 6)), dtype=float)
    data.loc[r.random(4000) < share, :3] = np.nan
    assert not hybrid(data).edges and not tree(data, "forest").edges


def test_heavy_rows_with_holes_make_no_false_arcs():
    cells = pd.MultiIndex.from_product([[0, 1, np.nan]] * 4).to_frame(index=False)
    assert not hybrid(cells, sample_weight=np.full(len(cells), 1e9)).edges


def test_all_graphs_are_measured_on_the_same_completed_rows():
    truth, data = random_network(15, 2000, 1)
    search = HybridSearch(with_holes(data, 0.1), n_jobs=1)
    before = search.description_length(truth)
    found = search.estimate(start_dag=truth, random_state=4)
    assert search.description_length(found) <= before < search.description_length(nx.DiGraph())
    assert HybridSearch(with_holes(data, 0.1), n_jobs=2).description_length(truth) == before
