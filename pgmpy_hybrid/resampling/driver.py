"""How sure is each edge? Learn the graph again on resampled rows, and count.

The idea is from Friedman, Goldszmidt and Wyner, "Data analysis with Bayesian networks: a bootstrap approach" (1999).
Letting the fit to all rows vote in the consensus is our own.
"""

from __future__ import annotations

import copy
import time
from collections.abc import Iterator
from typing import Any

from joblib import Parallel, delayed
from joblib.parallel import get_active_backend

from ..data.dataset import Dataset
from ..data.features import check_features
from ..data.frames import named_frame
from ..data.interventions import by_label
from ..data.weights import WEIGHT_COLUMN
from ..experiments.design import Design
from ..interop.limits import read_limits
from ..runtime.arguments import RandomState, generator, progress_bar, thread_count, whole_number
from ..runtime.progress import Progress
from ..runtime.workers import Workers
from .resamples import Rows
from .result import BootstrapResult, edge_table, tally
from .trials import Ballot, Trial, run_trial

_PROCESS_START_SECONDS = 8.0  # a job shorter than this is over before new processes have earned their imports


def bootstrap(
    estimator: Any,
    data: Any,
    n_resamples: int = 200,
    random_state: RandomState = 0,
    n_jobs: int | None = -1,
    *,
    sample_weight: Any = None,
    weight_kind: str | None = None,
    interventions: Any = None,
    show_progress: bool = True,
) -> BootstrapResult:
    """Fit a scikit-learn style `estimator` to `n_resamples` random samples, each of about 63% of the rows.

    `weight_kind` and `interventions` default to the estimator's. `joblib.parallel_config` chooses where the
    fits run. The result is the same anywhere.
    """
    if isinstance(estimator, type) or not (hasattr(estimator, "fit") and hasattr(estimator, "get_params")):
        raise TypeError(
            "estimator must be a scikit-learn style learner, such as pgmpy_hybrid.causal_discovery.HybridSearch(); "
            f"got {estimator!r}."
        )
    count, options = whole_number("n_resamples", n_resamples, 1), estimator.get_params(deep=False)
    seeds = generator(random_state).integers(2**63, size=count).tolist()
    with Workers(thread_count(n_jobs)) as workers:
        dataset = _read(estimator, data, sample_weight, weight_kind, interventions, workers)
        check_features(dataset.table.states[:-1], dataset.values)
        rows = Rows.of(dataset, workers)
    knowledge = copy.deepcopy(options.get("expert_knowledge"))
    constraints = read_limits(dataset, knowledge, options.get("max_indegree"), options.get("max_table_cells", 2**53))
    trial = Trial.of(estimator, dataset, rows, constraints)
    with progress_bar(show_progress and options.get("show_progress", True)) as progress:
        progress.stage("bootstrap", 1)
        full_fit = trial.graph(None, n_jobs)
        votes = tally(_run_trials(trial, seeds, n_jobs, progress))
    fixed = {(a, b) for a, b, is_fixed in full_fit.edges(data="fixed") if is_fixed}
    settled = Design.of(len(dataset.labels), dataset.intervened).settled(votes)
    fixed.update((dataset.labels[a], dataset.labels[b]) for pair in settled for a, b in (pair, pair[::-1]))
    edges, full_votes = edge_table(votes, dataset.labels, count), tally([trial.ballot(full_fit)])
    return BootstrapResult(edges, count, dataset.labels, votes, full_votes, fixed, constraints, knowledge)


def _read(
    estimator: Any, data: Any, sample_weight: Any, weight_kind: str | None, interventions: Any, workers: Workers
) -> Dataset:
    frame, options = named_frame(data), estimator.get_params(deep=False)
    if getattr(estimator, "_was_weighted", False) and sample_weight is None and WEIGHT_COLUMN not in frame:
        raise ValueError(
            "estimator was fitted with weights. Pass them to bootstrap too, as sample_weight, or pass "
            "sklearn.base.clone(estimator) to leave the rows unweighted."
        )
    if getattr(estimator, "_had_interventions", False) and interventions is None:
        raise ValueError(
            "estimator was fitted with interventions. Pass them to bootstrap too, or pass "
            "sklearn.base.clone(estimator) to take all rows for observations."
        )
    kind = options.get("weight_kind") if weight_kind is None else weight_kind
    masks = by_label(options.get("interventions"), data) if interventions is None else interventions
    states, measurements = options.get("state_names"), options.get("measurements")
    return Dataset(frame, workers, states, sample_weight, kind, measurements=measurements, interventions=masks)


def _run_trials(trial: Trial, seeds: list[int], n_jobs: int | None, progress: Progress) -> list[Ballot]:
    """The first is timed. A short job goes on here, a fit at a time: fits on threads mostly wait for the GIL."""
    began = time.perf_counter()
    first = run_trial(trial, seeds[0], n_jobs)
    is_short = (time.perf_counter() - began) * len(seeds) < _PROCESS_START_SECONDS

    def other_seeds() -> Iterator[int]:
        # joblib takes a task whenever one ends. Not every backend can hand back its results as they come.
        for seed in seeds[1:]:
            progress.advance(1 / len(seeds))
            yield seed

    if is_short and not _has_chosen_backend():
        return [first, *(run_trial(trial, seed, n_jobs) for seed in other_seeds())]
    return [first, *Parallel(n_jobs)(delayed(run_trial)(trial, seed) for seed in other_seeds())]


def _has_chosen_backend() -> bool:
    """joblib follows a preference only where the caller has not."""
    return len({type(get_active_backend(prefer=kind)[0]) for kind in ("threads", None)}) == 1
