"""Order and sample rows by their content, so that neither their given order nor their encoding matters."""

from __future__ import annotations

import numpy as np

from ..runtime.workers import Workers
from .table import Table, take_rows

FEWEST_SAMPLED = 25_000  # rows. After samples of this size, graphs scored as well as from a search on all rows
_SAMPLED_ONE_IN = 40  # at most; the search then costs less than trying every arc on all rows
_LEAST_THINNING = 5  # a larger sample saves less than the second search costs
_KEYED_ROWS = 1 << 15  # at a time, so that their keys stay in cache


def frequency_ranks(table: Table) -> list[np.ndarray]:
    """`[variable][code]`: 0 for its commonest state, and so on. A missing value keeps its code."""
    orders = (np.argsort(-table.state_totals(v), kind="stable") for v in range(table.variables))
    return [np.append(order.argsort(), len(order)).astype(np.uint16) for order in orders]


def content_keys(table: Table, random: np.random.Generator, workers: Workers) -> np.ndarray:
    """`[row]`: a random number that equal rows share."""
    salts = [random.integers(2**64, size=len(rank), dtype=np.uint64)[rank] for rank in frequency_ranks(table)]
    keys = np.zeros(table.rows, np.uint64)

    def add_salts(start: int) -> None:
        rows = slice(start, start + _KEYED_ROWS)
        for v, salt in enumerate(salts):
            keys[rows] += salt.take(table.column(v)[rows], mode="clip")

    workers.map(add_salts, range(0, table.rows, _KEYED_ROWS), seconds=table.codes.size * 1e-9)
    return keys


def thinned(table: Table, worth: float, workers: Workers) -> Table | None:
    """An even sample of a tall table's rows, or None for one that is not tall. An observation is `worth` of one.

    It takes every k-th row in the order of their keys, so a row that recurs is taken in proportion.
    """
    step = min(int(min(table.rows, table.sample_size * worth)) // FEWEST_SAMPLED, _SAMPLED_ONE_IN)
    if step < _LEAST_THINNING:
        return None
    keys = content_keys(table, np.random.default_rng(0), workers)
    order = np.lexsort((table.weights, keys)) if table.weights.size else keys.argsort()
    return take_rows(table, np.sort(order[::step]), workers)
