"""Dask frames on a cluster of worker processes."""

import gc
import os
import pickle
import signal
import time
from itertools import count

import dask.dataframe as dd
import numpy as np
import pytest
from distributed import Client, Future, LocalCluster, wait
from samples import arc_strengths, assert_same_tables, hybrid, random_network, skeleton, split, tree, with_holes

from pgmpy_hybrid import HybridSearch, NetworkClassifier, causal_discovery, fit_parameters
from pgmpy_hybrid.runtime import progress

ROWS = 130_000  # just tall enough not to be gathered


@pytest.fixture(scope="module")
def cluster():
    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0") as cluster:
        yield cluster


@pytest.fixture
def client(cluster):
    with Client(cluster) as client:
        client.wait_for_workers(2)
        yield client


@pytest.fixture(scope="module")
def data():
    r, data = np.random.default_rng(0), random_network(12, ROWS, 0)[1]
    cause = r.integers(0, 2, ROWS)
    return data.assign(cause=cause, weak=r.random(ROWS) < 0.49 + 0.018 * cause, rare=np.arange(ROWS) < 3)


@pytest.fixture
def folder(data, tmp_path):
    """Sorted, so that most files lack some states, and with an empty file."""
    split(data.sort_values(["rare", "v00", "v01"]), [30_000, 30_000, 70_000, ROWS - 2]).to_parquet(
        tmp_path, write_index=False, compute_kwargs={"scheduler": "sync"}
    )
    return tmp_path


def tasks(client):
    return client.run_on_scheduler(lambda dask_scheduler: set(dask_scheduler.tasks))


def assert_left_with(client, keys):
    """Releasing is a message to the scheduler, so wait for it."""
    for _ in range(600):
        if tasks(client) == keys:
            return
        time.sleep(0.1)
    assert tasks(client) == keys


def at_pass(monkeypatch, number, action):
    """Act while the client waits for that pass over the rows."""
    passes, add_done_callback = count(1), Future.add_done_callback

    def waiting(future, callback):
        if next(passes) == number:
            action()
        add_done_callback(future, callback)

    monkeypatch.setattr(Future, "add_done_callback", waiting)


def test_parquet_gives_what_memory_gives(client, data, folder, monkeypatch, capsys):
    monkeypatch.setattr(progress, "DELAY", 0)
    frame = dd.read_parquet(folder)
    learner = causal_discovery.HybridSearch().fit(frame)
    dag, shown = learner.causal_graph_, capsys.readouterr().err
    assert "reading the partitions" in shown and "refine: 100%" in shown
    assert arc_strengths(dag) == arc_strengths(hybrid(data)) and {"cause", "weak"} in skeleton(dag)
    assert sum(map(len, client.has_what().values())) >= 5  # the partitions stay on the workers
    assert pickle.loads(pickle.dumps(learner)).explain("cause", "weak") == learner.explain("cause", "weak")
    assert arc_strengths(tree(frame)) == arc_strengths(tree(data))
    network = fit_parameters(dag, frame)
    assert_same_tables(network, fit_parameters(dag, data))
    assert network.score_samples(frame).sum().compute() == pytest.approx(network.score_samples(data).sum())
    del learner
    gc.collect()
    assert_left_with(client, set())


def test_measurements_weights_and_gaps(client, data):
    r = np.random.default_rng(0)
    x = data.cause + r.normal(size=ROWS)
    data = with_holes(data[["cause"]].assign(x=x, y=x + r.normal(size=ROWS), z=data.v00), 0.1)
    frame = dd.from_pandas(data.assign(w=r.uniform(0.5, 1.5, ROWS)).dropna(subset="cause"), 3).persist()
    weights, frame = frame.w, frame.drop(columns="w")
    dag = hybrid(frame, sample_weight=weights)
    assert skeleton(dag) == {frozenset(["cause", "x"]), frozenset("xy")}
    network = fit_parameters(dag, frame, sample_weight=weights)
    assert network.query("cause", {"x": 2}).iloc[1] == pytest.approx(1 / (1 + np.exp(-1.5)), abs=0.04)
    X, y = frame.drop(columns="cause"), frame.cause
    assert NetworkClassifier().fit(X, y, weights).score(X, y) == pytest.approx(0.685, abs=0.01)


@pytest.mark.parametrize("number", [1, 2, 4, 8])
def test_ctrl_c_releases_what_was_put_on_the_cluster(client, data, folder, monkeypatch, number):
    frame = dd.read_parquet(folder).persist()
    wait(frame)
    own = {future.key for future in client.futures_of(frame)}
    at_pass(monkeypatch, number, lambda: signal.default_int_handler(signal.SIGINT, None))
    search = None
    with pytest.raises(KeyboardInterrupt) as caught:  # which keeps the traceback, as a notebook does
        search = HybridSearch(frame)
        search.estimate()
    assert_left_with(client, own)
    assert caught.traceback and (search is None) == (number <= 2)
    assert arc_strengths((search or HybridSearch(frame)).estimate()) == arc_strengths(hybrid(data))


def test_an_unreadable_partition_is_named_and_all_is_released(client, folder):
    frame = dd.read_parquet(folder)
    (folder / "part.3.parquet").write_bytes(b"not Parquet at all")
    with pytest.raises((ValueError, OSError), match=r"Partition 3 of 5") as caught:
        HybridSearch(frame)
    assert_left_with(client, set())
    assert caught.value.__cause__ is not None


@pytest.mark.parametrize("learner", [causal_discovery.HybridSearch(effort=-1), causal_discovery.ChowLiuTree("oak")])
def test_a_wrong_argument_releases_the_partitions(client, folder, learner):
    with pytest.raises(ValueError, match="must be") as caught:
        learner.fit(dd.read_parquet(folder))
    assert_left_with(client, set())
    assert caught.traceback


def test_killing_a_worker_changes_nothing(client, data, folder, monkeypatch):
    def kill():
        held = client.has_what()
        killed.append(client.run(os.getpid)[max(held, key=lambda worker: len(held[worker]))])
        os.kill(killed[0], signal.SIGKILL)

    killed = []
    at_pass(monkeypatch, 7, kill)
    assert arc_strengths(hybrid(dd.read_parquet(folder))) == arc_strengths(hybrid(data))
    assert killed and killed[0] not in client.run(os.getpid).values()
