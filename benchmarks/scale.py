"""How time and memory grow with rows, variables and threads, and what the first call costs."""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
import tracemalloc
from collections.abc import Callable
from typing import Any

import networks
import numpy as np
import pandas as pd
import peers

from pgmpy_hybrid import ChowLiuTree, HybridSearch

FIRST_CALL = """
import time
began = time.perf_counter()
import pgmpy.estimators, numpy
imported = time.perf_counter()
import pgmpy_hybrid
pgmpy_hybrid.HybridSearch(numpy.random.default_rng(0).integers(0, 2, (500, 30)).cumsum(1) % 3).estimate()
print(imported - began, time.perf_counter() - imported)
"""


def run(estimator: Any, data: pd.DataFrame, n_jobs: int = -1) -> tuple[float, list[networks.Edge]]:
    return peers.timed(lambda: estimator(data, n_jobs=n_jobs).estimate(show_progress=False).edges)


def peak_megabytes(estimator: Any, data: pd.DataFrame) -> float:
    """All that is allocated beyond the frame, whether or not its pages are ever touched."""
    tracemalloc.start()
    estimator(data).estimate(show_progress=False)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def rows(seed: int) -> None:
    network = networks.random_network(50, seed)
    parts = [network.sample(10**6, seed + part) for part in range(10)]
    data = pd.DataFrame({v: pd.api.types.union_categoricals([part[v] for part in parts]) for v in parts[0]})
    for estimator in (ChowLiuTree, HybridSearch):
        seconds = np.array([run(estimator, data[: 10**power])[0] for power in (5, 6, 7)])
        print(
            estimator.__name__, "1e5, 1e6, 1e7 rows:", seconds.round(3), "ratios", (seconds[1:] / seconds[:-1]).round(1)
        )
        print(f"  peak at 1e7 rows {peak_megabytes(estimator, data):.0f} MB")


def variables(seed: int) -> None:
    for size in (200, 2000):
        data = networks.load(f"random{size}-10000", None, seed).train
        print(f"HybridSearch random{size}-10000: {run(HybridSearch, data)[0]:.2f} s")
    data = networks.load("random10000-10000", None, seed).train
    print(
        f"ChowLiuTree random10000-10000: {run(ChowLiuTree, data)[0]:.1f} s, {peak_megabytes(ChowLiuTree, data):.0f} MB"
    )


def threads(seed: int) -> None:
    for estimator, name in ((ChowLiuTree, "random1000-100000"), (HybridSearch, "random200-100000")):
        data = networks.load(name, None, seed).train
        (one, first), (two, second) = run(estimator, data, 1), run(estimator, data, 2)
        print(f"{estimator.__name__} {name}: {one:.2f} s, two threads {one / two:.2f}x, same graph {first == second}")


def first_call(_: int) -> None:
    with tempfile.TemporaryDirectory() as cache:
        for state in ("cold", "warm"):
            command, environment = [sys.executable, "-c", FIRST_CALL], os.environ | {"NUMBA_CACHE_DIR": cache}
            imported, called = map(float, subprocess.run(command, env=environment, capture_output=True).stdout.split())
            print(f"{state} first call: {called:.2f} s, {called / imported:.2f} imports of pgmpy.estimators")


if __name__ == "__main__":
    parts: dict[str, Callable[[int], None]] = {part.__name__: part for part in (rows, variables, threads, first_call)}
    parser = networks.parser(__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts), help=", ".join(parts))
    options = parser.parse_args()
    for warm_up in (ChowLiuTree, HybridSearch):
        run(warm_up, networks.load("random20-200", None).train)
    for chosen in options.parts:
        parts[chosen](options.seed)
