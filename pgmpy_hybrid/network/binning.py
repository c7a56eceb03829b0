"""Turn a data set's measurements into ranges that suit a graph."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..data.dataset import Dataset
from ..data.ranges import Ranges
from ..graph.dag import Parents
from ..measurements.codes import unordered_codes
from ..measurements.cuts import Target, best_cuts
from ..measurements.ranks import Ranked, ranking_seconds, with_cuts
from ..partitions.dataset import SpreadDataset
from ..partitions.measurements import cut_at
from ..runtime.arguments import listing, warn
from ..runtime.progress import Progress
from ..runtime.workers import Workers
from ..statistics.counting import requests
from ..statistics.information import dependence
from ..statistics.recoding import renumbered
from ..statistics.sample import Sample
from ..statistics.spread import SpreadTable
from ..statistics.table import Table
from ..tree.repeats import row_worth
from .budget import MAX_MEASURED_CELLS, range_counts
from .cutting import final_cuts, wanted_ranges
from .naming import new_ranges

_PLAIN_RANGES = 4  # of a measurement, while its neighbours' cuts are sought
_MOST_TARGET_STATES = 64  # of a child and its other parent together


class Binned(NamedTuple):
    table: Table  # in which a copied row counts for less than one
    parents: Parents  # less any for which a table has no room
    ranges: dict[int, Ranges]


def binned(dataset: Dataset, parents: Parents, workers: Workers, progress: Progress) -> Binned:
    table = _by_category(dataset, workers)
    if isinstance(dataset, SpreadDataset) and dataset.values:
        return _binned_as_drawn(table, dataset, parents, workers, progress)

    def ranked(table: Table) -> dict[int, Ranked]:
        found = workers.map(lambda v: Ranked(dataset.values[v], table.frequencies), list(dataset.values), seconds)
        return dict(zip(dataset.values, found, strict=True))

    seconds = ranking_seconds(table, len(dataset.values))
    if dataset.values:
        progress.stage("Cutting the measurements", 0.5)
    columns = ranked(table)
    table = with_cuts(table, columns, {v: _plain_cuts(own) for v, own in columns.items()}, workers)
    if (worth := _worth(table, columns, dataset.weight_kind, workers)) < 1:
        table = table.discounted(worth)
        columns = ranked(table)
    if not columns:
        return Binned(table, parents, {})
    progress.advance(0.3)

    labels = {v: np.arange(1, len(columns[v].distinct)) for v in unordered_codes(table, columns, workers)}
    table, amounts = with_cuts(table, columns, labels, workers), [v for v in columns if v not in labels]
    parents = _within_limit(table, dataset, parents, set(amounts), workers)
    neighbours = _Neighbours(table, parents, dataset.intervened)
    found = workers.map(lambda v: best_cuts(columns[v], neighbours.of(v)), amounts, seconds)
    learned = dict(zip(amounts, found, strict=True))
    progress.advance(0.3)

    wanted = [
        wanted_ranges(columns[v], learned[v]) if v in learned else int(table.states[v]) for v in range(len(parents))
    ]
    counts = range_counts(parents, wanted, {v: len(own) + 1 for v, own in learned.items()})
    found = workers.map(
        lambda v: final_cuts(columns[v], dataset.scales[v], learned[v], neighbours.of(v), counts[v]), amounts, seconds
    )
    cuts = dict(zip(amounts, found, strict=True))
    ranges = {v: new_ranges(own, (cuts | labels)[v], dataset.scales[v], v in labels) for v, own in columns.items()}
    return Binned(with_cuts(table, columns, cuts, workers), parents, ranges)


def _binned_as_drawn(
    table: Table, dataset: SpreadDataset, parents: Parents, workers: Workers, progress: Progress
) -> Binned:
    """A sample gives the ranges of all rows."""
    _, parents, ranges = binned(dataset.drawn, parents, workers, progress)
    assert isinstance(table, SpreadTable)
    table = cut_at(table, dataset.gappy, {v: own.cuts for v, own in ranges.items()})
    columns = {v: Ranked(values) for v, values in dataset.drawn.values.items()}  # only their entropies will count
    return Binned(table.discounted(_worth(table, columns, dataset.weight_kind, workers)), parents, ranges)


def _by_category(dataset: Dataset, workers: Workers) -> Table:
    """The rows, coded with room for the categories that do not occur."""
    places = {}
    for v, (states, categories) in enumerate(zip(dataset.states, dataset.categories, strict=True)):
        if states != categories:
            place_of = {category: place for place, category in enumerate(categories)}
            places[v] = np.array([*(place_of[state] for state in states), len(categories)], np.uint16)
    return renumbered(dataset.table, places, workers)


def _plain_cuts(column: Ranked) -> np.ndarray:
    """Even ranges, of which there are two even where nearly all the values are the lowest or the highest."""
    cuts = column.even_cuts(_PLAIN_RANGES)
    return cuts if len(cuts) else np.array([max(int(column.totals.argmax()), 1)])


def _worth(table: Table, columns: dict[int, Ranked], weight_kind: str | None, workers: Workers) -> float:
    amounts = {v: own.normal_amount() for v, own in columns.items()}
    return row_worth(Sample(table, amounts), weight_kind, workers)


def _within_limit(table: Table, dataset: Dataset, parents: Parents, amounts: set[int], workers: Workers) -> Parents:
    """Drop the weakest parents of a family that two ranges for each measurement would still leave too large."""

    def is_too_large(family: list[int]) -> bool:
        cells = math.prod(2 if v in amounts else int(table.states[v]) for v in family)
        return cells > MAX_MEASURED_CELLS and not dataset.values.keys().isdisjoint(family)

    kept, dropped = list(parents), []
    for v, own in enumerate(parents):
        if is_too_large([*own, v]):
            told = dependence(table, requests(np.full(len(own), v), np.empty((len(own), 0)), np.array(own)), workers)
            strongest = [own[place] for place in np.argsort(told.freedom / 2 - told.total, kind="stable")]
            while is_too_large([*strongest, v]):
                dropped.append((dataset.labels[strongest.pop()], dataset.labels[v]))
            kept[v] = tuple(p for p in own if p in strongest)
    if dropped:
        warn(
            f"The network lacks the arcs {listing(dropped)}. They are the weakest into variables whose tables would "
            f"have over {MAX_MEASURED_CELLS:,} cells, even with two ranges for each measurement."
        )
    return kept


class _Neighbours:
    """What a measurement's ranges should tell about. Rows in which an arc's child was set say nothing of that arc."""

    def __init__(self, table: Table, parents: Parents, intervened: dict[int, np.ndarray]) -> None:
        self._table, self._parents, self._intervened = table, parents, intervened
        self._children: list[list[int]] = [[] for _ in parents]
        for child, own in enumerate(parents):
            for parent in own:
                self._children[parent].append(child)

    def of(self, v: int) -> list[Target]:
        return [self._target([p], v) for p in self._parents[v]] + [
            self._target(members, child) for child in self._children[v] for members in self._views(child, v)
        ]

    def _views(self, child: int, v: int) -> Iterator[list[int]]:
        """The child and, since v may act only through an interaction, the child with its one other parent."""
        yield [child]
        others = [p for p in self._parents[child] if p != v]
        if len(others) == 1 and self._table.states[[child, *others]].prod() <= _MOST_TARGET_STATES:
            yield [child, *others]

    def _target(self, members: list[int], child: int) -> Target:
        table, states = self._table, int(self._table.states[members].prod())
        codes, unknown = np.zeros(table.rows, np.uint16), self._intervened.get(child, False)
        for u in members:
            codes = codes * int(table.states[u]) + table.column(u)
            unknown = unknown | (table.column(u) == table.states[u])
        return Target(np.where(unknown, states, codes), states)
