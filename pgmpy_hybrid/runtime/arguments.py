"""Checks of arguments. Every error names the argument and what it may be."""

from __future__ import annotations

import inspect
import math
import traceback
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from itertools import takewhile
from numbers import Integral, Real
from typing import Any

import joblib
import numpy as np
from pgmpy import config

from .progress import Progress

RandomState = int | np.random.Generator | np.random.RandomState | None

_muted = ContextVar("muted", default=False)
_said = ContextVar("said", default="")


def listing(items: Iterable[Any], most: int = 12) -> str:
    items = list(items)
    return ", ".join(map(repr, items[:most])) + (f" and {len(items) - most} more" if len(items) > most else "")


def warn(message: str) -> None:
    """Warn from the line that called into the package."""
    if _muted.get() or message == _said.get():
        return
    frames = (frame for frame, _ in traceback.walk_stack(inspect.currentframe()))
    inside = takewhile(lambda frame: frame.f_globals.get("__name__", "").startswith("pgmpy_hybrid."), frames)
    warnings.warn(message, stacklevel=len(list(inside)) + 1)


@contextmanager
def muted_warnings() -> Iterator[None]:
    """Silence `warn` in this thread. Python's own filters are shared by all threads, and belong to the caller."""
    token = _muted.set(True)
    try:
        yield
    finally:
        _muted.reset(token)


@contextmanager
def already_said(message: str) -> Iterator[None]:
    """Silence that one warning in this thread."""
    token = _said.set(message)
    try:
        yield
    finally:
        _said.reset(token)


def choice(name: str, value: Any, choices: Sequence[str], otherwise: str = "") -> str:
    if isinstance(value, str) and value.lower() in choices:
        return value.lower()
    raise ValueError(f"{name} must be one of {listing(choices)}{otherwise}; got {value!r}.")


def whole_number(name: str, value: Any, least: int) -> int:
    if isinstance(value, Integral) and not isinstance(value, bool) and int(value) >= least:
        return int(value)
    raise ValueError(f"{name} must be a whole number of at least {least}; got {value!r}.")


def number(name: str, value: Any, low: float, high: float = math.inf, *, ends: bool = True) -> float:
    """A finite number from `low` to `high`, which are themselves allowed where `ends`."""
    finite = isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)
    if finite and (low <= value <= high if ends else low < value < high):
        return float(value)
    span = f"from {low} to {high}" if ends else f"strictly between {low} and {high}"
    raise ValueError(f"{name} must be a number {f'of at least {low}' if high == math.inf else span}; got {value!r}.")


def thread_count(n_jobs: int | None) -> int:
    """As in joblib: -1 is every core, -2 all but one, and None is 1."""
    if n_jobs is None:
        return 1
    if not isinstance(n_jobs, Integral) or isinstance(n_jobs, bool) or n_jobs == 0:
        raise ValueError(f"n_jobs must be a positive whole number, or -1 for every core; got {n_jobs!r}.")
    return int(n_jobs) if n_jobs > 0 else max(1, _cores() + 1 + int(n_jobs))


@cache
def _cores() -> int:
    return int(joblib.cpu_count())  # slow beside a small run: it reads the container's limits


def generator(random_state: RandomState) -> np.random.Generator:
    if isinstance(random_state, np.random.RandomState):
        return np.random.default_rng(random_state.randint(2**31))
    if random_state is None or isinstance(random_state, np.random.Generator):
        return np.random.default_rng(random_state)
    if isinstance(random_state, Integral) and random_state >= 0:
        return np.random.default_rng(int(random_state))
    raise ValueError(f"random_state must be None, a whole number from 0 or a NumPy generator; got {random_state!r}.")


def progress_bar(show_progress: bool) -> Progress:
    return Progress(bool(show_progress and config.SHOW_PROGRESS))
