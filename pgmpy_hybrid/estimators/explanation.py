"""Say why the hybrid's graph is as it is, from the record of its run."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pgmpy.base import DAG
from scipy.special import chdtrc

from ..graph.constraints import Constraints
from ..graph.dag import GrowingDag, arcs, with_parent, without_parent
from ..graph.equivalence import reversible_arcs
from ..hybrid.prune import complete_graph
from ..hybrid.record import STAGES, Run
from ..interop.graphs import to_dag
from ..runtime.arguments import listing
from ..runtime.workers import Workers
from ..statistics.counting import requests
from ..statistics.information import Dependence
from ..statistics.regression import tested_dependence
from .problem import KNOWN_VALUES, Problem


@dataclass(frozen=True)
class Explanation:
    """Why two variables are or are not joined.

    A stage is named as in `Summary`, or is "knowledge", "experiments", "data", "start_dag" or "known values".
    """

    u: Hashable
    v: Hashable
    present: bool
    arc: tuple[Hashable, Hashable] | None  # as the DAG has it
    stage: str  # what last added the edge, or removed it; "prune" also for an edge that outlived every test
    directed_by: str | None
    compelled: bool | None  # False where an equivalent graph has the arc the other way
    bits_saved: float | None  # by the arc; if absent, by the better arc that could be added, or None
    separating_set: tuple[Hashable, ...] | None  # what pruning found, even if a later stage restored the edge
    test_value: float | None  # I(u; v | separating set) in nats
    p_value: float | None
    rows: float  # that the test rested on or, with no separating set, that hold both u and v
    text: str

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class Summary:
    """`stages` has a row for each stage: its seconds, and the edges and bits after it last ran."""

    edges: int
    description_length: float
    stages: pd.DataFrame
    rows: float  # the independent observations that the table is worth, after weights and copied rows

    def __str__(self) -> str:
        formats = {"bits": "{:,.1f}".format, "seconds": "{:.4f}".format}
        table = self.stages.to_string(formatters=formats, na_rep="")
        return f"{self.edges} edges, {self.description_length:,.1f} bits, from {self.rows:,.0f} effective rows\n{table}"


class _Test(NamedTuple):
    """What pruning found for a pair, and that in words."""

    given: tuple[Hashable, ...] | None = None
    value: float | None = None
    p_value: float | None = None
    rows: float = 0.0
    text: str = ""


class _Saving(NamedTuple):
    bits: float
    rows: float  # that hold the whole family


_OTHER_ACTORS = {
    "knowledge": "The expert knowledge",
    "experiments": "The experiments",
    "start_dag": "The search from start_dag",
    KNOWN_VALUES: "The check against the known values",
}
_NEVER_TOGETHER = "The data cannot tell whether they are related: no row holds both."
_NO_WHOLE_FAMILY = "The data cannot tell what the arc saves: no row holds the whole family."


@dataclass(frozen=True)
class Record:
    problem: Problem
    run: Run
    constraints: Constraints
    scoring_method: Any
    tested: bool  # by a G-test, and not a fixed threshold
    pruned: Problem  # the rows that the tests saw: a sample, if the table is tall

    def dag(self) -> DAG:
        """The DAG that the run found, whichever graph it returned."""
        return to_dag(self.problem.labels, dict.fromkeys(map(self.problem.named, arcs(self.run.parents)), 0.0))

    def summary(self, workers: Workers) -> Summary:
        graphs = dict(self.run.history)
        edges = dict.fromkeys(STAGES, len(self.run.skeleton.edges()[0]))
        edges[STAGES[0]] = int(complete_graph(self.constraints).sum()) // 2
        edges |= {stage: len(arcs(parents)) for stage, parents in graphs.items()}
        bits = {
            stage: self.problem.total_bits(self.scoring_method, parents, workers) for stage, parents in graphs.items()
        }
        ran = [stage for stage in STAGES if stage != "refine" or stage in graphs]
        stages = pd.DataFrame({"edges": edges, "bits": bits, "seconds": self.run.seconds}).loc[ran]
        last = self.run.history[-1][0]
        return Summary(edges[last], bits[last], stages.astype({"edges": int}), self.problem.known.table.sample_size)

    def explain(self, u: Hashable, v: Hashable, workers: Workers) -> Explanation:
        a, b = self.problem.ids[u], self.problem.ids[v]
        parents, labels = self.run.parents, self.problem.labels
        if reason := self._without_rows(a, b):
            text = f"{u!r} and {v!r} are not joined. {reason}"
            return Explanation(u, v, False, None, "data", None, None, None, None, None, None, 0.0, text)
        if b in parents[a]:
            a, b = b, a
        present, stage = a in parents[b], self._deciding_stage(a, b)
        together = float(max((found.rows[0] for found in self._both_ways(a, b, (), workers)), default=0))
        test = self._test(a, b, workers) if together else _Test(text=_NEVER_TOGETHER)
        possible = (
            [(a, b)] if present else [arc for arc in ((a, b), (b, a)) if self.constraints.permits(self._dag, *arc)]
        )
        savings = [self._saving(*arc, workers) for arc in possible]
        saving = max((found for found in savings if found.rows), default=None)
        amount = self._amount(saving) if saving else None
        if present:
            directed_by, compelled = self._directing_stage(a, b), (a, b) not in self._reversible
            text = _present_text(f"{labels[a]!r} -> {labels[b]!r}", stage, test.text, amount, directed_by, compelled)
        else:
            directed_by, compelled = None, None
            text = _absent_text(f"{u!r} and {v!r}", stage if together else None, test.text, amount, bool(possible))
        arc, bits = self.problem.named((a, b)) if present else None, saving.bits if saving else None
        rows = test.rows if test.given is not None else together
        return Explanation(
            u, v, present, arc, stage, directed_by, compelled, bits, test.given, test.value, test.p_value, rows, text
        )

    def _without_rows(self, a: int, b: int) -> str | None:
        """Why no row speaks of this pair, unless one does or the pair is joined all the same."""
        problem, parents = self.problem, self.run.parents
        if ignored := [problem.labels[v] for v in (a, b) if v in problem.ignored]:
            return f"{ignored[0]!r} looks like an identifier or is empty, so it was left out."
        if problem.known_for(a) or problem.known_for(b) or a in parents[b] or b in parents[a]:
            return None
        return "The data cannot tell whether they are related: both were set in every row."

    def _amount(self, saving: _Saving) -> tuple[str, str]:
        """Such as ("save", "12.5 bits")."""
        amount = f"{abs(saving.bits):,.1f} bits"
        if saving.rows < self.problem.known.table.sample_size:
            amount += f", going by the {self._rows(saving.rows)} that hold the whole family"
        return "save" if saving.bits > 0 else "cost", amount

    @cached_property
    def _reversible(self) -> set[tuple[int, int]]:
        return reversible_arcs(self.run.parents, self.problem.fixed(self.run.parents, self.constraints))

    @cached_property
    def _dag(self) -> GrowingDag:
        return GrowingDag(self.run.parents)

    def _saving(self, parent: int, child: int, workers: Workers) -> _Saving:
        """What the arc saves, with the child's other parents as they are."""
        others = without_parent(self.run.parents[child], parent)
        families = [others, with_parent(others, parent)]
        without, with_arc = self.problem.bits(self.scoring_method, [child, child], families, workers)
        found = self._dependence(child, parent, others, workers)
        return _Saving(float(without - with_arc), float(found.rows[0]) if found else 0.0)

    def _dependence(self, child: int, other: int, given: tuple[int, ...], workers: Workers) -> Dependence | None:
        """On the child's own rows, if it has any."""
        known, batch = self.problem.known_for(child), requests(np.array([child]), np.array([given]), np.array([other]))
        return None if known is None else tested_dependence(known, batch, workers)

    def _both_ways(self, a: int, b: int, given: tuple[int, ...], workers: Workers) -> list[Dependence]:
        """On the own rows of each, which are the same unless just one of them was set."""
        ways = [(a, b), *self.problem.design.settled([(b, a)])]
        return [found for way in ways if (found := self._dependence(*way, given, workers))]

    def _rows(self, rows: float) -> str:
        return f"{rows:,.0f} {'rows' if self.problem.known.table.unit == 1 else 'effective rows'}"

    def _deciding_stage(self, a: int, b: int) -> str:
        allowed = self.constraints.allowed
        if a in self.constraints.required[b] or not (allowed[a, b] or allowed[b, a]):
            return "knowledge"
        joined = [(stage, a in parents[b] or b in parents[a]) for stage, parents in self.run.history]
        kept = bool(self.run.skeleton.adjacent[a, b])
        directable = kept and frozenset((a, b)) not in self.run.dropped
        return _last_change([("prune", kept), ("colliders", directable), *joined])

    def _directing_stage(self, a: int, b: int) -> str:
        if not self.constraints.is_open(a, b):
            return "knowledge"
        if self.problem.design.settled([(a, b)]):
            return "experiments"
        first = self.run.directed_by.get((a, b), "prune"), (a, b) in self.run.directed_by
        return _last_change([first, *((stage, a in parents[b]) for stage, parents in self.run.history)])

    def _test(self, a: int, b: int, workers: Workers) -> _Test:
        separator = self.run.skeleton.separating_set(a, b)
        if separator is None:
            return _Test()
        found = min(replace(self, problem=self.pruned)._both_ways(a, b, separator, workers), key=_p_value)
        given, value = tuple(self.problem.labels[z] for z in separator), float(found.information[0])
        rows = float(found.rows[0])
        p_value = _p_value(found) if self.tested else None
        condition = f" given {listing(given)}" if given else ""
        evidence = "below mi_threshold" if p_value is None else f"p = {p_value:.2g}"
        text = f"No dependence was detected{condition}, in {self._rows(rows)} ({value:.2g} nats, {evidence})."
        return _Test(given, value, p_value, rows, text)


def _p_value(found: Dependence) -> float:
    return float(chdtrc(max(found.freedom[0], 1), 2 * found.total[0]))


def _last_change(steps: list[tuple[str, bool]]) -> str:
    changes = [stage for (_, before), (stage, after) in pairwise(steps) if before != after]
    return changes[-1] if changes else steps[0][0]


def _actor(stage: str) -> str:
    if stage in STAGES:
        return f"Stage {STAGES.index(stage) + 1} ({stage})"
    return _OTHER_ACTORS[stage]


def _present_text(
    arc: str, stage: str, test: str, amount: tuple[str, str] | None, directed_by: str, compelled: bool
) -> str:
    origin = {"knowledge": "The expert knowledge requires it.", "prune": "No test of independence removed it."}
    sentences = [
        f"{arc} is in the graph.",
        test,
        origin.get(stage) or f"{_actor(stage)} {'restored' if test else 'added'} it.",
        "It {}s {}.".format(*amount) if amount else _NO_WHOLE_FAMILY,
        f"{_actor(directed_by)} directed it.",
        "Its direction is compelled: every equivalent graph has it."
        if compelled
        else "Its direction is not compelled: an equivalent graph has it the other way.",
    ]
    return " ".join(filter(None, sentences))


def _absent_text(pair: str, stage: str | None, test: str, amount: tuple[str, str] | None, possible: bool) -> str:
    """`stage` is None where the data has nothing to say."""
    sentences = [f"{pair} are not joined.", test]
    if stage == "knowledge":
        sentences.append("The expert knowledge rules out both directions.")
    elif stage is not None:
        sentences.append(f"{_actor(stage)} removed the edge.")
        if not possible:
            sentences.append("Either arc would close a cycle, or break the knowledge or a limit on the table.")
        else:
            sentences.append("Adding it would {} {}.".format(*amount) if amount else _NO_WHOLE_FAMILY)
    return " ".join(filter(None, sentences))
