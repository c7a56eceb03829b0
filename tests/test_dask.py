"""Dask frames give what the same rows give in memory. `test_cluster.py` has what needs worker processes."""

import pickle
import subprocess
import sys

import dask
import dask.dataframe as dd
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from samples import (
    arc_strengths,
    assert_same_tables,
    both_estimators,
    hybrid,
    learn,
    random_network,
    skeleton,
    split,
    table_of,
    tree,
    with_holes,
)

from pgmpy_hybrid import ChowLiuTree, HybridSearch, NetworkClassifier, bootstrap, causal_discovery, fit_parameters
from pgmpy_hybrid.classifier import bounding
from pgmpy_hybrid.kernels.reduce import BDEU, INFORMATION
from pgmpy_hybrid.partitions.dataset import SpreadDataset, read_dataset
from pgmpy_hybrid.runtime.progress import Progress
from pgmpy_hybrid.statistics import spread_keys, summing, thinning
from pgmpy_hybrid.statistics.counting import measure_all, padded, requests
from pgmpy_hybrid.statistics.measures import new_measure
from pgmpy_hybrid.statistics.merging import merged
from pgmpy_hybrid.statistics.sample import Sample
from pgmpy_hybrid.tree.repeats import excerpt_of

ROWS = 12_000


@pytest.fixture(autouse=True)
def short_tables_are_tall(monkeypatch):
    monkeypatch.setattr(thinning, "FEWEST_SAMPLED", 600)
    with dask.config.set({"dataframe.convert-string": False}):
        yield


@pytest.fixture(scope="module")
def discrete():
    """With an arc too weak for the first sample, text, and a state that one row has."""
    r, data = np.random.default_rng(0), random_network(12, ROWS, 0)[1]
    cause = r.integers(0, 2, ROWS)
    text = np.array(["low", "mid", "high"], object)[data.v03]
    text[77] = "rare"
    return data.assign(v03=text, cause=cause, weak=r.random(ROWS) < 0.46 + 0.08 * cause)


@pytest.fixture(scope="module")
def mixed():
    r = np.random.default_rng(0)
    group, x = r.integers(0, 3, ROWS), r.normal(size=ROWS)
    y = x + group + r.normal(size=ROWS)
    flag = r.random(ROWS) < np.where(y > 1, 0.8, 0.2)
    columns = {"group": group, "x": x, "y": y, "flag": flag, "skewed": np.exp(x + r.normal(size=ROWS))}
    when = pd.Timestamp("2020-01-01") + pd.to_timedelta(np.rint(200 * group + r.normal(0, 100, ROWS)), "D")
    return pd.DataFrame(columns | {"when": when, "noise": r.random(ROWS)})


MIXED = {frozenset(arc) for arc in [("group", "y"), "xy", ("y", "flag"), ("x", "skewed"), ("group", "when")]}


def spread(data, workers, **options):
    dataset = read_dataset(data, workers, Progress(), **options)
    assert isinstance(dataset, SpreadDataset)
    return dataset


@pytest.mark.parametrize("cuts", [[], [0, 0, 1, 5000, 5000, 11_990, ROWS], list(range(500, ROWS, 500))])
def test_any_partitions_give_the_graph_and_tables_of_memory(discrete, cuts):
    frame = split(discrete.sort_values(["v03", "v00", "weak"]), cuts)
    search, expected = HybridSearch(frame), hybrid(discrete)
    dag = search.estimate()
    assert isinstance(search._dataset, SpreadDataset) and search.data is frame
    assert arc_strengths(dag) == arc_strengths(expected) and {"cause", "weak"} in skeleton(dag)
    assert arc_strengths(tree(frame)) == arc_strengths(tree(discrete))
    assert_same_tables(fit_parameters(dag, frame), fit_parameters(dag, discrete))


@pytest.mark.parametrize("options", [{"scoring_method": "BDeu"}, {"effort": 0, "max_indegree": 1}, {"effort": 2}])
@pytest.mark.parametrize("columns", [9, 14])
def test_options_and_reports(discrete, options, columns):
    data = discrete.iloc[:, -columns:]
    found, expected = HybridSearch(split(data, [100, 7000])), HybridSearch(data)
    dag = expected.estimate(**options)
    assert arc_strengths(found.estimate(**options)) == arc_strengths(dag)
    assert found.description_length(dag, "k2") == expected.description_length(dag, "k2")
    assert found.explain("cause", "weak") == expected.explain("cause", "weak")
    assert found.summary().stages.bits.equals(expected.summary().stages.bits)
    assert found.build_skeleton()[1] == expected.build_skeleton()[1]


@pytest.mark.parametrize("gaps", [0, 0.1])
@pytest.mark.parametrize(
    "arguments", [("tan", "v03"), ("forest",), ("chow-liu", None, "adjusted_mutual_info")], ids=lambda own: own[0]
)
def test_trees(discrete, arguments, gaps):
    data = with_holes(discrete, gaps)
    found, expected = ChowLiuTree(split(data, [100, 7000])), ChowLiuTree(data)
    assert arc_strengths(found.estimate(*arguments)) == arc_strengths(expected.estimate(*arguments))
    assert found.mutual_info_matrix().equals(expected.mutual_info_matrix())


@pytest.mark.parametrize("learner", [causal_discovery.HybridSearch, causal_discovery.ChowLiuTree])
def test_the_scikit_learn_style(discrete, learner):
    data = discrete.assign(w=np.arange(ROWS) % 3 * 0.7)
    frame = split(data, [0, 1, 7000])
    found = learner().fit(frame.drop(columns="w"), sample_weight=frame.w)
    expected = learner().fit(discrete, sample_weight=data.w)
    assert found.adjacency_matrix_.equals(expected.adjacency_matrix_)
    assert pickle.loads(pickle.dumps(learner().fit(dd.from_pandas(discrete, 3)))).score(discrete) < 0
    assert found.score(frame, sample_weight=frame.w) == pytest.approx(expected.score(data, sample_weight=data.w))


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("pass_cells", [summing.PASS_CELLS, 3000])
@pytest.mark.parametrize("kind", [INFORMATION, BDEU])
def test_summed_counts_measure_as_rows_do(workers, monkeypatch, weighted, pass_cells, kind):
    monkeypatch.setattr(summing, "PASS_CELLS", pass_cells)
    r, states = np.random.default_rng(0), np.array([2, 3, 4, 5, 3, 19, 19, 19, 19, 19])
    codes = r.integers(0, (states + (np.arange(10) % 3 == 1))[:, None], (10, 4000))
    weights = r.integers(1, 9, 4000) * 1.0 if weighted else None
    data = pd.DataFrame(codes.T).mask(states == codes.T).assign(**{"_weight": weights} if weighted else {})
    table, whole = spread(split(data, [0, 3, 1500]), workers).table, table_of(codes, states, weights)
    for bases, extras in (([[], [1], [2, 3, 5], [1, 5, 6, 7, 8]], [4, 9, 10]), ([[1, 2], [2, 3]] * 9, [4, 10])):
        owners = np.arange(len(bases)).repeat(len(extras))
        batch = requests(np.zeros(len(bases)), padded(bases), np.tile(extras, len(bases)), owners)
        measure = new_measure(whole, kind, 10)
        assert (measure_all(table, batch, measure, workers) == measure_all(whole, batch, measure, workers)).all()


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("columns", [3, 14])
def test_the_samples_are_those_of_memory(discrete, workers, monkeypatch, weighted, columns):
    monkeypatch.setattr(spread_keys, "_FIRST_BITS", 3)  # so that ranges are split again
    data = discrete.iloc[:, :columns].assign(**{"_weight": 1 + np.arange(ROWS) % 40} if weighted else {})
    options = {"weight_kind": "counts"}
    found, expected = (
        excerpt_of(Sample(dataset.table), workers)
        for dataset in (
            spread(split(data, [0, 9, 900]), workers, **options),
            read_dataset(data, workers, None, **options),
        )
    )
    assert len(found.samples) == 2 and all(map(np.array_equal, found.repeats, expected.repeats))
    assert all(np.array_equal(a.codes, b.codes) for a, b in zip(found.samples, expected.samples, strict=True))


def test_columns_are_read_as_in_memory(workers):
    r, row = np.random.default_rng(0), np.arange(ROWS)
    data = pd.DataFrame(
        {
            "spelt": np.where(row < 30, r.choice(["Cat ", "cat", "?"], ROWS), r.choice(["CAT", "dog"], ROWS)),
            "category": pd.Categorical(np.where(row < 6000, "z", "a"), ["z", "unused", "a"], ordered=True),
            "late_gaps": np.where(row < 11_000, row % 3, np.nan),
            "many_states_in_all": row // 400,
            "postcode": [f"0{number}" for number in r.integers(100, 400, ROWS)],
            "price": [f"${number:,.2f}" for number in r.uniform(0, 5000, ROWS)],
            "day": (pd.Timestamp("2021-01-01") + pd.to_timedelta(row // 100, "D")).strftime("%Y-%m-%d"),
            "rarely_paid": np.where(row % 100 == 0, r.random(ROWS), 0),
            "id": row,
            "name": [f"n{number}" for number in row],
            "empty": np.nan,
            "declared": row % 100,
            "named": row % 5,
            ("a", 1): pd.array(row % 2 == 0, "boolean"),
        }
    )
    data.iloc[4000:4010] = None
    options = {"state_names": {"declared": list(range(101))}, "measurements": ["named"]}
    with pytest.warns(UserWarning) as caught:
        found, expected = (
            spread(split(data, [0, 20, 4000, 4010, 9000]), workers, **options),
            read_dataset(data, workers, None, **options),
        )
    assert len(caught) == 2 and str(caught[0].message) == str(caught[1].message)
    for name in ("labels", "states", "categories", "ignored", "scales"):
        assert getattr(found, name) == getattr(expected, name)
    assert found.table.totals.tolist() == expected.table.totals.tolist() and len(found.scales) == 5
    for v, values in found.drawn.values.items():
        assert np.isin(values, expected.values[v]).all()


def test_categories_that_differ_between_partitions(discrete):
    pieces = [rows.astype({"v03": "category"}) for _, rows in discrete.groupby("v03", sort=False)]
    frame = dd.from_map(pd.DataFrame, pieces, meta=dd.utils.clear_known_categories(pieces[0].iloc[:0]))
    dag = nx.DiGraph([("v03", "v00")])
    assert_same_tables(fit_parameters(dag, frame), fit_parameters(dag, frame.compute()))


def test_copied_rows_are_discounted():
    data = pd.concat([random_network(25, 1300, 2)[1]] * 4, ignore_index=True)
    frame = split(data, [1300, 3000])
    search = HybridSearch(frame)
    dag = search.estimate()
    assert arc_strengths(dag) == arc_strengths(hybrid(data)) and search.summary().rows == pytest.approx(1300, rel=0.1)
    assert_same_tables(fit_parameters(dag, frame), fit_parameters(dag, data))


@pytest.mark.parametrize("kind", ["counts", "survey"])
def test_weights(discrete, kind):
    r = np.random.default_rng(0)
    weights = r.integers(0, 40, ROWS) if kind == "counts" else r.lognormal(0, 1, ROWS) * 1e200
    weights[:100] = 0  # a whole partition, with the only row of a state
    data = discrete.assign(_weight=weights)
    frame = split(data, [100, 7000])
    for estimator in (HybridSearch, ChowLiuTree):
        dag = learn(estimator, frame, weight_kind=kind)
        assert arc_strengths(dag) == pytest.approx(arc_strengths(learn(estimator, data, weight_kind=kind)))
    assert_same_tables(fit_parameters(dag, frame, weight_kind=kind), fit_parameters(dag, data, weight_kind=kind), 1e-9)


@pytest.mark.parametrize("weighted", [False, True])
def test_gaps(discrete, weighted, monkeypatch):
    monkeypatch.setattr("pgmpy_hybrid.partitions.drawing._MOST_ROWS", 600)
    data = (
        with_holes(discrete, 0.1)
        .sort_values("v00")
        .assign(**{"_weight": np.arange(ROWS) % 2 + 0.5} if weighted else {})
    )
    frame, search = split(data, [0, 1, 5000]), HybridSearch(data)
    dag = hybrid(frame)
    assert {"cause", "weak"} in skeleton(dag)
    assert search.description_length(dag) <= search.description_length(search.estimate()) + 10
    assert HybridSearch(frame).description_length(dag) == pytest.approx(search.description_length(dag))
    assert_same_tables(fit_parameters(dag, frame), fit_parameters(dag, data), 1e-4)


@pytest.mark.parametrize(("gaps", "weighted"), [(0, False), (0, True), (0.1, False), (0.1, True)])
def test_measurements(mixed, gaps, weighted, monkeypatch):
    monkeypatch.setattr("pgmpy_hybrid.partitions.drawing._MOST_ROWS", 3000)
    data = with_holes(mixed, gaps).assign(**{"_weight": np.arange(ROWS) % 2 + 0.5} if weighted else {})
    frame = split(data.sort_values("x"), [0, 1, 5000, 11_900])
    search, expected = HybridSearch(frame), HybridSearch(data)
    dag = search.estimate()
    assert skeleton(dag) == skeleton(tree(frame, "forest")) == MIXED
    assert arc_strengths(dag)["group", "y"] == pytest.approx(arc_strengths(expected.estimate())["group", "y"], rel=0.03)
    assert search.summary().rows == pytest.approx(expected.summary().rows)
    assert skeleton(search.build_skeleton()[0]) == skeleton(expected.build_skeleton()[0])
    network = fit_parameters(dag, frame)
    assert network.sample_size == pytest.approx(expected.summary().rows)
    errors = [
        (net.predict(mixed.drop(columns="y")[:2000]).y - mixed.y).std() for net in (network, fit_parameters(dag, data))
    ]
    assert errors[0] < 1.02 * errors[1]


def test_moments_are_those_of_all_rows(mixed):
    """With every row drawn, the forms are the same too, and so are the figures."""
    data = with_holes(mixed, 0.1)
    for rows in (mixed, data):
        found, expected = ChowLiuTree(split(rows, [0, 7, 5000])), ChowLiuTree(rows)
        for pair in (("x", "y"), ("group", "y"), ("x", "skewed")):
            assert found.mutual_info(*pair) == pytest.approx(expected.mutual_info(*pair), rel=1e-4)


def test_a_measurement_that_the_sample_nearly_misses(mixed, monkeypatch):
    monkeypatch.setattr("pgmpy_hybrid.partitions.drawing._MOST_ROWS", 100)
    row = np.arange(ROWS)
    frame = split(mixed[["x", "y"]].assign(sparse=mixed.x.where(row < 25), zeros=mixed.y.where(row < 25, 0)), [6000])
    network = fit_parameters(hybrid(frame), frame)
    assert {"x", "y"} in skeleton(network) and len(network.cut_points["sparse"]) > 0


def test_a_small_frame_is_gathered(discrete):
    data = discrete[:500].assign(_weight=np.arange(500) % 3)
    assert arc_strengths(hybrid(split(data, [0, 100]), scoring_method="bic-d")) == arc_strengths(
        hybrid(data, scoring_method="bic-d")
    )
    for frame, message in ((data[:0], "no rows"), (data.assign(_weight=0), "zero for every row")):
        with pytest.raises(ValueError, match=message):
            hybrid(split(frame, [0]))


def test_rows_are_answered_lazily(mixed):
    network, read = fit_parameters(nx.DiGraph(sorted(map(sorted, MIXED))), mixed), []
    data = mixed.drop(columns="noise")[:900].assign(x=mixed.x.where(mixed.index > 50))

    def noted(rows):
        read.append(len(rows))
        return rows

    for columns, methods in (
        (["flag", "y"], ["predict", "predict_probability"]),
        ([], ["predict", "score_samples", "transform"]),
    ):
        rows = data.drop(columns=columns)
        frame = split(rows, [0, 100]).map_partitions(noted, meta=rows[:0])
        for method in methods:
            copy, expected = network.copy(), getattr(network, method)(rows)
            lazy = getattr(copy, method)(frame)
            copy.remove_node("when")
            assert not read
            assert (lazy.dtypes == expected.dtypes).all() if expected.ndim == 2 else lazy.name == expected.name
            assert lazy.compute().equals(expected)
            read.clear()
    twice = split(pd.concat([data[["x"]]] * 2), [900])
    drawn = network.predict(twice, stochastic=True, seed=1).compute().flag.to_numpy()
    assert (drawn == network.predict(twice, stochastic=True, seed=1).compute().flag).all() and (
        drawn[:900] != drawn[900:]
    ).any()
    with pytest.raises(ValueError, match="not in the model"):
        network.score_samples(split(mixed, [10]))


@pytest.mark.parametrize("learner", [None, causal_discovery.HybridSearch(), causal_discovery.ChowLiuTree("tan")])
def test_the_classifier(discrete, learner):
    data = discrete.assign(spaced=np.arange(ROWS) // 3000 * 10) if learner is None else discrete
    frame = split(data.sort_values("v03"), [0, 1, 7000])
    X, y = frame.drop(columns="v03"), frame.v03
    found, expected = NetworkClassifier(learner).fit(X, y), NetworkClassifier(learner).fit(X.compute(), y.compute())
    assert_same_tables(found.network_, expected.network_)
    assert found.predict_proba(X).compute().tolist() == expected.predict_proba(X.compute()).tolist()
    assert found.predict(X).compute().tolist() == expected.predict(X.compute()).tolist()
    assert found.score(X, y, frame.cause) == pytest.approx(
        expected.score(X.compute(), y.compute(), frame.cause.compute())
    )


def test_the_classifier_samples_only_the_common_classes(mixed, monkeypatch):
    X, chances = mixed[["x", "group", "noise"]], 1 / (1 + np.exp(4.5 - 2 * mixed.x))
    y = pd.Series(np.random.default_rng(1).random(ROWS) < chances, name="rare")
    whole = NetworkClassifier().fit(X, y).predict_proba(X)[:, 1]
    monkeypatch.setattr(bounding, "_MOST_ROWS", 2000)
    frame = split(X.assign(rare=y).sort_values("x"), [10, 7000])
    found = NetworkClassifier().fit(frame[X.columns], frame.rare)
    assert_same_tables(found.network_, NetworkClassifier().fit(X, y).network_)
    sampled = found.predict_proba(X)[:, 1]
    assert sampled.mean() == pytest.approx(y.mean(), rel=0.1) and (sampled != whole).any()
    assert np.abs(sampled - chances).mean() < np.abs(whole - chances).mean() + 0.004


@both_estimators
def test_an_unreadable_partition_is_named(discrete, tmp_path, estimator):
    split(discrete, [3000, 5000, 7000, 9000]).to_parquet(tmp_path)
    frame = dd.read_parquet(tmp_path)
    (tmp_path / "part.3.parquet").write_bytes(b"not Parquet at all")
    with pytest.raises(
        (ValueError, OSError), match=r"Partition 3 of 5, data.partitions\[3\], cannot be read: .*arquet"
    ):
        estimator(frame)


def test_refusals(discrete, mixed):
    frame, late = split(discrete, [6000]), np.arange(ROWS) == 9000
    X, network = frame.drop(columns="weak"), fit_parameters(nx.DiGraph([("cause", "weak")]), discrete)
    for message, call in {
        "must be a Dask Series with the same 2 part": lambda: hybrid(frame, sample_weight=np.ones(ROWS)),
        "does not have the same rows": lambda: hybrid(frame, sample_weight=split(discrete, [5]).cause),
        "In partition 1: .* negative at row position 3000": lambda: hybrid(
            split(discrete.assign(_weight=1 - 2 * late), [6000])
        ),
        "could be counts or a survey's": lambda: hybrid(frame.assign(_weight=frame.cause + 50)),
        "'x' is infinite": lambda: hybrid(split(mixed.assign(x=mixed.x.mask(late, np.inf)), [6000])),
        "values that state_names lacks: 'rare'": lambda: hybrid(frame, state_names={"v03": ["low", "mid", "high"]}),
        "'bic-g' needs the rows in memory": lambda: hybrid(frame, scoring_method="bic-g"),
        "edge_weights_fn needs the rows in memory": lambda: tree(frame, edge_weights_fn=lambda x, y: 1),
        "interventions needs the rows in memory": lambda: HybridSearch(frame, interventions={"cause": frame.weak}),
        "must be 2-D": lambda: hybrid(frame.cause),
        "This needs the rows in memory": lambda: bootstrap(causal_discovery.ChowLiuTree(), frame),
        "pgmpy's own methods": lambda: network.fit(frame),
        "y must be a Dask Series": lambda: NetworkClassifier().fit(X, discrete.weak),
        "y is missing": lambda: NetworkClassifier().fit(X, frame.cause.mask(frame.weak)),
    }.items():
        with pytest.raises((TypeError, ValueError), match=f"(?s){message}"):
            call()
            pytest.fail(f"No refusal: {message}")


def test_dask_is_imported_only_for_a_dask_frame():
    script = "import sys, pgmpy_hybrid as p; p.ChowLiuTree([[0, 1], [1, 0]]); assert 'dask' not in sys.modules"
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize("states", [2, 20])
def test_merged_rows_are_those_of_the_same_frame_in_memory(discrete, workers, states):
    r = np.random.default_rng(0)
    frame = discrete.iloc[:, :5].assign(a=r.integers(states, size=ROWS), b=r.integers(states, size=ROWS))
    frame["_weight"] = r.integers(1, 50, ROWS)
    datasets = [read_dataset(d, workers, Progress(), weight_kind="counts") for d in (frame, split(frame, [10, 5000]))]
    tables = [dataset.table.reordered(np.roll(np.arange(7), 2)) for dataset in datasets]
    expected, found = (merged(table, workers) for table in tables)
    if states == 20:  # few rows recur
        assert expected is tables[0] and found is tables[1]
    else:
        rows = [sorted(zip(*own.codes[own.columns].tolist(), own.weights, strict=True)) for own in (found, expected)]
        assert rows[0] == rows[1] and found.unit == expected.unit and found.rows < ROWS / 10
