"""The rows of a `SpreadTable` in the order of their keys, without ever sorting them together.

To find the row that follows so much weight, the parts weigh ranges of keys. The range that holds it is split again,
until it has few enough keys to list. So the sample is the very one that `KeyedRows` gives in memory.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..runtime.workers import Workers
from .keys import Repeats, sample_keys
from .parts import Part, Parts, added, added_counts, narrowed
from .sample import Sample
from .spread import SpreadTable

_FIRST_BITS, _FURTHER_BITS = 21, 4  # of a key, that a split goes by. Either gives a few million ranges
_FILTER_BITS = 23  # few keys share so many with one of 200,000 ranges by chance
_LISTED_KEYS = 8  # in a range, on average. Splitting it would take as many numbers
_FAVOURED_UNITS = 2.0**50  # in all: fine enough for any factors, and still exact as a float


class Found(NamedTuple):
    """A row for each of some distinct keys."""

    keys: np.ndarray
    codes: np.ndarray  # [variable + 1, row]
    values: np.ndarray  # [measurement, row]

    def take(self, rows: np.ndarray) -> Found:
        return Found(*(field.take(rows, axis=-1) for field in self))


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
        return self._keyed.total(_units, added) if self._favoured else int(self.table.totals[-1])

    def at(self, units: np.ndarray) -> np.ndarray:
        depth = min(_FIRST_BITS, self.table.rows.bit_length())
        kept, units = _holding(self._keyed.total(_first_weights, added_counts, depth), units)
        ranges = _Ranges(kept.astype(np.uint64), depth)
        while self.table.rows >> ranges.depth > _LISTED_KEYS:
            kept, units = _holding(self._keyed.total(_further_weights, added_counts, ranges), units)
            ranges = ranges.pieces(kept)
        keys, weights = self._keyed.total(_listed, _merged, ranges)
        return np.asarray(keys[weights.cumsum().searchsorted(units, "right")])

    def lowest(self, count: int) -> Repeats:
        """Keys are spread evenly, so unless rows recur a lot, the lowest lie under a bound that few others do."""
        for share in (min(2 * count / self.table.rows, 1), 1):
            bound = np.uint64(int(share * 2**64) - 1)
            found = self._keyed.total(_lowest, lambda found: [own[:count] for own in _merged(found)], count, bound)
            if len(found[0]) == count or share == 1:
                break
        return Repeats(*found)

    def codes(self, wanted: np.ndarray) -> np.ndarray:
        return self.rows(wanted).codes

    def rows(self, wanted: np.ndarray) -> Found:
        """`wanted` are distinct and ascending."""
        found = self.table.total(_find, _joined, self._salts, _Ranges(wanted, 64))
        found = found.take(found.keys.argsort())
        return found._replace(codes=found.codes.astype(self.table.layout.codes.dtype))

    def of_values(self, variables: list[int], count: int) -> np.ndarray:
        """The keys of some rows in which each of these measurements takes up to `count` different values."""

        def distinct(results: list[list[pd.Series]]) -> list[pd.Series]:
            return [pd.concat(own).drop_duplicates().iloc[:count] for own in zip(*results, strict=True)]

        def examples(part: Part, salts: np.ndarray) -> list[pd.Series]:
            return distinct([[pd.Series(part.values[v], _keys(part, salts)).dropna() for v in variables]])

        return np.concatenate([own.index for own in self.table.total(examples, distinct, self._salts)])

    @cached_property
    def _keyed(self) -> Parts:
        return self.table.map(_Keyed, self._salts, self._favoured)


@dataclass
class _Ranges:
    """A range is the keys that start with one of `prefixes`, which ascend and have `depth` bits.

    A worker gets one copy for all its parts, so what is cached is worked out once there.
    """

    prefixes: np.ndarray
    depth: int

    def pieces(self, kept: np.ndarray) -> _Ranges:
        """Some of the ranges that splitting each of these gives."""
        owners, endings = np.divmod(kept, 1 << _FURTHER_BITS)
        return _Ranges(self.prefixes[owners] << _FURTHER_BITS | endings.astype(np.uint64), self.depth + _FURTHER_BITS)

    def places_in(self, keys: np.ndarray) -> np.ndarray:
        """Of the keys that are in some range. Their first bits rule most of them out."""
        bits = min(self.depth, _FILTER_BITS)
        places = np.flatnonzero(self._may_be_in.take(_leading(keys, bits)))
        return places if bits == self.depth else places[self.owners(keys[places]) >= 0]

    def owners(self, keys: np.ndarray) -> np.ndarray:
        """`[key]`: its range, or -1."""
        order = (prefixes := keys >> (64 - self.depth)).argsort()  # in order, they are found several times as fast
        places = np.empty_like(order)
        places[order] = self.prefixes[:-1].searchsorted(prefixes[order])
        return np.where(self.prefixes[places] == prefixes, places, -1)

    @cached_property
    def _may_be_in(self) -> np.ndarray:
        bits = min(self.depth, _FILTER_BITS)
        marks = np.zeros(1 << bits, bool)
        marks[_leading(self.prefixes << (64 - self.depth), bits)] = True
        return marks


class _Keyed:
    """A part's keys, and their rows' weights, which are empty where each is one unit."""

    def __init__(self, part: Part, salts: np.ndarray, favoured: tuple[int, np.ndarray] | None) -> None:
        self.keys, self.weights = _keys(part, salts), part.table.weights
        if favoured:
            self.weights = np.ceil(part.units * favoured[1][part.table.column(favoured[0])]).astype(np.int64)

    def weights_at(self, places: np.ndarray | slice) -> np.ndarray | None:
        return self.weights[places] if self.weights.size else None

    def __sizeof__(self) -> int:
        return self.keys.nbytes + self.weights.nbytes


def _keys(part: Part, salts: np.ndarray) -> np.ndarray:
    keys = sample_keys(Sample(part.table, part.amounts), Workers(), salts)
    for v, values in part.values.items():
        keys += pd.util.hash_array(values) * (salts[part.table.first_state[v]] | np.uint64(1))
    return keys


def _leading(keys: np.ndarray, bits: int) -> np.ndarray:
    return (keys >> (64 - bits)).view(np.int64)


def _holding(weights: np.ndarray, units: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The ranges in which these amounts of weight end, and the same places counted within those ranges alone."""
    weights = weights.astype(np.int64)
    ends = weights.cumsum()
    ranges = ends.searchsorted(units, "right")
    kept, places = np.unique(ranges, return_inverse=True)
    return kept, units - ends[ranges] + weights[kept].cumsum()[places]


def _units(part: _Keyed) -> int:
    return int(part.weights.sum())


def _first_weights(part: _Keyed, depth: int) -> np.ndarray:
    return narrowed(np.bincount(_leading(part.keys, depth), part.weights_at(slice(None)), 1 << depth))


def _further_weights(part: _Keyed, ranges: _Ranges) -> np.ndarray:
    keys = part.keys[places := ranges.places_in(part.keys)]
    pieces = ranges.owners(keys) << _FURTHER_BITS | _leading(keys << ranges.depth, _FURTHER_BITS)
    return narrowed(np.bincount(pieces, part.weights_at(places), len(ranges.prefixes) << _FURTHER_BITS))


def _listed(part: _Keyed, ranges: _Ranges) -> list[np.ndarray]:
    weights = part.weights_at(places := ranges.places_in(part.keys))
    return _merged([[part.keys[places], np.ones(len(places), np.int64) if weights is None else weights]])


def _lowest(part: _Keyed, count: int, bound: np.uint64) -> list[np.ndarray]:
    places = np.flatnonzero(part.keys <= bound)
    found = Repeats.of(part.keys[places], part.weights[places] if part.weights.size else part.weights)[0]
    return [own[:count] for own in _merged([list(found)])]


def _merged(results: list[list[np.ndarray]]) -> list[np.ndarray]:
    """Each result is keys, and arrays that add up by key. The keys come out in ascending order."""
    keys, *amounts = map(np.concatenate, zip(*results, strict=True))
    order = keys.argsort()
    starts = _starts(keys := keys[order])
    return [keys[starts], *(np.add.reduceat(own[order], starts) for own in amounts)]


def _starts(ascending: np.ndarray) -> np.ndarray:
    """Of the runs of equal keys."""
    return np.flatnonzero(np.append(True, ascending[1:] != ascending[:-1])[: len(ascending)])


def _find(part: Part, salts: np.ndarray, wanted: _Ranges) -> Found:
    keys, table = _keys(part, salts), part.table
    rows = wanted.places_in(keys)
    rows = rows[~pd.Index(keys[rows]).duplicated()]
    values = np.array([own[rows] for own in part.values.values()]).reshape(len(part.values), len(rows))
    return Found(keys[rows], narrowed(table.codes.take(rows, axis=1))[table.columns], values)


def _joined(results: list[Found]) -> Found:
    found = Found(*(np.concatenate(field, axis=-1) for field in zip(*results, strict=True)))
    repeated = pd.Index(found.keys).duplicated()
    return found.take(np.flatnonzero(~repeated)) if repeated.any() else found
