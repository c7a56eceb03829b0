"""Rows that lie elsewhere, in parts. They are reached by sending a function to each part."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Protocol, TypeVar

import numpy as np

from ..runtime.workers import Workers
from .moments import Amount
from .table import Table, build_table, new_codes

Result = TypeVar("Result")


class Parts(Protocol):
    """Functions are called as `function(part, *shared)`, perhaps more than once, and must not change their input."""

    def map(self, function: Callable[..., Any], *shared: Any) -> Parts:
        """The results, which stay where their parts are. They are worked out when they are first needed."""

    def total(self, function: Callable[..., Result], combine: Callable[[list[Result]], Result], *shared: Any) -> Result:
        """One pass over the rows. `combine` makes one result of those of some successive parts."""


@dataclass(frozen=True)
class OnePart:
    """`Parts` for rows in memory."""

    part: Any

    def map(self, function: Callable[..., Any], *shared: Any) -> OnePart:
        return OnePart(function(self.part, *shared))

    def total(self, function: Callable[..., Result], combine: Callable[[list[Result]], Result], *shared: Any) -> Result:
        return combine([function(self.part, *shared)])


@dataclass(frozen=True, eq=False)
class Part:
    """Its table has the states and widths of the whole, and its weights are whole units of the whole's."""

    number: int  # among the parts
    table: Table
    values: dict[int, np.ndarray] = field(default_factory=dict)  # the measurements, as in `Dataset`
    amounts: dict[int, Amount] = field(default_factory=dict)  # or as in `Sample`, once they have their forms

    @property
    def units(self) -> np.ndarray:
        """`[row]`: its weight."""
        return self.table.weights if self.table.weights.size else np.ones(self.table.rows, np.int64)

    def reordered(self, order: np.ndarray) -> Part:
        pairs = list(enumerate(order.tolist()))
        values = {new: self.values[old] for new, old in pairs if old in self.values}
        amounts = {new: self.amounts[old] for new, old in pairs if old in self.amounts}
        return Part(self.number, self.table.reordered(order), values, amounts)

    def recoded(self, columns: Mapping[int, np.ndarray], states: np.ndarray, widths: np.ndarray) -> Part:
        """With other codes for some variables. The last two arguments describe all of them."""
        codes = new_codes(self.table.variables, self.table.rows)
        for v in range(self.table.variables):
            codes[v] = columns[v] if v in columns else self.table.column(v)
        return replace(self, table=build_table(codes, states, widths, self.table.frequencies, Workers()))

    def __sizeof__(self) -> int:
        """Dask goes by this when it spills."""
        amounts = [array for amount in self.amounts.values() for array in (amount.line, amount.normal)]
        return sum(getattr(item, "nbytes", 0) for item in (*self.table, *self.values.values(), *amounts))


def added(results: list[Any]) -> Any:
    """The sum of numbers or arrays, or of lists or tuples of them, place by place."""
    if isinstance(results[0], list | tuple):
        return [added(list(alike)) for alike in zip(*results, strict=True)]
    return sum(results[1:], results[0])


def narrowed(counts: np.ndarray) -> np.ndarray:
    """Whole numbers from 0 up, in the smallest type that holds them, since they are to be sent."""
    return counts.astype(np.min_scalar_type(int(counts.max(initial=0))))


def added_counts(results: list[np.ndarray]) -> np.ndarray:
    """The sum of arrays that are `narrowed`, which is so too."""
    total = np.zeros(results[0].shape, np.min_scalar_type(sum(int(counts.max(initial=0)) for counts in results)))
    for counts in results:
        total += counts
    return total
