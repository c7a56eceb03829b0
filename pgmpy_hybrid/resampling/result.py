"""What the resamples say together: each edge's strength, and one graph."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from pgmpy.base import DAG

from ..graph.constraints import Constraints
from ..graph.dag import arcs
from ..interop.graphs import Arc, remember, to_dag
from ..runtime.arguments import number
from .consensus import Votes, consensus_dag
from .trials import Ballot

# The fit to all rows has seen more than any resample, so in the consensus it votes like this share of them.
FULL_FIT_VOTE = 0.8
_STRENGTH = "share of resamples"

Tally = dict[tuple[int, int], Votes]


@dataclass(frozen=True)
class BootstrapResult:
    """`edges` has two rows, one each way, for each pair that any resample joined.

    `strength` is the share of resamples that join the pair. `direction` is the share of those that point from `source`
    to `target`, where a reversible edge counts half each way.
    """

    edges: pd.DataFrame
    n_resamples: int
    _labels: list[Hashable] = field(repr=False)
    _votes: Tally = field(repr=False)
    _full_fit: Tally = field(repr=False)
    _fixed: set[Arc] = field(repr=False)  # arcs that experiments or the learner direct, such as a TAN's from its class
    _constraints: Constraints = field(repr=False)
    _knowledge: Any = field(repr=False)

    def consensus(self, threshold: float | None = None) -> DAG:
        """A DAG that obeys the estimator's knowledge and limits, with each edge's bootstrap `strength`.

        It has the edges of strength `threshold` or more. By default it has those that win a majority when the fit to
        all rows votes too: that fit's edges down to a strength of 0.1, and others from 0.9.
        """
        least = None if threshold is None else number("threshold", threshold, 0, 1)
        strengths, fixed = {}, []
        for a, b in arcs(consensus_dag(self._elected(least), self._constraints)):
            arc = self._labels[a], self._labels[b]
            strengths[arc] = sum(self._votes.get((min(a, b), max(a, b)), ())) / self.n_resamples
            if arc in self._fixed or not self._constraints.is_open(a, b):
                fixed.append(arc)
        return remember(to_dag(self._labels, strengths), _STRENGTH, fixed, self._knowledge)

    def _elected(self, least: float | None) -> Tally:
        """The pairs to join, with the votes of the resamples and of the fit to all rows."""
        elected = {}
        for pair, votes in self._votes.items():
            bonus = np.multiply(self._full_fit.get(pair, Votes()), FULL_FIT_VOTE * self.n_resamples)
            combined = Votes(*(votes + bonus).tolist())
            majority = 2 * sum(combined) >= (1 + FULL_FIT_VOTE) * self.n_resamples - 1e-9
            if majority if least is None else sum(votes) / self.n_resamples >= least:
                elected[pair] = combined
        return elected


def tally(ballots: list[Ballot]) -> Tally:
    counts = Counter(vote for ballot in ballots for vote in ballot)
    return {(a, b): Votes(*(counts[a, b, way] for way in Votes._fields)) for a, b, _ in sorted(counts)}


def edge_table(votes: Tally, labels: list[Hashable], count: int) -> pd.DataFrame:
    rows = [
        (labels[source], labels[target], sum(cast) / count, (this_way + cast.reversible / 2) / sum(cast))
        for (a, b), cast in sorted(votes.items(), key=lambda item: -sum(item[1]))
        for source, target, this_way in sorted([(a, b, cast.forward), (b, a, cast.backward)], key=lambda row: -row[2])
    ]
    table = pd.DataFrame(rows, columns=["source", "target", "strength", "direction"], dtype=object)
    return table.astype({"strength": float, "direction": float})
