"""False arcs among independent columns, over many shapes of table. The aim is under 1 per 20 columns in each corner."""

from __future__ import annotations

import argparse
import sys
import warnings
from collections.abc import Callable
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from pgmpy_hybrid import ChowLiuTree, HybridSearch

ROWS = (50, 300, 2_000, 20_000, 200_000, 1_000_000)
STATES = (2, 3, 8, 31, 100, 500)
COLUMNS = (5, 30, 500)
MAX_WORK = 2e8  # rows times columns squared; larger corners would take hours together
QUICK_WORK = 1e7
# A corner is drawn again until it has had the first number of columns, where that is quick. One that then looks bad
# goes on to the second, since a single arc among five columns says little about the mean.
COLUMNS_DRAWN, COLUMNS_IN_DOUBT = 100, 400

Random = np.random.Generator
Sample = tuple[pd.DataFrame, np.ndarray | None]
SHAPES: dict[str, Callable[[Random, int], np.ndarray]] = {
    "even": lambda r, states: np.ones(states),
    "uneven": lambda r, states: r.gamma(10 ** r.uniform(0, 3.5), size=states),
    "skewed": lambda r, states: np.arange(1, states + 1) ** -r.uniform(0.7, 2.5),
}
CHANGES: dict[str, Callable[[Random, pd.DataFrame], Sample]] = {
    "plain": lambda r, data: (data, None),
    "weights": lambda r, data: (data, r.lognormal(0, 0.5, len(data))),
    "wild weights": lambda r, data: (data, r.lognormal(0, 1.5, len(data))),
    "gaps": lambda r, data: (data.mask(r.random(data.shape) < 0.2), None),
    "mostly gaps": lambda r, data: (data.mask(r.random(data.shape) < np.linspace(0, 0.9, data.shape[1])), None),
    "5% repeats": lambda r, data: (pd.concat([data, data[: len(data) // 20]]), None),
    "twice": lambda r, data: (pd.concat([data, data]), None),
}
# Not swept by default. In a narrow table, rows drawn again are a fair sample of the first table, whose chance
# dependences are then real.
REDRAWN = {"redrawn": lambda r, data: (data.iloc[r.integers(len(data), size=len(data))], None)}


MEASURED: dict[str, Callable[[Random, int], np.ndarray]] = {
    "normal": lambda r, rows: r.normal(size=rows),
    "lognormal": lambda r, rows: r.lognormal(0, 2, rows),
    "heavy tails": lambda r, rows: r.standard_cauchy(rows),
    "rounded": lambda r, rows: np.rint(r.normal(50, 15, rows)),
    "many zeros": lambda r, rows: r.exponential(size=rows) * (r.random(rows) < r.choice([0.02, 0.1, 0.25, 0.5])),
    "mixed": lambda r, rows: r.choice(
        [r.random(rows), r.poisson(30, rows), r.zipf(2, rows) % 15, r.random(rows) < 0.05]
    ),
}


def independent_columns(r: Random, rows: int, states: int, columns: int, shape: str) -> pd.DataFrame:
    def column() -> Any:
        if shape in MEASURED:
            return MEASURED[shape](r, rows)
        shares = SHAPES[shape](r, states)
        return pd.Categorical.from_codes(r.choice(states, rows, p=shares / shares.sum()), range(states))

    return pd.DataFrame({f"c{i}": column() for i in range(columns)})


def false_arcs(data: pd.DataFrame, weights: np.ndarray | None) -> dict[str, int]:
    # Many states in few rows look like an identifier unless they are declared.
    declared = {c: list(data[c].dropna().unique()) for c in data.select_dtypes("category")}
    options = {"sample_weight": weights, "state_names": declared, "n_jobs": 1}
    search = HybridSearch(data, **options)
    return {
        "default": len(search.estimate(show_progress=False).edges),
        "effort=0": len(search.estimate(effort=0, show_progress=False).edges),
        "forest": len(ChowLiuTree(data, **options).estimate("forest", show_progress=False).edges),
    }


def corner(rows: int, states: int, columns: int, shape: str, change: str, seed: int) -> pd.Series:
    """The mean false arcs per 20 columns."""
    r = np.random.default_rng([seed, rows, states, columns])
    counts: list[dict[str, int]] = []

    def draw_up_to(draws: int) -> pd.Series:
        while len(counts) < max(draws, 1):
            data, weights = (CHANGES | REDRAWN)[change](r, independent_columns(r, rows, states, columns, shape))
            counts.append(false_arcs(data.dropna(axis=1, how="all"), weights))
        return pd.DataFrame(counts).mean() * 20 / columns

    first = draw_up_to(min(COLUMNS_DRAWN // columns, int(QUICK_WORK / (rows * columns**2))))
    return first if first.max() < 0.75 else draw_up_to(COLUMNS_IN_DOUBT // columns)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in {"rows": ROWS, "states": STATES, "columns": COLUMNS}.items():
        parser.add_argument(f"--{name}", type=int, nargs="+", default=default)
    parser.add_argument("--shapes", nargs="+", choices=SHAPES | MEASURED, default=[*SHAPES, *MEASURED])
    parser.add_argument("--changes", nargs="+", choices=CHANGES | REDRAWN, default=list(CHANGES))
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--corners", type=int, default=300, help="how many of all the corners to try, at random")
    chosen = parser.parse_args()
    warnings.simplefilter("ignore")  # a few of the columns drawn look like row numbers
    kinds = [(states, shape) for shape in chosen.shapes for states in ([0] if shape in MEASURED else chosen.states)]
    keys = [
        (rows, states, columns, shape, change)
        for rows, (states, shape), columns, change in product(chosen.rows, kinds, chosen.columns, chosen.changes)
        if rows * columns**2 <= MAX_WORK
    ]
    found = {}
    chances = np.array([(rows * columns**2) ** -0.3 for rows, _, columns, *_ in keys])  # large ones take minutes
    count = min(chosen.corners, len(keys))
    for place in np.random.default_rng(chosen.seed).choice(len(keys), count, False, chances / chances.sum()):
        key = keys[place]
        found[key] = corner(*key, chosen.seed)
        print(*key, found[key].round(2).tolist(), file=sys.stderr, flush=True)
    table = pd.DataFrame(found).T.rename_axis(["rows", "states", "columns", "shape", "change"])
    print(f"False arcs per 20 columns, in {len(table)} of {len(keys)} corners")
    for level in ("rows", "change"):
        print(table.groupby(level).agg(["mean", "max"]).round(2).to_string())
    print("The worst corners:", table.loc[table.max(axis=1).nlargest(5).index].round(2).to_string(), sep="\n")
