"""Learn from Dask frames on a local cluster of two one-thread workers.

python benchmarks/cluster.py large FOLDER   # from Parquet that is several times the workers' memory
python benchmarks/cluster.py fitting        # against the run in memory on two threads, with the frame already read
"""

from __future__ import annotations

import argparse
import resource
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from unittest.mock import patch

import dask.dataframe as dd
import pandas as pd
import psutil
from dask.utils import parse_bytes
from distributed import Client, LocalCluster, wait
from networks import random_network

from pgmpy_hybrid import ChowLiuTree, HybridSearch, fit_parameters
from pgmpy_hybrid.partitions.cluster import DaskParts

WORKERS = 2


def partition(number: int, rows: int, width: int, dtype: str) -> pd.DataFrame:
    data = random_network(width, 0).sample(rows, number).sort_index(axis=1)
    numbers = pd.DataFrame({v: own.cat.rename_categories(lambda state: int(state[1:])) for v, own in data.items()})
    return numbers.astype(dtype)


def generated(options: argparse.Namespace, dtype: str) -> dd.DataFrame:
    numbers = range(options.rows // options.partition_rows)
    return dd.from_map(partition, numbers, args=(options.partition_rows, options.columns, dtype))


def learn(data: Any, estimator: type = HybridSearch) -> Any:
    return estimator(data, n_jobs=WORKERS, show_progress=False).estimate(show_progress=False)


@contextmanager
def traffic(name: str) -> Iterator[None]:
    """Print the seconds, the passes, and all bytes that crossed the loopback interface."""
    calls: Counter[str] = Counter()
    total = DaskParts.total

    def counted(parts: DaskParts, *arguments: Any) -> Any:
        calls["passes"] += 1
        return total(parts, *arguments)

    def sent() -> int:
        return sum(own.bytes_sent for card, own in psutil.net_io_counters(pernic=True).items() if card.startswith("lo"))

    start, before = time.perf_counter(), sent()
    with patch.object(DaskParts, "total", counted):
        yield
    seconds, megabytes = time.perf_counter() - start, (sent() - before) / 1e6
    print(f"{name:16} {seconds:7.1f} s {calls['passes']:4} passes {megabytes:8,.0f} MB sent")


def large(options: argparse.Namespace, client: Client) -> None:
    if not options.folder.exists():
        generated(options, "int64").to_parquet(options.folder, write_index=False)
    frame, limit = dd.read_parquet(options.folder), WORKERS * parse_bytes(options.memory)
    size = int(frame.map_partitions(lambda rows: rows.memory_usage(deep=True).sum()).sum().compute())
    print(f"{len(frame):,} rows in {frame.npartitions} partitions")
    print(f"{size / 1e9:.1f} GB as a frame, which is {size / limit:.1f} times the workers' memory")
    with traffic("read and encode"):
        search = HybridSearch(frame, n_jobs=WORKERS, show_progress=False)
    with traffic("estimate"):
        dag = search.estimate(show_progress=False)
    del search
    with traffic("fit_parameters"):
        fit_parameters(dag, frame, show_progress=False)
    found, true = ({frozenset(arc) for arc in graph.edges} for graph in (dag, random_network(options.columns, 0)))
    print(f"{len(found & true)} of {len(true)} true edges, and {len(found - true)} others")
    print(f"The client's peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.2f} GB")


def fitting(options: argparse.Namespace, client: Client) -> None:
    frame = generated(options, "category").persist()  # the quickest kind to encode in memory
    wait(frame)
    client.rebalance()
    data = frame.compute()

    def best(run: Callable[[], Any]) -> tuple[float, set[Any]]:
        seconds = []
        for _ in range(3):
            start, graph = time.perf_counter(), run()
            seconds.append(time.perf_counter() - start)
        return min(seconds), set(graph.edges)

    for estimator in (HybridSearch, ChowLiuTree):
        (here, graph), (there, other) = (
            best(lambda rows=rows, kind=estimator: learn(rows, kind)) for rows in (data, frame)
        )
        print(f"{estimator.__name__:13} in memory {here:.2f} s, on the cluster {there:.2f} s: {there / here:.2f}x")
        assert graph == other


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("case", choices=["large", "fitting"])
    parser.add_argument("folder", type=Path, nargs="?", help="of Parquet files, which are written if it does not exist")
    parser.add_argument("--rows", type=int)
    parser.add_argument("--columns", type=int, default=50)
    parser.add_argument("--partition-rows", type=int, default=500_000)
    parser.add_argument("--memory", help="of each worker")
    options = parser.parse_args()
    is_large = options.case == "large"
    if is_large and options.folder is None:
        parser.error("large needs a folder")
    options.rows = options.rows or (50_000_000 if is_large else 5_000_000)
    options.memory = options.memory or ("2GB" if is_large else "6GB")
    shape = {"n_workers": WORKERS, "threads_per_worker": 1, "memory_limit": options.memory}
    with LocalCluster(**shape, host="127.0.0.1", dashboard_address="127.0.0.1:0") as cluster, Client(cluster) as client:
        learn(
            dd.from_map(partition, range(4), args=(50_000, 12, "int64"))
        )  # imports and compiles, here and on the workers
        (large if is_large else fitting)(options, client)


if __name__ == "__main__":
    main()
