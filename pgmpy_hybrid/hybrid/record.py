"""What a run of the stages did, kept as data for `explain` and `summary`."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import ParamSpec, TypeVar

from ..graph.dag import Parents
from ..graph.skeleton import Skeleton
from ..runtime.progress import Progress

STAGES = (
    "complete graph",
    "prune",
    "colliders",
    "chains",
    "ancestors",
    "MDL orientation",
    "missing edges",
    "redundant edges",
    "refine",
)
# Of what is left of the progress bar, each time the stage runs.
_BAR_SHARES = {"prune": 0.15, "MDL orientation": 0.05, "missing edges": 0.02, "refine": 1.0}

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


@dataclass
class Run:
    """A finished search."""

    skeleton: Skeleton
    directed_by: dict[tuple[int, int], str]  # the arcs that were fixed before stage 6, and by what
    dropped: set[frozenset[int]]  # the edges to which stage 3 could give no direction that the knowledge allows
    history: list[tuple[str, Parents]]  # the graph after each step from stage 6 on
    seconds: dict[str, float]

    @property
    def parents(self) -> Parents:
        return self.history[-1][1]


class Log:
    """Calls a stage, shows it on the progress bar and times it."""

    def __init__(self, progress: Progress, after: Run | None = None) -> None:
        self._progress = progress
        self.seconds = dict(after.seconds) if after else dict.fromkeys(STAGES, 0.0)
        self.history: list[tuple[str, Parents]] = list(after.history) if after else []

    def stage(
        self, name: str, function: Callable[Arguments, Result], *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Result:
        self._progress.stage(name, _BAR_SHARES.get(name, 0.0))
        began = time.perf_counter()
        result = function(*args, **kwargs)
        self.seconds[name] += time.perf_counter() - began
        return result

    def step(
        self, name: str, function: Callable[Arguments, Parents], *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Parents:
        """The same for a stage that gives a DAG, which joins the history."""
        parents = self.stage(name, function, *args, **kwargs)
        self.history.append((name, parents))
        return parents
