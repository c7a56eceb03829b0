import warnings
from itertools import combinations, product

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from networks import joint, margin, network_of, random_model, rows_of
from pgmpy.causal_discovery import ExpertKnowledge
from samples import hybrid

from pgmpy_hybrid import Network, fit_parameters
from pgmpy_hybrid.network.certainty import Certainty, UncertainTable

pytestmark = pytest.mark.filterwarnings("ignore:The intervals are NaN")
ARC = nx.DiGraph([("x", "y")])


@pytest.mark.parametrize("seed", range(6))
def test_figures_equal_brute_force(seed):
    model = random_model(6, seed, states=(2, 3))
    target = list(nx.topological_sort(model))[-1 - seed % 3]
    other = next(v for v in model if v != target)
    table = model.effects(target, reference={other: "s1"})
    assert set(table.outcome) == ({"s1"} if len(model.states[target]) == 2 else {"s0", "s1", "s2"})
    assert len(table) == 2 * table.outcome.nunique() * sum(len(model.states[v]) for v in model if v != target)
    for row in table.itertuples():
        how, outcome = "do" if row.how == "set" else "evidence", model.states[target].index(row.outcome)
        own, base = (margin(model, [target], **{how: {row.variable: s}})[outcome] for s in (row.state, row.reference))
        assert (row.probability, row.difference, row.ratio) == pytest.approx((own, own - base, own / base))
        assert row.reference == ("s1" if row.variable == other else "s0")
    assert set(model.effects(target, "s0").outcome) == {"s0"}


def web(seed):
    """Two causes of `t`, and a child of each pair of six roots. Together those tie all the roots into one table."""
    roots, r = list("abcdef"), np.random.default_rng(seed)
    parents = {v: [] for v in roots} | {"t": ["a", "b"]} | {x + y: [x, y] for x, y in combinations(roots, 2)}
    return network_of(parents, {v: r.dirichlet([1] * 3, [3] * len(own)) for v, own in parents.items()})


def by_queries(model, table, target):
    asked = (({"do" if row.how == "set" else "evidence": {row.variable: row.state}}, row) for row in table.itertuples())
    return [model.query(target, **given)[row.outcome] for given, row in asked]


def test_a_question_that_is_too_large_is_answered_exactly_in_parts():
    model = fit_parameters(web(0), rows_of(web(0), 2000))
    whole, model.max_cells = model.effects("t"), 1000
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        parts = model.effects("t")
    assert parts.probability.tolist() == pytest.approx(by_queries(model, parts, "t"))
    assert parts.probability_low.to_numpy() == pytest.approx(whole.probability_low.to_numpy(), abs=0.02)


def test_what_is_set_stays_exact_where_only_the_rest_is_too_large():
    model, small = web(1), web(1)
    small.max_cells = 60
    with pytest.warns(UserWarning, match="sampled"):
        table = small.effects("t")
    errors = (table.probability - by_queries(model, table, "t")).abs()
    assert errors[table.how == "set"].max() < 1e-12 < errors.max() < 0.02


def colliders(dag):
    return {(*pair, v) for v in dag for pair in combinations(sorted(dag.pred[v]), 2) if not is_joined(dag, *pair)}


def is_joined(dag, a, b):
    return dag.has_edge(a, b) or dag.has_edge(b, a)


def equivalent_networks(model):
    """The same distribution on every graph with the same skeleton, colliders and fixed arcs."""
    for arcs in product(*([(a, b)] if fixed else [(a, b), (b, a)] for a, b, fixed in model.edges(data="fixed"))):
        dag = nx.DiGraph(arcs)
        dag.add_nodes_from(model)
        if nx.is_directed_acyclic_graph(dag) and colliders(dag) == colliders(model):
            parents = {v: list(dag.pred[v]) for v in model}
            tables = {v: margin(model, [*parents[v], v]) for v in model}
            yield network_of(parents, {v: table / table.sum(-1, keepdims=True) for v, table in tables.items()})


@pytest.mark.parametrize("seed", range(25))
def test_unsettled_exactly_where_an_equivalent_graph_changes_the_effect(seed):
    model, r = random_model(5 + seed % 2, seed, states=(2,)), np.random.default_rng(seed)
    nx.set_edge_attributes(model, {arc: True for arc in model.edges if r.random() < 0.2}, "fixed")
    others = list(equivalent_networks(model))
    assert all(np.allclose(joint(other), joint(model)) for other in others)
    for target in model:
        table = model.effects(target)
        assert not table[table.how == "observed"].unsettled.any()
        for row in table[(table.how == "set") & (table.state == "s1")].itertuples():
            spread = np.ptp([margin(other, [target], do={row.variable: "s1"})[1] for other in others])
            assert row.unsettled == (spread > 1e-12)


def test_tiers_settle_effects(d):
    knowledge = ExpertKnowledge(temporal_order=[["a"], ["b"], ["c"]])
    assert fit_parameters(hybrid(d), d).effects("c").unsettled.any()
    assert not fit_parameters(hybrid(d, expert_knowledge=knowledge), d).effects("c").unsettled.any()


def last_effect(data, **options):
    return fit_parameters(ARC, data).effects("y", **options).iloc[-1]


def test_intervals_cover_the_truth_and_have_the_textbook_width():
    truth = network_of({"x": [], "y": ["x"]}, {"x": [0.5, 0.5], "y": [[0.8, 0.2], [0.4, 0.6]]})
    rows = pd.DataFrame([last_effect(rows_of(truth, 400, seed)) for seed in range(100)])
    for name, value in (("probability", 0.6), ("difference", 0.4), ("ratio", 3)):
        assert 0.89 <= ((rows[f"{name}_low"] < value) & (value < rows[f"{name}_high"])).mean() < 1
    assert (rows.difference_high - rows.difference_low).mean() == pytest.approx(3.92 * np.sqrt(0.4 / 200), rel=0.05)
    half = last_effect(rows_of(truth, 400), level=0.5)
    assert half.difference_high - half.difference_low == pytest.approx(1.35 * np.sqrt(0.4 / 200), rel=0.15)


@pytest.mark.parametrize("column", ["x", "y"])
def test_filled_values_do_not_narrow_the_intervals(d, column):
    data = pd.concat([d.rename(columns={"a": "x", "b": "y"})] * 10, ignore_index=True)
    alone, padded = last_effect(data[:300]), last_effect(data.assign(**{column: data[column][:300]}))
    widths = [row.difference_high - row.difference_low for row in (alone, padded)]
    assert widths[1] == pytest.approx(widths[0], rel=0.15)


@pytest.mark.parametrize(("borrowed", "spread"), [(0, 0.283), (1, 0.283), (2.0**20, 0)])
def test_rows_err_on_their_own_unless_a_regression_overwhelms_them(borrowed, spread):
    """No error of an additive regression can move an interaction, whose textbook error is the root of 8 / 100."""
    table = UncertainTable(np.full((2, 2, 2), 0.5), Certainty(np.full(4, 200 + borrowed), "", borrowed))
    logs = np.log(table.odds(np.random.default_rng(0), 4000))
    assert (logs @ [1, -1, -1, 1, -1, 1, 1, -1]).std() == pytest.approx(spread, abs=0.015)
    assert (logs @ [1, -1, 1, -1, 1, -1, 1, -1]).std() == pytest.approx(0.283, abs=0.015)


def test_edited_tables_have_no_intervals(d):
    model = fit_parameters(Network([("a", "b")]), d)
    assert model.copy().effects("b").notna().all(axis=None)
    model.get_cpds("b").values[:] = 0.5
    with pytest.warns(UserWarning, match="intervals are NaN"):
        table = model.effects("b")
    assert table.probability_low.isna().all() and table.probability.tolist() == pytest.approx([0.5] * 4)


def test_a_category_that_never_occurs_is_not_the_reference(d):
    table = fit_parameters(Network([("a", "b")]), d.assign(a=pd.Categorical(d.a, [9, 0, 1]))).effects("b")
    assert set(table.reference) == {0} and table.notna().all(axis=None)


def test_past_the_limit_effects_are_sampled():
    model = random_model(7, 1, states=(2, 3))
    target = list(nx.topological_sort(model))[-1]
    exact, model.max_cells = model.effects(target), 4
    with pytest.warns(UserWarning, match="sampled"):
        assert model.effects(target).probability.to_numpy() == pytest.approx(exact.probability, abs=0.02)


def test_sampled_intervals_are_near_the_exact_ones_on_any_number_of_threads(d):
    model = fit_parameters(Network([("a", "b"), ("b", "c"), ("a", "c")]), d)
    exact, model.max_cells = model.effects("c"), 4
    with pytest.warns(UserWarning, match="sampled"), pytest.warns(UserWarning, match="sampling noise"):
        one, three = (model.effects("c", n_jobs=n_jobs) for n_jobs in (1, 3))
    ends = ["probability_low", "probability_high"]
    assert one.equals(three) and one[ends].to_numpy() == pytest.approx(exact[ends].to_numpy(), abs=0.05)


def test_wrong_arguments(d):
    model = fit_parameters(hybrid(d), d)
    for options, message in (({"state": 5}, "state 5"), ({"reference": {"q": 0}}, "'q'"), ({"level": 95}, "level")):
        with pytest.raises(ValueError, match=message):
            model.effects("c", **options)
