"""The hybrid of conditional-independence pruning and MDL search."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterable
from typing import Any

import networkx as nx
from pgmpy.base import DAG, PDAG

from ..graph.dag import arcs
from ..graph.equivalence import reversible_arcs
from ..hybrid.driver import MAX_COND_VARS, is_exact, search, settle
from ..hybrid.prune import complete_graph, prune
from ..interop.arguments import check_hill_climbing, refuse_foreign
from ..interop.graphs import remember, to_dag, to_pdag
from ..interop.knowledge import read_dag
from ..interop.limits import knowledge_of, read_limits, read_max_cells
from ..interop.scores import checked_method
from ..partitions.dataset import check_in_memory
from ..runtime.arguments import RandomState, choice, generator, listing, number, whole_number
from ..runtime.progress import Progress
from ..runtime.workers import Workers
from ..scores.counted import SCORE_NAMES
from ..scores.independence import SIGNIFICANCE_LEVEL
from ..scores.tables import MAX_TABLE_CELLS
from .base import EncodedEstimator, releasing
from .explanation import Explanation, Record, Summary
from .problem import Problem, read_start

MAX_EFFORT = 100
MAX_COLUMNS = 10_000  # the search holds about 40 bytes for each of their squared number: 4 GB
_STRENGTH = "conditional mutual information (nats)"


class HybridSearch(EncodedEstimator):
    """Learns a network by pruning with tests of independence, then searching for the shortest description.

    Parameters
    ----------
    data : pandas or Dask DataFrame, 2-D array, or Polars or PyArrow table
        A column for each variable: states, or numbers, dates or durations. Values may be missing.
    use_cache : bool
        Changes nothing. pgmpy's `HillClimbSearch` takes it.
    state_names : dict, optional
        The states of some or all columns.
    measurements : list, optional
        Columns to take for amounts, beside those of numbers, dates or durations with over 20 distinct values.
    sample_weight : array, optional
        Each row's weight.
    weight_kind : "counts" or "survey", optional
        By default whole weights are counts, and fractional ones are survey weights, whose scale changes nothing.
    interventions : dict, optional
        For each column that an experiment set, a mask that is True in those rows.
    n_jobs : int
        Threads; -1 is every core.
    show_progress : bool
        While a Dask frame is read.
    """

    def __init__(
        self,
        data: Any = None,
        use_cache: bool = True,
        *,
        state_names: dict[Any, Any] | None = None,
        measurements: Iterable[Hashable] | None = None,
        sample_weight: Any = None,
        weight_kind: str | None = None,
        interventions: Any = None,
        n_jobs: int | None = -1,
        show_progress: bool = True,
        **others: Any,
    ) -> None:
        refuse_foreign(others)
        self.use_cache = use_cache
        super().__init__(
            data,
            state_names,
            sample_weight,
            weight_kind,
            n_jobs,
            show_progress,
            measurements=measurements,
            interventions=interventions,
        )
        self._problem: Problem | None = None
        self._record: Record | None = None

    @releasing
    def estimate(
        self,
        scoring_method: Any = "map-mdl",
        start_dag: nx.DiGraph | None = None,
        tabu_length: int = 100,
        max_indegree: float | None = None,
        expert_knowledge: Any = None,
        epsilon: float = 1e-4,
        max_iter: float = 1_000_000,
        show_progress: bool = True,
        *,
        significance_level: float = SIGNIFICANCE_LEVEL,
        mi_threshold: float | None = None,
        max_cond_vars: int = MAX_COND_VARS,
        max_table_cells: int = MAX_TABLE_CELLS,
        effort: float = 1,
        random_state: RandomState = 0,
        return_type: str = "dag",
        **others: Any,
    ) -> DAG | PDAG:
        """Learn the graph. Each arc's `strength` is I(parent; child | other parents) in nats.

        Parameters
        ----------
        scoring_method : "map-mdl", or one of pgmpy's scores, as a name such as "bic-d" or as an object
        expert_knowledge : pgmpy's ExpertKnowledge, optional
            It holds in every stage.
        start_dag : DAG, optional
            The result scores no worse than this graph, less any arcs that the knowledge or the limits bar.
        max_indegree : int, optional
            The most parents that a variable may have.
        tabu_length, epsilon, max_iter : number
            They change nothing. pgmpy's `HillClimbSearch` takes them; here `effort` says how long to search.
        significance_level : float
            Of the G-tests that prune edges.
        mi_threshold : float, optional
            Prune below this conditional mutual information, in nats, in place of the G-test.
        max_cond_vars : int
            The largest conditioning set.
        max_table_cells : int
            The largest probability table that a variable with parents may have.
        effort : number
            0 runs stages 1 to 8. 1 adds the search over orders, which is exact up to ten variables. More searches
            longer.
        random_state : int or generator, optional
        return_type : "dag" or "pdag"
            "pdag", or "cpdag", gives the class of equivalent graphs that obey the knowledge and the experiments.
        """
        dataset = self._dataset
        refuse_foreign(others)
        check_hill_climbing(tabu_length, epsilon, max_iter)
        method = self._method(scoring_method)
        limits = read_limits(dataset, expert_knowledge, max_indegree, max_table_cells)
        max_cells = read_max_cells(max_table_cells)
        level, threshold, depth = _checked_test(significance_level, mi_threshold, max_cond_vars)
        effort, random = number("effort", effort, 0, MAX_EFFORT), generator(random_state)
        return_type = choice(
            "return_type", return_type, ("dag", "pdag", "cpdag"), "; for a skeleton, call build_skeleton"
        )
        with self._working(show_progress) as (workers, progress):
            problem = self._prepared(workers, progress)
            exact = is_exact(effort, len(problem.order))
            score = problem.score(method, workers, progress, max_cells, exact)
            constraints = limits.reordered(problem.order).under(score.limit)
            start = None if start_dag is None else read_start(start_dag, problem, constraints)
            first, *larger = [*problem.samples(method), problem]
            on_samples = min(effort, 1)
            if exact:  # all rows give the optimum, whatever the samples gave
                on_samples, larger = 0, larger[-1:]
            run = search(
                first.test(level, threshold, workers, progress),
                first.score(method, workers, progress, max_cells) if larger else score,
                constraints,
                information=first.completed(workers, progress).information,
                max_cond_vars=depth,
                effort=on_samples if larger else effort,
                start=None if larger else start,
                random=random,
                workers=workers,
                progress=Progress() if larger else progress,
            )
            for rows in larger:
                is_whole = rows is problem
                run = settle(
                    run,
                    score if is_whole else rows.score(method, workers, progress, max_cells),
                    constraints,
                    rows.completed(workers, progress).information,
                    effort=effort if is_whole else on_samples,
                    start=start if is_whole else None,
                    random=random,
                    workers=workers,
                    progress=progress if is_whole else Progress(),
                )
            run.history += problem.last_words(run.parents, start, constraints.required, method, score, workers)
            strengths = problem.strengths(run.parents, workers)
        self._record = Record(problem, run, constraints, method, tested=threshold is None, pruned=first)
        fixed = problem.fixed(run.parents, constraints)
        if return_type == "dag":
            graph = to_dag(dataset.labels, strengths)
        else:
            reversible = sorted(reversible_arcs(run.parents, fixed))
            graph = to_pdag(dataset.labels, strengths, [problem.named(arc) for arc in reversible])
        return remember(graph, _STRENGTH, [problem.named(arc) for arc in fixed], expert_knowledge, dataset.guesses)

    def build_skeleton(
        self,
        expert_knowledge: Any = None,
        significance_level: float = SIGNIFICANCE_LEVEL,
        mi_threshold: float | None = None,
        max_cond_vars: int = MAX_COND_VARS,
        show_progress: bool = True,
        **others: Any,
    ) -> tuple[nx.Graph, dict[frozenset[Hashable], tuple[Hashable, ...]]]:
        """Run stages 1 and 2, and return the undirected graph and the separating sets, as pgmpy's `PC` does.

        An edge's `strength` is the lowest information that any test found. A pair that only the knowledge keeps
        apart has no separating set.
        """
        refuse_foreign(others)
        dataset = self._dataset
        knowledge = knowledge_of(dataset, expert_knowledge)
        level, threshold, depth = _checked_test(significance_level, mi_threshold, max_cond_vars)
        with self._working(show_progress) as (workers, progress):
            problem = self._prepared(workers, progress)
            constraints = knowledge.reordered(problem.order)
            test = problem.test(level, threshold, workers, progress)
            progress.stage("prune", 1)
            skeleton = prune(complete_graph(constraints), test, constraints, depth, workers, progress)
        graph, labels = nx.Graph(), problem.labels
        graph.add_nodes_from(dataset.labels)
        for a, b in zip(*skeleton.edges(), strict=True):
            graph.add_edge(labels[a], labels[b], weight=1, strength=skeleton.strength.item(a, b))
        separating_sets = {
            frozenset(problem.named(pair)): tuple([labels[z] for z in given])
            for pair, given in skeleton.separations().items()
        }
        return graph, separating_sets

    def description_length(self, dag: nx.DiGraph, scoring_method: Any = "map-mdl") -> float:
        """The bits that describe the graph and the data given it. For pgmpy's scores, that is -score / ln 2.

        Where values are missing, it describes the known ones alone.
        """
        method = self._method(scoring_method)
        with self._working() as (workers, _):
            problem = self._prepared(workers, Progress())
            parents = read_dag(dag, problem.ids, "dag")
            self._dataset.check_used((self._dataset.ids[label] for arc in dag.edges() for label in arc), "dag")
            if hasattr(method, "score") and problem.design.is_plain:  # it may have a prior on the whole graph
                whole = to_dag(problem.labels, dict.fromkeys(map(problem.named, arcs(parents)), 0.0))
                return float(-method.score(whole) / math.log(2))
            return problem.total_bits(method, parents, workers)

    def explain(self, u: Hashable, v: Hashable) -> Explanation:
        """Why the last `estimate` does or does not join u and v. Print the result, or read its fields."""
        if self._dataset.id_of(u, "u") == self._dataset.id_of(v, "v"):
            raise ValueError(f"u and v must be two different columns; both are {u!r}.")
        with self._working() as (workers, _):
            return self._last_run().explain(u, v, workers)

    def summary(self) -> Summary:
        """The edges, description length and time of each stage of the last `estimate`."""
        with self._working() as (workers, _):
            return self._last_run().summary(workers)

    def _method(self, scoring_method: Any) -> Any:
        name = scoring_method.lower() if isinstance(scoring_method, str) else scoring_method
        if name not in (None, *SCORE_NAMES):
            check_in_memory(self._dataset, f"scoring_method={scoring_method!r}", f"one of {listing(SCORE_NAMES)}")
        return checked_method(scoring_method, self._dataset)

    def _last_run(self) -> Record:
        if self._record is None:
            raise ValueError("There is no run to report on yet. Call estimate() first.")
        return self._record

    def _prepared(self, workers: Workers, progress: Progress) -> Problem:
        if (columns := len(self._dataset.labels)) > MAX_COLUMNS:
            raise ValueError(
                f"HybridSearch takes up to {MAX_COLUMNS:,} columns, and the data has {columns:,}. "
                "Drop some, or use ChowLiuTree."
            )
        if self._problem is None:
            self._problem = Problem(self._dataset, self._prepared_sample(workers, progress), workers, progress)
        return self._problem


def _checked_test(significance_level: Any, mi_threshold: Any, max_cond_vars: Any) -> tuple[float, float | None, int]:
    return (
        number("significance_level", significance_level, 0, 1, ends=False),
        None if mi_threshold is None else number("mi_threshold", mi_threshold, 0),
        whole_number("max_cond_vars", max_cond_vars, 0),
    )
