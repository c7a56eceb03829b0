"""`min`, `max`, `int` and `shape[1]` for kernels. Numba compiles its own for each type, which takes 20 ms each time."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

from numba import boolean, int64, types
from numba.extending import intrinsic


def _choosing(prefers: Callable[[Any, Any], Any]) -> Any:
    """The second of two numbers where `prefers(second, first)`, and otherwise the first."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first, second = arguments
        compare = context.get_function(prefers, boolean(*signature.args))
        return builder.select(compare(builder, (second, first)), second, first)

    def typed(typing_context: Any, first: Any, second: Any) -> Any:
        kind = typing_context.unify_types(types.unliteral(first), types.unliteral(second))
        return kind(kind, kind), build

    return intrinsic(typed)


def _type_columns(typing_context: Any, array: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.extract_value(context.make_array(array)(context, builder, arguments[0]).shape, 1)

    return int64(array), build


columns_in: Any = intrinsic(_type_columns)
lesser, greater = _choosing(operator.lt), _choosing(operator.gt)
signed: Any = int64  # also where int() would leave an unsigned number unsigned
