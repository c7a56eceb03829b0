"""How time and memory grow with rows, variables and threads, and what the first call costs."""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
from functools import partial

import networks
from report import Options, cost, run_parts, seconds, show

from pgmpy_hybrid import ChowLiuTree, HybridSearch

SIZES = ["random50-100000", "random50-1000000", "random50-4000000", "random200-10000", "random2000-10000"]
FIRST_CALL = """
import time, numpy, pgmpy.estimators
began = time.perf_counter()
import pgmpy_hybrid
pgmpy_hybrid.HybridSearch(numpy.random.default_rng(0).integers(0, 2, (500, 30)).cumsum(1) % 3).estimate()
print(time.perf_counter() - began)
"""


def size(options: Options) -> None:
    rows = {}
    for name in SIZES:
        data, rows[name] = networks.load(name, None, options.seed).train, {}
        for label, estimator in (("Hybrid", HybridSearch), ("Tree", ChowLiuTree)):
            rows[name][f"{label}, seconds"], rows[name][f"{label}, MB"] = cost(data, estimator)
    show("Case", rows)


def threads(options: Options) -> None:
    rows = {}
    for estimator, name in ((HybridSearch, "random200-50000"), (ChowLiuTree, "random1000-50000")):
        data = networks.load(name, None, options.seed).train
        times = {f"`n_jobs={jobs}`": seconds(data, partial(estimator, n_jobs=jobs)) for jobs in (1, 2)}
        rows[f"`{estimator.__name__}` on {name}"] = times
    show("Seconds", rows)


def first_call(_: Options) -> None:
    with tempfile.TemporaryDirectory() as cache:
        command, environment = [sys.executable, "-c", FIRST_CALL], os.environ | {"NUMBA_CACHE_DIR": cache}
        rows = {
            when: {"Seconds": float(subprocess.check_output(command, env=environment))}
            for when in ("After installing", "In a later process")
        }
    show("Import and first call", rows)


if __name__ == "__main__":
    run_parts(networks.parser(__doc__), size, threads, first_call)
