"""Say why the hybrid's graph is as it is, from the record of its run."""

from __future__ import annotations

import math
from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from pgmpy.base import DAG
from scipy.special import chdtrc

from ..graph.constraints import Constraints
from ..graph.dag import GrowingDag, arcs, with_parent, without_parent
from ..graph.equivalence import reversible_arcs
from ..hybrid.driver import STAGES, Run
from ..hybrid.prune import complete_graph
from ..interop.graphs import to_dag
from ..interop.scores import new_score
from ..runtime.arguments import listing
from ..runtime.workers import Workers
from ..scores.base import Score
from ..statistics.counting import requests
from ..statistics.information import dependence
from .problem import Problem


@dataclass(frozen=True)
class Explanation:
    """Why two variables are or are not joined. A stage is named as in `Summary`, or is "knowledge" or "start_dag"."""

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
    text: str

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class Summary:
    """`stages` has a row for each stage: its seconds, and the edges and bits after it last ran."""

    edges: int
    description_length: float
    stages: pd.DataFrame

    def __str__(self) -> str:
        formats = {"bits": "{:,.1f}".format, "seconds": "{:.4f}".format}
        table = self.stages.to_string(formatters=formats, na_rep="")
        return f"{self.edges} edges, {self.description_length:,.1f} bits\n{table}"


@dataclass(frozen=True)
class Record:
    problem: Problem
    run: Run
    constraints: Constraints
    scoring_method: Any
    tested: bool  # by a G-test, and not a fixed threshold

    def dag(self) -> DAG:
        """The DAG that the run found, whichever graph it returned."""
        return to_dag(self.problem.labels, dict.fromkeys(map(self.problem.named, arcs(self.run.parents)), 0.0))

    def summary(self, workers: Workers) -> Summary:
        score, graphs = self._score(workers), dict(self.run.history)
        edges = dict.fromkeys(STAGES, len(self.run.skeleton.edges()[0]))
        edges[STAGES[0]] = int(complete_graph(self.constraints).sum()) // 2
        edges |= {stage: len(arcs(parents)) for stage, parents in graphs.items()}
        bits = {stage: -score.total(parents) / math.log(2) for stage, parents in graphs.items()}
        ran = [stage for stage in STAGES if stage != "refine" or stage in graphs]
        stages = pd.DataFrame({"edges": edges, "bits": bits, "seconds": self.run.seconds}).loc[ran]
        last = self.run.history[-1][0]
        return Summary(edges[last], bits[last], stages.astype({"edges": int}))

    def explain(self, u: Hashable, v: Hashable, workers: Workers) -> Explanation:
        a, b = self.problem.ids[u], self.problem.ids[v]
        parents, labels = self.run.parents, self.problem.labels
        if b in parents[a]:
            a, b = b, a
        present, stage = a in parents[b], self._deciding_stage(a, b)
        given, value, p_value, test_text = self._test(a, b, workers)
        if present:
            bits: float | None = self._bits(b, without_parent(parents[b], a), parents[b], workers)
            directed_by, compelled = self._directing_stage(a, b), (a, b) not in self._reversible
            text = _present_text(f"{labels[a]!r} -> {labels[b]!r}", stage, test_text, bits, directed_by, compelled)
        else:
            possible = [(p, c) for p, c in ((a, b), (b, a)) if self.constraints.permits(self._dag, p, c)]
            bits = max(
                (self._bits(c, parents[c], with_parent(parents[c], p), workers) for p, c in possible), default=None
            )
            directed_by, compelled, text = None, None, _absent_text(f"{u!r} and {v!r}", stage, test_text, bits)
        arc = self.problem.named((a, b)) if present else None
        return Explanation(u, v, present, arc, stage, directed_by, compelled, bits, given, value, p_value, text)

    @cached_property
    def _reversible(self) -> set[tuple[int, int]]:
        return reversible_arcs(self.run.parents, self.constraints.fixed(arcs(self.run.parents)))

    @cached_property
    def _dag(self) -> GrowingDag:
        return GrowingDag(self.run.parents)

    def _score(self, workers: Workers) -> Score:
        return new_score(self.scoring_method, self.problem.table, self.problem.labels, workers)

    def _bits(self, child: int, fewer: tuple[int, ...], more: tuple[int, ...], workers: Workers) -> float:
        without, with_arc = self._score(workers).families([child, child], [fewer, more])
        return float(with_arc - without) / math.log(2)

    def _deciding_stage(self, a: int, b: int) -> str:
        allowed = self.constraints.allowed
        if a in self.constraints.required[b] or not (allowed[a, b] or allowed[b, a]):
            return "knowledge"
        joined = [(stage, a in parents[b] or b in parents[a]) for stage, parents in self.run.history]
        return _last_change([("prune", bool(self.run.skeleton.adjacent[a, b])), *joined])

    def _directing_stage(self, a: int, b: int) -> str:
        if not self.constraints.is_open(a, b):
            return "knowledge"
        first = self.run.directed_by.get((a, b), "prune"), (a, b) in self.run.directed_by
        return _last_change([first, *((stage, a in parents[b]) for stage, parents in self.run.history)])

    def _test(self, a: int, b: int, workers: Workers) -> tuple[Any, float | None, float | None, str]:
        """The separating set, its information and p-value, and all that in words."""
        separator = self.run.skeleton.separating_set(a, b)
        if separator is None:
            return None, None, None, ""
        found = dependence(self.problem.table, requests(np.array([a]), np.array([separator]), np.array([b])), workers)
        given, value = tuple(self.problem.labels[z] for z in separator), float(found.information[0])
        p_value = float(chdtrc(max(found.freedom[0], 1), 2 * found.total[0])) if self.tested else None
        condition = f"given {listing(given)}" if given else "outright"
        evidence = "below mi_threshold" if p_value is None else f"p = {p_value:.2g}"
        return given, value, p_value, f"A test found them independent {condition} ({value:.2g} nats, {evidence})."


def _last_change(steps: list[tuple[str, bool]]) -> str:
    changes = [stage for (_, before), (stage, after) in pairwise(steps) if before != after]
    return changes[-1] if changes else steps[0][0]


def _actor(stage: str) -> str:
    if stage in STAGES:
        return f"Stage {STAGES.index(stage) + 1} ({stage})"
    return {"knowledge": "The expert knowledge", "start_dag": "The search from start_dag"}[stage]


def _present_text(arc: str, stage: str, test: str, bits: Any, directed_by: str, compelled: bool) -> str:
    origin = {"knowledge": "The expert knowledge requires it.", "prune": "No test of independence removed it."}
    sentences = [
        f"{arc} is in the graph.",
        test,
        origin.get(stage) or f"{_actor(stage)} {'restored' if test else 'added'} it.",
        f"It {'saves' if bits >= 0 else 'costs'} {abs(bits):,.1f} bits.",
        f"{_actor(directed_by)} directed it.",
        "Its direction is compelled: every equivalent graph has it."
        if compelled
        else "Its direction is not compelled: an equivalent graph has it the other way.",
    ]
    return " ".join(filter(None, sentences))


def _absent_text(pair: str, stage: str, test: str, bits: float | None) -> str:
    sentences = [f"{pair} are not joined.", test]
    if stage == "knowledge":
        sentences.append("The expert knowledge rules out both directions.")
    else:
        sentences.append(f"{_actor(stage)} removed the edge.")
        if bits is None:
            sentences.append("Either arc would close a cycle, or break the knowledge or a limit on the table.")
        else:
            sentences.append(f"Adding it would {'save' if bits > 0 else 'cost'} {abs(bits):,.1f} bits.")
    return " ".join(filter(None, sentences))
