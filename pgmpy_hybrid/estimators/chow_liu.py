"""The Chow-Liu tree, and its TAN and forest variants."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Iterable
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from pgmpy.base import DAG

from ..data.dataset import Dataset
from ..graph.constraints import Constraints
from ..interop.frames import check_repeatable
from ..interop.graphs import remember, to_dag
from ..interop.limits import knowledge_of
from ..measurements.codes import MAX_CODES
from ..partitions.dataset import check_in_memory
from ..runtime.arguments import RandomState, choice, generator, listing
from ..runtime.progress import Progress
from ..runtime.workers import Workers
from ..statistics.counting import requests
from ..statistics.information import canonical_order, dependence
from ..statistics.regression import any_pair_matrix, tested_dependence
from ..statistics.sample import Sample
from ..statistics.table import Table
from ..tree.constrained import constrained_forest
from ..tree.repeats import row_worth
from ..tree.spanning import reroot, spanning_forest
from ..tree.weights import WEIGHT_NAMES, Weight, conditional_weights, edge_weights, shortening_pairs
from .base import EncodedEstimator, releasing

EdgeWeightsFunction = Callable[[pd.Series, pd.Series], float]
_STRENGTHS = {
    "mutual_info": "mutual information (nats)",
    "adjusted_mutual_info": "adjusted mutual information",
    "normalized_mutual_info": "normalized mutual information",
}


class ChowLiuTree(EncodedEstimator):
    """Learns the most likely network in which each variable has one parent. It replaces pgmpy's `TreeSearch`.

    Parameters
    ----------
    data : pandas or Dask DataFrame, 2-D array, or Polars or PyArrow table
        A column for each variable: states, or numbers, dates or durations. Values may be missing.
    root_node : column label, optional
        By default, the variable with the largest sum of edge weights.
    n_jobs : int
        Threads; -1 is every core.
    state_names : dict, optional
        The states of some or all columns.
    measurements : list, optional
        Columns to take for amounts, beside those of numbers, dates or durations with over 20 distinct values.
    sample_weight : array, optional
        Each row's weight.
    weight_kind : "counts" or "survey", optional
        By default whole weights are counts, and fractional ones are survey weights, whose scale changes nothing.
    show_progress : bool
        While a Dask frame is read.
    """

    def __init__(
        self,
        data: Any,
        root_node: Hashable | None = None,
        n_jobs: int | None = -1,
        *,
        state_names: dict[Any, Any] | None = None,
        measurements: Iterable[Hashable] | None = None,
        sample_weight: Any = None,
        weight_kind: str | None = None,
        show_progress: bool = True,
    ) -> None:
        super().__init__(
            data, state_names, sample_weight, weight_kind, n_jobs, show_progress, measurements=measurements
        )
        self.root_node = root_node
        with self._working():
            self._root()

    @releasing
    def estimate(
        self,
        estimator_type: str = "chow-liu",
        class_node: Hashable | None = None,
        edge_weights_fn: str | EdgeWeightsFunction = "mutual_info",
        show_progress: bool = True,
        *,
        expert_knowledge: Any = None,
        random_state: RandomState = None,
    ) -> DAG:
        """Learn the tree. Each arc's `strength` is its edge weight.

        Parameters
        ----------
        estimator_type : "chow-liu", "tan" or "forest"
            "tan" also makes `class_node` a parent of every other variable. "forest" uses only the edges that shorten
            the description length.
        edge_weights_fn : "mutual_info", "adjusted_mutual_info", "normalized_mutual_info" or callable
            A callable takes two Series and returns a number.
        expert_knowledge : pgmpy's ExpertKnowledge, optional
            The result is the heaviest tree that obeys it. Where there is none, ValueError says why.
        random_state : int or generator, optional
            Draws the root at random, unless `root_node` is given.
        """
        dataset, labels, root = self._dataset, self._dataset.labels, self._root()
        kind = choice("estimator_type", estimator_type, ("chow-liu", "tan", "forest"))
        weight = self._weight(edge_weights_fn)
        random = None if random_state is None else generator(random_state)
        knowledge = None
        if expert_knowledge is not None:
            knowledge = knowledge_of(dataset, expert_knowledge)
        target = self._target(class_node, knowledge) if kind == "tan" else -1
        with self._working(show_progress) as (workers, progress):
            sample = self._prepared_sample(workers, progress)
            table, regressed = sample.table, weight == "mutual_info" and sample.amounts and sample.table.is_complete
            progress.stage("edge weights", 0.9 if kind == "chow-liu" else 0.3)
            pairs = (
                any_pair_matrix(sample, workers, progress)
                if regressed
                else edge_weights(table, weight, workers, progress)
            )
            weights = usable = pairs.values
            if kind == "tan":
                progress.stage("edge weights within each class", 0.9)
                weights = usable = conditional_weights(table, target, weight, workers, progress)
            elif kind == "forest":
                progress.stage("description lengths", 0.9)
                information = weights if weight == "mutual_info" else None
                usable = np.where(self._shortening_pairs(sample, information, workers, progress), weights, -np.inf)
            progress.stage("spanning tree", 1)
            members = canonical_order(table, pairs, dataset.label_ranks)
            members = members[~np.isin(members, [target, *dataset.ignored])]
            if knowledge is None:
                links = spanning_forest(usable, members)
            else:
                links = constrained_forest(usable, members, knowledge, root, kind != "forest", labels)
        if random is None:
            roots = members[np.lexsort((dataset.label_ranks[members], pairs.sums[members]))[::-1]].tolist()
        else:
            roots = random.permutation(members).tolist()
        roots.sort(key=lambda v: v != root)
        links = reroot(links, roots, knowledge.is_open if knowledge else lambda parent, child: True)
        strengths = {(p, v): weights.item(p, v) for v, p in enumerate(links) if p >= 0}
        fixed = knowledge.fixed(strengths) if knowledge else set()
        if kind == "tan":
            class_arcs = {(target, v): pairs.values.item(target, v) for v in sorted(roots)}
            strengths |= class_arcs
            fixed.update(class_arcs)
        dag = to_dag(labels, {(labels[p], labels[v]): value for (p, v), value in strengths.items()})
        meaning = "edge weight" if callable(weight) else _STRENGTHS[weight]
        return remember(dag, meaning, [(labels[p], labels[v]) for p, v in fixed], expert_knowledge, dataset.guesses)

    def mutual_info(self, u: Hashable, v: Hashable) -> float:
        """I(u; v) in nats, on the rows that hold both."""
        x, y = np.array([self._dataset.id_of(u, "u")]), np.array([self._dataset.id_of(v, "v")])
        with self._working() as (workers, _):
            sample = self._prepared_sample(workers, Progress())
            return float(tested_dependence(sample, requests(x, np.empty((1, 0)), y), workers).information[0])

    def mutual_info_matrix(self) -> pd.DataFrame:
        """`mutual_info` of every pair. The diagonal holds each variable's entropy: a measurement's is its ranges'."""
        variables = np.arange(len(self.variables))
        with self._working() as (workers, _):
            sample = self._prepared_sample(workers, Progress())
            matrix = any_pair_matrix(sample, workers, Progress()).values
            with_itself = requests(variables, np.empty((len(variables), 0)), variables)
            entropies = dependence(sample.table, with_itself, workers).information
        np.fill_diagonal(matrix, entropies)
        labels = pd.Index(self._dataset.labels, tupleize_cols=False)
        return pd.DataFrame(matrix, index=labels, columns=labels, copy=False)

    def _shortening_pairs(
        self, sample: Sample, information: np.ndarray | None, workers: Workers, progress: Progress
    ) -> np.ndarray:
        """The pairs that may be a forest's edges, on the evidence of neither copied nor heavy rows."""
        evidence = sample.discounted(row_worth(sample, self._dataset.weight_kind, workers, information))
        pairs = shortening_pairs(evidence, workers, progress)
        if self._dataset.weight_kind == "survey" and evidence.has_heavy_rows:
            pairs &= shortening_pairs(evidence.trimmed(workers), workers, Progress())
        return pairs

    def _root(self) -> int | None:
        if self.root_node is None:
            return None
        root = self._dataset.id_of(self.root_node, "root_node")
        self._dataset.check_used([root], "root_node")
        return root

    def _weight(self, edge_weights_fn: str | EdgeWeightsFunction) -> Weight:
        if not callable(edge_weights_fn):
            return choice("edge_weights_fn", edge_weights_fn, WEIGHT_NAMES, ", or a function of two Series")
        check_in_memory(self._dataset, "A callable edge_weights_fn", f"one of {listing(WEIGHT_NAMES)}")
        check_repeatable(self._dataset.table, "A callable edge_weights_fn", f"one of {listing(WEIGHT_NAMES)}")
        measured = self._dataset.values  # these give the numbers of their ranges
        states = [
            np.arange(MAX_CODES) if v in measured else pd.Series(found).array
            for v, found in enumerate(self._dataset.states)
        ]
        return partial(_call_on_columns, edge_weights_fn, self._dataset, states)

    def _target(self, class_node: Hashable | None, knowledge: Constraints | None) -> int:
        target, labels = self._dataset.id_of(class_node, 'class_node, which "tan" needs,'), self._dataset.labels
        self._dataset.check_used([target], "class_node")
        if target == self._root():
            raise ValueError(f"root_node and class_node are both {class_node!r}. The root must be one of the features.")
        if knowledge is not None:
            features = [v for v in range(len(labels)) if v != target and v not in self._dataset.ignored]
            barred = [v for v in features if not knowledge.allowed[target, v] or v in knowledge.required[target]]
            if barred:
                raise ValueError(
                    f"No TAN satisfies expert_knowledge: it rules out the arcs from the class_node {class_node!r} to "
                    f"{listing(labels[v] for v in barred)}."
                )
        return target


def _call_on_columns(
    function: EdgeWeightsFunction, dataset: Dataset, states: list[Any], table: Table, x: int, y: int
) -> float:
    rows = np.flatnonzero((table.column(x) < table.states[x]) & (table.column(y) < table.states[y]))
    if table.weights.size:
        rows = rows.repeat(table.weights[rows])
    if not len(rows) or dataset.ignored & {x, y}:
        return 0.0
    value = function(*(pd.Series(states[v].take(table.column(v)[rows]), name=dataset.labels[v]) for v in (x, y)))
    if not isinstance(value, Real) or not math.isfinite(value):
        pair = listing(dataset.labels[v] for v in (x, y))
        raise ValueError(f"edge_weights_fn must return a finite number; got {value!r} for the columns {pair}.")
    return float(value)
