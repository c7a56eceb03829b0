"""What both estimators share."""

from __future__ import annotations

import warnings
from collections.abc import Hashable
from functools import cached_property
from typing import Any

import pandas as pd
from pgmpy.base import DAG

from ..data.dataset import Dataset
from ..data.screening import check_features
from ..measurements.forms import prepare
from ..network.fitting import fit_network
from ..network.held_out import MAX_SCORED_CELLS, mean_log_likelihood
from ..network.model import Network
from ..runtime.arguments import thread_count
from ..runtime.progress import Progress
from ..runtime.workers import Workers
from ..statistics.sample import Sample

with warnings.catch_warnings():
    # pgmpy warns on import about a module of its own that we do not use.
    warnings.filterwarnings("ignore", ".*StructureScore.* is deprecated", FutureWarning)
    from pgmpy.estimators import StructureEstimator


class EncodedEstimator(StructureEstimator):
    """Encodes the data once. pgmpy's constructor is not called: it takes longer than a whole tree does."""

    independencies = None
    _scored: Network | None = None  # the last graph that was scored, with its tables

    def __init__(
        self,
        data: Any,
        state_names: Any,
        sample_weight: Any,
        weight_kind: str | None,
        n_jobs: int | None,
        **reading: Any,
    ) -> None:
        self.n_jobs = n_jobs
        with self._workers() as workers:
            self._dataset = Dataset(data, workers, state_names, sample_weight, weight_kind, **reading)
        check_features(self._dataset.table.states[:-1], self._dataset.values)
        self._sample: Sample | None = None
        self.variables = list(self._dataset.labels)

    @cached_property
    def data(self) -> pd.DataFrame:
        return self._dataset.frame.copy()

    @cached_property
    def state_names(self) -> dict[Hashable, list[Hashable]]:
        """Of the discrete columns."""
        dataset = self._dataset
        without = dataset.ignored.union(dataset.values)
        return {label: list(dataset.states[v]) for label, v in dataset.ids.items() if v not in without}

    @cached_property
    def measurements(self) -> list[Hashable]:
        """The columns that were taken for amounts."""
        return [self._dataset.labels[v] for v in self._dataset.values]

    @cached_property
    def dtypes(self) -> dict[Hashable, str]:
        """pgmpy's letter for each column: N for numbers, O for ordered categories, C for other states."""
        return {
            label: "N" if pd.api.types.is_numeric_dtype(dtype) else "O" if getattr(dtype, "ordered", False) else "C"
            for label, dtype in self._dataset.frame.dtypes.items()
        }

    def _mean_log_likelihood(self, dag: DAG, data: Any, sample_weight: Any) -> float:
        if self._scored is None or set(self._scored.edges) != set(dag.edges):
            with self._workers() as workers:
                self._scored = fit_network(dag, self._dataset, workers, Progress())
            self._scored.max_cells = MAX_SCORED_CELLS
        return mean_log_likelihood(self._scored, data, sample_weight, self.n_jobs)

    def _prepared_sample(self, workers: Workers, progress: Progress) -> Sample:
        """The rows as scores read them. Measurements take work, so that waits until it is needed, and is done once."""
        if self._sample is None:
            if self._dataset.values:
                progress.stage("measurements", 0.4)
            self._sample = prepare(
                self._dataset.table, self._dataset.values, self._dataset.weight_kind, workers, progress
            )
        return self._sample

    def _workers(self) -> Workers:
        return Workers(thread_count(self.n_jobs))
