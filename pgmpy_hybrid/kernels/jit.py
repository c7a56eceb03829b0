"""How kernels are compiled: lazily, free of the GIL, and cached on disk where a folder is writable."""

from __future__ import annotations

import logging
from collections.abc import Callable
from functools import cache
from typing import Any

from numba import njit
from numba.core.compiler import Compiler

# Kernels allocate nothing, so they can do without reference counts, which threads would fight over.
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


@cache
def _announce() -> None:
    logging.getLogger("pgmpy_hybrid").warning("pgmpy_hybrid is compiling its kernels, which takes a few seconds once.")


class _AnnouncingCompiler(Compiler):
    """Numba's own pipeline. It is only built when the cache has no answer."""

    def define_pipelines(self) -> Any:
        _announce()
        return super().define_pipelines()


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a function that Python calls."""
    try:
        return njit(cache=True, pipeline_class=_AnnouncingCompiler, **_OPTIONS)(function)
    except RuntimeError:  # no cache folder is writable
        return njit(pipeline_class=_AnnouncingCompiler, **_OPTIONS)(function)


def helper(function: Callable[..., Any]) -> Any:
    """Compile a function that only kernels call."""
    options: dict[str, Any] = {**_OPTIONS, "no_cpython_wrapper": True}
    return njit(**options)(function)
