"""With gaps, every figure that is reported rests on the known values."""

from types import SimpleNamespace

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from samples import noisy_chain, random_network, table_of, with_holes
from scipy.stats import chi2_contingency
from sklearn.metrics import mutual_info_score

from pgmpy_hybrid import HybridSearch
from pgmpy_hybrid.gaps import completion
from pgmpy_hybrid.gaps.known import known_scores, supported_arcs
from pgmpy_hybrid.graph.dag import from_arcs
from pgmpy_hybrid.runtime.progress import Progress
from pgmpy_hybrid.scores.counted import SCORE_NAMES, CountedScore
from pgmpy_hybrid.statistics.sample import Sample


def learned(data, **options):
    search = HybridSearch(data)
    return search, search.estimate(**options)


def saving(search, arc, name="map-mdl"):
    return search.description_length(nx.DiGraph(), name) - search.description_length(nx.DiGraph([arc]), name)


@pytest.mark.parametrize("name", ["map-mdl", "bic-d"])
def test_a_column_known_in_few_rows_earns_only_their_bits(name):
    r = np.random.default_rng(0)
    x = r.integers(0, 2, 10_000)
    data = pd.DataFrame({"x": x, "y": np.where(np.arange(10_000) < 400, x ^ (r.random(10_000) < 0.37), np.nan)})
    search, dag = learned(data, scoring_method=name)
    (arc,) = dag.edges
    expected, found = saving(HybridSearch(data.dropna()), arc, name), search.explain("x", "y")
    assert 0 < expected < 40 and saving(search, arc, name) == pytest.approx(expected, abs=0.1)
    assert found.bits_saved == pytest.approx(saving(search, arc, name)) and "400 rows" in str(found)
    assert dag.edges[arc]["strength"] == pytest.approx(mutual_info_score(data.x[:400], data.y[:400]))
    assert search.summary().description_length == pytest.approx(search.description_length(dag, name))


def test_tests_use_the_rows_that_hold_all_their_variables():
    data = with_holes(noisy_chain(3000), 0.3)
    search, _ = learned(data)
    found, both = search.explain("a", "z"), data[["a", "z"]].dropna()
    assert found.rows == len(both) and f"in {len(both):,} rows" in str(found)
    assert found.p_value == pytest.approx(chi2_contingency(pd.crosstab(both.a, both.z), False, "log-likelihood").pvalue)
    found, whole = search.explain("a", "c"), data[["a", "b", "c"]].dropna()
    expected = sum(len(part) * mutual_info_score(part.a, part.c) for _, part in whole.groupby("b")) / len(whole)
    assert (found.separating_set, found.rows, found.test_value) == (("b",), len(whole), pytest.approx(expected))


def test_columns_that_are_never_known_together():
    data = noisy_chain(2000)
    search, _ = learned(data.assign(a=data.a.mask(data.index < 1000), z=data.z.mask(data.index >= 1000)))
    found = search.explain("a", "z")
    assert "cannot tell" in str(found) and not found.present
    assert (found.rows, found.separating_set, found.p_value, found.bits_saved) == (0, None, None, None)
    assert frozenset("az") not in search.build_skeleton()[1]


def test_a_test_with_little_power_claims_no_independence():
    data = noisy_chain(2000)
    text = str(learned(data.assign(z=data.z.where(data.index < 25)))[0].explain("a", "z"))
    assert "No dependence was detected, in 25 rows" in text and "independent" not in text


@pytest.mark.parametrize("name", SCORE_NAMES)
def test_without_gaps_the_known_values_give_the_usual_score(name, workers):
    truth, data = random_network(10, 500, 2)
    parents = from_arcs(10, ((int(a[1:]), int(b[1:])) for a, b in truth.edges))
    score = CountedScore(name, table_of(data.to_numpy().T, data.max() + 1), workers)
    assert known_scores(score, range(10), parents) == pytest.approx(score.families(range(10), parents))


def test_a_weak_parent_with_many_gaps_does_not_cost_a_strong_one_its_rows():
    data = noisy_chain(4000)
    length = HybridSearch(data.assign(z=data.z.where(data.index < 200))).description_length
    assert 0 < length(nx.DiGraph(["ab", "zb"])) - length(nx.DiGraph(["ab"])) < 15


def test_an_arc_that_the_known_values_do_not_bear_out_is_not_written_into_the_draws(monkeypatch, workers):
    x, y = np.arange(2400) % 2, np.full(2400, 2)
    y[:400] = x[:400] ^ (np.arange(400) % 100 < 44)  # as much dependence as chance often gives
    monkeypatch.setattr(completion, "search", lambda *_, **__: SimpleNamespace(parents=[(), (0,)]))
    filled = completion.complete(Sample(table_of([x, y], [2, 2])), 1.0, workers, Progress()).table
    assert 2400 * mutual_info_score(filled.column(0), filled.column(1)) < 5


def test_columns_that_are_mostly_gaps_are_not_linked():
    def wrong_arcs(seed):
        r = np.random.default_rng(seed)
        data = pd.DataFrame(r.integers(0, 3, (1500, 12)), dtype=float)
        return len(learned(data.mask(r.random(data.shape) < np.linspace(0, 0.9, 12)))[1].edges)

    assert sum(map(wrong_arcs, range(6))) <= 1


def test_with_gaps_the_result_is_no_longer_than_the_start():
    for seed in range(6):
        truth, data = random_network(14, 1000, seed)
        search = HybridSearch(with_holes(data, 0.35))
        assert search.description_length(search.estimate(start_dag=truth)) <= search.description_length(truth)


@pytest.mark.parametrize(("rows", "kept"), [(8, True), (150, False)])
def test_filled_values_outweigh_the_known_ones_only_where_those_are_few(rows, kept, workers):
    x, unrelated = np.arange(200) % 2, np.arange(200) // 2 % 2
    known = table_of([x, np.where(np.arange(200) < rows, unrelated, 2)], [2, 2])
    scores = (CountedScore("map-mdl", table, workers) for table in (known, table_of([x, x], [2, 2])))
    assert supported_arcs([(), (0,)], [(), ()], known, *scores, workers) == [(), (0,) if kept else ()]
