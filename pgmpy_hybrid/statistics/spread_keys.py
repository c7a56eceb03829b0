"""The rows of a `SpreadTable` in the order of their keys, without ever sorting them together.

To find the row that follows so much weight, the parts weigh ranges of keys. The range that holds it is split again,
until it has few enough keys to list. So the sample is the very one that `KeyedRows` gives in memory.
"""

from __future__ import annotations

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..runtime.workers import Workers
from .keys import Repeats, find_keys, sample_keys
from .parts import Part, Parts, added
from .sample import Sample
from .spread import SpreadTable

_FIRST_BITS, _FURTHER_BITS = 19, 4  # of a key, that a split goes by: 8 MB of weights, and 26 MB for 200,000 ranges
_LISTED_KEYS = 8  # in a range, on average. Splitting it would take as many numbers
_FAVOURED_UNITS = 2.0**50  # in all: fine enough for any factors, and still exact as a float


class Found(NamedTuple):
    """A row for each of some distinct keys, in ascending order."""

    keys: np.ndarray
    codes: np.ndarray  # [variable + 1, row]
    values: np.ndarray  # [measurement, row]


class SpreadKeys:
    """See `KeyedRows`. `salts` are those of `table`.

    `favoured` is a variable without gaps, and a factor for the weight of the rows in each of its states.
    """

    def __init__(self, table: SpreadTable, salts: np.ndarray, favoured: tuple[int, np.ndarray] | None = None) -> None:
        self.table, self._salts, self._favoured = table, salts, None
        if favoured is not None:
            variable, factors = favoured
            total = table.state_totals(variable) @ factors / table.unit
            self._favoured = variable, factors * (_FAVOURED_UNITS / total)

    @property
    def total_units(self) -> int:
        return self._sorted.total(_units, added) if self._favoured else int(self.table.totals[-1])

    def at(self, units: np.ndarray) -> np.ndarray:
        # A range is the keys that start with one of `prefixes`, which have `depth` bits.
        prefixes, depth, bits = np.arange(2, dtype=np.uint64), 1, _FIRST_BITS
        while (needed := math.ceil(math.log2(self.table.rows / _LISTED_KEYS)) - depth) > 0:
            bits = min(bits, needed)
            kept, units = _narrowed(self._sorted.total(_split_weights, added, prefixes, depth, bits), units)
            prefixes = prefixes[kept >> bits] << bits | (kept % (1 << bits)).astype(np.uint64)
            depth, bits = depth + bits, _FURTHER_BITS
        keys, weights = self._sorted.total(_listed, _merged, prefixes, depth)
        return np.asarray(keys[weights.cumsum().searchsorted(units, "right")])

    def lowest(self, count: int) -> Repeats:
        return Repeats(*self._sorted.total(_lowest, lambda found: [own[:count] for own in _merged(found)], count))

    def codes(self, wanted: np.ndarray) -> np.ndarray:
        return self.rows(wanted).codes

    def rows(self, wanted: np.ndarray) -> Found:
        """`wanted` are distinct and ascending."""
        return self.table.total(_find, _joined, self._salts, wanted)

    def of_values(self, variables: list[int], count: int) -> np.ndarray:
        """The keys of some rows in which each of these measurements takes up to `count` different values."""

        def distinct(results: list[list[pd.Series]]) -> list[pd.Series]:
            return [pd.concat(own).drop_duplicates().iloc[:count] for own in zip(*results, strict=True)]

        def examples(part: Part, salts: np.ndarray) -> list[pd.Series]:
            return distinct([[pd.Series(part.values[v], _keys(part, salts)).dropna() for v in variables]])

        return np.concatenate([own.index for own in self.table.total(examples, distinct, self._salts)])

    @cached_property
    def _sorted(self) -> Parts:
        return self.table.map(_Sorted, self._salts, self._favoured)


class _Sorted:
    """A part's keys in ascending order, and their rows' weights."""

    def __init__(self, part: Part, salts: np.ndarray, favoured: tuple[int, np.ndarray] | None) -> None:
        keys, self.weights = _keys(part, salts), part.table.weights
        if favoured:
            self.weights = np.ceil(part.units * favoured[1][part.table.column(favoured[0])]).astype(np.int64)
        self.keys = np.sort(keys)
        if self.weights.size:
            self.weights = self.weights[keys.argsort()]

    def within(self, prefixes: np.ndarray, depth: int) -> tuple[np.ndarray, np.ndarray]:
        """The places of the keys in these ranges, and the range of each."""
        leading = self.keys >> (64 - depth)
        lows = leading.searchsorted(prefixes)
        sizes = leading.searchsorted(prefixes, "right") - lows
        ranges = np.arange(len(sizes)).repeat(sizes)
        return np.arange(len(ranges)) + (lows - sizes.cumsum() + sizes)[ranges], ranges

    def units(self, places: np.ndarray) -> np.ndarray:
        return self.weights[places] if self.weights.size else np.ones(len(places), np.int64)

    def __sizeof__(self) -> int:
        return self.keys.nbytes + self.weights.nbytes


def _keys(part: Part, salts: np.ndarray) -> np.ndarray:
    keys = sample_keys(Sample(part.table, part.amounts), Workers(), salts)
    for v, values in part.values.items():
        keys += pd.util.hash_array(values) * (salts[part.table.first_state[v]] | np.uint64(1))
    return keys


def _narrowed(weights: np.ndarray, units: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The ranges in which these amounts of weight end, and the same places counted within those ranges alone."""
    ends = weights.cumsum()
    ranges = ends.searchsorted(units, "right")
    kept, places = np.unique(ranges, return_inverse=True)
    return kept, units - ends[ranges] + weights[kept].cumsum()[places]


def _units(part: _Sorted) -> int:
    return int(part.weights.sum())


def _split_weights(part: _Sorted, prefixes: np.ndarray, depth: int, bits: int) -> np.ndarray:
    places, ranges = part.within(prefixes, depth)
    pieces = ranges << bits | (part.keys[places] >> (64 - depth - bits) & (1 << bits) - 1).view(np.int64)
    return np.bincount(pieces, part.units(places), len(prefixes) << bits).astype(np.int64)


def _listed(part: _Sorted, prefixes: np.ndarray, depth: int) -> list[np.ndarray]:
    places, _ = part.within(prefixes, depth)
    return _merged([[part.keys[places], part.units(places)]])


def _lowest(part: _Sorted, count: int) -> list[np.ndarray]:
    starts = np.flatnonzero(part.keys[1:] != part.keys[:-1]) + 1
    end = starts[count - 1] if count <= len(starts) else len(part.keys)
    return list(Repeats.of(part.keys[:end], part.weights[:end])[0])


def _merged(results: list[list[np.ndarray]]) -> list[np.ndarray]:
    """Each result is keys, and arrays that add up by key."""
    keys, *amounts = map(np.concatenate, zip(*results, strict=True))
    order = keys.argsort(kind="stable")  # which is quick on runs that are in order
    keys = keys[order]
    starts = np.flatnonzero(np.append(True, keys[1:] != keys[:-1])[: len(keys)])
    return [keys[starts], *(np.add.reduceat(own[order], starts) for own in amounts)]


def _find(part: Part, salts: np.ndarray, wanted: np.ndarray) -> Found:
    rows = find_keys(keys := _keys(part, salts), wanted, Workers())
    rows = np.sort(rows[rows >= 0])
    values = np.array([own[rows] for own in part.values.values()]).reshape(len(part.values), len(rows))
    return Found(keys[rows], part.table.codes.take(rows, axis=1)[part.table.columns], values)


def _joined(results: list[Found]) -> Found:
    keys, codes, values = (np.concatenate(field, axis=-1) for field in zip(*results, strict=True))
    keys, first = np.unique(keys, return_index=True)
    return Found(keys, codes.take(first, axis=1), values.take(first, axis=1))
