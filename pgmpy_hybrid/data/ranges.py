"""The ranges into which a measurement is cut, so that it can be a variable of a discrete network."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np

from .columns import distinct_cells, in_order, means_missing
from .scales import Scale, kind_of_dtype, plain_array


@dataclass(frozen=True)
class Ranges:
    """A value on a cut belongs to the range above it. The outer ranges have no end. All floats are on `scale`."""

    scale: Scale
    cuts: tuple[float, ...]  # ascending
    names: tuple[str, ...]  # [range]
    means: tuple[float, ...]  # [range]: of its training values
    shares: tuple[float, ...]  # [range]: of the training values
    are_labels: bool = False  # the order of the values means little, so an average of them would mean nothing

    def __post_init__(self) -> None:
        sizes = {len(self.cuts) + 1, len(self.names), len(set(self.names)), len(self.means), len(self.shares)}
        is_finite = np.isfinite([*self.cuts, *self.means, *self.shares]).all()
        if len(sizes) > 1 or not is_finite or (np.diff(self.cuts) <= 0).any() or min(self.shares) <= 0:
            raise ValueError("cut points must ascend, and each range needs its own name, a mean and a share")

    def codes(self, numbers: np.ndarray) -> np.ndarray:
        """`[row]`: the range of each float, or the number of ranges for NaN."""
        return np.searchsorted([*self.cuts, np.nan], numbers, "right").astype(np.uint16)

    def code_of(self, value: Hashable) -> int | None:
        code = int(self._of_cells([value])[0])
        return code if code < len(self.names) else None

    def encode(self, values: Any, out: np.ndarray) -> list[Hashable]:
        """Write the codes of raw values or names to `out`, and return the cells that are neither these nor gaps."""
        values, unknown = plain_array(values), len(self.names)
        if kind_of_dtype(values.dtype) == self.scale.kind:
            out[:] = self.codes(self.scale.numbers(values))
            return []
        places, cells = distinct_cells(values)
        codes = self._of_cells(cells)
        out[:] = np.append(codes, unknown)[places]
        return in_order(cells[place] for place in np.flatnonzero(codes == unknown) if not means_missing(cells[place]))

    def new_labels(self, values: Any) -> list[Any]:
        """The values that fall in the range of some other label."""
        if not self.are_labels or tuple(self.means[1:]) != self.cuts:
            return []
        numbers = np.setdiff1d(self.scale.numbers(values), self.means)
        return list(self.scale.values(numbers[~np.isnan(numbers)]).tolist())

    def _of_cells(self, cells: list[Any]) -> np.ndarray:
        named = {name: code for code, name in enumerate(self.names)}
        codes = self.codes(self.scale.of_cells([None if cell in named else cell for cell in cells]))
        return np.array([named.get(cell, code) for cell, code in zip(cells, codes, strict=True)], np.uint16)
