"""Give the measurements of all partitions the ranges and forms that were chosen on a sample."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..statistics.moments import Amount
from ..statistics.parts import Part
from ..statistics.sample import Sample
from ..statistics.spread import SpreadTable
from .dataset import SpreadDataset


class _Form(NamedTuple):
    """An amount's features at some of its values, between which they are interpolated."""

    values: np.ndarray
    amount: Amount

    @classmethod
    def of(cls, values: np.ndarray, amount: Amount) -> _Form:
        """Features are whole steps, so one value for each step is enough, however large the sample."""
        known = np.flatnonzero(~np.isnan(values))
        known = known[values[known].argsort()]
        steps = np.diff(amount.normal[known], prepend=-np.inf, append=np.inf) > 0
        ends = known[steps[:-1] | steps[1:]]
        return cls(values[ends], amount.take(ends))

    def apply(self, values: np.ndarray) -> Amount:
        line, normal = (
            np.nan_to_num(np.rint(np.interp(values, self.values, own))).astype(np.float32)
            for own in (self.amount.line, self.amount.normal)
        )
        return self.amount._replace(line=line, normal=normal)


def formed_like(dataset: SpreadDataset, drawn: Sample) -> Sample:
    """All rows in the forms that `drawn` gives to the rows of `dataset.drawn`."""
    values, cuts = dataset.drawn.values, {}
    for v, own in values.items():
        cuts[v] = [own[drawn.table.column(v) == code].min() for code in range(1, drawn.table.states[v])]
    forms = {v: _Form.of(values[v], amount) for v, amount in drawn.amounts.items()}
    no_rows = {v: amount.take(np.arange(0)) for v, amount in drawn.amounts.items()}
    return Sample(_changed(dataset.table, dataset.gappy, cuts, forms), no_rows, drawn=drawn)


def cut_at(table: SpreadTable, gappy: np.ndarray, cuts: Mapping[int, Sequence[float]]) -> SpreadTable:
    """With each measurement's codes as `Ranges.codes` gives them. The values stay, and so tell the rows apart."""
    return _changed(table, gappy, cuts, None)


def _changed(
    table: SpreadTable, gappy: np.ndarray, cuts: Mapping[int, Sequence[float]], forms: dict[int, _Form] | None
) -> SpreadTable:
    states = table.states[:-1].copy()
    states[list(cuts)] = [len(own) + 1 for own in cuts.values()]
    return table.recoded(_changed_part, states, states + gappy, cuts, forms)


def _changed_part(
    part: Part, states: np.ndarray, widths: np.ndarray, cuts: dict[int, Sequence[float]], forms: dict[int, _Form] | None
) -> Part:
    codes = {v: np.searchsorted([*own, np.nan], part.values[v], "right").astype(np.uint16) for v, own in cuts.items()}
    part = part.recoded(codes, states, widths)
    if forms is None:
        return part
    return replace(part, values={}, amounts={v: form.apply(part.values[v]) for v, form in forms.items()})
