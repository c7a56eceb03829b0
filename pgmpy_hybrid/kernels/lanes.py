"""Arithmetic on eight floats at once, one for each prior of the default score.

Numba has no vector type, and does not vectorise `log` or `exp`. A function marked `@lanewise` runs once, while a kernel
compiles, on `Lanes` that write vector code as they are added and multiplied. Kernels call it with lanes or numbers.
"""

from __future__ import annotations

import inspect
import math
from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba import float64, int64, types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

LANES = 8
_FLOATS, _BITS, _INTS = (ir.VectorType(kind, LANES) for kind in (ir.DoubleType(), ir.IntType(64), ir.IntType(32)))
_FRACTION_BITS, _EXPONENT_OF_ONE = 52, 1023  # how a float is stored
_ROOT_HALF_BITS = 0x3FE6A09E667F3BCD
_LEAST_EXPONENT = -700.0  # of `exp`, whose result would otherwise leave the range of floats
# Enough terms of each series for the last digit.
_ATANH_SERIES = [2 / (2 * k + 1) for k in range(10)]
_EXP_SERIES = [1 / math.factorial(k) for k in range(13)]


class _LanesType(types.Type):
    """What a kernel's variable holds."""


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _LanesType) -> None:
        super().__init__(manager, kind, _FLOATS)


_LANES_TYPE = _LanesType("pgmpy_hybrid.lanes")


def _operator(instruction: str, reflected: bool = False) -> Callable[[Lanes, Lanes | float], Lanes]:
    def apply(self: Lanes, other: Lanes | float) -> Lanes:
        operands = self.value, self.code_of(other)
        return Lanes(self.builder, getattr(self.builder, instruction)(*operands[:: -1 if reflected else 1]))

    return apply


class Lanes:
    """Eight floats in the code that `builder` is writing."""

    def __init__(self, builder: ir.IRBuilder, value: ir.Value) -> None:
        self.builder, self.value = builder, value

    __add__ = __radd__ = _operator("fadd")
    __mul__ = __rmul__ = _operator("fmul")
    __sub__, __rsub__ = _operator("fsub"), _operator("fsub", reflected=True)
    __truediv__, __rtruediv__ = _operator("fdiv"), _operator("fdiv", reflected=True)

    def code_of(self, other: Lanes | float) -> ir.Value:
        return other.value if isinstance(other, Lanes) else _FLOATS([float(other)] * LANES)

    def at_least(self, floor: Lanes | float) -> Lanes:
        is_less = self.builder.fcmp_ordered("<", self.value, self.code_of(floor))
        return Lanes(self.builder, self.builder.select(is_less, self.code_of(floor), self.value))

    def at_most(self, ceiling: Lanes) -> Lanes:
        return 0 - (0 - self).at_least(0 - ceiling)

    def polynomial(self, coefficients: Sequence[float]) -> Lanes:
        """The constant comes first."""
        result = self.code_of(coefficients[-1])
        for coefficient in reversed(coefficients[:-1]):
            result = _call(self.builder, "fmuladd", _FLOATS, result, self.value, self.code_of(coefficient))
        return Lanes(self.builder, result)

    def log(self) -> Lanes:
        """Of positive numbers: take a power of two out, and sum a series for the rest, which is near 1."""
        code, shift = self.builder, _BITS([_FRACTION_BITS] * LANES)
        bits = code.bitcast(self.value, _BITS)
        power = code.ashr(code.sub(bits, _BITS([_ROOT_HALF_BITS] * LANES)), shift)
        rest = Lanes(code, code.bitcast(code.sub(bits, code.shl(power, shift)), _FLOATS))
        ratio, doublings = (rest - 1) / (rest + 1), Lanes(code, code.sitofp(code.trunc(power, _INTS), _FLOATS))
        return doublings * math.log(2) + ratio * (ratio * ratio).polynomial(_ATANH_SERIES)

    def exp(self) -> Lanes:
        """Of numbers up to 0, in the same way."""
        code, exponent = self.builder, self.at_least(_LEAST_EXPONENT)
        power = code.fptosi((exponent * (1 / math.log(2)) - 0.5).value, _INTS)
        rest = exponent - Lanes(code, code.sitofp(power, _FLOATS)) * math.log(2)
        stored = code.add(code.sext(power, _BITS), _BITS([_EXPONENT_OF_ONE] * LANES))
        scale = code.bitcast(code.shl(stored, _BITS([_FRACTION_BITS] * LANES)), _FLOATS)
        return rest.polynomial(_EXP_SERIES) * Lanes(code, scale)

    def greatest(self) -> Lanes:
        """In every lane."""
        return self._fold(Lanes.at_least)

    def total(self) -> Lanes:
        """In every lane."""
        return self._fold(Lanes.__add__)

    def _fold(self, combine: Callable[[Lanes, Lanes], Lanes]) -> Lanes:
        result = self
        for distance in (4, 2, 1):
            partners = _INTS([lane ^ distance for lane in range(LANES)])
            swapped = self.builder.shuffle_vector(result.value, result.value, partners)
            result = combine(result, Lanes(self.builder, swapped))
        return result


def _call(builder: ir.IRBuilder, name: str, result: ir.Type, *arguments: ir.Value) -> ir.Value:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{LANES}f64"), arguments)


def lanewise(function: Callable[..., Lanes]) -> Any:
    """Let kernels call a function of `Lanes`. A number in their place fills all eight."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def as_lanes(value: ir.Value) -> Lanes:
            if value.type != _FLOATS:
                first = builder.insert_element(_FLOATS(None), value, ir.IntType(32)(0))
                value = builder.shuffle_vector(first, first, _INTS(None))
            return Lanes(builder, value)

        return function(*map(as_lanes, arguments)).value

    def typed(typing_context: Any, *kinds: Any) -> Any:
        return _LANES_TYPE(*(kind if kind == _LANES_TYPE else float64 for kind in kinds)), build

    names = ["typing_context", *inspect.signature(function).parameters]
    vars(typed)["__signature__"] = inspect.Signature([inspect.Parameter(name, _BY_POSITION) for name in names])
    return intrinsic(typed)


_BY_POSITION = inspect.Parameter.POSITIONAL_OR_KEYWORD


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> ir.Value:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.gep(builder.bitcast(data, _FLOATS.as_pointer()), [arguments[1]])


def _type_load(typing_context: Any, array: Any, place: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=8)

    return _LANES_TYPE(array, int64), build


def _type_store(typing_context: Any, array: Any, place: Any, lanes: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=8)

    return types.void(array, int64, _LANES_TYPE), build


def _type_first(typing_context: Any, lanes: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.extract_element(arguments[0], ir.IntType(32)(0))

    return float64(_LANES_TYPE), build


load: Any = intrinsic(_type_load)  # (array, place): the eight floats from `8 * place` on, of a contiguous array
store: Any = intrinsic(_type_store)  # (array, place, lanes)
first: Any = intrinsic(_type_first)  # (lanes): the first as a number
spread: Any = lanewise(lambda number: number)
plus: Any = lanewise(lambda one, other: one + other)
minus: Any = lanewise(lambda one, other: one - other)
