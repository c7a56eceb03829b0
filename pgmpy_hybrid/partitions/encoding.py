"""Turn each partition's own codes into those of the whole frame, and its weights into units."""

from __future__ import annotations

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from ..data.columns import refusal
from ..data.measured import infinite_error, stray_error
from ..data.scales import Scale
from ..data.weights import SMALL_WEIGHT, check_total, look_like_counts
from ..runtime.workers import Workers
from ..statistics.parts import Part, added
from ..statistics.table import build_table, exact_unit
from .cluster import in_partition
from .judging import Verdict, as_cells
from .survey import Listed


class Encoding(NamedTuple):
    labels: list[Hashable]
    verdicts: list[Verdict]

    @property
    def states(self) -> np.ndarray:
        return np.array([len(verdict.reading.column.states) for verdict in self.verdicts])

    def widths(self, gaps: np.ndarray) -> np.ndarray:
        """A measurement's gaps are not among the codes."""
        return np.asarray(self.states + gaps * [verdict.reading.has_states for verdict in self.verdicts])


class _Rows(NamedTuple):
    """A partition in the codes of the whole frame."""

    codes: np.ndarray
    values: dict[int, np.ndarray]
    weights: np.ndarray | None
    gaps: np.ndarray  # [variable]: does any of them lack it?


class Weighing(NamedTuple):
    """All that decides how weights are read. The sums are of shares of the heaviest weight, so none overflows."""

    examples: np.ndarray  # the lightest, the heaviest, and the one with the largest fraction
    sums: np.ndarray  # of the rows, of those with large weights, of the shares, and of their squares

    def scaling(self, heaviest: float, kind: str | None) -> tuple[float, float, str | None]:
        """The observations that a weight of `heaviest` is, or 0 for no weights; the unit; and the kind of weights."""
        rows, large, shares, squares = self.sums.tolist()
        are_counts = kind == "counts" or (kind is None and look_like_counts(self.examples))
        if not are_counts and self.examples[0] == self.examples[1]:
            return 0.0, 1.0, kind
        if kind is None and (large > rows / 2 if are_counts else np.isclose(shares * heaviest, 1)):
            raise ValueError(
                "These weights could be counts or a survey's, which a Dask frame is not searched to tell. Pass "
                'weight_kind="survey" if each row is one respondent, or weight_kind="counts" with the number of times '
                "that each row was observed."
            )
        if are_counts:
            check_total(np.array([shares * heaviest]))
        top = heaviest if are_counts else shares / squares  # see `effective_weights`
        examples = self.examples if are_counts else self.examples / heaviest * top
        return top, exact_unit(examples, shares * top), kind if are_counts else "survey"


def gaps_and_weights(part: Listed, encoding: Encoding, heaviest: float) -> tuple[np.ndarray, Weighing]:
    rows = _translated(part, encoding)
    weights = np.empty(0) if rows.weights is None else rows.weights
    shares = weights / heaviest
    sums = np.array([len(weights), np.count_nonzero(weights > SMALL_WEIGHT), shares.sum(), shares @ shares])
    return rows.gaps, Weighing(_examples(weights), sums)


def merged_gaps_and_weights(results: list[tuple[np.ndarray, Weighing]]) -> tuple[np.ndarray, Weighing]:
    gaps, weighings = zip(*results, strict=True)
    examples, sums = zip(*weighings, strict=True)
    return np.any(gaps, axis=0), Weighing(_examples(np.concatenate(examples)), added(list(sums)))


def _examples(weights: np.ndarray) -> np.ndarray:
    return weights[[weights.argmin(), weights.argmax(), (weights % 1).argmax()]] if len(weights) else weights


def encoded(part: Listed, encoding: Encoding, gaps: np.ndarray, units_a_weight: float) -> Part:
    """`gaps[variable]` is that of the whole frame. With no units a weight, each row is one."""
    rows, states = _translated(part, encoding), encoding.states
    if (rows.gaps & ~gaps).any():  # the kernels would count past the end of a table
        raise ValueError(f"Partition {part.number} has other values than when it was first read.")
    units = (
        np.maximum(np.rint(rows.weights * units_a_weight), 1) if rows.weights is not None and units_a_weight else None
    )
    return Part(part.number, build_table(rows.codes, states, encoding.widths(gaps), units, Workers()), rows.values)


def _translated(part: Listed, encoding: Encoding) -> _Rows:
    codes, values, gaps = part.codes, {}, np.zeros(len(encoding.labels), bool)
    for v, (label, (reading, code_of)) in enumerate(zip(encoding.labels, encoding.verdicts, strict=True)):
        gap, counts = len(reading.column.states) * reading.has_states, part.survey.tallies[v].counts
        if v not in part.unlisted:
            lookup = np.array([*(code_of.get(value, gap) for value in counts), gap], np.uint16)
            occurring = np.flatnonzero([*counts.values(), part.survey.rows - sum(counts.values())])
            gaps[v] = reading.has_states and gap in lookup[occurring]
            if (lookup[occurring] != occurring).any():  # mostly the partition's own codes are right already
                codes = codes.copy() if codes is part.codes else codes
                lookup.take(part.codes[v], out=codes[v], mode="clip")
        if reading.measured:
            values[v] = _numbers(part, v, reading.measured.scale, label)
            gaps[v] = np.isnan(values[v]).any()
    used = [v for v, verdict in enumerate(encoding.verdicts) if not verdict.reading.ignored_as]
    rows = _Rows(codes, values, part.weights, gaps)
    return _without_blanks(rows, used, encoding.states) if used and gaps[used].all() else rows


def _without_blanks(rows: _Rows, used: list[int], states: np.ndarray) -> _Rows:
    """Less the rows that lack all the variables that are used."""
    missing = np.array([np.isnan(rows.values[v]) if v in rows.values else rows.codes[v] == states[v] for v in used])
    if (kept := ~missing.all(axis=0)).all():
        return rows
    gaps, weights = rows.gaps.copy(), None if rows.weights is None else rows.weights[kept]
    gaps[used] = (missing & kept).any(axis=1)
    return _Rows(rows.codes.compress(kept, axis=1), {v: own[kept] for v, own in rows.values.items()}, weights, gaps)


def _numbers(part: Listed, v: int, scale: Scale, label: Hashable) -> np.ndarray:
    """A measurement's scale may rest on a sample of its cells, so any partition can hold one that does not suit."""
    cells = part.unlisted[v] if v in part.unlisted else as_cells(part.values(v)).array
    numbers, stray = scale.read(cells) if len(cells) else (np.empty(0), [])
    numbers = numbers if v in part.unlisted else np.append(numbers, np.nan)[part.codes[v]]
    if stray or np.isinf(numbers).any():
        with in_partition(part.number):
            raise refusal({label: stray_error(stray, scale.kind, label, cells) if stray else infinite_error(numbers)})
    return numbers
