"""The few things that the hook needs from numba, with type annotations.

Compiled code reaches every array through its address, so that one pointer from Unicorn leads to all of them.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba.extending import intrinsic

F = TypeVar("F", bound=Callable[..., Any])

Record = Any
"""A record is an element of a structured numpy array. In compiled code, its fields are attributes."""


def compiled(function: F, *, callable_from_python: bool = True) -> F:
    """Have numba compile a function when it is first used. A division by zero raises nothing in it.

    It is always inlined into compiled callers: left to itself, LLVM keeps calls that slow the emulator by a tenth.
    A function compiles faster if it need not be callable from Python, but a call from there then crashes.
    """
    options = {"forceinline": True, "no_cfunc_wrapper": True, "no_cpython_wrapper": not callable_from_python}
    return cast(F, numba.njit(function, error_model="numpy", **options))


def integer_fields(*names: str) -> np.dtype[np.void]:
    """Return the type of a record with a 64-bit integer of each name."""
    return np.dtype([(name, np.int64) for name in names])


def _call_c(_: Any, function: Any, first: Any, second: Any, third: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address, *arguments = values
        function_type = ir.FunctionType(ir.VoidType(), [argument.type for argument in arguments])
        builder.call(builder.inttoptr(address, function_type.as_pointer()), arguments)
        return context.get_dummy_value()

    return numba.void(numba.int64, numba.int64, numba.int64, numba.int64), generate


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


call_c: Callable[[int, int, int, int], None] = intrinsic(_call_c)
"""Call the C function at an address with three integers. Unlike a call through ctypes, this can be cached on disk."""

pointer: Callable[[int], Any] = intrinsic(_pointer)
"""Return an address as a void pointer, which `numba.carray` takes."""

at: Callable[[int, int, Any], Record] = intrinsic(_at)
"""Return an element of a structured array, given the array's address, an index and the dtype."""
