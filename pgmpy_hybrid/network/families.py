"""Choose how each family's counts are smoothed into its table.

A variable that an experiment set gets one more parent while it is fitted: a flag that says in which rows. Its own table
is the half where the flag is off, so those rows are left out of it, yet count as usual everywhere else, in EM too.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from ..graph.dag import Parents
from ..runtime.workers import Workers
from ..scores.probabilities import Posterior, Smoothing, choose_smoothing
from ..statistics.counts import counts_of_families, family_counts
from ..statistics.recoding import recoded
from ..statistics.table import Table
from .regressed import MAX_FEATURES, Axis, Regression, Role, Shrunk
from .tables import Structure


class Smoother(Protocol):
    def table(self, counts: np.ndarray) -> np.ndarray: ...

    def concentration(self, counts: np.ndarray) -> np.ndarray: ...


class _Flagged(NamedTuple):
    natural: Smoother
    when_set: np.ndarray  # [state]: the same whatever the parents are

    def table(self, counts: np.ndarray) -> np.ndarray:
        return np.stack([self.natural.table(counts[0]), np.broadcast_to(self.when_set, counts[1].shape)])

    def concentration(self, counts: np.ndarray) -> np.ndarray:
        return np.stack([self.natural.concentration(counts[0]), counts[1].sum(axis=-1)])


class CountedFamilies:
    """`table`, `structure`, `known` and `margins` include the flags, as further variables.

    `axes[v]` describes each variable. A family with a measurement is regressed, and any other gets the plain priors.
    """

    def __init__(
        self, table: Table, parents: Parents, axes: Sequence[Axis], masks: Mapping[int, np.ndarray], workers: Workers
    ) -> None:
        self._axes, self._parents = axes, parents
        self._flags = {v: flag for flag, v in enumerate(masks, len(parents))}
        self.table = recoded(table, {flag: (masks[v], 2) for v, flag in self._flags.items()}, workers)
        flagged = [(self._flags[v], *own) if v in masks else own for v, own in enumerate(parents)] + [()] * len(masks)
        self.structure = Structure(flagged, self.table.states[:-1].tolist())
        # The counts of the rows that hold a whole family. A constant parent is known even where it is missing.
        known = counts_of_families(self.table, [tuple(p for p in own if self.table.states[p] > 1) for own in flagged])
        self.known = [found.reshape(shape) for found, shape in zip(known, self.structure.shapes, strict=True)]
        self._by_flag = {v: family_counts(self.table, v, [flag]) for v, flag in self._flags.items()}
        self.margins = [self._by_flag[v][0] if v in masks else self.table.state_totals(v) for v in range(len(flagged))]
        self.regressed = {v for v in range(len(parents)) if self._is_regressed(v)}
        self._lone = [v for v, own in enumerate(parents) if not own and axes[v].role == Role.RANGES]
        self.strengths: dict[int, float] = {}  # of each regression, as last fitted
        self._regressions: dict[int, Regression] = {}

    def smoothing(self, counts: Sequence[np.ndarray]) -> list[Smoother]:
        """Expected counts look like more evidence than there is, so they are scaled to the rows with the child."""
        own = [self._natural(v, found) for v, found in enumerate(counts)]
        if counts is not self.known:
            own = [found * (margin.sum() / (found.sum() or 1)) for found, margin in zip(own, self.margins, strict=True)]
        chosen: dict[int, Smoother] = {v: self._regress(v, own[v]) for v in self.regressed}
        # Ranges are uneven by design, so a lone measurement's must not be pulled towards equal shares.
        chosen |= {v: Shrunk(Axis(self.margins[v]).shares, 1.0) for v in self._lone}
        if plain := [v for v in range(len(own)) if v not in chosen]:
            priors = self._plain_priors(plain, own)
            if counts is not self.known:
                # Expected counts echo the prior that made them. The whole rows do not, but are few. Each gets half.
                fair = self._plain_priors(plain, [self._natural(v, found) for v, found in enumerate(self.known)])
                priors = [a._replace(shares=(a.shares + b.shares) / 2) for a, b in zip(priors, fair, strict=True)]
            chosen |= dict(zip(plain, priors, strict=True))
        for v, (_, when_set) in self._by_flag.items():
            chosen[v] = _Flagged(chosen[v], (when_set + 1) / (when_set + 1).sum())
        return [chosen[v] for v in range(len(own))]

    def posterior(self, counts: Sequence[np.ndarray], smoothing: Sequence[Smoother]) -> Posterior:
        """Without the flags. A table's certainty rests on the rows that hold its whole family."""
        variables = range(len(self._parents))
        return Posterior(
            [self._natural(v, smoothing[v].table(counts[v])) for v in variables],
            [self._natural(v, smoothing[v].concentration(self.known[v])) for v in variables],
        )

    def _plain_priors(self, variables: list[int], counts: list[np.ndarray]) -> list[Smoothing]:
        return choose_smoothing([counts[v] for v in variables], [self.margins[v] > 0 for v in variables])

    def _natural(self, v: int, array: np.ndarray) -> np.ndarray:
        return array[0, ...] if v in self._flags else array

    def _is_regressed(self, v: int) -> bool:
        parents = self._parents[v]
        has_measurement = any(self._axes[u].role != Role.STATES for u in (*parents, v))
        states = sum(len(self._axes[p].totals) for p in parents)
        return has_measurement and 0 < states <= MAX_FEATURES and int(np.count_nonzero(self.margins[v])) > 1

    def _regress(self, v: int, counts: np.ndarray) -> Smoother:
        if v not in self._regressions:
            child = self._axes[v]._replace(totals=self.margins[v])
            self._regressions[v] = Regression([*(self._axes[p] for p in self._parents[v]), child], counts)
        shrunk = self._regressions[v].smoothing(counts, self._natural(v, self.known[v]))
        self.strengths[v] = shrunk.strength
        return shrunk
