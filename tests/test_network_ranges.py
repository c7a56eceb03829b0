"""Ranges of measurements: their cuts and names, and raw values in a network with given tables."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest

from pgmpy_hybrid import Network
from pgmpy_hybrid.data.scales import Scale
from pgmpy_hybrid.data.schema import Schema
from pgmpy_hybrid.measurements.ranks import Ranked
from pgmpy_hybrid.network.assemble import new_network
from pgmpy_hybrid.network.naming import new_ranges

DAYS = pd.to_datetime(["2019-11-20", "2020-01-05", "2020-03-02", "2020-03-03 10:00"], format="ISO8601")


def ranges_of(values, levels, scale=None):
    scale = scale or Scale()
    return new_ranges(Ranked(scale.numbers(values)), levels, scale)


@pytest.mark.parametrize(
    ("values", "scale", "names"),
    [
        ([31, 42, 57, 63], Scale(), "under_40 40_to_49 50_to_59 60_or_more"),
        ([0, 1, 2, 17], Scale(), "under_1 1 2_to_9 10_or_more"),
        ([-0.71, -0.12, 0.26, 0.31], Scale(), "under_-0.5 -0.5_to_0 0_to_0.3 0.3_or_more"),
        (
            DAYS,
            Scale("date"),
            "before_2020-01-01 2020-01-01_to_2020-03-01 2020-03-01_to_2020-03-03 2020-03-03_or_later",
        ),
        (pd.to_timedelta(["50s", "80s", "7h", "12D"]), Scale("duration"), "under_1m 1m_to_6h 6h_to_10d 10d_or_more"),
    ],
)
def test_names(values, scale, names):
    assert ranges_of(values, [1, 2, 3], scale).names == tuple(names.split())


@pytest.mark.parametrize("seed", range(30))
def test_round_cuts_part_the_rows_as_their_levels_do(seed):
    random = np.random.default_rng(seed)
    scale = [Scale(), Scale(origin=10**15), Scale("date", timezone="Europe/Paris"), Scale("duration")][seed % 4]
    size = 10.0 ** (random.integers(-30, 30) if scale == Scale() else random.integers(-2, 9))
    column = Ranked(np.append(random.normal(size=50) * size, np.nan))
    levels = np.sort(random.choice(np.arange(1, 50), 8, replace=False))
    ranges = new_ranges(column, levels, scale)
    assert (ranges.codes(np.append(column.distinct, np.nan)[column.levels]) == column.codes(levels)).all()
    assert [ranges.code_of(name) for name in ranges.names] == ranges.codes(ranges.means).tolist() == list(range(9))


@pytest.fixture
def model():
    ranges = {"age": ranges_of([31, 42, 57, 63], [1, 3]), "day": ranges_of(DAYS, [1], Scale("date"))}
    schema = Schema(["ill", "day", "age"], [["no", "yes"], [], []], ranges)
    risk = np.array([[0.1, 0.2, 0.3], [0.4, 0.5, 0.6]])
    tables = [np.stack([1 - risk, risk], axis=-1), np.array([0.25, 0.75]), np.array([0.25, 0.5, 0.25])]
    return new_network(nx.DiGraph([("age", "ill"), ("day", "ill")]), schema, tables, [(1, 2), (), ()])


def test_raw_values_and_names_are_evidence(model):
    assert model.cut_points == {"age": [40, 60], "day": [pd.Timestamp("2020-01-01")]}
    for age, risk in [(-5, 0.4), (39.9, 0.4), (40, 0.5), (" 59 ", 0.5), ("40_to_59", 0.5), (60, 0.6), (1e9, 0.6)]:
        assert model.query("ill", {"age": age}, do={"day": "2031-05-06"})["yes"] == pytest.approx(risk)
    with pytest.raises(ValueError, match="'old', but it takes a number or"):
        model.query("ill", {"age": "old"})


def test_transform(model):
    rows = pd.DataFrame({"age": ["70", "?", "under_40", "old"], "day": DAYS}, index=[3, 3, 1, 0])
    with pytest.warns(UserWarning, match="'age' has .*'old'"):
        found = model.transform(rows)
    assert found.age.cat.codes.tolist() == [2, -1, 0, -1] and found.day.cat.codes.tolist() == [0, 1, 1, 1]
    assert found.index.equals(rows.index) and model.transform(found).equals(found)
    assert model.predict_probability(found).ill_yes.tolist() == pytest.approx([0.3, 0.5, 0.4, 0.5])


def test_files_keep_the_ranges(model, tmp_path):
    model.save(tmp_path / "model.json")
    assert Network.load(tmp_path / "model.json")._ranges == model._ranges == model.copy()._ranges
