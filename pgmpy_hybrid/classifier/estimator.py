"""The scikit-learn classifier: it checks its arguments, has a network fitted, and asks that network."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Iterable
from copy import copy
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, column_or_1d, validate_data

from ..causal_discovery import ChowLiuTree, HybridSearch
from ..data.frames import INTEGER_ARRAY, check_row_order, is_partitioned
from ..data.kinds import named_measurements
from ..data.measured import FEW_STATES
from ..data.weights import WEIGHT_COLUMN, read_weights
from ..network.fitting import fit_network
from ..network.model import Network
from ..partitions.dataset import at_work, read_dataset
from ..partitions.frames import any_frame, first_values, no_rows, weighted_mean, with_column, with_weights
from ..runtime.arguments import thread_count
from ..runtime.progress import Progress
from ..runtime.workers import Workers
from .translation import predictive_network, sparse_numbers

MAX_CLASSES = 1000


class NetworkClassifier(ClassifierMixin, BaseEstimator):
    """Predicts a class from a raw table, through the Bayesian network in `network_`. Gaps are summed out.

    By default the arcs, cut points and tables are all chosen for predicting the class. With a `learner` from
    `pgmpy_hybrid.causal_discovery`, the network has that one's graph and the tables of `fit_parameters`.
    The other options are as in the estimators and, where they are given, replace the learner's.

    After `fit`: `classes_`, `network_`, `class_node_` (the class's name in it), `n_features_in_`, `feature_names_in_`.
    """

    def __init__(
        self,
        learner: ChowLiuTree | HybridSearch | None = None,
        *,
        state_names: dict[Any, Any] | None = None,
        measurements: Collection[Hashable] | None = None,
        weight_kind: str | None = None,
        n_jobs: int | None = -1,
    ) -> None:
        self.learner = learner
        self.state_names = state_names
        self.measurements = measurements
        self.weight_kind = weight_kind
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> NetworkClassifier:
        if not isinstance(self.learner, ChowLiuTree | HybridSearch | None):
            raise TypeError(
                "learner must be None, or a ChowLiuTree or HybridSearch from pgmpy_hybrid.causal_discovery; "
                f"got {self.learner!r}."
            )
        frame = self._frame(X, reset=True)
        node = self._class_node(y, frame)
        data, labels, examples = (_partitions_with_class if is_partitioned(frame) else _rows_with_class)(
            frame, node, y, sample_weight
        )
        classes = np.unique(labels)
        if not 1 < len(classes) <= MAX_CLASSES:
            raise ValueError(f"y has {len(classes):,} class(es), and must have from 2 to {MAX_CLASSES:,}.")
        options = self._reading(frame, sparse_numbers(examples), node, classes)
        with Workers(thread_count(self.n_jobs)) as workers:
            if self.learner is None:
                dataset = read_dataset(data, workers, Progress(), sample_weight=sample_weight, **options)
                with at_work(dataset, Progress(), for_last_time=True):
                    network = predictive_network(dataset, workers)
            else:
                network = _learned_network(clone(self.learner).set_params(**options), data, sample_weight, workers)
        self.network_, self.classes_, self.class_node_, self._columns = network, classes, node, frame.columns
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """`[row, class]`, in the order of `classes_`. For a Dask frame, this and `predict` give lazy Dask arrays."""
        check_is_fitted(self, "network_")
        frame = self._frame(X, reset=False).copy(deep=False)
        frame.columns = self._columns
        chances = self.network_.predict_probability(frame, n_jobs=self.n_jobs, show_progress=False)
        return chances.to_dask_array() if is_partitioned(chances) else np.array(chances)

    def predict(self, X: Any) -> np.ndarray:
        best = self.predict_proba(X).argmax(axis=1)
        if is_partitioned(X):
            return best.map_blocks(self.classes_.take, meta=self.classes_[:0])
        return np.asarray(self.classes_[best])

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of the rows whose class is predicted."""
        if not is_partitioned(X):
            return float(super().score(X, y, sample_weight))
        check_is_fitted(self, "network_")
        data = with_weights(with_column(self._frame(X, reset=False), self.class_node_, y, "y"), sample_weight)
        return weighted_mean(copy(self).set_params(n_jobs=1)._hits, data)

    def _hits(self, rows: pd.DataFrame) -> np.ndarray:
        return 1.0 * (self.predict(rows.drop(columns=self.class_node_)) == rows[self.class_node_].to_numpy())

    def _frame(self, X: Any, reset: bool) -> Any:
        frame = any_frame(X)
        as_given = frame if hasattr(X, "columns") else np.empty((0, frame.shape[1]))  # x0, x1, ... are our own names
        validate_data(self, no_rows(frame) if is_partitioned(frame) else as_given, reset=reset, skip_check_array=True)
        return frame

    def _class_node(self, y: Any, frame: pd.DataFrame) -> Hashable:
        """The first of its possible names that no column has."""
        names = [getattr(self.learner, "class_node", None), getattr(y, "name", None), "class"]
        names += [f"class_{number}" for number in range(1, len(frame.columns) + 1)]
        taken = {None, WEIGHT_COLUMN, *frame.columns}
        return next(name for name in names if name not in taken)

    def _reading(self, frame: Any, sparse: Iterable[Hashable], node: Hashable, classes: np.ndarray) -> dict[str, Any]:
        """The options that say how the table is read. The class's states are declared, so that none is tidied away."""
        options = {name: getattr(self, name) for name in ("state_names", "measurements", "weight_kind")}
        options |= {name: getattr(self.learner, name, None) for name, value in options.items() if value is None}
        declared = dict(options["state_names"] or {})
        named = named_measurements(options["measurements"], frame.columns.tolist(), declared)
        named.update(label for label in sparse if label not in declared)
        return options | {"state_names": declared | {node: classes}, "measurements": list(named)}

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.categorical = tags.input_tags.string = tags.input_tags.allow_nan = True
        return tags


def _rows_with_class(frame: pd.DataFrame, node: Hashable, y: Any, sample_weight: Any) -> tuple[Any, np.ndarray, Any]:
    """The table with the class as its last column, the classes of its rows that have a weight, and the features."""
    labels, weights = _read_labels(y, frame), read_weights(frame, sample_weight)
    data = frame.copy(deep=False)
    data.columns = frame.columns.to_flat_index()
    data.attrs.pop(INTEGER_ARRAY, None)  # to scikit-learn, integers are amounts
    data[node] = pd.Series(labels, data.index, labels.dtype if labels.dtype == object else None)
    return data, labels if weights is None else labels[weights > 0], frame


def _partitions_with_class(frame: Any, node: Hashable, y: Any, sample_weight: Any) -> tuple[Any, np.ndarray, Any]:
    """The same for a Dask frame, with enough distinct values in place of the classes and of the numeric features."""
    data = with_column(frame, node, y, "y")
    numeric = [label for label, dtype in frame.dtypes.items() if dtype.kind in "iuf"]
    counts = dict.fromkeys(numeric, FEW_STATES + 3) | {node: MAX_CLASSES + 1}  # Arrow has two kinds of gap
    found = first_values(with_weights(data, sample_weight), counts, weighted=node)
    if (labels := found.pop(node)).isna().any():
        raise ValueError("y is missing (NaN) in some rows. Drop them.")
    labels = labels.repeat(2)  # scikit-learn warns of classes that are mostly met once
    return data, _read_labels(labels, labels.to_frame()), found


def _read_labels(y: Any, frame: pd.DataFrame) -> np.ndarray:
    if y is None:
        raise ValueError("NetworkClassifier requires y to be passed, but the target y is None.")
    labels = column_or_1d(y, warn=True)
    check_consistent_length(frame, labels)
    check_row_order("y", y, frame)
    if (gaps := pd.isna(labels)).any():
        raise ValueError(f"y is missing (NaN) in {gaps.sum():,} row(s), first at position {gaps.argmax()}. Drop them.")
    if labels.dtype == object and not isinstance(labels[0], str):  # as booleans are, once their gaps are dropped
        labels = pd.Series(labels).infer_objects().to_numpy()
    check_classification_targets(labels)
    return np.asarray(labels)


def _learned_network(
    learner: ChowLiuTree | HybridSearch, data: pd.DataFrame, sample_weight: Any, workers: Workers
) -> Network:
    if isinstance(learner, ChowLiuTree) and str(learner.estimator_type).lower() == "tan" and learner.class_node is None:
        learner.set_params(class_node=data.columns[-1])
    learner.fit(data, sample_weight=sample_weight)
    with at_work(dataset := learner._estimator._dataset, Progress(), for_last_time=True):
        return fit_network(learner._dag, dataset, workers, Progress())
