"""Decide what each column of a Dask frame holds, by the rules for a frame in memory.

Those rules are given each distinct value with its count or, where there are too many to list, a sample of the cells.
"""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..data.columns import MAX_STATES, ColumnError, refusal
from ..data.frames import column_arrays
from ..data.identifiers import Identifiers
from ..data.kinds import ColumnReader, Reading
from ..statistics.parts import Parts
from .survey import Listed, Survey, Tally

# Cells of a column, and of all, in the sample. With 100,000, row numbers show by their spacing among 500 million.
_SAMPLED_ROWS, _SAMPLED_CELLS = 100_000, 1 << 23


class Verdict(NamedTuple):
    """What the partitions need to know of a column."""

    reading: Reading
    codes: dict[Hashable, int]  # of each value, if the column has states


def judge(
    parts: Parts, survey: Survey, dtypes: dict[Hashable, Any], declared: list[Any], named: set[Hashable]
) -> list[Verdict]:
    """`dtypes` has each variable's, under its label. `named` are the caller's measurements."""
    unlisted = [v for v, tally in enumerate(survey.tallies) if tally.is_cut_short]
    share = min(_SAMPLED_ROWS, _SAMPLED_CELLS / max(len(unlisted), 1)) / survey.rows
    samples = dict(zip(unlisted, parts.total(_sampled, _joined, unlisted, share), strict=True)) if unlisted else {}
    verdicts, problems = [], {}
    for v, (label, tally) in enumerate(zip(dtypes, survey.tallies, strict=True)):
        try:
            if v in samples:
                verdicts.append(_by_sample(label, samples[v], tally, declared[v], named))
            else:
                verdicts.append(_by_counts(label, dtypes[label], tally, declared[v], named))
        except ColumnError as problem:
            problems[label] = problem
    if problems:
        raise refusal(problems)
    return verdicts


def as_cells(values: list[Any]) -> pd.Series:
    """These very objects, with the type that a column of them would have."""
    cells, types = pd.Series(values, dtype=object), set(map(type, values))
    return cells.infer_objects() if types <= {int, float} or (len(types) == 1 and str not in types) else cells


def _by_counts(label: Hashable, dtype: Any, tally: Tally, declared: Any, named: set[Hashable]) -> Verdict:
    values = [value for value, count in tally.counts.items() if count]
    cells = as_cells(values)
    if isinstance(dtype, pd.CategoricalDtype):
        cells = cells.astype(pd.CategoricalDtype(pd.Index(as_cells(list(tally.counts)), tupleize_cols=False)))
    if cells.dtype.kind == "O":  # gaps, since text is judged by whether it has more rows than values
        cells = cells.reindex(range(2 * len(values) + 1))
    counts = np.pad([tally.counts[value] for value in values], (0, len(cells) - len(values)))
    reading, codes = _read(label, cells, counts, declared, named)
    if reading.has_states:
        states = len(reading.column.states)
        return Verdict(
            reading, {value: code for value, code in zip(values, codes.tolist(), strict=False) if code < states}
        )
    return Verdict(reading, {})


def _by_sample(label: Hashable, sample: list[pd.Series], tally: Tally, declared: Any, named: set[Hashable]) -> Verdict:
    examples = as_cells(list(tally.counts))
    for cells in sample:
        examples = examples[~examples.isin(cells)]
    reading, _ = _read(label, pd.concat([cells for cells in (*sample, examples) if len(cells)]), None, declared, named)
    if reading.has_states:
        raise ColumnError(
            f"has over {MAX_STATES:,} distinct values, which is the limit. Merge rare values, name it in measurements "
            "if it holds amounts, or drop it"
        )
    return Verdict(reading, {})


def _read(
    label: Hashable, cells: pd.Series, counts: np.ndarray | None, declared: Any, named: set[Hashable]
) -> tuple[Reading, np.ndarray]:
    """With the cells' codes. `counts` are the rows that each stands for."""
    array, codes = column_arrays(cells.to_frame(0), [0])[0], np.empty(len(cells), np.uint16)
    reading = ColumnReader(named, False, Identifiers([array], counts, True), counts).read(label, array, declared, codes)
    measured = reading.measured and reading.measured._replace(numbers=np.empty(0))
    return reading._replace(measured=measured), codes


def _sampled(part: Listed, variables: list[int], share: float) -> list[list[pd.Series]]:
    """`[variable][piece]`: its known cells in some rows."""
    rows = np.flatnonzero(np.random.default_rng(part.number).random(part.survey.rows) < share)
    pieces = []
    for v in variables:
        if v in part.unlisted:
            pieces.append([pd.Series(part.unlisted[v][rows]).dropna()])
        else:
            values, codes = as_cells(part.values(v)), part.codes[v, rows]
            pieces.append([values.take(codes[codes < len(values)])])
    return pieces


def _joined(results: list[list[list[pd.Series]]]) -> list[list[pd.Series]]:
    """One piece for each variable, or none: an empty one would spoil the others' type."""
    columns = ([piece for pieces in own for piece in pieces if len(piece)] for own in zip(*results, strict=True))
    return [[pd.concat(pieces, ignore_index=True)] if pieces else [] for pieces in columns]
