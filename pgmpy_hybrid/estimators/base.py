"""What both estimators share."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from functools import cached_property, wraps
from typing import Any, TypeVar, cast

import pandas as pd
from pgmpy.base import DAG

from ..data.features import check_features
from ..data.frames import is_partitioned
from ..measurements.forms import prepare
from ..network.fitting import fit_network
from ..network.held_out import MAX_SCORED_CELLS, mean_log_likelihood
from ..network.model import Network
from ..partitions.dataset import SpreadDataset, at_work, read_dataset
from ..partitions.measurements import formed_like
from ..runtime.arguments import progress_bar, thread_count
from ..runtime.progress import Progress
from ..runtime.workers import Workers
from ..statistics.sample import Sample

with warnings.catch_warnings():
    # pgmpy warns on import about a module of its own that we do not use.
    warnings.filterwarnings("ignore", ".*StructureScore.* is deprecated", FutureWarning)
    from pgmpy.estimators import StructureEstimator


Method = TypeVar("Method", bound=Callable[..., Any])


def releasing(method: Method) -> Method:
    """Even a wrong argument frees the cluster of a Dask frame's partitions, which its traceback would keep there."""

    @wraps(method)
    def guarded(self: EncodedEstimator, *arguments: Any, **options: Any) -> Any:
        with at_work(self._dataset, Progress()):
            return method(self, *arguments, **options)

    return cast(Method, guarded)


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
        show_progress: bool,
        **reading: Any,
    ) -> None:
        self.n_jobs = n_jobs
        with Workers(thread_count(n_jobs)) as workers, progress_bar(show_progress and is_partitioned(data)) as progress:
            self._dataset = read_dataset(data, workers, progress, state_names, sample_weight, weight_kind, **reading)
        with at_work(self._dataset, progress):
            check_features(self._dataset.table.states[:-1], self._dataset.values)
        self._sample: Sample | None = None
        self.variables = list(self._dataset.labels)

    @cached_property
    def data(self) -> Any:
        dataset = self._dataset
        return dataset.cluster.frame if isinstance(dataset, SpreadDataset) else dataset.frame.copy()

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
            with self._working() as (workers, progress):
                self._scored = fit_network(dag, self._dataset, workers, progress)
            self._scored.max_cells = MAX_SCORED_CELLS
        return mean_log_likelihood(self._scored, data, sample_weight, self.n_jobs)

    def _prepared_sample(self, workers: Workers, progress: Progress) -> Sample:
        """The rows as scores read them. Measurements take work, so that waits until it is needed, and is done once."""
        if self._sample is None:
            dataset = self._dataset
            if dataset.values:
                progress.stage("measurements", 0.4)
            if isinstance(dataset, SpreadDataset):
                self._sample = _spread_sample(dataset, workers, progress)
            else:
                self._sample = prepare(dataset.table, dataset.values, dataset.weight_kind, workers, progress)
        return self._sample

    @contextmanager
    def _working(self, show_progress: bool = False) -> Iterator[tuple[Workers, Progress]]:
        with (
            Workers(thread_count(self.n_jobs)) as workers,
            progress_bar(show_progress) as progress,
            at_work(self._dataset, progress),
        ):
            yield workers, progress


def _spread_sample(dataset: SpreadDataset, workers: Workers, progress: Progress) -> Sample:
    """Forms are chosen, and gaps first filled, on the rows that are drawn."""
    if not dataset.values and dataset.table.is_complete:
        return Sample(dataset.table)
    drawn = prepare(dataset.drawn.table, dataset.drawn.values, dataset.weight_kind, workers, progress)
    return formed_like(dataset, drawn) if dataset.values else Sample(dataset.table, drawn=drawn)
