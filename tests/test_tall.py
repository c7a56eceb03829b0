"""Tall tables, which are searched on a sample of their rows first."""

from itertools import combinations

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from samples import random_network, table_of

from pgmpy_hybrid import HybridSearch
from pgmpy_hybrid.estimators import problem
from pgmpy_hybrid.scores.counted import CountedScore
from pgmpy_hybrid.statistics import thinning
from pgmpy_hybrid.statistics.keys import content_keys
from pgmpy_hybrid.statistics.merging import merged
from pgmpy_hybrid.statistics.sample import Sample
from pgmpy_hybrid.tree.repeats import excerpt_of, row_worth

ROWS = 130_000


@pytest.fixture(scope="module")
def tall():
    """A network, with an arc too weak for the sample to show, and one that only a rare state carries."""
    r, data = np.random.default_rng(0), random_network(12, ROWS, 0)[1]
    cause, rare = r.integers(0, 2, ROWS), np.arange(ROWS) < 3
    return data.assign(cause=cause, weak=r.random(ROWS) < 0.49 + 0.018 * cause, rare=rare, also_rare=rare)


def fitted(data, n_jobs=1, **options):
    search = HybridSearch(data, n_jobs=n_jobs)
    return search, search.estimate(show_progress=False, **options)


@pytest.mark.parametrize("effort", [0, 1, 2])
def test_the_graph_is_as_good_as_from_all_rows(tall, effort, monkeypatch):
    search, dag = fitted(tall, effort=effort)
    assert dag.to_undirected().has_edge("cause", "weak") and dag.to_undirected().has_edge("rare", "also_rare")
    assert search.summary().description_length == pytest.approx(search.description_length(dag))
    monkeypatch.setattr(thinning, "FEWEST_SAMPLED", ROWS)
    assert search.description_length(dag) <= search.description_length(fitted(tall, effort=effort)[1]) + 1


def test_explain_reports_the_rows_that_were_tested(tall):
    found = fitted(tall)[0].explain("cause", "v00")
    assert found.p_value > 0.01 and "in 25,000 rows" in str(found)


def test_a_start_is_never_made_worse():
    r = np.random.default_rng(0)
    data = pd.DataFrame(r.integers(0, 2, (ROWS, 12)), columns=list("abcdefghijkl"))
    data["parity"] = (data.a + data.b + data.c + data.d) % 2  # no search finds this unaided
    start = nx.DiGraph([(v, "parity") for v in "abcd"])
    search, dag = fitted(data, start_dag=start)
    assert search.description_length(dag) <= search.description_length(start) + 1e-6


def test_the_graph_is_the_same_for_any_threads_and_order(tall):
    shuffled = tall.sample(frac=1, random_state=0).iloc[:, ::-1]
    assert set(fitted(tall)[1].edges) == set(fitted(shuffled, n_jobs=2)[1].edges)


def test_a_second_sample_loses_nothing(tall, monkeypatch):
    search, dag = fitted(tall)
    monkeypatch.setattr(thinning, "FEWEST_SAMPLED", 3000)
    other, found = fitted(tall)
    assert [sample.known.table.rows for sample in other._problem._samples] == [3000, 24_000]
    assert search.description_length(found) <= search.description_length(dag) + 1


def test_rows_share_a_key_only_if_they_are_equal(workers):
    states = [1, 2, 3, 4, 5, 40]
    columns = np.random.default_rng(0).integers(0, np.add(states, [0, 0, 1, 0, 1, 0])[:, None], (6, 40_000))
    keys = content_keys(table_of(columns, states), workers)
    assert pd.factorize(keys)[0].tolist() == pd.DataFrame(columns.T).groupby([*range(6)], sort=False).ngroup().tolist()


@pytest.mark.parametrize("weighted", [False, True])
def test_a_sample_holds_each_row_in_proportion_for_any_order_and_encoding(workers, weighted):
    columns = (np.random.default_rng(0).random((3, ROWS)) < 0.2) * 1

    def weights(codes):
        return 1.0 + 20 * codes[0] if weighted else None

    def sampled_counts(codes, flip):
        (part,) = excerpt_of(Sample(table_of(codes ^ flip, [2, 2, 2], weights(codes))), workers).samples
        return np.bincount([4, 2, 1] @ (part.codes[:3] ^ flip))

    totals = np.bincount([4, 2, 1] @ columns, weights(columns))
    assert sampled_counts(columns, 0) == pytest.approx(totals / totals.sum() * 25_000, abs=1)
    assert sampled_counts(columns, 0).tolist() == sampled_counts(columns[:, ::-1], 1).tolist()
    assert excerpt_of(Sample(table_of(columns[:, :100_000], [2, 2, 2])), workers) is None


@pytest.mark.parametrize("columns", [6, 16, 40])
@pytest.mark.parametrize(("distinct", "copies"), [(ROWS, 1), (ROWS // 2, 2), (ROWS // 5, 5)])
def test_the_excerpt_shows_copies_as_all_rows_do(workers, monkeypatch, columns, distinct, copies):
    codes = np.tile(random_network(columns, distinct, 1)[1].to_numpy().T, copies)
    sample = Sample(table_of(codes, codes.max(axis=1) + 1))
    worth = row_worth(sample, None, workers)
    monkeypatch.setattr(thinning, "FEWEST_SAMPLED", ROWS)
    assert worth == pytest.approx(row_worth(sample, None, workers), rel=0.1)
    assert worth == 1 if copies == 1 else worth == pytest.approx(1 / copies, rel=0.25)


def test_copies_of_a_small_table_give_its_graph():
    data = random_network(25, 1300, 2)[1]
    search, dag = fitted(data)
    assert search.description_length(fitted(pd.concat([data] * 100))[1]) < search.description_length(dag) + 20


@pytest.mark.parametrize("weights", [None, "whole", "fractional"])
def test_merged_rows_give_every_family_the_same_score(workers, weights):
    r, data = np.random.default_rng(0), random_network(5, 4000, 0)[1]
    given = {None: None, "whole": r.integers(1, 50, 4000) * 1.0, "fractional": r.random(4000) + 0.1}[weights]
    table = table_of(data.to_numpy().T, data.max() + 1, given).reordered(np.array([3, 0, 4, 1, 2])).discounted(0.5)
    fewer = merged(table, workers)
    assert fewer.rows == len(data.drop_duplicates()) < 1000
    families = [(v, rest) for v in range(5) for k in range(5) for rest in combinations(set(range(5)) - {v}, k)]
    found, expected = (
        CountedScore("map-mdl", own, workers).families(*zip(*families, strict=True)) for own in (fewer, table)
    )
    assert found.tolist() == expected.tolist()


def test_rows_that_seldom_recur_are_not_merged(workers):
    table = table_of(np.random.default_rng(0).integers(10, size=(3, 2000)), [10] * 3)
    assert merged(table, workers) is table


@pytest.mark.parametrize("method", ["map-mdl", "bic-d"])
def test_a_narrow_table_gets_the_optimum_of_all_its_rows(tall, method, monkeypatch):
    narrow = tall.iloc[:, -9:]
    search, dag = fitted(narrow, scoring_method=method)
    monkeypatch.setattr(thinning, "FEWEST_SAMPLED", ROWS)
    monkeypatch.setattr(problem, "_MERGING_WORK", np.inf)
    expected = search.description_length(fitted(narrow, scoring_method=method)[1], method)
    assert search.description_length(dag, method) == pytest.approx(expected, abs=1e-5)
