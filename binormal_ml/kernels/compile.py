"""How every kernel is compiled and cached."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba

from binormal_ml.kernels import pipeline
from binormal_ml.kernels.cache import RepairingCache

if numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
    raise RuntimeError(
        "NUMBA_DISABLE_JIT is set, but binormal_ml's fitting routines run only when compiled. "
        "Unset it, and start Python again."
    )

# Numba's cache watches only a function's own file, and would return old answers after a change
# to a callee in another. A digest of all the kernels in each name gives every version its own.
_SOURCES = sorted(Path(__file__).parent.rglob("*.py"))
_DIGEST = hashlib.sha256(b"".join(path.read_bytes() for path in _SOURCES)).hexdigest()[:12]

_POLICY: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"contract"},
    "no_cfunc_wrapper": True,
    # Kernels never allocate. Without Numba's runtime, passing an array counts no references.
    "_nrt": False,
}


def _decorator(cached: bool, **options: Any) -> Callable[[Callable[..., Any]], Any]:
    def decorate(function: Callable[..., Any]) -> Any:
        function.__qualname__ += f"_{_DIGEST}"
        compiled = numba.njit(**_POLICY, **options)(function)
        pipeline.ignore_literals(compiled)
        if cached:
            with suppress(RuntimeError):  # no folder is writable: compile in each process
                compiled._cache = RepairingCache(function)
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
