"""The estimators in the style of scikit-learn and `pgmpy.causal_discovery`. They run the same code as the others."""

from __future__ import annotations

import copy
import inspect
import math
from abc import ABC, abstractmethod
from collections.abc import Collection, Hashable
from typing import Any, TypeVar

import networkx as nx
import pandas as pd
from pgmpy.base import DAG, PDAG
from pgmpy.metrics import StructureScore, get_metrics
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from . import estimators
from .data.columns import distinct_cells, means_missing
from .data.frames import column_arrays, named_frame
from .data.interventions import by_label
from .data.measured import FEW_STATES
from .estimators.base import EncodedEstimator
from .estimators.chow_liu import EdgeWeightsFunction
from .estimators.explanation import Explanation, Summary
from .hybrid.driver import MAX_COND_VARS
from .interop.arguments import refuse_foreign
from .interop.frames import as_read
from .interop.scores import recipe_of
from .partitions.frames import any_frame
from .runtime.arguments import RandomState, choice
from .scores.independence import SIGNIFICANCE_LEVEL
from .scores.tables import MAX_TABLE_CELLS

__all__ = ["ChowLiuTree", "HybridSearch"]

Self = TypeVar("Self", bound="_Discovery")
# What the other style's constructors take beside the data.
_READING = ("state_names", "measurements", "weight_kind", "n_jobs")


class _Discovery(BaseEstimator, ABC):
    """After `fit`: `causal_graph_`, `adjacency_matrix_`, `n_features_in_` and `feature_names_in_`."""

    def __new__(cls: type[Self], *_: Any, **options: Any) -> Self:
        # scikit-learn wants a constructor that lists all its arguments, and raises nothing.
        refuse_foreign(options.keys() - inspect.signature(cls.__init__).parameters if options else ())
        return super().__new__(cls)

    @abstractmethod
    def _learn(
        self, frame: pd.DataFrame, sample_weight: Any, **others: Any
    ) -> tuple[EncodedEstimator, DAG, DAG | PDAG]:
        """The estimator that ran, its DAG, and the graph to show."""

    def fit(self: Self, X: Any, y: Any = None, sample_weight: Any = None, **others: Any) -> Self:
        """Learn the graph of X's columns. `y` is ignored."""
        self._was_weighted = sample_weight is not None
        self._estimator, self._dag, self.causal_graph_ = self._learn(any_frame(X), sample_weight, **others)
        labels = pd.Index(self._estimator.variables, tupleize_cols=False)
        adjacency = nx.to_numpy_array(self.causal_graph_, dtype=int)
        self.adjacency_matrix_ = pd.DataFrame(adjacency, index=labels, columns=labels, copy=False)
        self.n_features_in_, self.feature_names_in_ = len(labels), labels.to_numpy(dtype=object)
        self.variables_ = list(self._estimator.variables)
        return self

    def score(
        self, X: Any = None, y: Any = None, sample_weight: Any = None, *, true_graph: Any = None, metric: Any = None
    ) -> Any:
        """The mean log-likelihood of X's rows in nats, under the graph fitted to the training rows.

        With `true_graph`, or with X and a `metric`, it is the value of that pgmpy metric: an instance or a name. The
        default for `true_graph` is SHD.
        """
        check_is_fitted(self, "causal_graph_")
        if (X is None) == (true_graph is None):
            raise ValueError("score takes either X or true_graph; pass one of them.")
        if X is None:
            judge = _metric("SHD" if metric is None else metric, requires_true_graph=True)
            return judge.evaluate(true_causal_graph=true_graph, est_causal_graph=self.causal_graph_)
        frame = named_frame(X) if metric is not None else any_frame(X)
        if not hasattr(X, "columns"):
            if frame.shape[1] != self.n_features_in_:
                raise ValueError(
                    f"X has {frame.shape[1]} features, but {type(self).__name__} is expecting "
                    f"{self.n_features_in_} features as input."
                )
            frame.columns = self.adjacency_matrix_.columns
        if metric is not None:
            return self._evaluate(_metric(metric, requires_data=True), frame, sample_weight)
        return self._estimator._mean_log_likelihood(self._dag, frame, sample_weight)

    def _evaluate(self, metric: Any, frame: pd.DataFrame, sample_weight: Any) -> Any:
        """A pgmpy metric of the rows as we read them. pgmpy would take integers for amounts, and ignore weights."""
        setup = {name: getattr(self, name) for name in _READING}
        # In fewer rows, a measurement can pass for states, and states for an identifier.
        many_valued = [label for label, states in self._estimator.state_names.items() if len(states) > FEW_STATES]
        arrays = column_arrays(frame, [label for label in many_valued if label in frame])
        seen = {
            label: [cell for cell in distinct_cells(own)[1] if not means_missing(cell)] for label, own in arrays.items()
        }
        setup |= {"measurements": self._estimator.measurements, "state_names": seen | dict(setup["state_names"] or {})}
        rows = estimators.HybridSearch(frame, sample_weight=sample_weight, **setup)
        if isinstance(metric, StructureScore):
            return -math.log(2) * rows.description_length(self._dag, recipe_of(metric.scoring_method or "bic-d"))
        return metric.evaluate(as_read(rows._dataset, "A pgmpy metric", "'structure_score'"), self.causal_graph_)

    def _options(self, *shared: str) -> tuple[dict[str, Any], dict[str, Any]]:
        """The parameters that the other style's constructor takes, and those that its `estimate` takes."""
        options = self.get_params(deep=False)
        setup = {name: options.pop(name) for name in (*_READING, *shared)}
        return setup | {"show_progress": options["show_progress"]}, options

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.categorical = tags.input_tags.string = tags.input_tags.allow_nan = True
        return tags


def _metric(metric: Any, **tags: bool) -> Any:
    if hasattr(metric, "evaluate"):
        return metric
    known = {found.get_class_tag("name").lower(): found for found in get_metrics(**tags)}
    return known[choice("metric", metric, sorted(known), ", or a pgmpy metric object")]()


class ChowLiuTree(_Discovery):
    """`pgmpy_hybrid.ChowLiuTree`, with all its options in the constructor."""

    def __init__(
        self,
        estimator_type: str = "chow-liu",
        *,
        class_node: Hashable | None = None,
        root_node: Hashable | None = None,
        edge_weights_fn: str | EdgeWeightsFunction = "mutual_info",
        expert_knowledge: Any = None,
        state_names: dict[Any, Any] | None = None,
        measurements: Collection[Hashable] | None = None,
        weight_kind: str | None = None,
        random_state: RandomState = None,
        n_jobs: int | None = -1,
        show_progress: bool = True,
    ) -> None:
        self.estimator_type = estimator_type
        self.class_node = class_node
        self.root_node = root_node
        self.edge_weights_fn = edge_weights_fn
        self.expert_knowledge = expert_knowledge
        self.state_names = state_names
        self.measurements = measurements
        self.weight_kind = weight_kind
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.show_progress = show_progress

    def _learn(self, frame: pd.DataFrame, sample_weight: Any, **others: Any) -> tuple[EncodedEstimator, DAG, DAG]:
        refuse_foreign(others)
        setup, options = self._options("root_node")
        tree = estimators.ChowLiuTree(frame, sample_weight=sample_weight, **setup)
        dag = tree.estimate(**options)
        return tree, dag, dag


class HybridSearch(_Discovery):
    """`pgmpy_hybrid.HybridSearch`, with all its options in the constructor."""

    _estimator: estimators.HybridSearch

    def __init__(
        self,
        scoring_method: Any = "map-mdl",
        start_dag: nx.DiGraph | None = None,
        tabu_length: int = 100,
        max_indegree: float | None = None,
        expert_knowledge: Any = None,
        return_type: str = "dag",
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
        state_names: dict[Any, Any] | None = None,
        measurements: Collection[Hashable] | None = None,
        weight_kind: str | None = None,
        interventions: Any = None,
        n_jobs: int | None = -1,
    ) -> None:
        self.scoring_method = scoring_method
        self.tabu_length = tabu_length
        self.epsilon = epsilon
        self.max_iter = max_iter
        self.expert_knowledge = expert_knowledge
        self.start_dag = start_dag
        self.max_indegree = max_indegree
        self.significance_level = significance_level
        self.mi_threshold = mi_threshold
        self.max_cond_vars = max_cond_vars
        self.max_table_cells = max_table_cells
        self.effort = effort
        self.random_state = random_state
        self.return_type = return_type
        self.state_names = state_names
        self.measurements = measurements
        self.weight_kind = weight_kind
        self.interventions = interventions
        self.n_jobs = n_jobs
        self.show_progress = show_progress

    def fit(
        self, X: Any, y: Any = None, sample_weight: Any = None, *, interventions: Any = None, **others: Any
    ) -> HybridSearch:
        """Learn the graph of X's columns. `y` is ignored.

        `interventions` has a mask of X's rows for each column that was set. In the constructor, masks that are Series
        are matched to X by index, so that they suit any split of the rows.
        """
        refuse_foreign(others)
        if interventions is not None and self.interventions is not None:
            raise ValueError("interventions is given to both the constructor and fit. Keep one of them.")
        self._had_interventions = interventions is not None
        masks = by_label(self.interventions, X) if interventions is None else interventions
        return super().fit(X, y, sample_weight, interventions=masks)

    def __sklearn_clone__(self) -> HybridSearch:
        """A pgmpy score object cannot be cloned, and `fit` builds it anew in any case, so a clone has its recipe."""
        template = copy.copy(self)
        template.scoring_method = recipe_of(self.scoring_method)
        return BaseEstimator.__sklearn_clone__(template)

    def explain(self, u: Hashable, v: Hashable) -> Explanation:
        """Why the fitted graph does or does not join u and v."""
        check_is_fitted(self, "causal_graph_")
        return self._estimator.explain(u, v)

    def summary(self) -> Summary:
        """The edges, description length and time of each stage."""
        check_is_fitted(self, "causal_graph_")
        return self._estimator.summary()

    def _learn(
        self, frame: pd.DataFrame, sample_weight: Any, **others: Any
    ) -> tuple[EncodedEstimator, DAG, DAG | PDAG]:
        setup, options = self._options("interventions")
        search = estimators.HybridSearch(frame, sample_weight=sample_weight, **setup | others)
        graph = search.estimate(**options | {"scoring_method": recipe_of(self.scoring_method)})
        return search, search._last_run().dag(), graph
