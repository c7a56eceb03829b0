"""What the scripts share: a choice of parts, Markdown tables, and our errors as a share of a peer's."""

from __future__ import annotations

import argparse
import tracemalloc
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

import networks
import pandas as pd
import peers

from pgmpy_hybrid import HybridSearch

OURS = "`HybridSearch`"
Options = argparse.Namespace


def run_parts(parser: argparse.ArgumentParser, *parts: Callable[[Options], None]) -> None:
    """Run the parts that the command line names, or all."""
    named = {part.__name__: part for part in parts}
    parser.add_argument("parts", nargs="*", default=list(named), help=f"any of {', '.join(named)}")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(named):
        parser.error(f"no part is named {unknown.pop()}")
    for name in options.parts:
        named[name](options)


def show(corner: str, rows: Mapping[str, Mapping[str, Any]]) -> None:
    """Print a Markdown table. Floats get three significant digits, and an absent cell is blank."""

    def text(value: Any) -> str:
        return (f"{value:.3g}" if value < 100 else f"{value:,.0f}") if isinstance(value, float) else str(value)

    columns = list(dict.fromkeys(column for cells in rows.values() for column in cells))
    lines = [[corner, *columns], *([name, *(text(cells.get(c, "")) for c in columns)] for name, cells in rows.items())]
    head, *body = (f"| {' | '.join(line)} |" for line in lines)
    print(head, "|---" * len(lines[0]) + "|", *body, sep="\n", end="\n\n", flush=True)


def learn(data: pd.DataFrame, estimator: Any = HybridSearch, **options: Any) -> list[networks.Edge]:
    return list(estimator(data).estimate(show_progress=False, **options).edges)


def seconds(data: pd.DataFrame, estimator: Any = HybridSearch, **options: Any) -> float:
    """Constructor and search, after a run on a corner of the table has loaded the kernels."""
    learn(data.iloc[:1000, :30], estimator, **options)
    return peers.timed(lambda: learn(data, estimator, **options))[0]


def cost(data: pd.DataFrame, estimator: Any = HybridSearch) -> tuple[float, float]:
    """Seconds, and the peak MB allocated beyond the frame. The traced run also warms up the timed one."""
    learn(data.iloc[:1000, :30], estimator)
    tracemalloc.start()
    learn(data, estimator)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return seconds(data, estimator), peak / 1e6


def peer_seconds(rivals: list[str], data: pd.DataFrame, limit: int) -> dict[str, float]:
    """The time of each peer that answers within the limit."""
    found = {}
    for peer in rivals:
        with suppress(TimeoutError):
            found[peers.NAMES[peer]] = peers.run(peer, data, limit)[0]
    return found


def share(per_arc: pd.DataFrame, ours: str, peer: str) -> float:
    """Our errors per true arc over the peer's, both summed over the cases (rows) that the peer finished."""
    finished = per_arc[per_arc[peer].notna()]
    return finished[ours].sum() / finished[peer].sum()
