"""Fit a learner to one resample, in whichever thread or process."""

from __future__ import annotations

import copy
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from ..data.dataset import Dataset
from ..data.measured import FEW_STATES
from ..graph.constraints import Constraints
from ..interop.frames import check_repeatable
from ..interop.graphs import equivalence_class
from ..interop.scores import ScoreRecipe, rebuilt, recipe_of
from ..runtime.arguments import muted_warnings
from .resamples import Rows

Ballot = list[tuple[int, int, str]]  # each edge of a graph, as (lower id, higher id, a field of `Votes`)


@dataclass(frozen=True, eq=False)  # joblib's Dask backend hashes it
class Trial:
    learner: Any  # not fitted, and without the arguments in `recipes`
    recipes: dict[str, ScoreRecipe]  # the learner's scores and tests that hold rows of their own
    rows: Rows
    constraints: Constraints

    @classmethod
    def of(cls, estimator: Any, dataset: Dataset, rows: Rows, constraints: Constraints) -> Trial:
        options = estimator.get_params(deep=False)
        if not _takes_weights(estimator):
            check_repeatable(dataset.table, type(estimator).__name__, "a learner of pgmpy_hybrid.causal_discovery")
        if dataset.intervened and "interventions" not in options:
            raise ValueError(
                f"{type(estimator).__name__} cannot use interventions. Use pgmpy_hybrid.causal_discovery.HybridSearch."
            )
        recipes = _recipes(options)
        settings = {name: value for name, value in _settings(dataset, rows, options).items() if name in options}
        learner = clone(copy.copy(estimator).set_params(**settings | dict.fromkeys(recipes)))
        return cls(learner, recipes, rows, constraints)

    def graph(self, seed: int | None, n_jobs: int | None) -> Any:
        """The graph of a resample. No seed means all rows. `n_jobs` are the threads of one of our learners."""
        weights = self.rows.weights if seed is None else self.rows.draw(np.random.default_rng(seed))
        learner = clone(self.learner)
        with muted_warnings():  # the whole table has had them
            if _takes_weights(learner):  # ours, which build a recipe on the rows themselves
                kept = np.flatnonzero(weights)
                kept_weights = None if (weights[kept] == 1).all() else weights[kept]
                masks = {"interventions": self.rows.masks(kept)} if self.rows.intervened else {}
                learner.n_jobs = n_jobs
                learner.set_params(**self.recipes).fit(self.rows.frame(kept), sample_weight=kept_weights, **masks)
            else:
                frame = self.rows.frame(np.arange(len(weights)).repeat(weights.astype(np.intp)))
                frame = frame.iloc[:, [v for v in range(frame.shape[1]) if v not in self.rows.ignored]]
                learner.set_params(**{name: rebuilt(recipe, frame) for name, recipe in self.recipes.items()}).fit(frame)
        return learner.causal_graph_

    def ballot(self, graph: Any) -> Ballot:
        ids = {label: v for v, label in enumerate(self.rows.labels)}
        edges, reversible = equivalence_class(graph, ids, "causal_graph_", self.constraints)
        return [
            (min(a, b), max(a, b), "reversible" if (a, b) in reversible else "forward" if a < b else "backward")
            for a, b in edges
        ]

    def __sizeof__(self) -> int:
        """joblib's Dask backend sends a large argument to the cluster once, and a small one with every task."""
        return self.rows.codes.nbytes + self.rows.weights.nbytes * (1 + len(self.rows.values))


def run_trial(trial: Trial, seed: int, n_jobs: int | None = 1) -> Ballot:
    return trial.ballot(trial.graph(seed, n_jobs))


def _takes_weights(learner: Any) -> bool:
    return hasattr(learner, "weight_kind")


def _settings(dataset: Dataset, rows: Rows, options: dict[str, Any]) -> dict[str, Any]:
    """The learner's arguments in a resample, where what the whole table has settled is not asked again."""
    # A resample can have too few rows of a many-valued column to tell it from an identifier.
    many_valued = {
        label: states for label, states in zip(dataset.labels, dataset.states, strict=True) if len(states) > FEW_STATES
    }
    return {
        "n_jobs": 1,
        "show_progress": False,
        "state_names": {**many_valued, **(options.get("state_names") or {})},
        "measurements": [dataset.labels[v] for v in dataset.values],
        "interventions": None,  # each fit is given those of its own rows
        "weight_kind": dataset.weight_kind or ("counts" if rows.worth == 1 else None),
    }


def _recipes(options: dict[str, Any]) -> dict[str, ScoreRecipe]:
    """An object that kept its own rows would see all of them in every resample, and endorse every edge."""
    recipes = {name: recipe_of(value) for name, value in options.items()}
    for name, recipe in recipes.items():
        if isinstance(getattr(recipe, "data", None), pd.DataFrame):
            raise ValueError(
                f"{name} holds rows of its own, and cannot be built again on a resample. Pass its name, or an object "
                "whose constructor takes `data` first and keeps its other arguments under their names."
            )
    return {name: recipe for name, recipe in recipes.items() if isinstance(recipe, ScoreRecipe)}
