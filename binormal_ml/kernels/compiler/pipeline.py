"""A shorter way through Numba's compiler, for the sake of the first run.

Left to itself, Numba optimises every function twice and makes machine code of it. It then does all
that again inside each caller, and again inside each of theirs. Here a kernel is optimised once,
with its inline functions, and machine code is made only for an entry that Python calls.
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
from numba.core.compiler_machinery import register_pass
from numba.core.lowering import Lower
from numba.core.types.functions import BaseFunction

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


class _PlainIndexing(Lower):
    """Plain arithmetic for plain indices, which is quicker both to compile and to run.

    Numba spends dozens of instructions on each `array[i, j]`, to allow for slices and for negative
    indices. Here **an index that a kernel computes must not be negative**. A constant one, as in
    `array[-1]`, may be, and slices are as in NumPy.
    """

    def lower_getitem(self, kind: Any, expr: Any, array: Any, index: Any, signature: Any) -> Any:
        if not self._is_plain(array, index):
            return super().lower_getitem(kind, expr, array, index, signature)
        place, item = self._address(array, index), signature.return_type
        if isinstance(item, types.Array):
            value = self._view(array, item, place)
        else:
            value = self.builder.load(place, align=8)
        return self.context.cast(self.builder, value, item, kind)

    def lower_setitem(self, array: Any, index: Any, value: Any, signature: Any) -> Any:
        kind = self.typeof(array.name)
        if not self._is_plain(array, index) or len(self._index_types(index)) < kind.ndim:
            return super().lower_setitem(array, index, value, signature)
        item = self._cast_var(value, kind.dtype)
        return self.builder.store(item, self._address(array, index), align=8)

    def _index_types(self, index: Any) -> tuple[Any, ...]:
        kind = self.typeof(index.name)
        return kind.types if isinstance(kind, types.Tuple | types.UniTuple) else (kind,)

    def _is_plain(self, array: Any, index: Any) -> bool:
        """Whole numbers, into an array of 8-byte numbers or of packs."""
        kind = self.typeof(array.name)
        if not isinstance(kind, types.Array) or isinstance(kind.dtype, types.Boolean):
            return False
        return getattr(kind.dtype, "bitwidth", 64) == 64 and all(
            types.unliteral(part) == types.intp and getattr(part, "literal_value", 0) >= 0
            for part in self._index_types(index)
        )

    def _field(self, array: Any, name: str, *within: int) -> Any:
        model = self.context.data_model_manager[self.typeof(array.name)]
        position = [model.get_field_position(name), *within]
        return self.builder.extract_value(self.loadvar(array.name), position)

    def _address(self, array: Any, index: Any) -> Any:
        builder, kind, given = self.builder, self.typeof(array.name), self.loadvar(index.name)
        several = isinstance(self.typeof(index.name), types.Tuple | types.UniTuple)
        place = self._field(array, "data")
        for axis in range(len(self._index_types(index))):
            count = builder.extract_value(given, axis) if several else given
            if kind.layout != "C" or axis < kind.ndim - 1:
                size = count.type(self.context.get_abi_sizeof(place.type.pointee))
                stride = builder.sdiv(self._field(array, "strides", axis), size, flags=["exact"])
                count = builder.mul(count, stride, flags=["nsw"])
            place = builder.gep(place, [count], inbounds=True)
        return place

    def _view(self, array: Any, kind: Any, place: Any) -> Any:
        model, dropped = (
            self.context.data_model_manager[kind],
            self.typeof(array.name).ndim - kind.ndim,
        )
        view = model.set(self.builder, self.context.get_constant_null(kind), place, "data")
        view = model.set(self.builder, view, self._field(array, "itemsize"), "itemsize")
        items = self.context.get_constant(types.intp, 1)
        for axis in range(kind.ndim):
            items = self.builder.mul(items, self._field(array, "shape", axis + dropped))
            for name in ("shape", "strides"):
                value, position = (
                    self._field(array, name, axis + dropped),
                    model.get_field_position(name),
                )
                view = self.builder.insert_value(view, value, [position, axis])
        return model.set(self.builder, view, items, "nitems")


@register_pass(mutates_CFG=True, analysis_only=False)
class _Lowering(typed_passes.NativeLowering):
    _name = "binormal_ml_lowering"
    lowering_class = _PlainIndexing


class _Compiler(Compiler):
    code: type[_Code]

    def define_pipelines(self) -> list[Any]:
        state = self.state
        state.library = self.code(state.targetctx.codegen(), state.func_id.func_qualname)
        state.library.enable_object_caching()
        (pipeline,) = super().define_pipelines()
        pipeline.passes = [
            (_Lowering if step is typed_passes.NativeLowering else step, purpose)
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
