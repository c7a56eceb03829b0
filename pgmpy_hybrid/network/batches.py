"""Hand rows to the inference kernels, in batches that are short to run and small in memory."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from ..kernels.elimination_order import WORD
from ..kernels.inference_types import CELLS, MAX_SCOPE, TOO_LARGE, Layout, Planner, Plans, Question, Scratch
from ..kernels.planning import plan_rows

_STEPS_A_BATCH = 1 << 13  # their plans stay in cache
_ITEMS_A_STEP = 8  # typical; a batch with more just ends sooner
_DRAWS_A_BLOCK = 256  # their working memory stays in the first cache
_CELLS_A_CALL = 1 << 21  # some hundredths of a second: compiled code ignores Ctrl-C


class Batch(NamedTuple):
    """Rows with their plans, which last until the next batch is made."""

    rows: np.ndarray  # [row]: their places among all the rows
    codes: np.ndarray  # [row, variable + 1]
    plans: Plans

    @property
    def cells(self) -> np.ndarray:
        return self.plans.rows[: len(self.rows), CELLS]

    @property
    def too_large(self) -> np.ndarray:
        return np.asarray(self.cells == TOO_LARGE)

    def calls(self, layout: Layout, draws: int = 1) -> Iterator[tuple[np.ndarray, tuple[Any, ...]]]:
        """For each call of a kernel: its rows, by place in the batch, and the arguments from `codes` to `scratch`."""
        places = (~self.too_large).nonzero()[0]
        if not len(places):
            return
        cells, variables = self.cells[places], len(layout.states)
        most, block, widest = int(cells.max()), min(draws, _DRAWS_A_BLOCK), int(layout.states.max())
        scratch = Scratch(
            cells=np.empty(most + block * widest),
            offsets=np.empty(most, np.uint64),
            stride_of=np.zeros(variables, np.int64),
            chances=np.empty((widest, block)),
            totals=np.empty(block),
            scales=np.empty(block),
            weights=np.empty(block),
            places=np.empty(block, np.int64),
        )
        call_of = (cells + (draws - 1) * variables).cumsum() // _CELLS_A_CALL
        for start, end in pairwise([0, *(call_of[1:] != call_of[:-1]).nonzero()[0] + 1, len(places)]):
            yield places[start:end], (self.codes, self.plans, places[start:end], scratch)


def planned(layout: Layout, question: Question, codes: np.ndarray, rows: np.ndarray) -> Iterator[Batch]:
    """Plan these rows of `codes[variable, row]`."""
    size = len(layout.children_first)
    by_row = np.zeros((len(rows), size + 1), np.uint16)
    by_row[:, :size] = codes[:, rows].T
    by_row[:, layout.states == 1] = 0  # there is nothing to find out about a constant
    # One more plan may follow the last check for room. Each of its steps eliminates a member of some family.
    spare = len(layout.members) + size + 1
    steps = _STEPS_A_BATCH if len(rows) > 1 else 0
    items = steps * _ITEMS_A_STEP
    plans = Plans(
        rows=np.empty((len(rows), 3), np.int64),
        steps=np.empty((steps + spare, 7), np.int64),
        items=np.empty(items + spare * (MAX_SCOPE + 2), np.int64),
    )
    lists = {name: np.empty(size + 1, np.int64) for name in ("place", "order", "group", "remaining", "near", "listed")}
    work = Planner(
        needed=np.empty(size, bool),
        status=np.empty(size, np.int64),
        links=np.empty(size * (size // WORD + 1), np.int64),
        costs=np.empty(size),
        in_scope=np.zeros(size + 1, bool),
        first_input=np.empty(size + 1, np.int64),
        next_input=np.empty(size + steps + spare, np.int64),
        **lists,
    )
    while len(rows):
        done = plan_rows(layout, question, by_row, work, plans, steps, items)
        yield Batch(rows[:done], by_row[:done], plans)
        rows, by_row = rows[done:], by_row[done:]
