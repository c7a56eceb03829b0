"""A fitted schema encodes any rows as the training rows were."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pgmpy_hybrid.data.dataset import Dataset
from pgmpy_hybrid.data.schema import Schema
from pgmpy_hybrid.runtime.workers import Workers

SCHEMA = Schema(["n", "answer", "gene"], [[3, 1, 2], ["yes", "no"], ["AA", "Aa"]])


def test_every_row_is_kept_in_order_and_what_is_unknown_has_the_last_code(workers):
    data = pd.DataFrame(
        {"other": [[]] * 5, "answer": ["no", None, " YES", "?", "maybe"], "n": [1.0, np.nan, 0, 3, 2]},
        index=[4, 4, 2, 1, 0],
    )
    codes, unseen = SCHEMA.encode(data, workers)
    assert codes.dtype == np.uint16 and codes.tolist() == [[1, 3, 3, 0, 2], [1, 2, 0, 2, 2], [2] * 5]
    assert unseen == {"n": [0], "answer": ["maybe"]}


@pytest.mark.parametrize("dtype", [int, np.uint8, float, "Int64", "category", object, str, "int64[pyarrow]"])
def test_only_values_that_occur_are_unseen(workers, dtype):
    data = pd.DataFrame({"n": [1, 7, 3, 9]}).astype(dtype)[:3]
    codes, unseen = SCHEMA.encode(data, workers)
    assert codes[0].tolist() == [1, 3, 0] and list(map(int, unseen["n"])) == [7]


def test_other_tables_and_empty_ones(workers):
    assert SCHEMA.encode(pl.DataFrame({"gene": ["Aa", None]}).lazy(), workers).codes[2].tolist() == [1, 2]
    assert SCHEMA.encode(pd.DataFrame({"n": np.empty(0, int)}), workers).codes.shape == (3, 0)
    assert SCHEMA.encode(pd.DataFrame(index=[0]), workers).codes.tolist() == [[3], [2], [2]]
    with pytest.raises(ValueError, match="'n' has unhashable"):
        SCHEMA.encode(pd.DataFrame({"n": [[1]]}), workers)


@pytest.mark.parametrize(
    ("label", "values", "code"),
    [
        ("n", [1, 1.0, np.int8(1), np.float32(1), "1", " 1.0"], 1),
        ("n", [0, 1.5, None, np.nan, pd.NA, pd.NaT, [1], ""], None),
        ("answer", ["no", "No ", "NO"], 1),
        ("gene", ["Aa", "Aa "], 1),
        ("gene", ["aa", "aA"], None),
    ],
)
def test_single_values(label, values, code):
    assert [SCHEMA.code_of(label, value) for value in values] == [code] * len(values)


def test_a_state_is_found_as_it_is_before_any_tidying():
    schema = Schema(["x"], [["yes", "Yes", "yes ", "?", "", "1"]])
    assert [schema.code_of("x", value) for value in ["yes", "Yes", "yes ", "?", "", 1.0]] == list(range(6))
    assert schema.code_of("x", "YES") is None


TYPED = [
    "yes",
    "Yes ",
    "YES",
    "no",
    "No",
    "y",
    "Y",
    "n",
    "AA",
    "Aa",
    "aa ",
    "?",
    " ",
    "-",
    "+",
    "NA",
    " NA",
    "EU",
    "true ",
]
NUMERIC = ["1", "2 ", "2.0", "2.5", 1, 7]


@pytest.mark.filterwarnings("ignore::UserWarning")
@given(st.lists(st.sampled_from([*TYPED, *NUMERIC, None]), min_size=1, max_size=9))
def test_the_training_rows_get_the_codes_that_they_were_counted_with(cells):
    data = pd.DataFrame({"x": pd.Series(cells, dtype=object), "always": 1})
    dataset = Dataset(data, Workers())
    codes, unseen = dataset.schema.encode(data, Workers())
    used = [v for v in (0, 1) if v not in dataset.ignored]  # an empty column's codes are a placeholder's
    assert codes[used].tolist() == dataset.table.codes[used].tolist() and not unseen
