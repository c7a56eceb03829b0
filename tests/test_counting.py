"""The counting kernel against naive twins, on every path: bitsets, the pass over the codes, and sorted rows."""

import naive
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import table_of

from pgmpy_hybrid.kernels.reduce import DIRICHLET
from pgmpy_hybrid.runtime.progress import Progress
from pgmpy_hybrid.runtime.workers import Workers
from pgmpy_hybrid.scores.counted import SCORE_NAMES, CountedScore
from pgmpy_hybrid.scores.priors import default_priors, priors_of_margins
from pgmpy_hybrid.scores.probabilities import posterior
from pgmpy_hybrid.statistics.counting import measure_all, padded, requests
from pgmpy_hybrid.statistics.counts import FamilyCounts, family_counts
from pgmpy_hybrid.statistics.information import dependence, pair_matrix
from pgmpy_hybrid.statistics.measures import new_measure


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


def all_pairs(table, workers):
    """`[field, x, y]` as `pair_matrix` finds them, and its own matrix."""
    fields = np.full((5, table.variables, table.variables), np.nan)

    def note(found, x, y):
        fields[:, x, y] = found
        return found.information

    return fields, pair_matrix(table, workers, Progress(), note).values


@given(holes=st.sampled_from([0, 0.2, 0.9]), **shapes)
def test_all_pairs_match_naive(seed, rows, states, weighting, depth, holes):
    columns, weights = draw_data(seed, rows, states, weighting, holes)
    columns[:depth] %= np.array(states)[:depth, None]  # these have no gaps
    fields = all_pairs(table_of(columns, states, weights), Workers())[0]
    for x, y in zip(*np.triu_indices(6, 1), strict=True):
        total, freedom, size = naive.dependence(columns, states, x, y, [], weights)
        assert fields[0, x, y] == pytest.approx(total, abs=1e-8 + 1e-11 * size)
        assert (fields[1, x, y], fields[3, x, y]) == (freedom, pytest.approx(size))


@pytest.mark.parametrize(("variables", "rows", "worth"), [(420, 130, 1), (23, 70_001, 1), (9, 40_000, 0.3), (1, 9, 1)])
def test_all_pairs_are_exactly_their_single_tables(variables, rows, worth, workers):
    r = np.random.default_rng(variables)
    states = r.choice([1, 2, 2, 3, 4, 12, 13], variables + 1)
    columns = draw_data(0, rows, states, "none", r.choice([0, 0.3], (variables + 1, 1)))[0][:variables]
    table = table_of(columns, states[:variables]).reordered(r.permutation(variables)).discounted(worth)
    (fields, matrix), (x, y) = all_pairs(table, workers), np.triu_indices(variables, 1)
    single = dependence(table, requests(x, np.empty((len(x), 0)), y), workers)
    assert (fields[:, x, y] == np.array(single)).all()
    assert (matrix[y, x] == single.information).all()
    assert (matrix == pair_matrix(table, Workers(), Progress()).values).all()


@given(seed=shapes["seed"], rows=shapes["rows"], states=shapes["states"], weighting=shapes["weighting"])
def test_a_table_indexes_each_code(seed, rows, states, weighting):
    columns, weights = draw_data(seed, rows, states, weighting, holes=0.1)
    table = table_of(columns, states, weights)
    for v, column in enumerate(columns):
        for code in range(table.widths[v]):
            held, place = column == code, table.first_state[v] + code
            assert table.row_counts[place] == held.sum()
            assert table.totals[place] * table.unit == pytest.approx(held.sum() if weights is None else weights @ held)
            if table.first_bit[v] >= 0:
                bits = np.unpackbits(table.bits[table.first_bit[v] + code].view(np.uint8), bitorder="little")
                assert np.flatnonzero(bits).tolist() == np.flatnonzero(held).tolist()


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
@pytest.mark.parametrize("weighting", ["none", "fractional"])
def test_tall_data_whose_blocks_differ(depth, weighting, workers):
    states = [3, 2, 4, 2, 3, 20, 2]
    columns, weights = draw_data(depth, 40_001, states, weighting)
    columns = columns[:, np.lexsort(columns[:2])]  # the first block's largest cell is absent from later ones
    batch = extensions(depth, 7)
    expected = [naive.dependence(columns, states, 0, x, range(1, depth + 1), weights)[0] for x in batch.extras]
    assert dependence(table_of(columns, states, weights), batch, workers).total == pytest.approx(expected, abs=1e-6)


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


@pytest.mark.parametrize("weighting", ["none", "fractional"])
def test_counts_add_up_over_rows_and_score_as_the_rows_do(weighting, workers):
    states, parents = [3, 4, 2, 20], [(1, 2), (), (1, 3), (1,)]
    columns, weights = draw_data(0, 900, states, weighting)
    parts = [table_of(columns[:, rows], states, None if weights is None else weights[rows]) for rows in np.s_[:7, 7:]]
    summed = [sum(family_counts(part, v, members) for part in parts) for v, members in enumerate(parents)]
    counts, priors = (
        FamilyCounts(summed),
        priors_of_margins([found.reshape(-1, found.shape[-1]).sum(0) for found in summed]),
    )
    table = table_of(columns, states, weights)
    batch = requests(np.arange(4), padded(parents), np.full(4, table.nothing))
    expected = measure_all(table, batch, new_measure(table, DIRICHLET, priors=default_priors(table)), workers)[0]
    assert counts.measure(new_measure(counts, DIRICHLET, priors=priors))[:, 0] == pytest.approx(expected, abs=1e-8)


def test_family_counts_leave_out_rows_with_gaps():
    columns, _ = draw_data(0, 300, [3, 4], "none", holes=0.3)
    expected = naive.count(columns, [1, 0])
    found = family_counts(table_of(columns, [3, 4]), 0, [1])
    assert found.tolist() == [[expected[parent, child] for child in range(3)] for parent in range(4)]


@pytest.mark.parametrize("name", SCORE_NAMES)
@pytest.mark.parametrize("worth", [29 / 32, 0.1])
def test_a_discount_is_a_weight_on_every_row(name, worth, workers):
    columns, _ = draw_data(0, 700, [3, 4, 2], "none")
    found = CountedScore(name, table_of(columns, [3, 4, 2]).discounted(worth), workers).families([0], [(1, 2)])
    assert found == pytest.approx([naive.family_score(name, columns, [3, 4, 2], 0, [1, 2], np.full(700, worth))])


def test_states_that_never_occur_share_a_quarter_of_an_observation():
    (table,) = posterior([np.array([[6.0, 0, 2, 0], [0, 0, 1, 0], [0, 0, 0, 0]])]).tables
    assert table.sum(axis=1) == pytest.approx(1) and table[:, [1, 3]] == pytest.approx(0.25 / 10 / 2)
