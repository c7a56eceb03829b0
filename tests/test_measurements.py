"""Learning from tables with measurements."""

import naive
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pgmpy.causal_discovery import ExpertKnowledge
from samples import CHAIN, both_estimators, hybrid, learn, random_dag, random_network, skeleton, tree, with_holes
from scipy.stats import pearsonr, zscore
from sklearn.metrics import mutual_info_score

from pgmpy_hybrid import ChowLiuTree, HybridSearch

EFFECTS = {"line": lambda x: x, "U": lambda x: x**2 / 2, "threshold": lambda x: 1.5 * (x > 0.7), "saturating": np.tanh}
READINGS = {
    "skewed": lambda x, r: np.exp(1.5 * x),
    "outliers": lambda x, r: np.where(r.random(len(x)) < 0.002, 1e6, x),
    "heavy tails": lambda x, r: np.sinh(2 * x),
    "rounded": lambda x, r: np.rint(5 * x),
}
NOISES = {
    "normal": lambda r, rows: r.normal(size=rows),
    "cauchy": lambda r, rows: r.standard_cauchy(rows),
    "zeros": lambda r, rows: r.exponential(size=rows) * (r.random(rows) < r.choice([0.04, 0.25])),
    "mixed": lambda r, rows: r.choice([r.random(rows), r.poisson(30, rows), r.zipf(2, rows) % 15]),
}


def linear_network(size, rows, seed):
    r, dag, columns = np.random.default_rng(seed), random_dag(size, seed), {}
    for v in nx.topological_sort(dag):
        own = r.normal(size=rows) + sum(r.choice([-1, 1]) * r.uniform(0.4, 1) * columns[p] for p in dag.pred[v])
        columns[v] = own / own.std()
    return dag, pd.DataFrame(columns)[sorted(dag)]


def chain(rows=2000, seed=0):
    r = np.random.default_rng(seed)
    a = r.normal(size=rows)
    b = a + r.normal(size=rows)
    return pd.DataFrame({"a": a, "b": b, "c": b + r.normal(size=rows), "z": r.normal(size=rows)})


def mixed_table(rows=1500, seed=0):
    data = linear_network(14, rows, seed)[1]
    return data.assign(
        high=data[3] + data[5] > data[0].sample(frac=1, random_state=0).to_numpy(), count=np.rint(9 * data[7])
    )


@pytest.mark.parametrize("effort", [0, 1])
def test_linear_networks_are_recovered(effort):
    cases = [linear_network(25, 3000, seed) for seed in range(4)]
    errors = sum(naive.shd(truth, hybrid(data, effort=effort)) for truth, data in cases)
    assert errors <= 0.1 * sum(len(truth.edges) for truth, _ in cases)


@pytest.mark.parametrize("effect", EFFECTS.values(), ids=EFFECTS)
@pytest.mark.parametrize("child_is_discrete", [False, True])
def test_each_kind_of_effect_is_found(effect, child_is_discrete):
    r = np.random.default_rng(0)
    data = pd.DataFrame(r.normal(size=(2000, 3)), columns=list("xwz"))
    y = effect(data.x) + 0.7 * data.w + r.normal(size=2000)
    data["y"] = y > y.median() if child_is_discrete else y
    assert set(hybrid(data).edges) == {("x", "y"), ("w", "y")}
    assert skeleton(tree(data, "forest")) == {frozenset("xy"), frozenset("wy")}


def test_a_weak_u_shape_is_found_given_the_rows():
    r = np.random.default_rng(0)
    x = r.normal(size=20_000)
    assert len(hybrid(pd.DataFrame({"x": x, "y": 0.1 * x**2 + r.normal(size=20_000)})).edges) == 1


@pytest.mark.parametrize("reading", READINGS.values(), ids=READINGS)
@both_estimators
def test_the_chain_survives_how_it_was_read(estimator, reading):
    r = np.random.default_rng(0)
    found = skeleton(learn(estimator, chain().apply(lambda column: reading(column / column.std(), r))))
    assert found == CHAIN if estimator is HybridSearch else found > CHAIN


def test_a_column_that_is_mostly_zero():
    r = np.random.default_rng(0)
    gain = r.lognormal(size=3000) * (r.random(3000) < 0.08)
    data = pd.DataFrame({"gain": gain, "rich": r.random(3000) < 0.1 + 0.5 * (gain > 0), "z": r.normal(size=3000)})
    assert skeleton(hybrid(data)) == {frozenset(("gain", "rich"))}


@pytest.mark.parametrize("draw", ["normal", "lognormal"])
def test_exactly_collinear_columns(draw):
    r = np.random.default_rng(0)
    data = pd.DataFrame(getattr(r, draw)(size=(1500, 3)), columns=list("abz"))
    found = hybrid(data.assign(total=data.a + data.b, again=1.8 * data.z + 32))
    assert skeleton(found) == {frozenset(pair) for pair in (("a", "total"), ("b", "total"), ("z", "again"))}


def test_readings_that_act_through_their_range_give_the_discrete_graph():
    _, data = random_network(12, 4000, 3)
    readings = data + np.random.default_rng(0).random(data.shape) * (np.arange(12) % 2)
    assert naive.shd(hybrid(data), hybrid(readings)) <= 1


@pytest.mark.parametrize("child_is_discrete", [False, True])
def test_numbers_that_are_only_labels(child_is_discrete):
    r = np.random.default_rng(0)
    district = r.integers(0, 40, 3000)
    y = 0.6 * r.normal(size=40)[district] + r.normal(size=3000)
    data = pd.DataFrame({"district": district, "y": y > 0 if child_is_discrete else y, "z": r.integers(0, 50, 3000)})
    assert skeleton(hybrid(data)) == {frozenset(("district", "y"))}


@both_estimators
@pytest.mark.parametrize("share", [0, 0.1])
def test_scale_offset_and_order_change_nothing(estimator, share):
    data, r = with_holes(mixed_table(), share), np.random.default_rng(1)
    moved = data.assign(count=data["count"] * 0.37 - 5)
    moved[list(range(14))] = data[list(range(14))] * 10 ** r.uniform(-6, 6, 14) * r.choice([1, 3], 14)
    moved[0] = data[0] + 1e4
    shuffled = moved.sample(frac=1, random_state=0).sample(frac=1, axis=1, random_state=0)
    assert set(learn(estimator, shuffled, n_jobs=1).edges) == set(learn(estimator, data).edges)


@settings(max_examples=8)
@given(
    seed=st.integers(0, 10**6),
    rows=st.sampled_from([50, 300, 1500]),
    kind=st.sampled_from(sorted(NOISES)),
    change=st.sampled_from(["none", "weights", "gaps", "twice"]),
)
def test_under_one_false_arc_per_twenty_columns(seed, rows, kind, change):
    r, arcs = np.random.default_rng(seed), np.zeros(3)
    for _ in range(4):
        data = pd.DataFrame({v: NOISES[kind](r, rows) for v in range(20)})
        data = {"gaps": with_holes(data, 0.15), "twice": pd.concat([data, data])}.get(change, data)
        weights = {"sample_weight": r.lognormal(0, 0.7, rows)} if change == "weights" else {}
        graphs = hybrid(data, **weights), hybrid(data, effort=0, **weights), tree(data, "forest", **weights)
        arcs += [len(graph.edges) for graph in graphs]
    assert arcs.max() < 4


def test_columns_whose_few_other_values_weigh_next_to_nothing():
    values = np.where(np.arange(300) < 25, np.arange(300.0), 0)
    data = pd.DataFrame({"a": values, "b": values[::-1]})
    assert not hybrid(data, sample_weight=np.where(data.any(axis=1), 0.01, 1)).edges


def test_more_columns_than_rows():
    assert len(hybrid(pd.DataFrame(np.random.default_rng(0).normal(size=(30, 100)))).edges) < 5


def test_tests_and_strengths_are_those_of_the_regression():
    data = chain()
    search = HybridSearch(data)
    dag, (pruned, separating_sets) = search.estimate(), search.build_skeleton()
    assert skeleton(pruned) == CHAIN and separating_sets[frozenset("ac")] == ("b",)
    assert search.explain("a", "z").p_value == pytest.approx(pearsonr(data.a, data.z).pvalue, abs=0.02)
    expected = -np.log(1 - data.a.corr(data.b) ** 2) / 2
    assert dag.edges[search.explain("a", "b").arc]["strength"] == pytest.approx(expected, rel=0.01)
    assert ChowLiuTree(data).mutual_info("a", "b") == pytest.approx(expected, rel=0.01)
    assert len(search.build_skeleton(significance_level=0.999)[0].edges) > 2


def test_knowledge_and_limits():
    truth, data = linear_network(15, 1000, 0)
    knowledge = ExpertKnowledge(list(truth.edges)[:3], [(13, 14)])
    found = hybrid(data, expert_knowledge=knowledge, max_indegree=1)
    assert naive.obeys(found.edges, knowledge) and max(degree for _, degree in found.in_degree) == 1


def test_weights_undo_a_biased_sample():
    data, r = chain(8000), np.random.default_rng(1)
    chance = np.where(data.a * data.z > 0, 0.9, 0.3)
    kept = r.random(8000) < chance
    assert frozenset("az") in skeleton(hybrid(data[kept]))
    assert skeleton(hybrid(data[kept], sample_weight=1 / chance[kept])) == CHAIN


def test_a_doubled_table_gives_the_graph_of_one_copy():
    data = linear_network(6, 300, 1)[1]
    search = HybridSearch(pd.concat([data, data]))
    assert skeleton(search.estimate()) == skeleton(hybrid(data)) and search.summary().rows == 300


def test_gaps_cost_little_and_figures_rest_on_known_values():
    cases = [linear_network(15, 3000, seed) for seed in range(3)]
    errors = sum(naive.shd(truth, hybrid(with_holes(data, 0.15))) for truth, data in cases)
    assert errors <= 0.2 * sum(len(truth.edges) for truth, _ in cases)
    data = chain(5000)[["a", "b"]]
    gappy, known = HybridSearch(data.assign(b=data.b[:300])), HybridSearch(data[:300])
    for search in (gappy, known):
        search.estimate()
    assert gappy.explain("a", "b").bits_saved == pytest.approx(known.explain("a", "b").bits_saved, rel=0.05)
    assert skeleton(HybridSearch(with_holes(chain(), 0.2)).build_skeleton()[0]) == CHAIN


@pytest.mark.parametrize("weight", ["mutual_info", "normalized_mutual_info", mutual_info_score])
@pytest.mark.parametrize("kind", ["chow-liu", "tan"])
def test_every_kind_of_tree(kind, weight):
    data = chain().assign(z=np.arange(2000) % 2)
    assert skeleton(tree(data, kind, "z", weight)) > CHAIN


@pytest.mark.parametrize("name", ["bic-d", "bdeu"])
def test_discrete_scores_read_ranges(name):
    assert skeleton(hybrid(chain(), scoring_method=name)) >= CHAIN


def test_on_a_tall_table_what_a_curve_misses_makes_no_arc():
    r = np.random.default_rng(0)
    a = r.normal(size=100_000)
    b = np.tanh(a) + 0.5 * r.normal(size=100_000)
    data = pd.DataFrame({"a": a, "b": b, "c": b + 0.1 * b**3 + r.normal(size=100_000)})
    assert skeleton(hybrid(data)) == CHAIN


def additive_network(kind, rows, seed):
    """The same model for any number of rows, with noise that is not Gaussian. A "weak" one is linear."""
    design, r = np.random.default_rng(seed), np.random.default_rng([seed, rows])
    dag, columns, states = random_dag(16, seed), {}, []
    effects = list(EFFECTS.values()) if kind == "curved" else [EFFECTS["line"]]
    for v in nx.topological_sort(dag):
        total = np.zeros(rows)
        for parent in dag.pred[v]:
            size = 0.08 if kind == "weak" and design.random() < 0.3 else design.uniform(0.4, 1)
            total += design.choice([-1, 1]) * size * zscore(design.choice(effects)(columns[parent]))
        if kind != "weak" and design.random() < 0.4:
            odds = np.outer(2 * total, design.permutation(3) - 1)
            columns[v] = zscore((odds + r.gumbel(size=odds.shape)).argmax(axis=1))
            states.append(v)
        else:
            columns[v] = zscore(total + zscore([r.random(rows), r.gamma(3, size=rows)][design.integers(2)]))
    return dag, pd.DataFrame(columns).astype(dict.fromkeys(states, str))


def errors_per_arc(kind, rows):
    """All errors, and the false arcs among them."""
    graphs = [(truth, hybrid(data)) for truth, data in (additive_network(kind, rows, seed) for seed in range(8))]
    counts = [(naive.shd(truth, found), len(skeleton(found) - skeleton(truth))) for truth, found in graphs]
    return np.sum(counts, axis=0) / sum(len(truth.edges) for truth, _ in graphs)


@pytest.mark.parametrize("kind", ["curved", "mixed"])
def test_on_tall_tables_misfit_makes_few_false_arcs(kind):
    errors, false_arcs = errors_per_arc(kind, 40_000)
    assert errors < 0.28 and false_arcs < 0.12


def test_more_rows_find_the_weak_arcs_of_linear_networks():
    errors, false_arcs = errors_per_arc("weak", 40_000)
    assert errors < errors_per_arc("weak", 1000)[0] / 3 and false_arcs < 0.03


@pytest.mark.parametrize("gaps", [0, 0.05])
def test_a_bend_costs_no_weak_arc_elsewhere(gaps):
    r = np.random.default_rng(0)
    a, b, c, x, y = r.gamma(3, size=(5, 30_000)) / 3**0.5
    data = pd.DataFrame({"a": a, "b": a + b, "c": 0.05 * (a + b) + c, "x": x, "y": 2 * (x > 1.5) + x + y})
    assert skeleton(hybrid(with_holes(data, gaps))) == CHAIN | {frozenset("xy")}


def test_a_tall_table_without_a_complete_row():
    data = chain(6000)
    data = data.assign(z=data.z[:3000], w=data.z[3000:])
    assert skeleton(hybrid(data)) == CHAIN
