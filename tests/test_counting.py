"""The counting kernel against naive twins, on every path: bitsets, the pass over the codes, and sorted rows."""

import naive
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import table_of

from pgmpy_hybrid.runtime.workers import Workers
from pgmpy_hybrid.scores.counted import SCORE_NAMES, CountedScore
from pgmpy_hybrid.statistics.counting import requests
from pgmpy_hybrid.statistics.information import dependence


def draw_data(seed, rows, states, weighting, holes=0.0):
    r = np.random.default_rng(seed)
    columns = np.array([r.choice(k, rows, p=r.dirichlet([0.7] * k)) for k in states])
    columns[1] = np.where(r.random(rows) < 0.6, columns[0] % states[1], columns[1])
    columns = np.where(r.random(columns.shape) < holes, np.array(states)[:, None], columns)
    weights = {"none": None, "whole": r.integers(1, 10**5, rows) * 1.0, "fractional": r.random(rows) + 0.01}
    return columns, weights[weighting]


def extensions(depth, size):
    extras = np.arange(depth + 1, size)
    return requests(np.array([0]), np.arange(1, depth + 1)[None], extras, np.zeros(len(extras), int))


shapes = {
    "seed": st.integers(0, 10**6),
    "rows": st.sampled_from([1, 7, 64, 65, 700, 3000]),
    "states": st.lists(st.sampled_from([1, 2, 2, 3, 3, 5, 12, 13, 300]), min_size=6, max_size=6),
    "weighting": st.sampled_from(["none", "none", "whole", "fractional"]),
    "depth": st.integers(0, 4),
}


@given(holes=st.sampled_from([0, 0.2]), **shapes)
def test_information_matches_naive(seed, rows, states, weighting, depth, holes):
    columns, weights = draw_data(seed, rows, states, weighting, holes)
    batch = extensions(depth, 6)
    found = dependence(table_of(columns, states, weights), batch, Workers())
    for i, extra in enumerate(batch.extras):
        total, freedom, size = naive.dependence(columns, states, 0, extra, range(1, depth + 1), weights)
        assert found.total[i] == pytest.approx(total, abs=1e-8 + 1e-11 * size)
        assert (found.freedom[i], found.rows[i]) == (freedom, pytest.approx(size))


@pytest.mark.parametrize("name", SCORE_NAMES)
@given(**shapes)
def test_scores_match_naive(name, seed, rows, states, weighting, depth):
    columns, weights = draw_data(seed, rows, states, weighting)
    batch, table = extensions(depth, 6), table_of(columns, states, weights)
    score, base = CountedScore(name, table, Workers()), list(range(1, depth + 1))
    expected = np.array([naive.family_score(name, columns, states, 0, [*base, x], weights) for x in batch.extras])
    slack = 1e-6 + 1e-11 * table.sample_size
    assert score.extended(batch) == pytest.approx(expected, rel=1e-11, abs=slack)
    alone = naive.family_score(name, columns, states, 0, base, weights)
    assert score.gains(batch) == pytest.approx(expected - alone, rel=1e-9, abs=slack)


@pytest.mark.parametrize("depth", [0, 2, 4])
def test_tall_data_whose_blocks_differ(depth, workers):
    states = [3, 2, 4, 2, 3, 20, 2]
    columns, _ = draw_data(depth, 40_001, states, "none")
    columns = columns[:, np.lexsort(columns[:2])]  # the first block's largest cell is absent from later ones
    batch = extensions(depth, 7)
    expected = [naive.dependence(columns, states, 0, x, range(1, depth + 1))[0] for x in batch.extras]
    assert dependence(table_of(columns, states), batch, workers).total == pytest.approx(expected, abs=1e-6)


def test_sorting_more_rows_than_the_usual_scratch_holds(workers):
    x = np.arange(1_100_000) % 2000
    found = dependence(table_of([x, x[::-1]], [2000, 2000]), extensions(0, 2), workers)
    assert found.information == pytest.approx([np.log(2000)])


def test_a_table_too_large_for_any_index(workers):
    states = [300] * 12
    columns, _ = draw_data(0, 500, states, "none")
    found = CountedScore("k2", table_of(columns, states), workers).families([0], [range(1, 12)])
    assert found == pytest.approx([naive.family_score("k2", columns, states, 0, range(1, 12))])


@pytest.mark.parametrize("name", SCORE_NAMES)
def test_scores_are_identical_for_any_order_of_rows_states_and_parents(name, workers):
    states = [3, 4, 5, 2]
    columns, weights = draw_data(1, 900, states, "fractional")
    mirrored = (np.array(states)[:, None] - 1 - columns)[:, ::-1]
    one = CountedScore(name, table_of(columns, states, weights), workers).families([0], [(1, 2, 3)])
    other = CountedScore(name, table_of(mirrored, states, weights[::-1]), workers).families([0], [(3, 1, 2)])
    assert one == other
