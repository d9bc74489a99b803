"""A number type that holds eight floats, so that one instruction serves eight tables.

A small table is too short for the compiler to vectorise along it. Instead, the single-curve
kernels are written once for a `Real`, and compiled both for a float and for a pack of floats from
different tables. They choose with `where` in place of `if`. Lanes never affect one another.

This file is compiler plumbing and holds no statistics.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typeconv import Conversion
from numba.core.typing.templates import AbstractTemplate, infer_global, signature
from numba.extending import intrinsic, lower_builtin, lower_cast, models, register_model

LANES = 8
#: For annotations: a float or a pack of them, and a truth value or a pack of those.
Real = Any
Mask = Any
# Callers leave out an intrinsic's first argument, which a type checker cannot know.
_intrinsic: Any = intrinsic


class PackType(types.Type):
    def __init__(self, element: types.Type) -> None:
        self.element = element
        super().__init__(name=f"pack({element})")

    def can_convert_from(self, context: Any, other: types.Type) -> Conversion | None:
        return Conversion.safe if isinstance(other, types.Number | types.Boolean) else None


_PACK, _MASK = PackType(types.float64), PackType(types.boolean)


@register_model(PackType)
class _PackModel(models.PrimitiveModel):
    def __init__(self, manager: Any, pack: PackType) -> None:
        element = manager.lookup(pack.element).get_value_type()
        super().__init__(manager, pack, ir.VectorType(element, LANES))


@lower_cast(types.Number, PackType)
@lower_cast(types.Boolean, PackType)
def _broadcast(context: Any, builder: Any, source: types.Type, pack: PackType, value: Any) -> Any:
    value = context.cast(builder, value, source, pack.element)
    zeros = ir.Constant(ir.VectorType(ir.IntType(32), LANES), None)
    empty = ir.Constant(context.get_value_type(pack), None)
    first = builder.insert_element(empty, value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, empty, zeros)


def _define(function: Any, arity: int, given: PackType, result: PackType, emit: Any) -> None:
    """Let `function` take packs, and numbers mixed with packs."""

    class Typing(AbstractTemplate):
        def generic(self, args: Any, keywords: Any) -> Any:
            return signature(result, *[given] * arity) if given in args else None

    infer_global(function)(Typing)
    lower_builtin(function, *[given] * arity)(lambda _, builder, __, args: emit(builder, *args))


def _instruction(name: str, *leading: str, **flags: Any) -> Callable[..., Any]:
    return lambda builder, *args: getattr(builder, name)(*leading, *args, **flags)


def _llvm_function(name: str) -> Callable[..., Any]:
    def emit(builder: Any, *args: Any) -> Any:
        kind = ir.FunctionType(args[0].type, [arg.type for arg in args])
        function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{LANES}f64")
        return builder.call(function, args)

    return emit


for _name, _code in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    for _function in (getattr(operator, _name), getattr(operator, f"i{_name}")):
        _define(_function, 2, _PACK, _PACK, _instruction(_code, flags=("contract",)))
for _name, _code in {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "=="}.items():
    _define(getattr(operator, _name), 2, _PACK, _MASK, _instruction("fcmp_ordered", _code))
for _name, _code in {"and_": "and_", "iand": "and_", "or_": "or_", "ior": "or_"}.items():
    _define(getattr(operator, _name), 2, _MASK, _MASK, _instruction(_code))
_define(operator.neg, 1, _PACK, _PACK, _instruction("fneg"))
_define(abs, 1, _PACK, _PACK, _llvm_function("fabs"))
_define(math.sqrt, 1, _PACK, _PACK, _llvm_function("sqrt"))
_define(math.copysign, 2, _PACK, _PACK, _llvm_function("copysign"))


@_intrinsic
def where(typing: Any, condition: Any, chosen: Any, otherwise: Any) -> Any:
    """`chosen if condition else otherwise`, lane by lane."""
    packed = any(isinstance(kind, PackType) for kind in (condition, chosen, otherwise))
    mask, real = (_MASK, _PACK) if packed else (types.boolean, types.float64)
    return signature(real, mask, real, real), lambda _, builder, __, args: builder.select(*args)


@_intrinsic
def any_lane(typing: Any, mask: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        bits = builder.bitcast(args[0], ir.IntType(LANES if mask == _MASK else 1))
        return builder.icmp_unsigned("!=", bits, bits.type(0))

    return signature(types.boolean, mask), emit


@_intrinsic
def lane_of(typing: Any, value: Any, lane: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.extract_element(*args) if value == _PACK else args[0]

    return signature(types.float64, value, types.intp), emit


@_intrinsic
def lane_sum(typing: Any, pack: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        total, places = args[0], ir.VectorType(ir.IntType(32), LANES)
        for distance in (4, 2, 1):
            partners = ir.Constant(places, [lane ^ distance for lane in range(LANES)])
            total = builder.fadd(total, builder.shuffle_vector(total, total, partners))
        return builder.extract_element(total, ir.IntType(32)(0))

    return signature(types.float64, _PACK), emit


@_intrinsic
def as_reals(typing: Any, array: Any) -> Any:
    """View a (rows, columns, LANES) array as one of packs. A 2-D array stays as it is."""
    packs = types.Array(_PACK, 2, "C", aligned=False)

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        if array.ndim == 2:
            return args[0]
        source = context.make_array(array)(context, builder, args[0])
        view = context.make_array(packs)(context, builder)
        context.populate_array(
            view,
            data=builder.bitcast(source.data, view.data.type),
            shape=cgutils.unpack_tuple(builder, source.shape)[:2],
            strides=cgutils.unpack_tuple(builder, source.strides)[:2],
            itemsize=8 * LANES,
            meminfo=None,
        )
        return view._getvalue()

    return signature(array if array.ndim == 2 else packs, array), emit


def _on_bits(operation: str, operand: int) -> Any:
    """A function that applies an integer operation to the bits of a real."""

    def define(typing: Any, value: Any) -> Any:
        def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
            whole = ir.VectorType(ir.IntType(64), LANES) if value == _PACK else ir.IntType(64)
            constant = ir.Constant(whole, [operand] * LANES if value == _PACK else operand)
            bits = getattr(builder, operation)(builder.bitcast(args[0], whole), constant)
            return builder.bitcast(bits, args[0].type)

        return signature(value, value), emit

    return _intrinsic(define)


low_bits_to_exponent = _on_bits("shl", 52)
exponent_to_low_bits = _on_bits("lshr", 52)
plus_two_to_52 = _on_bits("or_", int(np.float64(2.0**52).view(np.int64)))
fraction_bits = _on_bits("and_", 2**52 - 1)
with_exponent_zero = _on_bits("or_", int(np.float64(1.0).view(np.int64)))


def aligned_zeros(*shape: int) -> Any:
    """Zeros that start on a pack's boundary, so that no pack straddles two cache lines."""
    size = math.prod(shape)
    memory = np.zeros(size + LANES)
    start = -memory.ctypes.data // 8 % LANES
    return memory[start : start + size].reshape(shape)
