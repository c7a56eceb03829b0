"""How kernels are compiled: lazily, free of the GIL, and cached on disk where a folder is writable."""

from __future__ import annotations

import logging
import pickle
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from hashlib import sha256
from importlib.resources import files
from pathlib import Path
from typing import Any
from uuid import uuid4

import numba
from llvmlite.binding import create_pass_builder, create_pipeline_tuning_options
from numba import njit
from numba.core.caching import FunctionCache
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.serialize import dumps

from .indexing import with_brief_indexing

# Kernels allocate nothing, so they can do without reference counts, which threads would fight over.
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "_nrt": False}
_OPTIONS.update(no_cfunc_wrapper=True, no_rewrites=True)  # neither is of use to a kernel, and both take time


@cache
def _announce() -> None:
    logging.getLogger("pgmpy_hybrid").warning("pgmpy_hybrid is compiling its kernels, which takes a few seconds once.")


class _KernelLibrary(JITCodeLibrary):
    """Numba optimises code three times over, to remove reference counts. Kernels have none, so once is enough."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        builder = create_pass_builder(self._codegen._tm, create_pipeline_tuning_options(speed_level=3))
        builder.getModulePassManager().run(self._final_module, builder)


class _KernelCompiler(Compiler):
    """Numba's own pipeline. It is only built when the cache has no answer."""

    def define_pipelines(self) -> Any:
        _announce()
        self.state.library = _KernelLibrary(self.state.targetctx.codegen(), "kernel")
        self.state.library.enable_object_caching()
        return with_brief_indexing(super().define_pipelines())


@cache
def _source_digest() -> bytes:
    """Of every file in this folder, as a kernel has other files' structs, helpers and constants compiled into it."""
    sources = sorted(file.read_bytes() for file in files(__package__).iterdir() if file.name.endswith(".py"))
    return sha256(b"".join([numba.__version__.encode(), *sources])).digest()


class _CheckedFiles:
    """Stores a kernel behind a checksum of its code and the source, so a stale or damaged file is never loaded.

    Numba's own store notices changes to the kernel's file alone, and raises or crashes on a damaged one.
    """

    def __init__(self, folder: str, name: str) -> None:
        self._folder, self._name, self._source = Path(folder), name, _source_digest()

    def load(self, key: tuple[Any, ...]) -> Any:
        with suppress(OSError):
            checksum, _, code = self._path(key).read_bytes().partition(b"\n")
            if checksum == self._checksum(key, code):
                return pickle.loads(code)
        return None

    def save(self, key: tuple[Any, ...], compiled: Any) -> None:
        code, draft = dumps(compiled), self._folder / f"{uuid4().hex}.tmp"
        with suppress(OSError):  # a full disk costs only the time to compile again
            draft.write_bytes(self._checksum(key, code) + b"\n" + code)
            draft.replace(self._path(key))
        draft.unlink(missing_ok=True)

    def _path(self, key: tuple[Any, ...]) -> Path:
        signature_and_processor = repr(key[:2]).encode()
        return self._folder / f"{self._name}.{sha256(signature_and_processor).hexdigest()[:16]}.nbc"

    def _checksum(self, key: tuple[Any, ...], code: bytes) -> bytes:
        return sha256(self._source + repr(key[:2]).encode() + code).hexdigest().encode()


class _KernelCache(FunctionCache):
    """Numba chooses the folder and rebuilds the code, as for `cache=True`."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file = _CheckedFiles(self.cache_path, self._impl.filename_base)


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a function that Python calls."""
    compiled = njit(pipeline_class=_KernelCompiler, **_OPTIONS)(function)
    with suppress(RuntimeError):  # no cache folder is writable
        compiled._cache = _KernelCache(function)
    return compiled


class _HelperLibrary(JITCodeLibrary):
    def _optimize_final_module(self) -> None:
        """A kernel is optimised together with its helpers. Doing each alone first only adds to the wait."""

    def _finalize_specific(self) -> None:
        """Keep a copy for kernels to take in. The helper needs no machine code of its own."""
        self._finalized = True
        self._get_module_for_linking()
        for function in self._final_module.functions:
            if not function.is_declaration:
                function.linkage = "available_externally"
        super()._finalize_specific()


class _HelperCompiler(Compiler):
    def define_pipelines(self) -> Any:
        self.state.library = _HelperLibrary(self.state.targetctx.codegen(), "helper")
        return with_brief_indexing(super().define_pipelines())


def helper(function: Callable[..., Any], **options: Any) -> Any:
    """Compile a function that only kernels call."""
    options.update(_OPTIONS, no_cpython_wrapper=True, pipeline_class=_HelperCompiler)
    return njit(**options)(function)


def inlined(function: Callable[..., Any]) -> Any:
    """A helper that is compiled into each caller. That takes longer, but a call would copy every field of a struct."""
    return helper(function, forceinline=True)
