"""Turn `scoring_method` into a score."""

from __future__ import annotations

import inspect
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from pgmpy.structure_score import get_scoring_method

from ..data.dataset import Dataset
from ..kernels.measure import Requests
from ..runtime.arguments import choice, listing
from ..scores.counted import DEFAULT_SCORE, SCORE_NAMES
from ..scores.gaussian import GAUSSIAN_NAMES
from ..scores.tables import TableScore
from ..statistics.table import Table
from .frames import as_read, holds_numbers

_NAMES_FOR_AMOUNTS = (*GAUSSIAN_NAMES, "bic-cg", "aic-cg", "ll-cg")


@dataclass(frozen=True)
class ScoreRecipe:
    """A pgmpy score object less its rows. Unlike the object, it can be cloned and pickled."""

    kind: type
    options: dict[str, Any]
    numbers: tuple[Hashable, ...]  # the columns that it held as numbers, which a Gaussian score needs

    def on(self, frame: pd.DataFrame) -> Any:
        numbers = {label: float for label in self.numbers if label in frame and frame[label].dtype == "category"}
        options = dict(self.options)
        if declared := options.get("state_names"):
            options["state_names"] = {
                label: list(dict.fromkeys([*states, *frame[label].dropna().unique()]))
                for label, states in declared.items()
                if label in frame and frame[label].dtype == "category"
            }
        return self.kind(frame.astype(numbers), **options)


def recipe_of(score: Any) -> Any:
    """The recipe of a score object that is built as pgmpy's are: from `data`, and options that it keeps by name.

    Anything else is returned as it is.
    """
    if not isinstance(getattr(score, "data", None), pd.DataFrame):
        return score
    first, *others = inspect.signature(type(score)).parameters.values()
    names = [found.name if found.kind != found.VAR_KEYWORD else "state_names" for found in others]
    if first.name != "data" or not all(hasattr(score, name) for name in names):
        return score
    numbers = tuple(score.data.select_dtypes("number"))
    return ScoreRecipe(type(score), {name: getattr(score, name) for name in names}, numbers)


def rebuilt(score: Any, frame: pd.DataFrame) -> Any:
    """A score object like this one, on other rows. Names and other scores are returned as they are."""
    recipe = recipe_of(score)
    return recipe.on(frame) if isinstance(recipe, ScoreRecipe) else score


def on_rows(score: Any, dataset: Dataset, rows: np.ndarray) -> Any:
    """A score object like this one, on the rows of the data set that a mask picks."""
    recipe, weights = recipe_of(score), dataset.table.weights
    if not isinstance(recipe, ScoreRecipe):
        raise ValueError(
            "With interventions, scoring_method is built again on some of the rows. Pass its name, or an object whose "
            "constructor takes `data` first and keeps its other arguments under their names."
        )
    frame = _rows_for_pgmpy(dataset)
    return recipe.on(frame[rows.repeat(weights) if weights.size else rows].reset_index(drop=True))


def checked_method(scoring_method: Any, dataset: Dataset) -> Any:
    """The name of a built-in score, or a score object. A recipe is built on the data set."""
    if scoring_method is None:
        return DEFAULT_SCORE
    if isinstance(scoring_method, ScoreRecipe):
        return scoring_method.on(_rows_for_pgmpy(dataset))
    if isinstance(scoring_method, type) or not hasattr(scoring_method, "local_score"):
        name = choice("scoring_method", scoring_method, SCORE_NAMES + _NAMES_FOR_AMOUNTS, ", or a pgmpy score object")
        return name if name in SCORE_NAMES else _score_of_amounts(name, dataset)
    known = set(getattr(scoring_method, "variables", dataset.labels))
    if absent := [label for label, v in dataset.ids.items() if label not in known and v not in dataset.ignored]:
        raise ValueError(f"scoring_method was built on data without the columns {listing(absent)}.")
    return scoring_method


def _score_of_amounts(name: str, dataset: Dataset) -> Any:
    """The Gaussian scores are built in. The conditional Gaussian ones are pgmpy's own."""
    numbers = [label for v, label in enumerate(dataset.labels) if holds_numbers(dataset, v)]
    has_gaps = not dataset.table.is_complete or any(np.isnan(values).any() for values in dataset.values.values())
    if has_gaps or (name in GAUSSIAN_NAMES and len(numbers) < len(dataset.labels)):
        needs = "numbers in every column and no gaps" if name in GAUSSIAN_NAMES else "a table without gaps"
        raise ValueError(f"scoring_method={name!r} needs {needs}. The default, {DEFAULT_SCORE!r}, takes any table.")
    if name in GAUSSIAN_NAMES:
        return name
    amounts = [
        label
        for label in numbers
        if dataset.ids[label] not in dataset.ignored
        and dataset.frame[label].dtype.kind != "b"
        and dataset.frame[label].dtype != "category"
    ]
    return get_scoring_method(name, _rows_for_pgmpy(dataset).astype(dict.fromkeys(amounts, float)))


def _rows_for_pgmpy(dataset: Dataset) -> pd.DataFrame:
    return as_read(dataset, "A score of pgmpy's", f"one of {listing(SCORE_NAMES)}")


class PgmpyScore(TableScore):
    """A pgmpy score object, which counts its own data one family at a time."""

    def __init__(self, method: Any, table: Table, labels: Sequence[Hashable], max_cells: float) -> None:
        super().__init__(table, max_cells)
        self._method, self._labels = method, labels
        self._arc_prior = method.structure_prior_ratio("+") if hasattr(method, "structure_prior_ratio") else 0.0

    def extended(self, batch: Requests) -> np.ndarray:
        bases = zip(batch.children.tolist(), batch.parents.tolist(), pairwise(batch.starts.tolist()), strict=True)
        return np.array(
            [
                self._family(child, tuple(sorted(p for p in (*parents, extra) if 0 <= p != self.nothing)))
                for child, parents, (low, high) in bases
                for extra in batch.extras[low:high].tolist()
            ],
            float,
        )

    def _family(self, child: int, parents: tuple[int, ...]) -> float:
        label, given = self._labels[child], tuple(self._labels[p] for p in parents)
        value = self._method.local_score(label, given)
        if not np.isfinite(value):
            raise ValueError(f"scoring_method must give finite scores; got {value} for {label!r} given {given}.")
        return float(value + self._arc_prior * len(parents))
