"""Threads, processes, caches, interrupts and the progress bar."""

import importlib
import multiprocessing
import os
import pkgutil
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numba.core.caching
import pgmpy
import pytest
from samples import both_estimators, hybrid, random_network, tree, with_holes

from pgmpy_hybrid import kernels
from pgmpy_hybrid.kernels import indexing, jit
from pgmpy_hybrid.runtime import progress
from pgmpy_hybrid.runtime.workers import Workers

DATA = random_network(20, 5000, 0)[1]
LEARN = """
from samples import *
data = random_network(13, 300, 0)[1]
data = data.assign(copy=data.v00, again=data.v00)
print(sorted(hybrid(data).edges), sorted(tree(data).edges))
"""


def python(code, *flags, **environment):
    return subprocess.Popen(
        [sys.executable, *flags, "-c", code],
        cwd=Path(__file__).parent,
        env=os.environ | environment,
        text=True,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
    )


def both_graphs(_=None):
    return sorted(hybrid(DATA).edges), sorted(tree(DATA).edges)


def test_import_is_silent():
    process = python("import pgmpy_hybrid", "-W", "error")
    assert process.communicate() == ("", "") and process.returncode == 0


def test_two_cold_processes_agree_and_leave_a_cache(tmp_path):
    cold = [python(LEARN, NUMBA_CACHE_DIR=str(tmp_path), PYTHONHASHSEED=seed) for seed in "12"]
    (first, said), (second, also_said) = (process.communicate() for process in cold)
    warm, silence = python(LEARN, NUMBA_CACHE_DIR=str(tmp_path), PYTHONHASHSEED="3").communicate()
    assert "v00" in first and first == second == warm
    assert "compiling" in said + also_said and silence == ""


def test_a_stale_or_damaged_cache_compiles_again(tmp_path):
    folder = tmp_path / "toy"
    folder.mkdir()
    for module in jit, indexing:
        shutil.copy(module.__file__, folder)
    (folder / "__init__.py").touch()
    (folder / "use.py").write_text("from .jit import kernel\n@kernel\ndef first(pair):\n    return pair.a\n")

    def answer_and_compiled(fields):
        (folder / "struct.py").write_text(f"import collections\nPair = collections.namedtuple('Pair', {fields!r})")
        code = "from toy.use import first; from toy.struct import Pair; print(first(Pair(a=1, b=2)))"
        out, said = python(code, "-B", PYTHONPATH=str(tmp_path), NUMBA_CACHE_DIR=str(tmp_path / "cache")).communicate()
        return out.strip(), "compiling" in said

    assert answer_and_compiled("a b") == ("1", True)
    assert answer_and_compiled("b a") == ("1", True)
    (file,) = (tmp_path / "cache").rglob("*.nb*")
    for damage in (lambda good: good[:500], lambda good: good[:500] + bytes(64) + good[564:]):
        file.write_bytes(damage(file.read_bytes()))
        assert answer_and_compiled("b a") == ("1", True)
    assert answer_and_compiled("b a") == ("1", False)


def test_kernels_work_with_no_folder_to_cache_in(monkeypatch):
    def read_only(self):
        raise PermissionError

    monkeypatch.setattr(numba.core.caching._CacheLocator, "ensure_cache_path", read_only)
    compiled = jit.kernel(lambda x: x + 1)
    assert compiled(1) == 2 and compiled.stats.cache_path is None


def test_each_kernel_has_one_signature():
    """Another would compile again."""
    hybrid(with_holes(DATA, 0.1), sample_weight=DATA.v00 + 0.5, scoring_method="k2")
    tree(DATA, "tan", "v00", "adjusted_mutual_info")
    for file in pkgutil.iter_modules(kernels.__path__):
        module = importlib.import_module(f"{kernels.__name__}.{file.name}")
        assert not [found.signatures for found in vars(module).values() if len(getattr(found, "signatures", ())) > 1]


def test_calls_from_several_threads():
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(both_graphs, range(8))) == [both_graphs()] * 8


@pytest.mark.parametrize("method", sorted({"fork", "spawn"} & set(multiprocessing.get_all_start_methods())))
def test_calls_from_worker_processes(method):
    expected = both_graphs()
    with multiprocessing.get_context(method).Pool(1) as pool:
        assert pool.apply_async(both_graphs).get(timeout=300) == expected


def test_threads_start_only_once_there_has_been_work_enough(monkeypatch):
    monkeypatch.setattr("pgmpy_hybrid.runtime.workers._WORTH_STARTING", 0.01)
    before, threads = threading.active_count(), []
    with Workers(2) as workers:
        for seconds in 1e-4, 0.006, 0.006:
            assert workers.map(abs, [-1, -2], seconds) == [1, 2]
            threads.append(threading.active_count() - before)
    assert threads == [0, 0, 1]


def test_an_interrupt_abandons_the_waiting_tasks():
    started, interrupted = [], threading.Event()

    def task(item):
        started.append(item)
        if threading.current_thread() is threading.main_thread():
            raise KeyboardInterrupt
        interrupted.wait()

    with pytest.raises(KeyboardInterrupt), Workers(2) as workers:
        workers.map(task, range(100), seconds=100)
    interrupted.set()
    for thread in threading.enumerate():
        if thread.name.startswith("pgmpy_hybrid"):
            thread.join()
    assert len(started) <= 2


@both_estimators
def test_the_bar_names_the_stage_and_ends_full(estimator, monkeypatch, capsys):
    monkeypatch.setattr(progress, "DELAY", 0)
    estimator(DATA).estimate()
    shown = capsys.readouterr().err
    assert ("prune" in shown or "edge weights" in shown) and "100%" in shown.split("\r")[-1]
    estimator(DATA).estimate(show_progress=False)
    monkeypatch.setattr(pgmpy.config, "SHOW_PROGRESS", False)
    estimator(DATA).estimate()
    assert capsys.readouterr().err == ""
