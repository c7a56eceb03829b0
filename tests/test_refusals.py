"""Data that cannot be used is refused with its cause."""

import io

import numpy as np
import pandas as pd
import pytest

from pgmpy_hybrid import HybridSearch

ROWS = np.arange(600)


def test_categorical_numbers_and_tables_of_counts_pass(d):
    assert len(HybridSearch(d.assign(x=pd.Categorical(ROWS % 150 + 0.5))).state_names["x"]) == 150
    assert len(HybridSearch(pd.DataFrame({"x": [f"s{i}" for i in range(30)], "_weight": 50})).state_names["x"]) == 30


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda d: d.set_axis(list("aabb"), axis=1), "duplicate column labels: 'a', 'b'"),
        (lambda d: d.set_axis(["a", None, "c", "d"], axis=1), "positions 1 have a missing label"),
        (lambda d: d.assign(x=[[1]] * 600, y=[{}] * 600), "(?s)'x' has unhashable.*'y' has unhashable"),
        (lambda d: d * np.nan, "'a', 'b', 'c', 'z' are wholly empty"),
        (lambda d: d[:0], "no rows"),
        (lambda d: d[[]], "no columns"),
        (lambda d: d.a.to_numpy(), "2-D"),
        (lambda d: "data.csv", "data must be a pandas DataFrame"),
        (lambda d: np.broadcast_to(np.int8(0), (2 * 10**9, 2)), "rows; the limit"),
        (lambda d: np.broadcast_to(np.int8(0), (2, 10**6)), "columns; the limit"),
        (lambda d: np.broadcast_to(np.int8(0), (10**8, 10**3)), "cells; the limit"),
        (lambda d: pd.DataFrame({"x": pd.Categorical(np.arange(210_000) // 3)}), "70,000 distinct values; the limit"),
        (lambda d: pd.read_csv(io.StringIO(d.to_csv(sep=";"))), "Pass sep"),
        (lambda d: pd.read_csv(io.StringIO(d.to_csv(sep=";", index=False))), "Pass sep"),
        (lambda d: pd.read_csv(io.StringIO("sep=,\n" + d.to_csv(index=False))), "skiprows=1"),
        (lambda d: pd.read_csv(io.StringIO("Survey,,,\n" + d.to_csv(index=False))), "skiprows"),
        (lambda d: pd.read_csv(io.StringIO(d.to_csv(index=False) * 2)), "header"),
        (lambda d: pd.read_csv(io.StringIO(d.to_csv(sep="\t", index=False))), "Pass sep"),
    ],
)
def test_wrong_shapes(d, make, message):
    with pytest.raises((ValueError, TypeError), match=message):
        HybridSearch(make(d))


@pytest.mark.parametrize(
    ("names", "message"),
    [
        ({"a": [0]}, "'a' has values that state_names lacks: 1"),
        ({"a": [0, 1, 1]}, "distinct"),
        ({"a": 2}, "list"),
        ([0], "dict"),
    ],
)
def test_wrong_state_names(d, names, message):
    with pytest.raises((ValueError, TypeError), match=message):
        HybridSearch(d, state_names=names)


@pytest.mark.parametrize(
    ("spoil", "option", "remedy"),
    [
        (lambda head, rows, d: "Survey\n" + head + rows, "skiprows", 1),
        (lambda head, rows, d: "Survey, 2020\n" + head + rows, "skiprows", 1),
        (lambda head, rows, d: head + "kg,cm,,%\n" + rows, "skiprows", [1]),
        (lambda head, rows, d: head + "(n),-,-,-\n" + rows, "skiprows", [1]),
        (lambda head, rows, d: head + rows + ",".join(map(str, d.sum())), "skipfooter", 1),
        (lambda head, rows, d: head + rows + "Total,1,1,0", "skipfooter", 1),
        (lambda head, rows, d: head + rows + "Mean,0.5,0.4,0.5\n,,,", "skipfooter", 2),
        (lambda head, rows, d: head + rows + "Source: our survey", "skipfooter", 1),
    ],
)
def test_rows_that_are_no_observations_are_named_with_a_remedy_that_works(d, spoil, option, remedy):
    text = spoil(*d.to_csv(index=False).partition("\n")[::2], d).replace("a,b,c,z", "a,b,c,z\n")
    with pytest.raises(ValueError, match=f"Pass {option}"):
        HybridSearch(pd.read_csv(io.StringIO(text)))
    pd.testing.assert_frame_equal(pd.read_csv(io.StringIO(text), engine="python", **{option: remedy}), d)


def test_a_title_above_two_columns(d):
    with pytest.raises(ValueError, match="'a', 'b', looks like the header"):
        HybridSearch(pd.read_csv(io.StringIO("Survey\n" + d[["a", "b"]].to_csv(index=False))))


@pytest.mark.parametrize("seed", range(20))
def test_rare_values_in_sorted_rows_are_observations(seed):
    r = np.random.default_rng(seed)
    data = pd.DataFrame(r.geometric(0.5, (300, 3)), columns=list("abc")).sort_values(list("abc"))
    assert HybridSearch(data.assign(copy=data.a)).variables
    assert HybridSearch(data.astype(str).radd("s").mask(r.random((300, 3)) < 0.3)).variables
