"""Read and write one cell of an array in a few instructions.

Numba writes about thirty for each, and optimising those away again took a tenth of all the time to compile.
"""

from __future__ import annotations

from typing import Any

from numba import types
from numba.core.compiler_machinery import register_pass
from numba.core.lowering import Lower
from numba.core.typed_passes import NativeLowering


class _BriefLower(Lower):
    def lower_getitem(self, resty: Any, expr: Any, value: Any, index: Any, signature: Any) -> Any:
        if (cell := self._cell(value, index)) is None:
            return super().lower_getitem(resty, expr, value, index, signature)
        dtype = self.typeof(value.name).dtype
        return self.context.cast(self.builder, self.context.unpack_value(self.builder, dtype, cell), dtype, resty)

    def lower_setitem(self, target_var: Any, index_var: Any, value_var: Any, signature: Any) -> Any:
        if (cell := self._cell(target_var, index_var)) is None:
            return super().lower_setitem(target_var, index_var, value_var, signature)
        dtype = self.typeof(target_var.name).dtype
        value = self.context.cast(self.builder, self.loadvar(value_var.name), self.typeof(value_var.name), dtype)
        return self.context.pack_value(self.builder, dtype, value, cell)

    def _cell(self, array: Any, index: Any) -> Any:
        """Its address. That is None for what is left to Numba: slices, strided arrays, and checks of bounds."""
        code, array_type, index_type = self.builder, self.typeof(array.name), self.typeof(index.name)
        is_tuple = isinstance(index_type, types.BaseTuple)
        axes = list(index_type) if is_tuple else [index_type]
        is_plain = isinstance(array_type, types.Array) and array_type.layout == "C" and array_type.ndim == len(axes)
        if self.context.enable_boundscheck or not is_plain or not all(isinstance(t, types.Integer) for t in axes):
            return None
        model = self.context.data_model_manager[array_type]
        fields, places = self.loadvar(array.name), self.loadvar(index.name)
        shape, offset = model.get(code, fields, "shape"), None
        for axis, place_type in enumerate(axes):
            place = code.extract_value(places, axis) if is_tuple else places
            place, length = self.context.cast(code, place, place_type, types.intp), code.extract_value(shape, axis)
            if place_type.signed:  # a negative place counts from the end
                place = code.select(code.icmp_signed("<", place, place.type(0)), code.add(place, length), place)
            offset = place if offset is None else code.add(code.mul(offset, length), place)
        return code.gep(model.get(code, fields, "data"), [offset])


@register_pass(mutates_CFG=True, analysis_only=False)
class _BriefLowering(NativeLowering):
    _name = "pgmpy_hybrid_lowering"
    lowering_class = _BriefLower


def with_brief_indexing(pipelines: list[Any]) -> list[Any]:
    """The pipelines of one compilation, with our lowering in place of Numba's."""
    for pipeline in pipelines:
        pipeline.passes = [(_BriefLowering if step is NativeLowering else step, text) for step, text in pipeline.passes]
        pipeline.finalize()
    return pipelines
