"""The regression and cut kernels against least squares and enumeration."""

from itertools import combinations, pairwise, permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import table_of

from pgmpy_hybrid.kernels.regression import COEFFICIENTS, FEES, FIT, Pricing
from pgmpy_hybrid.kernels.segments import best_ranges
from pgmpy_hybrid.measurements.ranks import Ranked
from pgmpy_hybrid.runtime.workers import Workers
from pgmpy_hybrid.scores.misfit import misfit_fees
from pgmpy_hybrid.scores.mixed import MixedScore
from pgmpy_hybrid.statistics.counting import padded, requests
from pgmpy_hybrid.statistics.curvature import pair_shares, partial_shares
from pgmpy_hybrid.statistics.moments import Amount
from pgmpy_hybrid.statistics.regression import any_dependence, fit_families
from pgmpy_hybrid.statistics.sample import Sample

ROWS = 400


def mixed_sample(seed, weights=None, gaps=0.0):
    """Variables 0 and 1 are discrete, and 2 to 5 are smooth. Each depends on those before it."""
    r = np.random.default_rng(seed)
    a = r.integers(0, 3, ROWS)
    b = (a + (r.random(ROWS) < 0.5) * r.integers(0, 4, ROWS)) % 4
    x = a + r.normal(size=ROWS)
    y = np.abs(x - 1) + 0.3 * b + 0.5 * r.normal(size=ROWS)
    values = [x, y, x - y + r.normal(size=ROWS), np.tanh(y) + r.normal(size=ROWS)]
    columns = [Ranked(np.where(r.random(ROWS) < gaps, np.nan, own), weights) for own in values]
    table = table_of([a, b, *(own.codes(own.even_cuts(4)) for own in columns)], [3, 4, 4, 4, 4, 4], weights)
    return Sample(table, {v: Amount(own.standardised(), own.normal_scores(), 0) for v, own in enumerate(columns, 2)})


def design(sample, v, curved=False):
    if v not in sample.amounts:
        return [sample.table.column(v) == state for state in range(1, sample.table.states[v])]
    normal = sample.amounts[v].normal.astype(float)
    if not curved:
        return [sample.amounts[v].line.astype(float)]
    return [sample.amounts[v].line, np.abs(normal), np.maximum(np.abs(normal), 862), np.clip(normal, -862, 862)]


def least_squares(sample, child, columns, rows=slice(None)):
    """The log likelihood ratio of the child's features given these columns."""
    weights = np.ones(ROWS) if sample.table.frequencies is None else sample.table.frequencies
    root, y = np.sqrt(weights[rows])[:, None], np.array(design(sample, child), float).T[rows]

    def log_det(given):
        x = np.array([np.ones(ROWS), *given], float).T[rows]
        left = root * y - root * x @ np.linalg.lstsq(root * x, root * y, rcond=None)[0]
        return np.linalg.slogdet(left.T @ left)[1]

    return weights[rows].sum() / 2 * (log_det([]) - log_det(columns))


def fitted(sample, child, parents, pricing):
    batch = requests(np.array([child]), padded([parents]), np.array([sample.table.nothing]))
    return fit_families(sample.moments, batch, pricing, Workers())[:, 0]


families = {"seed": st.integers(0, 10**6), "order": st.permutations(range(6)), "size": st.integers(0, 5)}


@given(curved=st.booleans(), weighted=st.booleans(), **families)
def test_fits_match_least_squares(seed, order, size, curved, weighted):
    sample = mixed_sample(seed, np.random.default_rng(seed).uniform(0.3, 2, ROWS) if weighted else None)
    child, parents = order[0], order[1 : 1 + size]
    found = fitted(sample, child, parents, Pricing(0.0 if curved else 1e9, 0.0, 0.0, 0.0, False))
    columns = [column for parent in parents for column in design(sample, parent, curved)]
    assert found[FIT] == pytest.approx(least_squares(sample, child, columns), abs=0.3 if weighted else 0.02)
    assert found[COEFFICIENTS] == len(columns) * len(design(sample, child))


@given(**families)
def test_a_table_takes_over_a_discrete_childs_discrete_parents(seed, order, size):
    sample, parents = mixed_sample(seed), [v for v in order[:size] if v != 1]
    columns = [column for parent in parents for column in design(sample, parent)]
    tabled = design(sample, 0) if 0 in parents else []
    found = fitted(sample, 1, parents, Pricing(1e9, 0.0, 0.0, 0.0, True))
    assert found[FIT] == pytest.approx(least_squares(sample, 1, columns) - least_squares(sample, 1, tabled), abs=0.02)
    assert found[COEFFICIENTS] == 3 * (len(columns) - len(tabled))


def test_curves_are_taken_only_where_they_pay_their_fee():
    sample = mixed_sample(0)
    line, curve = (least_squares(sample, 2, design(sample, 4, curved)) for curved in (False, True))
    spare = curve - line
    for most, share, expected in (
        (0.9 * spare, 1e9, (curve, 0.9 * spare)),
        (1.1 * spare, 1e9, (line, 0)),
        (1e9, 0.5 * spare / line, (curve, 0.5 * spare)),
    ):
        found = fitted(sample, 2, [4], Pricing(0.0, most / ROWS, share, 1e9, False))
        assert (found[FIT], found[FEES]) == pytest.approx(expected, abs=0.01)


def test_a_discrete_childs_curves_pay_their_own_share():
    sample = mixed_sample(0)
    line, curve = (least_squares(sample, 0, design(sample, 2, curved)) for curved in (False, True))
    for share, expected in ((0.9 * (curve - line) / line, curve), (1.1 * (curve - line) / line, line)):
        assert fitted(sample, 0, [2], Pricing(0.0, 0.0, 0.0, share, False))[FIT] == pytest.approx(expected, abs=0.02)


@given(**families)
def test_a_gain_is_the_difference_of_two_scores(seed, order, size):
    score, (child, extra, *base) = (
        MixedScore(mixed_sample(seed, np.full(ROWS, 10.0)), Workers()),
        order[: 2 + min(size, 4)],
    )
    with_extra, without = score.families([child, child], [(*base, extra), base])
    batch = requests(np.array([child]), padded([base]), np.array([extra]))
    assert score.gains(batch)[0] == pytest.approx(with_extra - without, abs=1e-6)


def test_an_arc_near_a_bend_pays_the_same_both_ways_and_only_on_a_tall_table():
    fees = misfit_fees(mixed_sample(0, np.full(ROWS, 10.0)))
    assert (fees == fees.T).all() and fees[2, 3] == 0.01 * 3000 and not fees[-1].any()
    assert not misfit_fees(mixed_sample(0)).any()


@pytest.mark.parametrize("order", permutations(range(2, 5)))
def test_bends_match_least_squares(order):
    sample, (child, parent, other) = mixed_sample(0), order
    line, *curves = design(sample, parent, curved=True)
    alone, given = pair_shares(sample.moments), partial_shares(sample.moments, np.array([0, *order]))

    def left(columns):
        return np.exp(-2 * least_squares(sample, child, columns) / ROWS)

    assert alone.line[child, parent] == pytest.approx(1 - left([line]), abs=1e-4)
    assert alone.bend[child, parent] == pytest.approx(left([line]) - min(left([line, c]) for c in curves), abs=1e-4)
    rest = design(sample, 0) + design(sample, other)
    assert given.line[1, 2] == pytest.approx(1 - left([*rest, line]) / left(rest), abs=1e-4)
    best = min(left([*rest, line, c]) for c in curves)
    assert given.bend[1, 2] == pytest.approx(1 - best / left([*rest, line]), abs=1e-4)


def test_with_gaps_a_dependence_rests_on_the_rows_that_hold_its_variables(workers):
    sample = mixed_sample(0, gaps=0.2)
    rows = np.flatnonzero((sample.table.codes[[2, 4]] < 4).all(axis=0))
    found = any_dependence(sample, requests(np.array([4]), np.array([[0]]), np.array([2])), workers)
    given = design(sample, 0)
    ways = [
        least_squares(sample, y, given + design(sample, x, curved=True), rows) - least_squares(sample, y, given, rows)
        for x, y in ((2, 4), (4, 2))
    ]
    assert (found.rows[0], found.freedom[0], found.total[0]) == (len(rows), 4, pytest.approx(max(ways), abs=0.02))


@pytest.mark.parametrize("seed", range(5))
def test_the_best_ranges_match_enumeration(seed):
    r = np.random.default_rng(seed)
    counts = r.poisson(r.gamma(1, 15, (4, 5)).repeat(2, axis=0)) * 1.0

    def value(cuts):
        total = 0
        for low, high in pairwise([0, *cuts, 8]):
            for states in (slice(2), slice(2, 5)):
                own, overall = counts[low:high, states].sum(axis=0), counts[:, states].sum(axis=0)
                ratio = sum(
                    n * np.log(n / own.sum() / (m / overall.sum())) for n, m in zip(own, overall, strict=True) if n
                )
                total += max(ratio - (len(own) - 1) * np.log(own.sum() + 1) / 2, 0)
        return total - 4 * (len(cuts) + 1)

    best = np.empty(9)
    best_ranges(np.vstack([np.zeros(5), counts.cumsum(axis=0)]), np.array([0, 2, 5]), 4.0, best, np.zeros(9, np.int64))
    assert best[-1] == pytest.approx(max(value(cuts) for k in range(8) for cuts in combinations(range(1, 8), k)))


def test_families_that_share_a_pass_each_keep_their_own_rows(workers):
    whole, gappy = mixed_sample(0), mixed_sample(0, gaps=0.2)
    source = [whole] * 4 + [gappy] * 2
    table = table_of(
        [own.table.column(v) for v, own in enumerate(source)], [own.table.states[v] for v, own in enumerate(source)]
    )
    sample = Sample(table, {v: source[v].amounts[v] for v in whole.amounts})
    families = [(x, y, [z][: z % 2]) for x, y, z in permutations(range(6), 3) if x > 1]
    children, extras, given = zip(*families, strict=True)
    found = any_dependence(sample, requests(np.array(children), padded(given), np.array(extras)), workers)
    for i, (x, y, z) in enumerate(families):
        alone = any_dependence(sample, requests(np.array([x]), padded([z]), np.array([y])), workers)
        assert found.rows[i] == np.all([table.column(v) < table.states[v] for v in (x, y, *z)], axis=0).sum()
        assert found.total[i] == alone.total[0]
    assert len(set(found.rows)) == 4
