"""Typed access to numba."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from llvmlite import ir
from numba.extending import intrinsic

F = TypeVar("F", bound=Callable[..., Any])

Record = Any
"""An element of a structured numpy array. In compiled code, its fields are attributes."""


def compiled(function: F) -> F:
    return cast(F, numba.njit(function, error_model="numpy"))


def _call(_: Any, function: Any, a: Any, b: Any, c: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        function, *words = values
        kind = ir.FunctionType(ir.VoidType(), [word.type for word in words])
        builder.call(builder.inttoptr(function, kind.as_pointer()), words)
        return context.get_dummy_value()

    return numba.void(*[numba.int64] * 4), generate


def _pointer(_: Any, address: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.inttoptr(values[0], context.get_value_type(numba.types.voidptr))

    return numba.types.voidptr(numba.int64), generate


def _at(_: Any, array: Any, index: Any, dtype: Any) -> Any:
    record = dtype.dtype

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        offset = builder.mul(values[1], context.get_constant(numba.int64, record.size))
        return builder.inttoptr(builder.add(values[0], offset), context.get_value_type(record))

    return record(numba.int64, numba.int64, dtype), generate


call_c: Callable[[int, int, int, int], None] = intrinsic(_call)
"""Call the C function at an address with three integers. Unlike a ctypes function, this can be cached."""

pointer: Callable[[int], Any] = intrinsic(_pointer)

at: Callable[[int, int, Any], Record] = intrinsic(_at)
"""An element of a structured array, from the array's address, an index and the dtype."""
