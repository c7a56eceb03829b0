"""Give each row a key by its content, so that neither the order of the rows nor their encoding matters."""

from __future__ import annotations

from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..kernels.repeats import add_salts, number_keys
from ..runtime.workers import Workers
from .sample import Sample
from .table import Table, new_codes

_KEYED_ROWS = 1 << 14  # at a time, so that their keys stay in cache
_FILTER_BITS = 22  # few keys share this many leading bits with a wanted one by chance, and the filter stays in cache


def frequency_ranks(table: Table) -> list[np.ndarray]:
    """`[variable][code]`: 0 for its commonest state, and so on. A missing value keeps its code."""
    orders = (np.argsort(-table.state_totals(v), kind="stable") for v in range(table.variables))
    return [np.append(order.argsort(), len(order)).astype(np.uint16) for order in orders]


@lru_cache(maxsize=4)
def _random_words(count: int) -> np.ndarray:
    return np.random.default_rng(0).integers(2**64, size=count, dtype=np.uint64)


def salts_of(table: Table, ranks: np.ndarray | None = None) -> np.ndarray:
    """A random number for each entry of `table.totals`, dealt out by the size of those totals.

    The variables' `ranks`, or else their places, only settle it between those whose totals are all alike.
    """
    owners, totals = table.owners, table.totals
    likeness = np.bincount(owners, np.rint(np.sqrt(totals)) + totals % 1021)  # exact, so the same in any order
    salts, last = np.empty(len(totals), np.uint64), owners if ranks is None else np.append(ranks, -1)[owners]
    salts[np.lexsort((last, likeness[owners], totals))] = _random_words(len(totals))
    return salts


def content_keys(table: Table, workers: Workers, salts: np.ndarray | None = None) -> np.ndarray:
    """`[row]`: a random number that equal rows share. It is the sum of the salts of the row's codes."""
    keys, salts = np.zeros(table.rows, np.uint64), salts_of(table) if salts is None else salts
    workers.map(
        lambda start: add_salts(table, salts, start, keys[start : start + _KEYED_ROWS]),
        range(0, table.rows, _KEYED_ROWS),
        seconds=table.rows * table.variables * 2e-10,
    )
    return keys


def sample_keys(sample: Sample, workers: Workers, salts: np.ndarray | None = None) -> np.ndarray:
    """The same, for rows that are equal in their amounts too."""
    keys = content_keys(sample.table, workers, salts)
    for amount, salt in zip(sample.amounts.values(), _random_words(len(sample.amounts)), strict=True):
        keys += amount.normal.astype(np.int64).view(np.uint64) * (salt | np.uint64(1))
    return keys


class Repeats(NamedTuple):
    """Arrays with an entry for each distinct key. All but the keys add up over rows."""

    keys: np.ndarray
    rows: np.ndarray
    units: np.ndarray  # the sum of those rows' weights
    squares: np.ndarray  # and of their squares

    @classmethod
    def of(cls, keys: np.ndarray, weights: np.ndarray) -> tuple[Repeats, np.ndarray]:
        """With one of the rows of each. `weights` are empty where each row is one unit."""
        place_of, examples = np.empty((2, len(keys)), np.int64)
        slots = np.full(2 << len(keys).bit_length(), -1, np.int32)
        examples = examples[: number_keys(keys, slots, place_of, examples)]
        distinct, rows = keys[examples], np.bincount(place_of)
        if not weights.size:
            return cls(distinct, rows, rows, rows), examples
        units = np.bincount(place_of, weights).astype(np.int64)
        return cls(distinct, rows, units, np.bincount(place_of, np.square(weights, dtype=float))), examples


class KeyedRows:
    """A table's rows in the order of their keys, which is a random order in which equal rows are neighbours."""

    def __init__(self, table: Table, keys: np.ndarray, workers: Workers) -> None:
        self.table, self._keys, self._workers = table, keys, workers

    def at(self, units: np.ndarray) -> np.ndarray:
        """The keys of the rows that follow so many units of weight."""
        if not self.table.weights.size:
            return np.asarray(self._sorted[units])
        return np.asarray(self._sorted[self.table.weights[self._order].cumsum().searchsorted(units, "right")])

    def lowest(self, count: int) -> Repeats:
        """The first so many distinct rows."""
        keys, weights = self._sorted, self.table.weights
        starts = np.flatnonzero(np.append(True, keys[1:] != keys[:-1]))
        end = starts[count] if count < len(starts) else len(keys)
        return Repeats.of(keys[:end], weights[self._order[:end]] if weights.size else weights)[0]

    def codes(self, wanted: np.ndarray) -> np.ndarray:
        """The codes of a row for each of these distinct keys, as `build_table` takes them."""
        rows, table = find_keys(self._keys, wanted, self._workers), self.table
        codes, order = new_codes(table.variables, len(rows)), rows.argsort()
        ascending, places = rows[order], np.empty_like(order)  # a long column is far quicker to read in order
        places[order] = np.arange(len(order))

        def gather(v: int) -> None:
            codes[v] = table.column(v).take(ascending, mode="clip").take(places, mode="clip")

        self._workers.map(gather, range(table.variables), codes.size * 2e-9)
        return codes

    @cached_property
    def _order(self) -> np.ndarray:
        return self._keys.argsort()

    @cached_property
    def _sorted(self) -> np.ndarray:
        return np.sort(self._keys)


def find_keys(keys: np.ndarray, wanted: np.ndarray, workers: Workers) -> np.ndarray:
    """For each of the distinct keys that are wanted, a place in `keys` that has it, or -1."""
    shift, index = np.uint64(64 - _FILTER_BITS), pd.Index(wanted)
    may_be_wanted, found = np.zeros(1 << _FILTER_BITS, bool), np.full(len(wanted) + 1, -1)
    may_be_wanted[(wanted >> shift).view(np.int64)] = True
    step = 8 * _KEYED_ROWS

    def candidates(start: int) -> np.ndarray:
        return start + np.flatnonzero(may_be_wanted.take((keys[start : start + step] >> shift).view(np.int64)))

    places = np.concatenate([found[:0], *workers.map(candidates, range(0, len(keys), step), len(keys) * 3e-9)])
    found[index.get_indexer(keys[places])] = places
    return found[:-1]
