"""A shorter way through Numba's compiler, for the sake of the first run.

Left to itself, Numba optimises every function twice and makes machine code of it. It then does all
that again inside each caller, and again inside each of theirs. Here a kernel is optimised once,
with its inline functions, and machine code is made only for an entry that Python calls.

This file is compiler plumbing and holds no statistics.
"""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from llvmlite import binding as llvm
from numba import types
from numba.core import typed_passes, untyped_passes
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.types.functions import BaseFunction

from binormal_ml.kernels import indexing

# They serve array expressions, inner functions, `with` and `literal_unroll`. Kernels use none.
_UNUSED_PASSES = (
    untyped_passes.WithLifting,
    untyped_passes.InlineClosureLikes,
    untyped_passes.LiteralUnroll,
    untyped_passes.LiteralPropagationSubPipelinePass,
    typed_passes.NopythonRewrites,
)


def ignore_literals(kernel: Any) -> None:
    """Compile once for all whole numbers or truth values, not again for each constant one."""
    find = kernel.get_call_template
    kernel.get_call_template = lambda args, named: find(tuple(map(types.unliteral, args)), named)


class _Code(JITCodeLibrary):
    """One function's code, and the list of those that it calls."""

    def _passes(self, unroll: bool, vectorise: bool) -> Any:
        options = llvm.create_pipeline_tuning_options(speed_level=2)
        options.loop_vectorization, options.loop_interleaving = vectorise, False
        options.loop_unrolling = unroll
        return llvm.create_pass_builder(self._codegen._tm, options)

    def _optimize_functions(self, module: Any) -> None:
        """Tidy new code. Only an inline function's loops of fixed length are unrolled."""
        module.data_layout = self._codegen._data_layout
        for function in module.functions:
            if not function.is_declaration:
                passes = self._passes(unroll=isinstance(self, _InlineCode), vectorise=False)
                passes.getFunctionPassManager().run(function, passes)

    def _optimise(self) -> None:
        """Take in all that is called, except for kernels, and optimise the whole."""
        callees = _callees(self, through=_InlineCode)
        self._take_in([code for code in callees if isinstance(code, _InlineCode)])
        for code in callees:
            if not isinstance(code, _InnerCode):
                self._final_module.link_in(code._get_module_for_linking(), preserve=True)
        passes = self._passes(unroll=False, vectorise=True)
        passes.getModulePassManager().run(self._final_module, passes)

    def _take_in(self, callees: list["_InnerCode"]) -> None:
        """Link private copies, which are dropped once nothing calls them."""
        own = {
            function.name
            for function in self._final_module.functions
            if not function.is_declaration
        }
        for code in callees:
            self._final_module.link_in(code._final_module, preserve=True)
        for function in self._final_module.functions:
            if not function.is_declaration and function.name not in own:
                function.linkage = "internal"


class _InnerCode(_Code):
    """Code that is never run where it is."""

    @property
    def codegen(self) -> Any:
        return self

    def set_env(self, name: str, environment: Any) -> None:
        """There is no machine code to tell of its Python environment."""


class _InlineCode(_InnerCode):
    def finalize(self) -> None:
        self._finalized = True


class _KernelCode(_InnerCode):
    def finalize(self) -> None:
        self._optimise()
        self._finalized = True


class _EntryCode(_Code):
    def finalize(self) -> None:
        self._optimise()
        callees = _callees(self, through=_InnerCode)
        self._take_in([code for code in callees if isinstance(code, _KernelCode)])
        self._final_module.verify()
        self._finalize_final_module()


def _callees(caller: _Code, through: type[_Code]) -> list[Any]:
    """The code that is called directly, or by way of code of the given kind."""
    found = list(dict.fromkeys(caller._linking_libraries))
    for code in found:  # the list grows as it is read
        if isinstance(code, through):
            found += [new for new in dict.fromkeys(code._linking_libraries) if new not in found]
    return found


@contextmanager
def _no_collection() -> Iterator[None]:
    """The compiler makes millions of objects that live until it ends."""
    collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if collecting:
            gc.enable()


@contextmanager
def _remembered_operators() -> Iterator[None]:
    """Look up `float + float` once, not several times for each `+`.

    Numba compiles under a lock, so no one else's function meets this.
    """
    look_up, known = BaseFunction.get_call_type, {}

    def remembering(function: Any, context: Any, args: Any, named: Any) -> Any:
        if getattr(function.typing_key, "__module__", "") != "_operator":
            return look_up(function, context, args, named)
        if (key := (function, *args)) not in known:
            known[key] = look_up(function, context, args, named)
        return known[key]

    BaseFunction.get_call_type = remembering  # type: ignore[method-assign, assignment]
    try:
        yield
    finally:
        BaseFunction.get_call_type = look_up  # type: ignore[method-assign]


class _Compiler(Compiler):
    code: type[_Code]

    def define_pipelines(self) -> list[Any]:
        state = self.state
        state.library = self.code(state.targetctx.codegen(), state.func_id.func_qualname)
        state.library.enable_object_caching()
        (pipeline,) = super().define_pipelines()
        pipeline.passes = [
            (indexing.Lowering if step is typed_passes.NativeLowering else step, purpose)
            for step, purpose in pipeline.passes
            if step not in _UNUSED_PASSES
        ]
        pipeline.finalize()
        return [pipeline]


class EntryCompiler(_Compiler):
    code = _EntryCode

    def compile_extra(self, function: Any) -> Any:
        with _no_collection(), _remembered_operators():
            return super().compile_extra(function)


class KernelCompiler(_Compiler):
    code = _KernelCode


class InlineCompiler(_Compiler):
    code = _InlineCode
