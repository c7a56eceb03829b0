import datetime
import json
from decimal import Decimal
from enum import Enum
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from networks import random_model
from pgmpy.causal_discovery import ExpertKnowledge
from pgmpy.models import DiscreteBayesianNetwork
from samples import hybrid

from pgmpy_hybrid import Network, fit_parameters

VERSION_1 = Path(__file__).parent / "network_version_1.json"
STAMPS = pd.to_datetime(["2020-01-01", "2020-07-01"])
STATES = [
    [1, 3],
    [False, True],
    [0.5, float("inf")],
    ["1", 1],
    ["a b", 'c,"é\n'],
    [(1, "x"), (2, ("y", 2.5))],
    [b"a", frozenset([1, 2])],
    [Decimal("1.10"), datetime.time(3, 4)],
    [datetime.date(2020, 1, 1), datetime.timedelta(1, 2, 3)],
    list(pd.qcut([0.1, 0.7, 2.3], 2).categories),
    list(pd.interval_range(STAMPS[0], periods=2)),
    list(STAMPS),
    list(STAMPS.tz_localize("Europe/Paris")),
    list(STAMPS.to_period("Q")),
    list(STAMPS - STAMPS[0]),
]


def with_states(d, states, label="a"):
    data = pd.DataFrame({0: d.a.map(dict(enumerate(states)).get), 1: d.b.map({0: "no", 1: "yes"})})
    data.columns = pd.Index([label, "b"], dtype=object, tupleize_cols=False)
    return fit_parameters(Network([(label, "b")]), data, state_names={label: states})


@pytest.mark.parametrize("states", STATES, ids=repr)
def test_labels_and_states_keep_their_types(d, tmp_path, states):
    model = with_states(d, states, label=states[1])
    model.save(tmp_path / "m.json")
    loaded = Network.load(tmp_path / "m.json")
    assert repr(loaded.states) == repr(model.states)
    assert loaded.query("b", {states[1]: states[0]}).equals(model.query("b", {states[1]: states[0]}))


def test_everything_is_kept(d, tmp_path):
    dag = hybrid(d, expert_knowledge=ExpertKnowledge(temporal_order=[["a"], ["b"]]))
    model = fit_parameters(dag, d)
    assert dict(model.edges) == dict(dag.edges) and dict(model.nodes) == dict(dag.nodes) and model.graph == dag.graph
    model.latents = {"z"}
    model.save(str(tmp_path / "model"), "json")
    loaded = Network.load(str(tmp_path / "model"), "json")
    assert dict(loaded.edges) == dict(dag.edges) and loaded.edges["a", "b"]["fixed"] and loaded.graph["strength"]
    assert list(loaded.nodes(data=True)) == list(model.nodes(data=True)) and loaded.latents == {"z"}
    assert loaded.effects("c").equals(model.effects("c")) and loaded.sample_size == 600


def test_version_1_still_loads():
    model = Network.load(VERSION_1)
    assert model.states == {"dose": [pd.Interval(0, 1), pd.Interval(1, 2)], ("ill", 1): [False, True], 3: [1, 2]}
    assert model.query(("ill", 1), {"dose": pd.Interval(1, 2)})[True] == pytest.approx(0.85, abs=0.03)
    assert model.edges["dose", ("ill", 1)] == {"weight": 1, "strength": 0.4, "fixed": True}
    assert model.effects(("ill", 1)).notna().all(axis=None)


def changed(**fields):
    document = json.loads(VERSION_1.read_text())
    document["variables"][1].update(fields)
    return json.dumps(document)


@pytest.mark.parametrize(
    "damage",
    [
        lambda: VERSION_1.read_text()[:300],
        lambda: "",
        lambda: "[1]",
        lambda: '{"format": "pgmpy_hybrid.Network", "version": 1}',
        lambda: changed(table=[0.5, 0.5]),
        lambda: changed(table=[0.9, 0.9, 0.5, 0.5]),
        lambda: changed(table=[1.5, -0.5, 0.5, 0.5]),
        lambda: changed(parents=[-1]),
        lambda: changed(parents=[1]),
        lambda: changed(label="dose"),
        lambda: changed(states=[1, 1]),
        lambda: changed(states=[{"eval": ["1"]}, 2]),
        lambda: changed(concentration=[-1, 5]),
    ],
)
def test_a_damaged_file(tmp_path, damage):
    (tmp_path / "m.json").write_text(damage())
    with pytest.raises(ValueError, match=r"m\.json is damaged"):
        Network.load(tmp_path / "m.json")


def test_a_newer_version(tmp_path):
    (tmp_path / "m.json").write_text('{"format": "pgmpy_hybrid.Network", "version": 2}')
    with pytest.raises(ValueError, match=r"version 2.*Upgrade"):
        Network.load(tmp_path / "m.json")


def test_a_failed_save_leaves_the_old_file(d, tmp_path, monkeypatch):
    def fill_the_disk(path, text, **_):
        path.write_bytes(text[:10].encode())
        raise OSError("No space left")

    (tmp_path / "m.json").write_text("old")
    with pytest.raises(ValueError, match="no form for a Colour"):
        with_states(d, list(Enum("Colour", "red blue"))).save(tmp_path / "m.json")
    monkeypatch.setattr(Path, "write_text", fill_the_disk)
    with pytest.raises(OSError, match="No space"):
        with_states(d, [0, 1]).save(tmp_path / "m.json")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize("filetype", ["bif", "xmlbif", "xdsl", "net"])
def test_plain_words_go_through_pgmpy_formats(tmp_path, filetype):
    model = random_model(4, 1, states=(2, 3))
    model.save(tmp_path / f"m.{filetype}")
    loaded = Network.load(tmp_path / f"m.{filetype}")
    for v in model:
        assert loaded.query(v, {"v0": "s1"}).to_dict() == pytest.approx(
            model.query(v, {"v0": "s1"}).to_dict(), abs=1e-3
        )


@pytest.mark.parametrize("filetype", ["bif", "xmlbif", "xdsl", "net", "uai"])
@pytest.mark.parametrize(
    ("label", "states"), [("a", STATES[9]), ("a", ["x y", "z"]), ("a", ["x,y", "z"]), ("a a", ["x", "y"]), (1, [1, 2])]
)
@pytest.mark.filterwarnings("ignore:BIF holds")
def test_pgmpy_formats_load_the_same_or_are_refused(d, tmp_path, filetype, label, states):
    model, path = with_states(d, states, label), tmp_path / f"m.{filetype}"
    try:
        model.save(path)
    except ValueError as error:
        assert "'m.json'" in str(error) and not list(tmp_path.iterdir())
    else:
        assert Network.load(path).states == model.states


@pytest.mark.parametrize("states", [[1, 2], [False, True]])
def test_bif_gives_the_same_answers_for_states_that_are_not_text(d, tmp_path, states):
    model = with_states(d, states)
    with pytest.warns(UserWarning, match="BIF holds states as text"):
        model.save(tmp_path / "m.bif")
    loaded = Network.load(tmp_path / "m.bif")
    assert repr(loaded.states["a"]) == repr(states)
    assert np.allclose(loaded.query("b", {"a": states[0]}), model.query("b", {"a": states[0]}))


def test_files_that_pgmpy_saved_load_as_in_pgmpy(d, tmp_path):
    path = str(tmp_path / "m.bif")
    DiscreteBayesianNetwork.save(with_states(d, [1, 2]), path)
    assert (
        Network.load(path).states == DiscreteBayesianNetwork.load(path).states == {"a": ["1", "2"], "b": ["no", "yes"]}
    )
    assert Network.load(path).query("a", {"a": 1})["1"] == 1
