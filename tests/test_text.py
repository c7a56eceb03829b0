"""Text as people type it gives the clean file's result."""

import io

import numpy as np
import pandas as pd
import polars as pl
import pytest
from samples import both_estimators, hybrid, learn, noisy_chain

from pgmpy_hybrid import HybridSearch, causal_discovery

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
CLEAN = noisy_chain().map({0: "no", 1: "yes"}.get)


def states(values, dtype=object, **options):
    return HybridSearch(pd.DataFrame({"x": pd.Series(values, dtype=dtype), "y": 0}), **options).state_names["x"]


@both_estimators
@pytest.mark.parametrize("slip", [" {}".format, "{} ".format, "{}\xa0".format, str.upper, str.title])
def test_slips_give_the_clean_result(estimator, slip):
    typed = CLEAN.copy()
    typed[::5] = CLEAN[::5].map(slip)
    assert estimator(typed).state_names == estimator(CLEAN).state_names
    assert dict(learn(estimator, typed).edges) == dict(learn(estimator, CLEAN).edges)


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (["New York", "New York", "new  york", "NEW YORK "], ["New York"]),
        (["McDonald", "McDonald", "MCDONALD"], ["McDonald"]),
        (["caf\u00e9", "cafe\u0301"], ["caf\u00e9"]),
        (["low", "low", "Low.", "low\0", "\uff4c\uff4f\uff57"], ["low"]),
        (["m\u00b2", "m2"], ["m2", "m\u00b2"]),
        (["Y", "Y", "y", "N"], ["N", "Y"]),
        (["a", "", " ", "b"], ["a", "b"]),
        ([1, "1", "x"], [1, "x"]),
        (["10", "2", " "], [2, 10]),
        (["1.5", "2", " "], [1.5, 2.0]),
        (["TRUE", "TRUE ", "false"], [False, True]),
        (["1", "2"], ["1", "2"]),
        (["01", "1", " "], ["01", "1"]),
        (["-", "+", "++"], ["+", "++", "-"]),
        (["-", "x"], ["-", "x"]),
        (["EU", "NA"], ["EU", "NA"]),
        (["None", "unknown", "Na"], ["Na", "None", "unknown"]),
    ],
)
def test_the_states_of_a_column(values, expected):
    assert repr(states(values)) == repr(expected)


@pytest.mark.parametrize(
    "codes",
    [
        ["AA", "Aa", "aa"],
        ["A", "a"],
        ["AABB", "aabb"],
        ["A/A", "A/a"],
        ["CO", "Co"],
        ["xKqp", "xkQp"],
        ["B12x", "b12X"],
    ],
)
def test_codes_stay_apart(codes):
    with pytest.warns(UserWarning, match="Column 'x' keeps") as caught:
        assert states([*codes, codes[0] + " "]) == sorted(codes)
    assert caught[0].filename == __file__


def test_categories_and_declared_states_are_the_users_word():
    values = ["", "?", "Yes", "yes", "yes "]
    with pytest.warns(UserWarning, match="keeps"):
        assert states(values, "category") == states(values, state_names={"x": values}) == values
    assert states(["Yes ", "no", " "], state_names={"x": ["yes", "no"]}) == ["yes", "no"]


@pytest.mark.parametrize("marker", ["?", "n.a.", "-", " NA", "--", ".", "#DIV/0!", " n/a", "\u2013"])
@pytest.mark.parametrize("cells", [[1, 2, 3], ["YES", "NO", "MAYBE"]])
def test_markers_in_the_same_rows_make_no_arcs(marker, cells):
    clean = pd.DataFrame(np.random.default_rng(0).choice(cells, (900, 4)), columns=list("abcd"), dtype=object)
    clean.loc[::4, :"c"] = None
    marked, blank = (pd.read_csv(io.StringIO(clean.to_csv(index=False, na_rep=gap))) for gap in (marker, ""))
    with pytest.warns(UserWarning, match="as missing in 'a', 'b', 'c'.*category") as caught:
        search = HybridSearch(marked)
    assert repr(marker.strip()) in str(caught[0].message)
    assert search.state_names == HybridSearch(blank).state_names and not search.estimate().edges
    assert marker in HybridSearch(marked.astype("category")).state_names["a"]


def test_lists_of_rows_and_lazy_frames_in_both_styles():
    data = CLEAN.mask(np.random.default_rng(0).random(CLEAN.shape) < 0.1).assign(z=noisy_chain().z)
    expected, rows, lazy = hybrid(data), data.to_numpy().tolist(), pl.from_pandas(data).lazy()
    assert list(HybridSearch(rows).state_names.values()) == [["no", "yes"]] * 3 + [[0, 1]]
    assert hybrid(lazy).edges == causal_discovery.HybridSearch().fit(lazy).causal_graph_.edges == expected.edges
    named = data.set_axis(["x0", "x1", "x2", "x3"], axis=1)
    assert dict(causal_discovery.HybridSearch().fit(rows).causal_graph_.edges) == dict(hybrid(named).edges)
