"""Plain arithmetic for plain indices, which is quicker both to compile and to run.

Numba spends dozens of instructions on each `array[i, j]`, to allow for slices and for negative
indices. Here **an index that a kernel computes must not be negative**. A constant one, as in
`array[-1]`, may be, and slices are as in NumPy.

This file is compiler plumbing and holds no statistics.
"""

from typing import Any

from numba import types
from numba.core.compiler_machinery import register_pass
from numba.core.lowering import Lower
from numba.core.typed_passes import NativeLowering


class _PlainIndexing(Lower):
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
class Lowering(NativeLowering):
    _name = "binormal_ml_lowering"
    lowering_class = _PlainIndexing
