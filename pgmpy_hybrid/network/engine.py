"""Inference on many rows: exact where a row's tables fit, and by importance sampling where they do not.

The sampler draws from the same elimination with its large tables split (Dechter and Rish's mini-buckets, 2003), and
weights each draw by what the splitting got wrong. A row's draws are seeded by its values, so its answer is the same
in any company and on any number of threads.

Rows come as `codes[variable, row]`, with a variable's number of states where it is unknown.
"""

from __future__ import annotations

import math
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import copy
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple, TypeVar

import numpy as np

from ..graph.layout import starts_of
from ..kernels.elimination import draw_rows, solve_rows
from ..kernels.inference_types import Question
from ..runtime.progress import Progress
from ..runtime.workers import Workers
from .batches import planned
from .tables import Structure, logarithms, row_keys

MAX_CELLS = 1 << 24  # of all one row's tables: 128 MB, and some tenths of a second
DRAWS = 2_000  # for each of many rows: a standard error of about 0.01
_BLOCK_CELLS = 1 << 16  # of the data, for a thread to take at a time
_LANES = 16  # enough to keep the threads evenly busy; fixed, so that sums do not depend on their number
_LANE_CELLS = 1 << 25  # of all lanes' own counts
_PROPOSAL_CELLS_A_DRAW = 4  # a table of the proposal then costs about twice as much to fill as to draw from
_NONE = np.empty(0)

Answer = TypeVar("Answer")


class Solution(NamedTuple):
    log_likelihoods: np.ndarray  # [row]: -inf for an impossible one. Unless all was asked for, only a part of the sum.
    marginals: np.ndarray  # [row, state of each target]: zeros for an impossible row


class Choice(NamedTuple):
    codes: np.ndarray  # [target, row]
    impossible: np.ndarray  # [row]
    too_large: np.ndarray  # [row]: no choice was made


class _Sample(NamedTuple):
    rows: np.ndarray  # [row]
    draws: np.ndarray  # [variable, row, draw]: still unknown where the question does not need the variable
    shares: np.ndarray  # [row, draw]: the weights, which add up to one
    log_likelihoods: np.ndarray  # [row]


class Engine:
    """`values[cell]` are the tables, and `logs` may be theirs. A call moves `progress` by `share` of its stage."""

    def __init__(
        self,
        structure: Structure,
        values: np.ndarray,
        workers: Workers,
        progress: Progress,
        max_cells: int = MAX_CELLS,
        draws: int = DRAWS,
        logs: np.ndarray | None = None,
    ) -> None:
        self.structure, self._first_values = structure, values
        self._use_tables(values, logs)
        self._workers, self._progress, self.max_cells, self.draws = workers, progress, max_cells, draws
        self.share = 1.0
        self.sampled_rows, self.fewest_effective_draws = 0, math.inf
        self._lock, self._stopped = threading.Lock(), list[bool]()  # a list, so that copies share it

    def with_other_tables(
        self, lanes: Sequence[Iterable[np.ndarray]], ask: Callable[[Engine, np.ndarray], Answer]
    ) -> list[Answer]:
        """`ask(engine, values)` for each `values[variant, cell]` of each lane, with an engine that holds those tables.

        The lanes run side by side, so making their tables is shared out too.
        """

        def run_lane(lane: Iterable[np.ndarray]) -> list[Answer]:
            own, answers = copy(self), []
            own._workers, own.sampled_rows = Workers(1), 0
            for values in lane:
                own._use_tables(values)
                answers.append(ask(own, values))
            with self._lock:
                self.sampled_rows += own.sampled_rows
            return answers

        return list(chain.from_iterable(self._share_out(run_lane, lanes, self.structure.cells * 1e-7)))

    def cells(self, codes: np.ndarray, targets: Sequence[int]) -> float:
        """Those that `solve` would take for the whole of the first row, or infinity if it would sample."""
        batch = next(planned(self.structure.layout, self._question(targets, (), whole=True), codes, np.arange(1)))
        return math.inf if batch.too_large[0] else int(batch.cells[0])

    def solve(
        self,
        codes: np.ndarray,
        targets: Sequence[int] = (),
        *,
        intervened: Sequence[int] = (),
        whole: bool = False,
        variants: np.ndarray | None = None,
        families: np.ndarray | None = None,
    ) -> Solution:
        """The targets' marginals and, with `whole`, the likelihoods. An intervened variable's table is left out.

        Each family's distribution is added to `families[row, cell]`, for the rows that are not sampled.
        """
        layout, states = self.structure.layout, self.structure.states
        question, starts = self._question(targets, intervened, whole), starts_of(states[list(targets)])
        columns = np.full(len(layout.states), -1)
        columns[list(targets)] = starts[:-1]
        variants = np.zeros(codes.shape[1], np.int64) if variants is None else variants
        likelihoods, marginals = np.empty(codes.shape[1]), np.zeros((codes.shape[1], starts[-1]))
        ones = _NONE if families is None else np.ones(codes.shape[1])

        def solve_block(_: int, rows: np.ndarray) -> None:
            for batch in planned(layout, question, codes, rows):
                span = slice(batch.rows[0], batch.rows[-1] + 1)
                for part, arguments in batch.calls(layout):
                    by_row, plans, _places, scratch = arguments
                    for some in [part] if families is None else part[:, None]:
                        counted = (_NONE, _NONE) if families is None else (ones[span], families[batch.rows[some[0]]])
                        outputs = likelihoods[span], columns, marginals[span], *counted
                        solve_rows(layout, self._logs, variants[span], by_row, plans, some, scratch, *outputs)
                    self._advance(len(part), codes)
                for sample in self._samples(question, codes, batch.rows[batch.too_large], variants):
                    likelihoods[sample.rows] = sample.log_likelihoods
                    for v in targets:
                        for state in range(states[v]):
                            chance = (sample.shares * (sample.draws[v] == state)).sum(axis=1)
                            marginals[sample.rows, columns[v] + state] = chance

        self._each_block(solve_block, codes, _LANES)
        for v in targets:  # the kernel leaves out those that are known
            own = codes[v] if states[v] > 1 else np.zeros_like(codes[v])
            if own.min(initial=states[v]) < states[v]:
                known = np.flatnonzero((own < states[v]) & (likelihoods > -np.inf))
                marginals[known, columns[v] + own[known]] = 1.0
        return Solution(likelihoods, marginals)

    def expected_counts(self, codes: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, float]:
        """`[cell]`, and the log-likelihood, both without the families that a row holds whole, which need no inference.

        A gap with nothing known below it says nothing, and is not counted.
        """
        layout, question = self.structure.layout, self._question((), (), whole=True)._replace(with_known=False)
        counts = np.zeros((np.clip(_LANE_CELLS // self.structure.cells, 1, _LANES), self.structure.cells))
        likelihoods, variants = np.empty(codes.shape[1]), np.zeros(codes.shape[1], np.int64)
        no_marginals = np.full(len(layout.states), -1), np.empty((0, 0))

        def count_block(lane: int, rows: np.ndarray) -> None:
            for batch in planned(layout, question, codes, rows):
                span = slice(batch.rows[0], batch.rows[-1] + 1)
                for part, arguments in batch.calls(layout):
                    outputs = likelihoods[span], *no_marginals, weights[span], counts[lane]
                    solve_rows(layout, self._logs, variants[span], *arguments, *outputs)
                    self._advance(len(part), codes)
                for sample in self._samples(question, codes, batch.rows[batch.too_large], variants):
                    likelihoods[sample.rows] = sample.log_likelihoods
                    gaps = codes[:, sample.rows] == layout.states[:-1, None]
                    self._tally(sample.draws, gaps, sample.shares * weights[sample.rows, None], counts[lane])

        self._each_block(count_block, codes, len(counts))
        return counts.sum(axis=0), float((likelihoods * weights).sum())

    def choose(self, codes: np.ndarray, targets: Sequence[int], seeds: np.ndarray | None = None) -> Choice:
        """The targets' most probable joint state or, with a seed for each row, a draw of it."""
        layout, size = self.structure.layout, codes.shape[1]
        question = self._question(targets, (), whole=False)._replace(maximise=seeds is None)
        keys, variants = np.zeros(size, np.uint64) if seeds is None else seeds, np.zeros(size, np.int64)
        choice = Choice(np.zeros((len(targets), size), np.uint16), np.zeros(size, bool), np.zeros(size, bool))

        def choose_block(_: int, rows: np.ndarray) -> None:
            for batch in planned(layout, question, codes, rows):
                for part, arguments in batch.calls(layout):
                    draws, logs = batch.codes[part].T[:, :, None].copy(), np.empty((len(part), 1))
                    draw_rows(layout, self._logs, variants, *arguments, _NONE, keys[batch.rows], draws, logs)
                    choice.codes[:, batch.rows[part]] = draws[targets, :, 0]
                    choice.impossible[batch.rows[part]] = logs[:, 0] == -np.inf
                    self._advance(len(part), codes)
                if seeds is None:
                    choice.too_large[batch.rows] = batch.too_large
                    continue
                for sample in self._samples(question, codes, batch.rows[batch.too_large], variants, seeds):
                    picks = (sample.shares.cumsum(axis=1)[:, :-1] <= seeds[sample.rows, None] / 2.0**64).sum(axis=1)
                    choice.codes[:, sample.rows] = sample.draws[:, np.arange(len(picks)), picks][list(targets)]
                    choice.impossible[sample.rows] = sample.log_likelihoods == -np.inf

        self._each_block(choose_block, codes, _LANES)
        return choice

    def _use_tables(self, values: np.ndarray, logs: np.ndarray | None = None) -> None:
        self._has_zeros, self._logs = values.min() == 0, logarithms(values) if logs is None else logs

    def _question(self, targets: Sequence[int], intervened: Sequence[int], whole: bool) -> Question:
        is_target, is_set = np.zeros((2, len(self.structure)), bool)
        is_target[list(targets)], is_set[list(intervened)] = True, True
        # With a zero in the tables, evidence far from the targets can still make the row impossible.
        whole = whole or self._has_zeros
        return Question(is_target, is_set, whole, whole, False, False, self.max_cells)

    def _each_block(self, function: Callable[[int, np.ndarray], None], codes: np.ndarray, lanes: int) -> None:
        """Call `function(lane, rows)` on blocks of successive rows. A lane's blocks run in order on one thread."""
        variables, size = codes.shape
        step = max(min(_BLOCK_CELLS // variables, math.ceil(size / lanes)), 16)

        def run_lane(lane: int) -> None:
            for start in range(lane * step, size, lanes * step):
                function(lane, np.arange(start, min(start + step, size)))

        self._share_out(run_lane, range(min(lanes, math.ceil(size / step))), codes.size * 1e-7)

    def _share_out(self, function: Callable[[Any], Answer], items: Sequence[Any], seconds: float) -> list[Answer]:
        try:
            return self._workers.map(function, items, seconds)
        except BaseException:
            self._stopped.append(True)
            raise

    def _advance(self, rows: int, codes: np.ndarray) -> None:
        if self._stopped:  # another thread met an error or Ctrl-C
            raise KeyboardInterrupt
        self._progress.advance(self.share * rows / codes.shape[1])

    @cached_property
    def _guesses(self) -> np.ndarray:
        return self.structure.rough_marginals(self._first_values)

    def _samples(
        self,
        question: Question,
        codes: np.ndarray,
        rows: np.ndarray,
        variants: np.ndarray,
        seeds: np.ndarray | None = None,
    ) -> Iterator[_Sample]:
        if not len(rows):
            return
        layout = self.structure.layout
        limit = min(_PROPOSAL_CELLS_A_DRAW * self.draws, self.max_cells)
        for batch in planned(layout, question._replace(split=True, limit=limit), codes, rows):
            keys = row_keys(batch.codes.T) if seeds is None else seeds[batch.rows]
            for part, arguments in batch.calls(layout, self.draws):
                draws = batch.codes[part].T[:, :, None].repeat(self.draws, axis=2)
                logs = np.empty((len(part), self.draws))
                draw_rows(layout, self._logs, variants[batch.rows], *arguments, self._guesses, keys, draws, logs)
                yield _Sample(batch.rows[part], draws, *self._weigh(logs))
                self._advance(len(part), codes)

    def _weigh(self, logs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each draw's share of its row's weight, and the log of the row's mean weight."""
        top = logs.max(axis=1, keepdims=True)
        weights = np.exp(logs - np.where(top > -np.inf, top, 0))
        totals = np.maximum(weights.sum(axis=1, keepdims=True), 1)  # only an impossible row has less
        shares = weights / totals
        spread = np.square(shares).sum(axis=1).max()
        with self._lock:
            self.sampled_rows += len(logs)
            self.fewest_effective_draws = min(self.fewest_effective_draws, 1 / spread if spread else 1)
        return shares, (top + np.log(totals / self.draws))[:, 0]

    def _tally(self, draws: np.ndarray, gaps: np.ndarray, weights: np.ndarray, counts: np.ndarray) -> None:
        gaps = gaps & (self.structure.states > 1)[:, None]
        for v, table in enumerate(self.structure.split(counts)):
            family = [*self.structure.parents[v], v]
            # Where v was drawn or known, so were its parents.
            needed = np.flatnonzero((draws[v, :, 0] < table.shape[-1]) & gaps[family].any(axis=0))
            cells = np.zeros((len(needed), self.draws), np.intp)
            for u, states in zip(family, table.shape, strict=True):
                cells *= states
                cells += draws[u, needed]
            np.add.at(table.reshape(-1), cells.ravel(), weights[needed].ravel())
