"""Decide, before the search, the form in which each measurement is scored. Its likely neighbours are the judge.

- *Steps:* it acts only through the range that it falls in, so it becomes a discrete variable. Labels written as
  numbers, and columns that are nearly all one value, go the same way.
- *Straight:* its raw value is linear in its neighbours, and they in it, so it is regressed with no curves.
- *Smooth:* it is regressed, on whichever of its value and its normal score the neighbours explain better.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from functools import partial

import numpy as np
from scipy.special import expit

from ..runtime.progress import Progress
from ..runtime.workers import Workers
from ..statistics.moments import SCALE, Amount, Correlations, Features, correlate, features_of, indicators, picked
from ..statistics.sample import Sample
from ..statistics.table import Table
from ..tree.repeats import row_worth
from .codes import unordered_codes
from .cuts import Target, best_cuts
from .neighbours import information, predictors
from .ranks import Ranked, ranking_seconds, with_cuts
from .straight import FEWEST_ROWS, straight_variables

PLAIN_RANGES = 4  # of a measurement whose neighbours suggest no cuts
_MAX_STEPS = 8  # more ranges than this are a smooth effect, cut up
_MAX_TARGETS = 5  # further neighbours seldom move a cut
_PASSES = 2  # a neighbour's own steps, once known, sharpen a variable's
# With more of the rows on one value, the rest are so few that regression mistakes coincidences for effects.
_MAX_TIED_SHARE = 0.8
# A value with heavier tails than this lets a few rows decide a fit, so it must earn the nats a row that only a nearly
# exact relation gives. Laplace noise has 6.
_MAX_KURTOSIS, _HEAVY_TAIL_EVIDENCE = 9.0, 0.1
_EVIDENCE_DOUBT = 2  # the evidence for a raw value is no true likelihood ratio, and varies about twice as much
_SHARE_ROUNDS = 30  # of EM, on one number

Cuts = dict[int, np.ndarray]


def prepare(
    table: Table, values: Mapping[int, np.ndarray], weight_kind: str | None, workers: Workers, progress: Progress
) -> Sample:
    """`values` holds the measurements, row for row with `table`, whose own codes for them are ignored."""
    if not values:
        return Sample(table)
    ranked = workers.map(
        partial(Ranked, weights=table.frequencies), list(values.values()), ranking_seconds(table, len(values))
    )
    columns = dict(zip(values, ranked, strict=True))
    amounts = {v: column.normal_amount() for v, column in columns.items()}
    plain = {v: _plain_cuts(column) for v, column in columns.items()}
    table = with_cuts(table, columns, plain, workers)
    worth = row_worth(Sample(table, amounts), weight_kind, workers)
    if worth < 1:  # copied rows would show steps where there are none
        columns = {v: Ranked(own, table.discounted(worth).frequencies) for v, own in values.items()}
    progress.advance(0.2)

    always = {
        v: np.arange(1, len(columns[v].distinct)) for v in unordered_codes(table.discounted(worth), columns, workers)
    }
    tied = {v for v, column in columns.items() if column.totals.max() > _MAX_TIED_SHARE * column.size} - always.keys()
    steps: Cuts = {v: plain[v] for v in tied}
    for _ in range(_PASSES):
        table = with_cuts(table, columns, plain | always | steps, workers)
        smooth = {v: amount for v, amount in amounts.items() if v not in always | steps}
        sample = Sample(table, smooth).discounted(worth)
        judged = [v for v in columns if v not in always]
        verdicts = workers.map(_Judge(sample, columns, amounts).cuts, judged, ranking_seconds(table, len(judged)))
        learned = {v: cuts for v, (cuts, _) in zip(judged, verdicts, strict=True) if len(cuts)}
        steps = {v: plain[v] for v in tied}
        steps |= {v: learned[v] for v, (_, stepped) in zip(judged, verdicts, strict=True) if stepped}
        progress.advance(0.3)
        if steps.keys() == tied:
            break

    # A smooth measurement's ranges serve where only tables will do, and there a single cut would lose too much.
    useful = {v: cuts for v, cuts in learned.items() if len(cuts) >= PLAIN_RANGES - 1}
    table = with_cuts(table, columns, plain | useful | always | steps, workers)
    smooth = {v: amount for v, amount in amounts.items() if v not in always | steps}
    raws = {v: columns[v].standardised() for v in smooth}
    straight = _straight(table.discounted(worth), smooth, raws)
    lines = smooth if len(straight) == len(smooth) else _best_lines(table, smooth, raws, columns)
    return Sample(table, lines | straight, worth)


def _plain_cuts(column: Ranked) -> np.ndarray:
    """Even ranges. A value that fills a range or more gets its own, so that "none" stays apart from "some"."""
    common = np.flatnonzero(column.totals > column.size / PLAIN_RANGES)
    cuts = np.union1d(column.even_cuts(PLAIN_RANGES), [*common, *(common + 1)]).astype(np.int64)
    return np.asarray(cuts[(cuts > 0) & (cuts < len(column.distinct))])


class _Judge:
    """Finds each measurement's cuts, with all the other variables as they are in `sample`."""

    def __init__(self, sample: Sample, columns: Mapping[int, Ranked], amounts: Mapping[int, Amount]) -> None:
        self._columns, self._amounts = columns, amounts
        self._sample, table = sample, sample.table
        self._blocks = [features_of(table, sample.amounts, v) for v in range(table.variables)]
        self._all = correlate(self._blocks, table)
        self._owners = self._all.owners

    def cuts(self, v: int) -> tuple[np.ndarray, bool]:
        """The best cuts, and whether the variable acts through those ranges alone."""
        table, column, amount = self._sample.table, self._columns[v], self._amounts[v]
        told = predictors(self._all.matrix, self._all.of(v), column.size)
        neighbours = list(dict.fromkeys(self._owners[told].tolist()))[:_MAX_TARGETS]
        cuts = best_cuts(column, [Target(table.column(u), int(table.states[u])) for u in neighbours])
        if not 0 < len(cuts) < _MAX_STEPS:
            return cuts, False
        raw = column.standardised()
        ranges = indicators(column.codes(cuts), column.range_totals(cuts))
        blocks = [ranges, amount.features, _line(raw), picked(self._blocks, self._all, told)]
        # Only the rows that hold the nearest neighbour too can tell a step from a slope.
        rows = None if table.is_complete else self._sample.rows_with([v, neighbours[0]])
        size = column.size if rows is None else table.sample_size * len(rows) / table.rows
        return cuts, _acts_in_steps(correlate(blocks, table, rows), size)


def _acts_in_steps(found: Correlations, rows: float) -> bool:
    """Do the ranges describe the neighbours more briefly than a line or a curve, and leave nothing to a slope?"""
    ranges, smooth, raw, neighbours = map(found.of, range(4))
    price = math.log(max(rows, 2)) / 2

    def earned(features: np.ndarray) -> float:
        return rows * information(found.matrix, features, neighbours) - price * len(features) * len(neighbours)

    in_steps = earned(ranges)
    if in_steps - 2 * price * len(ranges) <= max(map(earned, (smooth[:1], raw, smooth))):  # each cut is named too
        return False
    return earned(np.append(ranges, smooth[0])) < in_steps + 2  # two nats are within chance


def _straight(table: Table, amounts: dict[int, Amount], raws: Mapping[int, np.ndarray]) -> dict[int, Amount]:
    """The amounts whose raw value, with no curves, is all that regression needs."""
    if table.sample_size < FEWEST_ROWS:
        return {}
    light = {v: own._replace(line=raws[v]) for v, own in amounts.items() if not _has_heavy_tails(raws[v])}
    if not light:
        return {}
    is_straight = straight_variables(Sample(table, amounts | light).complete_moments)
    return {v: own._replace(is_straight=True) for v, own in light.items() if is_straight[v]}


def _best_lines(
    table: Table, amounts: dict[int, Amount], raws: Mapping[int, np.ndarray], columns: Mapping[int, Ranked]
) -> dict[int, Amount]:
    """Give each amount its raw value as its line, where its neighbours explain that better than its normal score.

    A table's columns tend to be of a kind, so weak evidence follows the share of them that prefer the raw value.
    """
    normal = [_line(amounts[v].normal) if v in amounts else features_of(table, {}, v) for v in range(table.variables)]
    found = correlate([*normal, *map(_line, raws.values())], table)
    normal_features = found.first[table.variables]
    raw_of = np.arange(normal_features)  # a discrete variable's features have only one version
    raw_of[found.first[list(amounts)]] = normal_features + np.arange(len(amounts))
    evidence = np.zeros(len(amounts))
    for i, v in enumerate(amounts):
        own, rows = found.of(v), columns[v].size
        told = predictors(found.matrix[:normal_features, :normal_features], own, rows)
        either = np.union1d(told, raw_of[told])
        gain = information(found.matrix, raw_of[own], either) - information(found.matrix, own, either)
        evidence[i] = rows * gain if gain > _HEAVY_TAIL_EVIDENCE or not _has_heavy_tails(raws[v]) else -np.inf
    share = 0.5
    for _ in range(_SHARE_ROUNDS):
        chances = expit(evidence / _EVIDENCE_DOUBT + math.log(share / (1 - share)))
        share = (math.fsum(chances) + 0.5) / (len(chances) + 1)
    prefer_raw = dict(zip(amounts, chances > 0.5 + 1e-6, strict=True))
    return {v: amount._replace(line=raws[v]) if prefer_raw[v] else amount for v, amount in amounts.items()}


def _has_heavy_tails(raw: np.ndarray) -> bool:
    return bool(np.mean(np.square(np.square(raw / SCALE)), dtype=float) >= _MAX_KURTOSIS)


def _line(feature: np.ndarray) -> Features:
    return lambda rows: feature[None, rows]
