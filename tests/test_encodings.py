"""Any honest encoding of the same data gives the same graph."""

import io
from decimal import Decimal

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pgmpy.causal_discovery import ExpertKnowledge
from pgmpy.models import DiscreteBayesianNetwork
from samples import CHAIN, both_estimators, hybrid, learn, random_network, skeleton, with_holes

from pgmpy_hybrid import ChowLiuTree, HybridSearch, fit_parameters

DATA = random_network(13, 700, 5)[1]


def coded(values, dtype=None):
    return lambda column: pd.Series([None if np.isnan(c) else values[int(c)] for c in column], dtype=dtype)


ENCODINGS = {
    "category": coded("xyz", pd.CategoricalDtype(["unused", "z", "y", "x"], ordered=True)),
    "object": coded(["no", "maybe", "yes"], object),
    "string": coded("cba", "string"),
    "arrow text": coded("cba", pd.ArrowDtype(pa.string())),
    "arrow dictionary": coded("cba", pd.ArrowDtype(pa.dictionary(pa.int8(), pa.string()))),
    "arrow integers": coded([4, 2, 9], "int64[pyarrow]"),
    "nullable": coded([-5, 2**62, 2**62 + 1], "Int64"),
    "huge": coded([2**70, -(2**70), 2**70 + 1], object),
    "floats": coded([0.25, -1.5, np.inf], float),
    "half floats": lambda column: column.astype(np.float16),
    "sparse": lambda column: column.astype(pd.SparseDtype(float)),
    "decimals": coded([Decimal("1.1"), Decimal("1.2"), Decimal(3)], object),
    "dates": coded(pd.date_range("2020-01-01", periods=3), "datetime64[ns]"),
    "zoned dates": coded(pd.date_range("2020-01-01", periods=3, tz="UTC"), "datetime64[ns, UTC]"),
    "durations": coded(pd.to_timedelta([3, 1, 2], "D"), "timedelta64[ns]"),
    "intervals": coded(pd.interval_range(0, 3), "category"),
    "mixed": coded([1, "one", (1, 2)], object),
}


@both_estimators
@pytest.mark.parametrize("share", [0, 0.1])
@pytest.mark.parametrize("name", ENCODINGS)
def test_dtypes(estimator, name, share):
    plain = with_holes(DATA, share)
    data = pd.DataFrame({label: ENCODINGS[name](column) for label, column in plain.items()})
    before = data.copy(deep=True)
    found = learn(estimator, data)
    assert found.edges == learn(estimator, plain).edges
    assert fit_parameters(found, data).check_model()
    pd.testing.assert_frame_equal(data, before)


@both_estimators
@pytest.mark.parametrize(
    "convert",
    [
        lambda d: d.astype(bool),
        lambda d: d.astype("boolean"),
        lambda d: (d * 255 - 128).astype(np.int8),
        lambda d: (d - 128).astype(np.int8),
        lambda d: d.astype(np.uint64) + np.uint64(2**64 - 2),
        lambda d: d + np.iinfo(np.int64).min,
        lambda d: d.set_axis([7] * len(d)),
        lambda d: d.set_index([d.a.rename("i"), d.b.rename("j")]),
        pl.from_pandas,
        pa.Table.from_pandas,
    ],
)
def test_integer_kinds_indexes_and_other_libraries(estimator, d, convert):
    assert learn(estimator, convert(d)).edges == learn(estimator, d).edges


@pytest.mark.parametrize("table", [pa.table, pl.DataFrame])
def test_large_integers_beside_nulls_stay_apart(table):
    assert ChowLiuTree(table({"a": [2**60, 2**60 + 1, None], "b": [1, 2, 3]})).state_names["a"] == [2**60, 2**60 + 1]


def test_every_kind_of_missing_value_is_no_state():
    mixed = pd.Series(["x", None, np.nan, pd.NA, pd.NaT], dtype=object)
    arrow = pd.arrays.ArrowExtensionArray(pa.array([1.5, float("nan"), None, 1.5, 1.5], from_pandas=False))
    names = HybridSearch(pd.DataFrame({"a": mixed, "b": arrow, "c": range(5)})).state_names
    assert (names["a"], names["b"]) == (["x"], [1.5])


@both_estimators
@pytest.mark.parametrize(
    "labels",
    [range(13), range(13, 0, -1), [("t", i) for i in range(13)], [0, "1", (2, 3), 4.5, frozenset([1]), *"abcdefgh"]],
)
def test_the_nodes_are_the_very_labels(estimator, labels):
    found = learn(estimator, DATA.set_axis(list(labels), axis=1))
    assert [(type(v), v) for v in found] == [(type(v), v) for v in labels]
    names = dict(zip(DATA, labels, strict=True))
    assert set(found.edges) == {(names[a], names[b]) for a, b in learn(estimator, DATA).edges}
    assert fit_parameters(found, DATA.set_axis(list(labels), axis=1)).check_model()


@both_estimators
def test_arrays(estimator):
    array = DATA.to_numpy()
    array.flags.writeable = False
    assert learn(estimator, array).edges == learn(estimator, pd.DataFrame(array)).edges


@both_estimators
@pytest.mark.parametrize("seed", range(4))
def test_any_order_of_rows_and_columns_and_any_threads(estimator, seed):
    data = random_network(30, 3000, seed)[1]
    data = data.assign(copy=data.v00, again=data.v00)
    shuffled = data.sample(frac=1, random_state=seed).sample(frac=1, axis=1, random_state=seed)
    assert learn(estimator, data, n_jobs=1).edges == learn(estimator, shuffled, n_jobs=3).edges


@both_estimators
def test_integers_are_states(estimator):
    u = np.tile([0, 1, 2], 200)
    assert len(learn(estimator, pd.DataFrame({"u": u, "v": u == 1})).edges) == 1


@both_estimators
def test_thousands_of_categories(estimator):
    r = np.random.default_rng(0)
    city, shop = r.integers(0, 3000, (2, 60_000))
    data = pd.DataFrame({"city": city, "shop": shop, "region": city % 7, "open": shop % 2}).astype(str).radd("s")
    assert skeleton(learn(estimator, data)) >= {frozenset(("city", "region")), frozenset(("shop", "open"))}


def test_declared_states_count_as_in_pgmpy(d):
    search = HybridSearch(d, state_names={"a": [2, 1, 0], "elsewhere": [1]})
    assert search.state_names["a"] == [2, 1, 0]
    dag = nx.DiGraph([("a", "b")])
    extra = search.description_length(dag, "aic-d") - HybridSearch(d).description_length(dag, "aic-d")
    assert extra == pytest.approx(2 / np.log(2))


@pytest.mark.parametrize(
    "untidy",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text + ",,,\n,,,\n\n",
        lambda text: text.replace("1", "1.0"),
        lambda text: text.replace("1", "TRUE").replace("0", "FALSE") + ",,,\n",
    ],
)
def test_frames_from_untidy_files(d, untidy):
    assert hybrid(pd.read_csv(io.StringIO(untidy(d.to_csv(index=False))))).edges == hybrid(d).edges


def test_one_row_one_column_and_constants(d):
    for data in (d[:1], d[["a"]], d * 0):
        assert list(hybrid(data)) == list(data) and not hybrid(data).edges
        assert nx.is_arborescence(learn(ChowLiuTree, data))
    assert skeleton(hybrid(d.assign(z=1))) == CHAIN


CELLS = [st.integers(-2, 2), st.booleans(), st.sampled_from("abc"), st.floats(), st.integers(), st.just([1])]


@st.composite
def frames(draw):
    rows = draw(st.sampled_from([0, 1, 2, 9, 30]))
    kinds = draw(st.lists(st.sampled_from(CELLS[:3] * 6 + CELLS), max_size=13))
    cells = [st.one_of(kind, st.none()) if draw(st.integers(0, 4)) == 0 else kind for kind in kinds]
    return pd.DataFrame({f"c{i}": draw(st.lists(cell, min_size=rows, max_size=rows)) for i, cell in enumerate(cells)})


ARCS = st.lists(st.tuples(*[st.sampled_from(["c0", "c1", "c2", "c3"])] * 2), max_size=2)


@both_estimators
@given(data=frames(), forbidden=ARCS, required=ARCS, weighted=st.booleans())
def test_any_frame_gives_a_dag_that_fits_or_a_clear_error(estimator, data, forbidden, required, weighted):
    weights = np.arange(len(data)) % 3 * 1.5 if weighted else None
    try:
        dag = learn(estimator, data, expert_knowledge=ExpertKnowledge(forbidden, required), sample_weight=weights)
    except ValueError as error:
        assert str(error).startswith(
            ("data has no", "These columns", "expert_knowledge", "required_edges names", "No tree", "sample_weight is")
        )
        return
    assert nx.is_directed_acyclic_graph(dag) and list(dag) == list(data)
    assert fit_parameters(dag, data, sample_weight=weights).check_model()
    if data.notna().all(axis=None) and data.select_dtypes(float).empty:
        assert DiscreteBayesianNetwork(dag).fit(data).check_model()
