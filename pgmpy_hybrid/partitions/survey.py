"""The one reading of each partition. It numbers its own values, and says which they are and how often they occur."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Hashable
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..data.columns import MAX_STATES, ColumnError, numbered, refusal
from ..data.frames import as_list, column_arrays
from ..runtime.workers import Workers
from ..statistics.table import build_table, new_codes
from .frames import weighted_rows

_EXAMPLES = 64  # of a column whose values are not listed: well over the most that numbers may have to be states
_LOOKED_AT = 1024  # first rows, in which most measurements show so many


class Tally(NamedTuple):
    """Of one column."""

    counts: dict[Hashable, int]  # the rows of each value, with a categorical's unused ones
    is_cut_short: bool = False  # there are too many values to list, so these are only examples

    @classmethod
    def of_examples(cls, values: Any) -> Tally:
        return cls(dict.fromkeys(islice(values, _EXAMPLES), 1), True)


class Survey(NamedTuple):
    """Of the rows that have a weight."""

    rows: int
    tallies: list[Tally]
    heaviest: float  # 0 where there are no weights


@dataclass(frozen=True, eq=False)
class Listed:
    """A partition in codes of its own."""

    number: int
    survey: Survey
    codes: np.ndarray  # [variable + 1, row]: a place among its tally's values, or their number for a gap
    unlisted: dict[int, Any]  # the cells of the columns whose tallies are cut short
    weights: np.ndarray | None

    def values(self, v: int) -> list[Hashable]:
        return list(self.survey.tallies[v].counts)

    def __sizeof__(self) -> int:
        """Dask goes by this when it spills."""
        arrays = (self.codes, self.weights, *self.unlisted.values())
        return sum(getattr(array, "nbytes", 0) for array in arrays)


def listed(frame: pd.DataFrame, number: int, labels: list[Hashable], declared: Collection[int]) -> Listed:
    """`declared` are the variables whose states were given."""
    frame, weights = weighted_rows(frame)
    codes, unlisted, values = new_codes(len(labels), len(frame)), {}, []
    for v, (label, array) in enumerate(column_arrays(frame, labels).items()):
        try:
            values.append(_numbered(array, v in declared, codes[v]))
        except ColumnError as problem:
            raise refusal({label: problem}) from problem
        if values[v] is None:
            unlisted[v], codes[v] = array.copy(), 0  # a view would keep the whole partition in memory
    sizes = np.array([len(own or ()) for own in values])
    table = build_table(codes, sizes, sizes + 1, None, Workers())  # the quickest way to count them
    tallies = [
        Tally.of_examples(_first_values(unlisted[v], len(frame)))
        if own is None
        else Tally(dict(zip(own, table.state_totals(v).astype(int).tolist(), strict=True)))
        for v, own in enumerate(values)
    ]
    heaviest = 0.0 if weights is None else float(weights.max(initial=0))
    return Listed(number, Survey(len(frame), tallies, heaviest), codes, unlisted, weights)


def _numbered(array: Any, is_declared: bool, out: np.ndarray) -> list[Hashable] | None:
    """Write the codes to `out`, and return their values. None where those are too many to be states."""
    if not len(array):
        return as_list(array.categories) if isinstance(array, pd.Categorical) else []
    if array.dtype.kind in "iufmM" and not is_declared and len(_first_values(array, _LOOKED_AT)) >= _EXAMPLES:
        return None
    found = numbered(array)
    if len(found.values) > MAX_STATES:
        return None
    out[:] = found.codes
    if found.codes.min() < 0:
        np.minimum(out, len(found.values), out=out)  # in 16 bits, the -1 of a gap is the highest code
    return found.values


def _first_values(array: Any, rows: int) -> list[Hashable]:
    """The distinct values of so many first rows, or of fewer if those have enough."""
    for part in (array[:_LOOKED_AT], array[:rows]):
        found = pd.Series(pd.unique(part)).dropna()
        if len(found) >= _EXAMPLES or rows <= _LOOKED_AT:
            break
    return as_list(found.iloc[:_EXAMPLES])


def survey_of(part: Listed) -> Survey:
    return part.survey


def merged_surveys(surveys: list[Survey]) -> Survey:
    tallies = [_merged_tallies(own) for own in zip(*(survey.tallies for survey in surveys), strict=True)]
    return Survey(sum(survey.rows for survey in surveys), tallies, max(survey.heaviest for survey in surveys))


def _merged_tallies(tallies: tuple[Tally, ...]) -> Tally:
    """Values stay in the order in which they are first met, as categories do when Dask joins partitions."""
    counts: Counter[Hashable] = Counter()
    for tally in tallies:
        counts.update(tally.counts)
    if len(counts) > MAX_STATES or any(tally.is_cut_short for tally in tallies):
        return Tally.of_examples(value for value, count in counts.items() if count)
    return Tally(dict(counts))
