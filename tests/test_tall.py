"""Tall tables, which are searched on a sample of their rows first."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from samples import random_network, table_of

from pgmpy_hybrid import HybridSearch
from pgmpy_hybrid.statistics import thinning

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
    assert found.p_value > 0.01 and "in 26,000 rows" in str(found)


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


def test_a_sample_holds_each_row_in_proportion_for_any_order_and_encoding(workers):
    columns = (np.random.default_rng(0).random((3, ROWS)) < 0.2) * 1

    def sampled_counts(codes, flip):
        part = thinning.thinned(table_of(codes ^ flip, [2, 2, 2]), 1.0, workers)
        return np.bincount([4, 2, 1] @ (part.codes[:3] ^ flip))

    assert sampled_counts(columns, 0) == pytest.approx(np.bincount([4, 2, 1] @ columns) / 5, abs=1)
    assert sampled_counts(columns, 0).tolist() == sampled_counts(columns[:, ::-1], 1).tolist()
    assert thinning.thinned(table_of(columns, [2, 2, 2]), 0.5, workers) is None
