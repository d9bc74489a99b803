"""A number type that holds several floats, so that one instruction serves several tables.

A small table is too short for the compiler to vectorise along it. Instead, kernels are written
once for a `Real`, and compiled either for a float or for a pack of floats from different tables.
They choose with `where` in place of `if`. Lanes never affect one another.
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
#: A pack as NumPy sees it.
_DTYPE = np.dtype([("lanes", np.float64, LANES)])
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
    places = ir.Constant(ir.VectorType(ir.IntType(32), LANES), None)
    empty = ir.Constant(context.get_value_type(pack), None)
    first = builder.insert_element(empty, value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, empty, places)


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
_define(operator.ne, 2, _PACK, _MASK, _instruction("fcmp_unordered", "!="))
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


def _on_lanes(comparison: str, bits: int) -> Any:
    """A function that compares all the bits of a mask with a number."""

    def define(typing: Any, mask: Any) -> Any:
        def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
            whole = builder.bitcast(args[0], ir.IntType(LANES if mask == _MASK else 1))
            return builder.icmp_unsigned(comparison, whole, whole.type(bits))

        return signature(types.boolean, mask), emit

    return _intrinsic(define)


any_lane, all_lanes = _on_lanes("!=", 0), _on_lanes("==", -1)


@_intrinsic
def lane_of(typing: Any, value: Any, lane: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.extract_element(*args) if value == _PACK else args[0]

    return signature(types.float64, value, types.intp), emit


@_intrinsic
def lane_sum(typing: Any, pack: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        total, places = args[0], ir.VectorType(ir.IntType(32), LANES)
        for distance in (1 << bit for bit in range(LANES.bit_length() - 1)):
            partners = ir.Constant(places, [lane ^ distance for lane in range(LANES)])
            total = builder.fadd(total, builder.shuffle_vector(total, total, partners))
        return builder.extract_element(total, ir.IntType(32)(0))

    return signature(types.float64, _PACK), emit


@_intrinsic
def pack_from(typing: Any, array: Any, start: Any) -> Any:
    """The pack of a contiguous array's next LANES floats."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        first = builder.gep(context.make_array(array)(context, builder, args[0]).data, [args[1]])
        pointer = context.get_value_type(_PACK).as_pointer()
        return builder.load(builder.bitcast(first, pointer), align=8)

    return signature(_PACK, array, types.intp), emit


def _view(context: Any, builder: Any, array: Any, value: Any, kind: Any, offset: Any) -> Any:
    """An array's shape and strides, with another type of item, `offset` floats further on."""
    source = context.make_array(array)(context, builder, value)
    view = context.make_array(kind)(context, builder)
    first = builder.gep(builder.bitcast(source.data, ir.DoubleType().as_pointer()), [offset])
    view.data = builder.bitcast(first, view.data.type)
    view.shape, view.strides, view.nitems = source.shape, source.strides, source.nitems
    view.itemsize = view.itemsize.type(8 * LANES if kind.dtype == _PACK else 8)
    return view._getvalue()


@_intrinsic
def as_reals(typing: Any, array: Any) -> Any:
    """An array from `zeros`, in a form that a kernel can compute with."""
    if array.dtype == types.float64:
        return signature(array, array), lambda _, __, ___, args: args[0]
    kind = types.Array(_PACK, array.ndim, "C", aligned=False)

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return _view(context, builder, array, args[0], kind, ir.IntType(64)(0))

    return signature(kind, array), emit


@_intrinsic
def lane_view(typing: Any, array: Any, lane: Any) -> Any:
    """One lane of an array of reals, as an array of floats that can be written to."""
    if array.dtype == types.float64:
        return signature(array, array, types.intp), lambda _, __, ___, args: args[0]
    kind = types.Array(types.float64, array.ndim, "A")

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return _view(context, builder, array, args[0], kind, args[1])

    return signature(kind, array, types.intp), emit


@_intrinsic
def slot_view(typing: Any, rooms: Any, place: Any) -> Any:
    """`lane_view(rooms[place // lanes], place % lanes)`, which a kernel could not return."""
    lanes, room = LANES if rooms.dtype == _PACK else 1, rooms.copy(ndim=rooms.ndim - 1)
    kind = room if lanes == 1 else types.Array(types.float64, room.ndim, "A")

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        select = context.get_function(operator.getitem, signature(room, rooms, types.uintp))
        width = args[1].type(lanes)
        chosen = select(builder, (args[0], builder.udiv(args[1], width)))
        return _view(context, builder, room, chosen, kind, builder.urem(args[1], width))

    return signature(kind, rooms, types.intp), emit


@_intrinsic
def lane_count(typing: Any, array: Any) -> Any:
    """How many tables an array of reals holds side by side."""
    count = LANES if array.dtype == _PACK else 1
    return signature(types.intp, array), lambda context, *_: context.get_constant(types.intp, count)


@_intrinsic
def every_lane(typing: Any, array: Any, truth: Any) -> Any:
    """One truth value, as the kind of mask that goes with an array of reals."""
    mask = _MASK if array.dtype == _PACK else types.boolean
    return signature(mask, array, mask), lambda _, __, ___, args: args[1]


@_intrinsic
def by_kind(typing: Any, array: Any, for_floats: Any, for_packs: Any) -> Any:
    """Choose a kernel to suit an array of reals. Unlike with `if`, the other is never compiled."""
    chosen = for_packs if array.dtype == _PACK else for_floats
    return signature(chosen, array, for_floats, for_packs), lambda _, __, ___, args: args[1]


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
_ONE, _ROOT_HALF = (int(np.float64(value).view(np.int64)) for value in (1.0, math.sqrt(0.5)))
past_root_two = _on_bits("add", _ONE - _ROOT_HALF)
from_root_half = _on_bits("add", _ROOT_HALF)


def zeros(shape: tuple[int, ...], packed: bool) -> Any:
    """An array of reals. Packs start on their own boundary, so none straddles two cache lines."""
    if not packed:
        return np.zeros(shape)
    size = math.prod(shape) * LANES
    memory = np.zeros(size + LANES)
    start = -memory.ctypes.data // 8 % LANES
    return memory[start : start + size].view(_DTYPE).reshape(shape)
