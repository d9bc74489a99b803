"""How every kernel is compiled and cached. This folder holds no statistics."""

import hashlib
import pickle
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.serialize import dumps

from binormal_ml.kernels.compiler import pipeline

if numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
    raise RuntimeError(
        "NUMBA_DISABLE_JIT is set, but binormal_ml's fitting routines run only when compiled. "
        "Unset it, and start Python again."
    )

# Numba's cache watches only a function's own file, and would return old answers after a change
# to a callee in another. A digest of all the kernels in each name gives every version its own.
_SOURCES = sorted(Path(__file__).parents[1].rglob("*.py"))
_DIGEST = hashlib.sha256(b"".join(path.read_bytes() for path in _SOURCES)).hexdigest()[:12]

_POLICY: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"contract"},
    "no_cfunc_wrapper": True,
    # Kernels never allocate. Without Numba's runtime, passing an array counts no references.
    "_nrt": False,
}


class _CheckedFiles(IndexDataCacheFile):
    """Machine code that is damaged, or is another's, would crash or give wrong numbers.

    Numba writes its index before the data and reuses file names, so after a failed write the index
    can point to code for other arguments. The key is therefore stored with the code, and zlib adds
    a checksum.
    """

    def save(self, key: Any, data: Any) -> None:
        super().save(key, zlib.compress(dumps((numba.__version__, key, data)), level=0))

    def load(self, key: Any) -> Any:
        if (stored := super().load(key)) is None:
            return None
        *owner, data = pickle.loads(zlib.decompress(stored))
        return data if owner == [numba.__version__, key] else None


class _RepairingCache(FunctionCache):
    """What cannot be loaded is compiled again, and what cannot be saved is still used."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file.__class__ = _CheckedFiles

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:  # Numba's own method first imports all that only compiling needs
            return self._load_overload(sig, target_context)
        except Exception:  # a damaged pickle raises errors of every kind
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(Exception):  # the disk is full, or a damaged index could not be replaced
            super().save_overload(sig, data)


def _decorator(cached: bool, **options: Any) -> Callable[[Callable[..., Any]], Any]:
    def decorate(function: Callable[..., Any]) -> Any:
        function.__qualname__ += f"_{_DIGEST}"
        compiled = numba.njit(**_POLICY, **options)(function)
        pipeline.ignore_literals(compiled)
        if cached:
            with suppress(RuntimeError):  # no folder is writable: compile in each process
                compiled._cache = _RepairingCache(function)
        return compiled

    return decorate


#: Called from Python.
entry = _decorator(cached=True, pipeline_class=pipeline.EntryCompiler)
#: Called only from other kernels, and cached as part of them.
kernel = _decorator(cached=False, no_cpython_wrapper=True, pipeline_class=pipeline.KernelCompiler)
#: Merged into its caller, so that loops vectorise. Only these may take kernels as arguments, as a
#: kernel's address, which cannot be cached, is then left unused.
inline = _decorator(
    cached=False, no_cpython_wrapper=True, pipeline_class=pipeline.InlineCompiler, forceinline=True
)
