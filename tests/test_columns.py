"""What each column is taken for: states, a measurement, or nothing to learn from."""

import dataclasses
import datetime as dt
import io
import json
import math
import warnings
from decimal import Decimal

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pgmpy.causal_discovery import HillClimbSearch
from pgmpy.estimators import ExpertKnowledge
from pgmpy.models import LinearGaussianBayesianNetwork
from pgmpy.structure_score import BICGauss, get_scoring_method
from samples import CHAIN, both_estimators, hybrid, learn, noisy_chain, skeleton, tree

from pgmpy_hybrid import ChowLiuTree, HybridSearch, bootstrap, causal_discovery, fit_parameters
from pgmpy_hybrid.data.columns import distinct_cells
from pgmpy_hybrid.data.dataset import Dataset
from pgmpy_hybrid.data.scales import Scale
from pgmpy_hybrid.resampling.resamples import Rows
from pgmpy_hybrid.runtime.workers import Workers

pytestmark = pytest.mark.filterwarnings("ignore:(Left as isolated|Read .* as missing)")
ROWS = np.arange(600)
N = (np.random.default_rng(5).normal(30, 9, 600) + 25 * noisy_chain().c.to_numpy()).round().clip(1).astype(np.int64)
DAYS = pd.Series(pd.Timestamp("2020-02-10") + pd.to_timedelta(N, "D"))
SPANS = pd.Series(pd.to_timedelta(N, "min"))
DAY = 86_400


def read(x, **options):
    """The data set whose variable 0 is x."""
    return Dataset(pd.DataFrame({"x": x}).join(noisy_chain(len(x))), Workers(), **options)


def kind(x, **options):
    dataset = read(x, **options)
    return "measurement" if 0 in dataset.values else "ignored" if 0 in dataset.ignored else "states"


def written(form, numbers=N, swap=False):
    texts = pd.Series([form.format(number) for number in numbers])
    return texts.str.translate(str.maketrans(".,", ",.")) if swap else texts


def mixed(rows=600):
    """a - b - c - t - u, and an unrelated z."""
    data, r = noisy_chain(rows), np.random.default_rng(3)
    data["t"] = 2 * data.c + r.normal(size=rows)
    return data.assign(u=data.t + r.normal(size=rows))


MIXED = CHAIN | {frozenset("ct"), frozenset("tu")}
NUMBER_TYPES = ["uint8", "int64", "float16", "float32", "Int16", "Float64", "int32[pyarrow]", "double[pyarrow]"]
# Each column, and the step that one unit of N is in its floats.
SPELLINGS = {
    **{dtype: (pd.Series(N).astype(dtype), 1) for dtype in [*NUMBER_TYPES, "object", "Sparse[int]"]},
    "big-endian": (N.astype(">f8"), 1),
    "Decimal": (pd.Series([Decimal(int(n)) / 4 for n in N]), 0.25),
    "Arrow decimal": (pd.Series([Decimal(int(n)) for n in N], dtype=pd.ArrowDtype(pa.decimal128(5, 2))), 1),
    "1e15": (N + 1e15, 1),
    "int64 far out": (N - 2**62, 1),
    "uint64 far out": (pd.array(N.astype(np.uint64) + 2**63, "UInt64"), 1),
    "Python far out": (pd.Series([int(n) + 10**30 for n in N]), 1),
    **{f"date in {unit}": (DAYS.dt.as_unit(unit), DAY) for unit in ("s", "ms", "us", "ns")},
    "nanoseconds": (pd.Series((N + 1_700_000_000_999_999_950).view("M8[ns]")), 1e-9),
    "zoned": (DAYS.dt.tz_localize("UTC").dt.tz_convert("Europe/Paris"), DAY),
    "date objects": (DAYS.dt.date, DAY),
    "zoned objects": (DAYS.dt.tz_localize("Asia/Tokyo").astype(object), DAY),
    "periods": (DAYS.dt.to_period("D"), DAY),
    "period objects": (DAYS.dt.to_period("D").astype(object), DAY),
    "Arrow dates": (DAYS.dt.date.astype("date32[pyarrow]"), DAY),
    "Arrow timestamps": (DAYS.dt.tz_localize("UTC").astype("timestamp[ms, tz=UTC][pyarrow]"), DAY),
    "durations": (SPANS, 60),
    "duration objects": (SPANS.astype(object), 60),
    "Arrow durations": (SPANS.astype("duration[ms][pyarrow]"), 60),
    "times of day": (pd.Series([dt.time(n // 60, n % 60) for n in N]), 60),
    "decimals as text": (written("{:.2f}", N / 4), 0.25),
    "padded with spaces": (written("{:5}"), 1),
    "decimal commas": (written("{:.2f}", N / 4, swap=True), 0.25),
    "thousands": (written("{:,}", N * 25), 25),
    "millions with points": (written("{:,}", N * 25_000, swap=True), 25_000),
    "thousands with spaces": (written("{:,}", N * 50).str.replace(",", "\u202f"), 50),
    "dollars": (written("${:,}", N * 1000), 1000),
    "euros": (written("{:,.2f} €", N * 50.5, swap=True), 50.5),
    "debts": (written("(${:.2f})"), -1),
    "percent": (written("{}%"), 1),
    "unit": (written("{} kg"), 1),
    "exponents": (written("{:.3e}", N / 1e7), 1e-7),
    **{
        form: (DAYS.dt.strftime(form), DAY)
        for form in ("%Y-%m-%d", "%Y-%m-%dT%H:%M:%S+02:00", "%d/%m/%Y", "%m/%d/%y %I:%M %p", "%d.%m.%Y", "%B %d, %Y")
    },
    "durations as text": (SPANS.astype(str), 60),
    "clock times": (pd.Series([f"{n // 60}:{n % 60:02}" for n in N]), 60),
}


@pytest.mark.parametrize("name", SPELLINGS)
def test_every_way_to_hold_a_measurement_gives_its_values(name):
    column, step = SPELLINGS[name]
    dataset = read(column)
    numbers, scale = dataset.values[0], dataset.scales[0]
    np.testing.assert_allclose((numbers - numbers[0]) / step, N - N[0], atol=1e-5)
    assert Scale(**json.loads(json.dumps(dataclasses.asdict(scale)))) == scale
    assert scale.numbers(column[5:9]).tolist() == numbers[5:9].tolist()
    if "far out" not in name:  # no float is such a value
        np.testing.assert_allclose(scale.numbers(scale.values(numbers)), numbers, rtol=1e-12)
    if name != "big-endian":
        with_gaps = pd.Series(column).astype(object) if name == "int64 far out" else pd.Series(column)
        gappy = read(with_gaps.where(ROWS % 9 > 0)).values[0]
        assert np.isnan(gappy).tolist() == (ROWS % 9 == 0).tolist()
        np.testing.assert_allclose((gappy - gappy[1])[ROWS % 9 > 0] / step, (N - N[1])[ROWS % 9 > 0], atol=1e-5)


@pytest.mark.parametrize("dtype", [pl.Int16, pl.Float32, pl.Decimal(9, 2), pl.Date, pl.Datetime("ns"), pl.Duration])
def test_polars_columns(d, dtype):
    data = pl.from_pandas(d.assign(x=pd.Series(N, dtype="Int64").where(ROWS > 3))).cast({"x": dtype})
    assert skeleton(hybrid(data)) == CHAIN | {frozenset("cx")} and HybridSearch(data).measurements == ["x"]


@given(st.lists(st.integers(-(10**11), 10**11), min_size=25, max_size=40, unique=True), st.booleans(), st.booleans())
def test_written_amounts_are_read_back(cents, swap, grouped):
    amounts = np.array(cents) / 100
    texts = written("{:,.2f}" if grouped else "{:.2f}", amounts, swap)
    assert read(texts, measurements=["x"]).values[0].tolist() == amounts.tolist()


def test_later_values_are_read_on_the_same_scale():
    scale = read(DAYS.dt.tz_localize("Europe/Paris")).scales[0]
    noon = pd.Timestamp("2031-01-01 12:00", tz="Europe/Paris")
    cells = [noon, "2031-01-01 12:00", "2031-01-01T11:00Z", dt.datetime(2031, 1, 1, 12), None, "?", "soon", 7]
    numbers, unread = scale.read(cells)
    assert scale.values(numbers)[:4].tolist() == [noon] * 4 and scale.values(numbers)[4:].isna().all()
    assert unread == ["soon", 7]
    numbers, unread = read(written("{} kg")).scales[0].read(["70 kg", " 70", 70, Decimal(70), "70 lb"])
    assert numbers[:4].tolist() == [70] * 4 and unread == ["70 lb"]


@pytest.mark.parametrize("marker", [" ", "?", "n.a.", "-"])
def test_a_few_markers_leave_numbers_numbers(marker):
    clean = mixed().assign(n=N).round(3)
    clean.loc[::50, ["t", "n"]] = np.nan
    spoilt = Dataset(pd.read_csv(io.StringIO(clean.to_csv(index=False, na_rep=marker))), Workers())
    np.testing.assert_array_equal(list(spoilt.values.values()), clean[["t", "u", "n"]].T)


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        (ROWS % 20 + 0.5, "states"),
        (ROWS % 21, "measurement"),
        (np.where(ROWS % 21, ROWS % 21, np.nan), "states"),
        (np.where(ROWS < 550, 0, ROWS * 1.5), "measurement"),
        (np.where(ROWS % 2, np.inf, 1), "states"),
        (pd.Categorical(N), "states"),
        (written("{}"), "states"),
        (written("{:05}"), "states"),
        (written("s{}"), "states"),
        (written("{}").mask(N == 30, "30B"), "states"),
        (written("1.{}.2"), "states"),
        (pd.Series([f"{n}-{n + 4}" for n in N]), "states"),
        (written("s{}", ROWS % 300), "states"),
        (written("s{}", ROWS % 301), "ignored"),
        (written("{:05}", ROWS), "ignored"),
        (written("{}", ROWS), "ignored"),
        (pd.Categorical(ROWS), "ignored"),
        (np.full(600, np.nan), "ignored"),
        (["?"] * 600, "ignored"),
        (pd.Categorical([None] * 600, ["u"]), "ignored"),
        (pd.Series(pd.NaT, ROWS), "ignored"),
        (pd.date_range("2020", periods=600), "measurement"),
        (written("r{}", range(70_000)), "ignored"),
    ],
)
def test_where_the_lines_are(column, expected):
    assert kind(column) == expected


@pytest.mark.parametrize("seed", range(5))
def test_row_numbers_are_told_from_distinct_whole_measurements(seed):
    r = np.random.default_rng(seed)
    for share in (1, 0.5, 0.1):
        numbers = r.permutation(int(600 / share))[:600]
        assert kind(numbers) == kind(numbers * 10 + 10**17) == kind(np.where(ROWS % 7, numbers, np.nan)) == "ignored"
    for spread in (300, 10**4, 10**5, 10**7):
        income = (r.lognormal(size=600) * spread).astype(int)
        assert kind(income) == kind(income.astype(str)) == kind(r.integers(0, spread * 2, 600)) == "measurement"


def test_a_name_settles_what_the_values_leave_open(d):
    sparse = np.random.default_rng(0).integers(0, 10**9, 600)
    names = ["id", "PassengerId", "customer_ID", "Unnamed: 0", "order no", "paid", "price index", "number of shares"]
    dataset = Dataset(d.assign(**dict.fromkeys(names, sparse), year=ROWS + 1400, store_id=N), Workers())
    assert {dataset.labels[v] for v in dataset.ignored} == set(names[:5])


def test_the_caller_has_the_last_word(d):
    for column in (ROWS, ROWS % 5, written("{:05}"), pd.Categorical(N)):
        assert kind(column, measurements=["x"]) == "measurement"
    assert kind(ROWS, state_names={"x": range(600)}) == kind(N, state_names={"x": range(200)}) == "states"
    array = d.assign(x=N).to_numpy()
    assert not HybridSearch(array).measurements and HybridSearch(array * 1.0).measurements == [4]
    for style in (causal_discovery.HybridSearch, causal_discovery.ChowLiuTree):
        assert not style(show_progress=False).fit(array)._estimator.measurements
        assert style(measurements=["x4"], show_progress=False).fit(array)._estimator.measurements == ["x4"]


@pytest.mark.parametrize(
    ("column", "options", "message"),
    [
        (np.where(ROWS == 9, -np.inf, N), {}, "'x' is infinite in 1 of its rows.*replace"),
        (written("{:.1f}").mask(ROWS == 9, "inf"), {}, "'x' is infinite"),
        (written("{:.1f}").mask(ROWS % 3 == 0, "<0.5"), {}, "holds numbers, but also '<0.5'.*na_values"),
        (written("{}").mask(ROWS == 9, "90+"), {}, r"but also '90\+'.*category"),
        (written("{:.1f}").mask(ROWS == 0, "kg"), {}, "but also 'kg'.*skiprows"),
        (written("{:.1f}").mask(ROWS == 99, "x"), {}, "header is repeated"),
        (written("{:.1f}").mask(ROWS == 9, "3,5"), {}, "but also '3,5'"),
        (written("{:,}", N + 1000), {}, "decimals or thousands"),
        (written("{:,} €", N * 20, swap=True), {}, "decimals or thousands"),
        (written("${}").mask(ROWS == 9, "€4"), {}, "several units"),
        (written("{}%").mask(ROWS == 9, "0.4"), {}, "several units"),
        (written("{} kg").mask(ROWS == 9, "4 lb"), {}, "several units"),
        ([f"{i % 12 + 1}/{i % 11 + 1}/2020" for i in ROWS], {}, "day or the month"),
        (DAYS.astype(str).mask(ROWS == 9, "soon"), {}, "holds dates, but also 'soon'.*to_datetime"),
        (DAYS.astype(str).mask(ROWS == 9, "2020-02-31"), {}, "but also '2020-02-31'"),
        (written("s{}"), {"measurements": ["x"]}, "named in measurements, but holds 's"),
        (N, {"measurements": ["X"]}, "measurements names 'X'"),
        (N, {"measurements": "x"}, "must be a list"),
        (N, {"measurements": ["x"], "state_names": {"x": range(200)}}, "both measurements and state_names"),
        (np.append(N, N.sum()), {}, "sums of 'x'.*skipfooter"),
    ],
)
def test_what_is_ambiguous_is_named_with_a_remedy(column, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        read(column, **options)


def with_useless(data):
    return data.assign(id=[f"r{i}" for i in range(len(data))], n=range(len(data)), e=np.nan)


@pytest.mark.parametrize("copies", [1, 2])
@pytest.mark.parametrize(
    "run",
    [
        hybrid,
        tree,
        lambda data: tree(data, "forest"),
        lambda data: tree(data, edge_weights_fn=lambda x, y: abs(x.astype(float).corr(y.astype(float)))),
        lambda data: tree(data, "tan", "c"),
        lambda data: tree(data, expert_knowledge=ExpertKnowledge(forbidden_edges=[("a", "b")])),
        lambda data: hybrid(data, scoring_method="bic-g"),
    ],
)
def test_identifiers_and_empty_columns_are_isolated_with_one_warning(run, copies):
    with pytest.warns(UserWarning, match="row numbers: 'id', 'n'.*empty: 'e'") as caught:
        dag = run(pd.concat([with_useless(mixed())] * copies).sample(frac=1, random_state=0))
    assert len(caught) == 1 and {"id", "n", "e"} <= set(nx.isolates(dag))
    assert skeleton(dag) == skeleton(run(pd.concat([mixed()] * copies)))


@both_estimators
def test_knowledge_of_ignored_columns(estimator, d):
    knowledge = ExpertKnowledge(forbidden_edges=[("a", "id")], temporal_order=[["id", "c"], ["b", "e"]])
    dag = learn(estimator, with_useless(d), expert_knowledge=knowledge)
    assert dag.has_edge("c", "b") and not dag.degree["id"]
    with pytest.raises(ValueError, match="required_edges names 'id'"):
        learn(estimator, with_useless(d), expert_knowledge=ExpertKnowledge(required_edges=[("id", "a")]))


def test_ignored_columns_have_no_role(d):
    with pytest.raises(ValueError, match="root_node names 'n'"):
        ChowLiuTree(with_useless(d), "n")
    with pytest.raises(ValueError, match="class_node names 'e'"):
        tree(with_useless(d), "tan", "e")
    search = HybridSearch(with_useless(d))
    assert not search.estimate(start_dag=nx.DiGraph([("id", "a")]), show_progress=False).degree["id"]
    assert "'id' looks like an identifier" in str(search.explain("a", "id"))
    assert "id" not in search.state_names
    with pytest.raises(ValueError, match="dag names 'id'"):
        search.description_length(nx.DiGraph([("id", "a")]))


def test_rows_that_hold_an_identifier_at_most_are_dropped():
    padded = Dataset(with_useless(mixed().reindex(range(-50, 650))), Workers())
    assert padded.table.rows == 600 and padded.table.is_complete
    np.testing.assert_array_equal(padded.values[4], mixed().t)


def test_too_many_measurements_are_refused():
    data = np.random.default_rng(0).normal(size=(30, 3001))
    with pytest.raises(ValueError, match="3,001 measurements and 12,004 features; the limit is 12,000"):
        HybridSearch(data)


@pytest.mark.parametrize("name", ["bic-g", "aic-g", "ll-g", "bic-cg", "aic-cg", "ll-cg"])
def test_gaussian_scores_are_pgmpys(name):
    data = mixed(200)[["c", "t", "u"]]
    if name.endswith("cg"):
        data = data.assign(c=data.c.map({0: "no", 1: "yes"}))
    search = HybridSearch(with_useless(data))
    dag = search.estimate(name, show_progress=False)
    assert skeleton(dag) >= {frozenset("ct"), frozenset("tu")}
    theirs = get_scoring_method(name, data)
    nats = sum(theirs.local_score(v, tuple(dag.pred[v])) for v in data)
    assert search.description_length(dag, name) == pytest.approx(-nats / math.log(2))


def test_a_gaussian_graph_goes_on_to_pgmpys_model():
    data = mixed()[["t", "u"]]
    dag = hybrid(data, scoring_method="bic-g", expert_knowledge=ExpertKnowledge(temporal_order=[["t"], ["u"]]))
    model = LinearGaussianBayesianNetwork(dag.edges).fit(data)
    assert model.get_cpds("u").beta[1] == pytest.approx(1, abs=0.1)
    fitted = causal_discovery.HybridSearch(BICGauss(data[:30]), show_progress=False).fit(data)
    assert fitted.summary().description_length == pytest.approx(-BICGauss(data).score(dag) / math.log(2))


def test_a_metric_gets_each_column_as_the_fit_took_it():
    data = mixed().assign(when=DAYS, town=written("s{}", ROWS % 100))
    fitted = causal_discovery.HybridSearch(show_progress=False).fit(data)
    metric = type("Rows", (), {"evaluate": lambda _, rows, graph: rows})()
    assert fitted.score(data[:15], metric=metric).select_dtypes(float).columns.tolist() == ["t", "u", "when"]
    assert fitted.score(data[:50], metric=metric).town.tolist() == data.town[:50].tolist()


def test_pgmpys_learners_get_floats_in_the_bootstrap():
    learner = HillClimbSearch(scoring_method="bic-g", show_progress=False)
    result = bootstrap(learner, with_useless(mixed(200)[["t", "u"]]), 2, n_jobs=1)
    assert skeleton(result.consensus(1)) == {frozenset("tu")}


def test_a_title_above_a_table_with_identifiers():
    with pytest.raises(ValueError, match="like a title above it"):
        HybridSearch(pd.read_csv(io.StringIO("Survey\n" + mixed().assign(id=ROWS, y="yes").to_csv(index=False))))


@pytest.mark.parametrize("style", [causal_discovery.HybridSearch, causal_discovery.ChowLiuTree])
def test_the_bootstrap_keeps_each_columns_kind(style):
    kinds = []

    class Watched(style):
        def _learn(self, *arguments, **options):
            found = super()._learn(*arguments, **options)
            kinds.append((found[0].measurements, found[0]._dataset.ignored))
            return found

    rare = np.where(ROWS < 21, ROWS + 0.5, 0.5)  # a resample has fewer than 21 values
    data = with_useless(mixed()).assign(rare=rare, few=ROWS % 5, when=DAYS.sample(frac=1, random_state=0).to_numpy())
    result = bootstrap(Watched(measurements=["few"], show_progress=False), data, 5, n_jobs=1)
    assert kinds == [(["t", "u", "rare", "few", "when"], {6, 7, 8})] * 6
    assert skeleton(result.consensus(1)) >= MIXED and not {"id", "n", "e"} & set(result.edges.source)


def test_the_bootstrap_judges_copies_by_the_measurements_too(workers):
    data = mixed()[["a", "t", "u"]]
    assert Rows.of(Dataset(data, workers), workers).worth == 1
    rows = Rows.of(Dataset(pd.concat([data, data]), workers), workers)
    drawn = rows.draw(np.random.default_rng(0))
    assert rows.worth == 0.5 and (drawn[:600] == drawn[600:]).all() and 300 < drawn[:600].sum() < 450


@given(
    cells=st.lists(st.sampled_from([0, -0.0, 1, 2, 5, 11, 12, 0.5, math.nan]), min_size=1, max_size=9),
    low=st.sampled_from([0, -7, 1990, 0.25, 2**23, 2**53 - 4]),
    dtype=st.sampled_from([np.float32, np.float64]),
)
def test_few_floats_are_read_as_the_same_cells_of_an_object_column_are(cells, low, dtype):
    frame = pd.DataFrame({"x": (np.array(cells) + low).astype(dtype), "y": 1})
    floats, objects = (Dataset(own, Workers()) for own in (frame, frame.astype(object)))
    assert [(type(state), state) for state in floats.states[0]] == [(type(state), state) for state in objects.states[0]]
    assert floats.table.codes.tolist() == objects.table.codes.tolist()


@pytest.mark.parametrize("dtype", [object, "string[python]"])
def test_recurring_objects_are_numbered_as_pandas_numbers_them(dtype):
    cells = np.array(["low", "".join("low"), "LOW ", None, np.nan, "high", 1, True, 1.0], object)
    column = pd.Series(cells[np.random.default_rng(0).integers(len(cells), size=12_000)], dtype=dtype)
    values = (column.to_numpy() if dtype is object else column.array)[::-2]
    codes, found = distinct_cells(values)
    expected, distinct = pd.factorize(values)
    assert np.array_equal(codes, expected) and repr(found) == repr(distinct.tolist())


@both_estimators
def test_a_fit_repeats_no_warning_of_the_learner(estimator, d):
    data = d.assign(id=ROWS)
    with pytest.warns(UserWarning, match="identifiers"):
        dag = learn(estimator, data)
    with warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)
        fit_parameters(dag, data)
    for graph, rows in ((nx.DiGraph(dag), data), (dag, data.assign(z=np.nan))):
        with pytest.warns(UserWarning, match="identifiers"):
            fit_parameters(graph, rows)
