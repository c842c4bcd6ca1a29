"""A digest of everything that goes into a compiled hook, which tells whether the copy in numba's cache is current.

numba itself notices changes only to the file of the outermost function. This digest covers the emulator's folder, the
source file of every compiled function that a callback reaches, and the value of every constant that they read.
"""

import dis
import sys
from collections.abc import Iterable, Iterator
from hashlib import sha256
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

import numpy as np
from numba.extending import is_jitted

from codegen.run.emulator import jit

_DIGEST_DIGITS = 24  # The digest becomes part of a file's name, which must stay short on Windows.
_LIBRARIES = ("builtins", "math", "numba", "numpy")  # Their code is numba's own, and its cache knows its version.
_INTRINSICS = (jit.at, jit.call_c, jit.pointer)  # Their source is in the emulator's folder.
_CONSTANT_TYPES = (int, float, str, bytes, np.generic, np.dtype, type(None))


class _UnknownSource(Exception):
    """Nothing at hand tells whether a value will be the same in another process."""


def fingerprint(parts: Iterable[object]) -> str | None:
    """Return a digest of the emulator and of these compiled functions and constants, or None if there can be none.

    There is none for a function that has no source file or is not at the top level of its module, such as a closure.
    """
    digest = sha256()
    for path in sorted(Path(__file__).parent.glob("*.py")):
        digest.update(path.read_bytes())
    try:
        for piece in _describe(tuple(parts), set()):
            digest.update(sha256(piece).digest())
    except (_UnknownSource, OSError):
        return None
    return digest.hexdigest()[:_DIGEST_DIGITS]


def _describe(value: Any, seen: set[str]) -> Iterator[bytes]:
    """Yield bytes that change whenever the meaning of a value does. `seen` names the functions described so far."""
    if isinstance(value, _CONSTANT_TYPES):
        yield repr(value).encode()
    elif isinstance(value, np.ndarray):
        yield repr((value.dtype, value.shape)).encode() + value.tobytes()
    elif isinstance(value, tuple):
        yield f"{len(value)} items".encode()
        for item in value:
            yield from _describe(item, seen)
    elif is_jitted(value):
        yield from _describe_function(value, seen)
    elif _is_from_library(value) or any(value is intrinsic for intrinsic in _INTRINSICS):
        yield value.__name__.encode()
    else:
        raise _UnknownSource


def _describe_function(dispatcher: Any, seen: set[str]) -> Iterator[bytes]:
    function = dispatcher.py_func
    if getattr(sys.modules.get(function.__module__), function.__qualname__, None) is not dispatcher:
        raise _UnknownSource
    name = f"{function.__module__}.{function.__qualname__}"
    yield name.encode()
    if name in seen:
        return
    seen.add(name)
    yield Path(function.__code__.co_filename).read_bytes()
    yield from _describe(function.__defaults__, seen)
    yield from _describe(tuple(_globals_read(function.__code__, function.__globals__)), seen)


def _globals_read(code: CodeType, namespace: dict[str, Any]) -> Iterator[object]:
    """Yield the value of each global that the code reads, and of each attribute that it may read from a module."""
    for instruction in dis.get_instructions(code):
        if isinstance(instruction.argval, CodeType):
            yield from _globals_read(instruction.argval, namespace)
        elif instruction.opname == "LOAD_GLOBAL" and instruction.argval in namespace:
            value = namespace[instruction.argval]
            if isinstance(value, ModuleType) and not _is_from_library(value):
                yield from (vars(value)[name] for name in code.co_names if name in vars(value))
            else:
                yield value


def _is_from_library(value: Any) -> bool:
    """Return whether a value is a module of one of the libraries, or a function or class that one of them defines."""
    if isinstance(value, ModuleType):
        return value.__name__.partition(".")[0] in _LIBRARIES
    module = sys.modules.get(getattr(value, "__module__", ""))
    name = getattr(value, "__name__", "")
    return module is not None and _is_from_library(module) and getattr(module, name, None) is value
