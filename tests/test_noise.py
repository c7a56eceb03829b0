"""Independent columns give next to no arcs, whatever the table's shape. `benchmarks/noise.py` sweeps more widely."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from samples import CHAIN, hybrid, noisy_chain, random_network, skeleton, tree, with_holes

from pgmpy_hybrid import HybridSearch

LEARNERS = {
    "default": hybrid,
    "effort=0": lambda data, **options: hybrid(data, effort=0, **options),
    "forest": lambda data, **options: tree(data, "forest", **options),
}
learners = pytest.mark.parametrize("learner", LEARNERS.values(), ids=LEARNERS)


def noise(rows, columns, states, seed=0, skew=0):
    shares = np.arange(1.0, states + 1) ** -skew
    return pd.DataFrame(np.random.default_rng(seed).choice(states, (rows, columns), p=shares / shares.sum()))


def effective_rows(data, **options):
    search = HybridSearch(data, **options)
    search.estimate(effort=0)
    return search.summary().rows


@settings(max_examples=15)
@given(
    seed=st.integers(0, 10**6),
    rows=st.sampled_from([50, 400, 2000]),
    states=st.sampled_from([2, 3, 8, 31, 200]),
    skew=st.sampled_from([0, 0.1, 1.5]),
    change=st.sampled_from(["none", "weights", "gaps", "some repeats", "twice"]),
)
def test_under_one_false_arc_per_twenty_columns(seed, rows, states, skew, change):
    arcs = dict.fromkeys(LEARNERS, 0)
    for draw in range(5):
        data = noise(rows, 20, states, seed + draw, skew)
        options = {"state_names": {v: sorted(set(data[v])) for v in data}}
        if change == "weights":
            options["sample_weight"] = np.random.default_rng(seed).lognormal(0, 0.7, rows)
        data = with_holes(data, 0.15) if change == "gaps" else data
        data = pd.concat([data, data[: {"some repeats": rows // 20, "twice": rows}.get(change, 0)]])
        for name, learner in LEARNERS.items():
            arcs[name] += len(learner(data, **options).edges)
    assert max(arcs.values()) < 5, arcs


@learners
@pytest.mark.parametrize(("rows", "states"), [(5000, 31), (50_000, 60), (300_000, 100)])
def test_a_false_parent_is_no_cheap_way_to_say_uniform(learner, rows, states):
    assert not learner(noise(rows, 6, states)).edges


@learners
def test_a_calendar(learner):
    r, sizes = np.random.default_rng(0), {"age": 70, "week": 52, "day": 7, "hour": 24}
    assert not learner(pd.DataFrame({name: r.integers(0, size, 30_000) for name, size in sizes.items()})).edges


@learners
@pytest.mark.parametrize(
    ("rows", "columns", "states", "copies"), [(1000, 8, 5, 50), (300, 12, 8, 15), (9000, 5, 90, 900)]
)
def test_a_few_repeated_rows_pay_for_no_table(learner, rows, columns, states, copies):
    data = noise(rows, columns, states)
    assert not learner(pd.concat([data, data[:copies]])).edges


def test_repeats_too_few_to_detect_pay_for_no_table():
    frames = [noise(2000, 8, 4, seed) for seed in range(3)]
    assert not any(hybrid(pd.concat([data, data[:150]])).edges for data in frames)


@learners
@pytest.mark.parametrize("times", [2, 3, 8])
@pytest.mark.parametrize("data", [noise(1000, 10, 3), noise(2000, 7, 2), random_network(20, 600, 0)[1]])
def test_a_table_repeated_whole_gives_the_graph_of_one_copy(learner, data, times):
    assert skeleton(learner(pd.concat([data] * times))) == skeleton(learner(data))


@learners
@pytest.mark.parametrize("rows", [300, 1500])
def test_small_whole_weights_on_rows_that_are_all_different(learner, rows):
    r = np.random.default_rng(0)
    weights = r.integers(2, 6, rows) if rows < 1000 else r.poisson(5, rows)
    assert not learner(noise(rows, 12, 4), sample_weight=weights).edges


def test_copies_are_discounted_by_their_design_effect():
    data = noise(2000, 12, 5)
    assert effective_rows(data) == 2000 == effective_rows(pd.concat([data, data]))
    assert effective_rows(pd.concat([data, data[:500]])) == pytest.approx(2500**2 / (1500 + 4 * 500), rel=0.05)
    assert effective_rows(pd.concat([data, data]), weight_kind="counts") == 4000


def test_a_small_narrow_table_doubled():
    data = noise(50, 4, 2, skew=1.5)
    assert effective_rows(pd.concat([data, data])) == 50


def test_one_common_row_is_no_reason_to_doubt_the_others():
    data = noise(2000, 12, 5)
    assert effective_rows(pd.concat([data, data[:20], *[data[:1]] * 100])) > 2000


def test_the_classical_scores_count_every_row():
    data = noise(500, 10, 4)
    empty = hybrid(data)
    once, twice = (HybridSearch(pd.concat([data] * times)) for times in (1, 2))
    assert twice.description_length(empty) == once.description_length(empty)
    assert twice.description_length(empty, "ll-d") == pytest.approx(2 * once.description_length(empty, "ll-d"))


def test_natural_repeats_count_in_full():
    digits, bits = noise(5000, 2, 10), noise(3000, 6, 2)
    tables = [noisy_chain(5000), digits.assign(last=digits.sum(axis=1) % 10), bits.assign(total=bits.sum(axis=1))]
    tables += [random_network(size, 20_000, size)[1] for size in (8, 12, 16)]
    tables.append(pd.DataFrame({"u": np.tile(np.arange(40), 10)}).assign(v=lambda table: table.u % 2))
    assert [effective_rows(data) for data in tables] == list(map(len, tables))
    assert skeleton(hybrid(tables[0])) == CHAIN and len(hybrid(tables[1]).edges) == 2


@learners
def test_a_heavy_respondent_with_two_rare_states_is_one_coincidence(learner):
    data, weights = noise(3000, 4, 2), np.random.default_rng(0).uniform(0.5, 1.5, 3000)
    data["u"], data["v"], weights[0] = data.index % 53 == 0, data.index % 59 == 0, 12
    data[1] = data[0] ^ (data.index % 5 == 0)
    assert skeleton(learner(data, sample_weight=weights)) == {frozenset((0, 1))}


@learners
def test_a_false_parent_is_no_cheap_way_to_name_a_long_tail(learner):
    assert not learner(noise(20_000, 8, 500, skew=0.9).astype("category")).edges
