"""A Dask frame, encoded once, whose rows stay on the workers."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..data.columns import declared_states
from ..data.dataset import Dataset, variables_of
from ..data.frames import as_frame, as_list, is_partitioned
from ..data.guesses import warn_of_guesses
from ..data.kinds import named_measurements
from ..data.weights import WEIGHT_COLUMN, WEIGHT_KINDS
from ..runtime.arguments import choice
from ..runtime.progress import Progress
from ..runtime.workers import Workers
from ..statistics.spread import SpreadTable
from ..statistics.thinning import is_tall
from .cluster import Cluster, DaskParts
from .drawing import drawn_rows, search_rows
from .encoding import Encoding, encoded, gaps_and_weights, merged_gaps_and_weights
from .frames import no_rows, with_weights
from .judging import judge
from .survey import Survey, listed, merged_surveys, survey_of


class SpreadDataset(Dataset):
    """`table` is a `SpreadTable`. `frame` and `values` have no rows, and `gappy[variable]` marks any gaps."""

    table: SpreadTable

    def __init__(
        self, cluster: Cluster, parts: DaskParts, survey: Survey, encoding: Encoding, kind: str | None
    ) -> None:
        self.cluster, self.frame, self.labels, self.intervened = cluster, no_rows(cluster.frame), encoding.labels, {}
        readings = [verdict.reading for verdict in encoding.verdicts]
        self._describe(readings)
        self.values = {v: np.empty(0) for v in self.scales}

        self.weight_kind, self.gappy, units_a_weight, unit = kind, np.zeros(len(readings), bool), 0.0, 1.0
        known = (
            sum(tally.counts[value] for value in verdict.codes)
            for tally, verdict in zip(survey.tallies, encoding.verdicts, strict=True)
            if not verdict.reading.ignored_as
        )
        if survey.heaviest or min(known, default=0) < survey.rows:  # otherwise the survey has said it all
            self.gappy, weighing = parts.total(gaps_and_weights, merged_gaps_and_weights, encoding, survey.heaviest)
            if survey.heaviest:
                top, unit, self.weight_kind = weighing.scaling(survey.heaviest, kind)
                units_a_weight = top / survey.heaviest / unit
        self.guesses = warn_of_guesses(dict(zip(self.labels, readings, strict=True)))
        cluster.progress.stage("encoding the partitions", 0.5)
        coded = parts.map(encoded, encoding, self.gappy, units_a_weight)
        self.table = SpreadTable.of(coded, encoding.states, encoding.widths(self.gappy), unit)
        parts.release()

    @cached_property
    def drawn(self) -> Dataset:
        """A bounded sample in memory, without weights, from which measurements get their forms and cuts."""
        return drawn_rows(self, search_rows(self.table))


def read_dataset(
    data: Any,
    workers: Workers,
    progress: Progress,
    state_names: Any = None,
    sample_weight: Any = None,
    weight_kind: str | None = None,
    *,
    only: Iterable[Hashable] | None = None,
    measurements: Iterable[Hashable] | None = None,
    interventions: Any = None,
) -> Dataset:
    """The data set of any table. A Dask frame that is not tall is gathered, since its sample would be all of it."""
    reading: dict[str, Any] = {"only": only, "measurements": measurements, "interventions": interventions}
    if not is_partitioned(data):
        return Dataset(data, workers, state_names, sample_weight, weight_kind, **reading)
    if interventions is not None:
        raise TypeError("interventions needs the rows in memory. Pass data.compute(), or a sample of it.")
    frame = with_weights(data, sample_weight)
    labels = variables_of(as_frame(pd.DataFrame(columns=frame.columns), may_be_empty=True), only)
    kind = None if weight_kind is None else choice("weight_kind", weight_kind, WEIGHT_KINDS)
    declared = declared_states(state_names, labels)
    named = named_measurements(measurements, as_list(frame.columns), state_names)
    if only is not None:  # so that the other columns are not even read
        frame = frame[[label for label in frame.columns if label in {*labels, WEIGHT_COLUMN}]]
    cluster = Cluster(frame)
    with cluster.at_work(progress):
        progress.stage("reading the partitions", 0.5)
        parts = cluster.read(listed, labels, {v for v, own in enumerate(declared) if own})
        with cluster.naming_the_unreadable():
            survey = parts.total(survey_of, merged_surveys)
        if is_tall(survey.rows):
            dtypes = dict(zip(frame.columns, frame.dtypes, strict=True))
            verdicts = judge(parts, survey, {label: dtypes[label] for label in labels}, declared, named)
            return SpreadDataset(cluster, parts, survey, Encoding(labels, verdicts), kind)
        parts.release()
    if WEIGHT_COLUMN in frame.columns:
        frame = frame[frame[WEIGHT_COLUMN] > 0] if survey.rows else frame.head(1, npartitions=-1, compute=False)
    return Dataset(
        frame.compute(), workers, state_names, None, kind, only=only, measurements=named.intersection(labels)
    )


@contextmanager
def at_work(dataset: Dataset, progress: Progress, *, for_last_time: bool = False) -> Iterator[None]:
    """See `Cluster.at_work`. For rows in memory there is nothing to do."""
    if not isinstance(dataset, SpreadDataset):
        yield
        return
    with dataset.cluster.at_work(progress):
        yield
    if for_last_time:
        dataset.cluster.release()


def check_in_memory(dataset: Dataset, what: str, otherwise: str) -> None:
    if isinstance(dataset, SpreadDataset):
        raise ValueError(f"{what} needs the rows in memory. With a Dask frame, use {otherwise}.")
