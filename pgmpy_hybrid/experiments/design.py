"""Which rows speak of each variable's parents, and which directions the experiments settle.

A row in which a variable was set says nothing about its parents, and counts as usual in every other family (Cooper and
Yoo 1999). An arc cannot be turned round where some experiment sets just one of its ends (Hauser and Bühlmann 2012).
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from ..gaps.completion import complete
from ..runtime.progress import Progress
from ..runtime.workers import Workers
from ..statistics.sample import Sample
from ..statistics.table import build_table, new_codes

ALL_ROWS, NO_ROWS = 0, -1  # the groups of the variables that are never set, and always
MAX_COPIED_CELLS = 500_000_000  # each other group has a copy of its rows: 1 GB of states, or 5 GB of measurements


@dataclass(frozen=True)
class Design:
    """Variables that were set in the same rows form a *group*. Its *own rows* are the others."""

    groups: np.ndarray  # [variable]: ALL_ROWS, NO_ROWS, or a number from 1
    masks: list[np.ndarray]  # [group - 1][row]: was it set?

    @classmethod
    def of(cls, variables: int, intervened: Mapping[int, np.ndarray], ignored: Collection[int] = ()) -> Design:
        """No row speaks of an ignored variable either."""
        groups, masks, group_of = np.full(variables, ALL_ROWS), [], {}
        groups[list(ignored)] = NO_ROWS
        for v, mask in sorted(intervened.items()):
            key = np.packbits(mask).tobytes()
            if key not in group_of and not mask.all():
                masks.append(mask)
                group_of[key] = len(masks)
            groups[v] = group_of.get(key, NO_ROWS)
        if (cells := variables * sum(int(np.count_nonzero(~mask)) for mask in masks)) > MAX_COPIED_CELLS:
            raise ValueError(
                f"interventions has {len(masks):,} different masks, which leave {cells:,} cells to score in all; the "
                f"limit is {MAX_COPIED_CELLS:,}. Sample the rows, or drop some columns."
            )
        return cls(groups, masks)

    @property
    def is_plain(self) -> bool:
        """Does every family have all the rows?"""
        return not self.groups.any()

    def settled(self, arcs: Iterable[tuple[int, int]]) -> set[tuple[int, int]]:
        """Those of `arcs` that have just one end set in some row."""
        return {(a, b) for a, b in arcs if self.groups[a] != self.groups[b]}

    def split(self, children: np.ndarray | list[int]) -> Iterator[tuple[int, np.ndarray]]:
        """Each group that has rows, and the places in `children` of its variables."""
        groups = self.groups[children]
        for group in range(len(self.masks) + 1):
            if len(places := (groups == group).nonzero()[0]):
                yield group, places

    def own_rows(self, sample: Sample, workers: Workers) -> list[Sample]:
        """`[group]`."""
        return [sample, *(sample.take(np.flatnonzero(~mask), workers) for mask in self.masks)]

    def completed(self, sample: Sample, worth: float, workers: Workers, progress: Progress) -> tuple[Sample, Design]:
        """Fill the gaps. The masks go along as variables, so they follow their rows, and the draws heed them."""
        if not self.masks:
            return complete(sample, worth, workers, progress), self
        table, size = sample.table, sample.table.variables
        # Filling numbers the states by frequency, so the commoner value is made state 0.
        mostly = [bool(np.average(mask, weights=table.frequencies) > 0.5) for mask in self.masks]
        flags = [mask != usual for mask, usual in zip(self.masks, mostly, strict=True)]
        filled = complete(_with_flags(sample, size, flags, workers), worth, workers, progress)
        masks = [filled.table.column(v) != usual for v, usual in enumerate(mostly, size)]
        return _with_flags(filled, size, [], workers), replace(self, masks=masks)


def _with_flags(sample: Sample, size: int, flags: list[np.ndarray], workers: Workers) -> Sample:
    """The first `size` variables of the sample, and then one of two states for each flag."""
    table, twos = sample.table, np.full(len(flags), 2)
    codes = new_codes(size + len(flags), table.rows)
    for v, column in enumerate([*map(table.column, range(size)), *flags]):
        codes[v] = column
    states, widths = np.append(table.states[:size], twos), np.append(table.widths[:size], twos)
    return replace(sample, table=build_table(codes, states, widths, table.frequencies, workers))
