import naive
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from samples import CHAIN, both_estimators, hybrid, learn, random_network, skeleton, table_of, tree, with_holes

from pgmpy_hybrid import HybridSearch
from pgmpy_hybrid.gaps.completion import complete
from pgmpy_hybrid.gaps.imputation import Imputer
from pgmpy_hybrid.runtime.progress import Progress
from pgmpy_hybrid.runtime.workers import Workers
from pgmpy_hybrid.statistics.sample import Sample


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


@pytest.mark.parametrize("is_weighted", [False, True])
def test_counts_that_follow_the_draws_equal_those_made_afresh(is_weighted, workers):
    data = random_network(5, 30_000, 2)[1]
    states, parents = data.max() + 1, [(), (0,), (0, 1), (2,), (1, 2, 3)]
    weights = np.random.default_rng(0).uniform(0.2, 3, len(data)) if is_weighted else None
    table = table_of(with_holes(data, 0.3).fillna(states).to_numpy(int).T, states, weights)
    stepwise = Imputer(table, workers)
    first, second = stepwise.sweep(parents, 1), stepwise.sweep(parents, 1)
    for mean, a, b in zip(Imputer(table, workers).sweep(parents, 2), first, second, strict=True):
        assert np.array_equal(mean, (a + b) / 2) and (a != b).any()


def test_gaps_of_a_tall_table_are_filled_by_arcs_too_weak_for_a_sample():
    r, rows = np.random.default_rng(0), 1_000_000
    cause = r.integers(0, 2, rows)
    columns = np.array([cause, cause ^ (r.random(rows) < 0.494), cause ^ (r.random(rows) < 0.1)])
    holed = np.where(r.random(columns.shape) < [[0], [0.3], [0.3]], 2, columns)
    filled = []
    for threads, order in ((1, slice(None)), (2, r.permutation(rows))):
        with Workers(threads) as workers:
            filled.append(complete(Sample(table_of(holed[:, order], [2, 2, 2])), 1.0, workers, Progress()).table.codes)
    assert np.array_equal(*filled)
    for v in (1, 2):
        expected = np.corrcoef(holed[[0, v]][:, holed[v] < 2])[0, 1]
        assert abs(np.corrcoef(filled[0][[0, v]])[0, 1]) == pytest.approx(expected, abs=0.0015)
