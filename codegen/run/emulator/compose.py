"""Compiling a core and a list of observers into one native function, which numba keeps in its cache on disk.

The callbacks for an event are chained at compile time, so an observer costs nothing at the events that it ignores.
"""

from collections.abc import Callable, Sequence
from functools import cache
from threading import Lock
from types import FunctionType
from typing import Any
from uuid import uuid4

import numba

from codegen.run.emulator.fingerprint import fingerprint
from codegen.run.emulator.hook import Event, make_step
from codegen.run.emulator.jit import Record, at, call_c, compiled, integer_fields
from codegen.run.emulator.observer import EVENTS, NO_FAULT, Observer
from codegen.run.emulator.state import CPU
from explorer.platform.cache import numba_cache

STATE_ADDRESS = integer_fields("address")
"""`cpu.observer_states` points to an array with one of these for each observer."""

_HOOK_SIGNATURE = "void(voidptr, int64, uint32, voidptr)"
_COMPILING = Lock()

_step: Callable[[Record, int], int]
"""Each copy of `_on_instruction` has its own value for this global."""


def compile_hook(literal_base: Callable[[Record, int], int], observers: Sequence[Observer]) -> Any:
    """Return a numba cfunc that Unicorn can call as a code hook, with a `CPU` record as its user data."""
    with _COMPILING:
        return _compile_hook(literal_base, tuple(observers))


@cache
def _compile_hook(literal_base: Callable[[Record, int], int], observers: tuple[Observer, ...]) -> Any:
    parts: list[object] = [literal_base]
    for observer in observers:
        parts += [observer.state_type, *(getattr(observer, event) for event in EVENTS)]
    digest = fingerprint(parts)
    tag = digest or uuid4().hex

    events = {event: _chain(observers, event, tag) for event in EVENTS}
    step = make_step(lambda part: _compile_part(part, tag), literal_base, **events)
    # numba's cache is keyed on the pickled closure, and a compiled function pickles differently in each process.
    # So `step` is bound as a global, which the key ignores, and the tag in the name selects the cache's file.
    hook = FunctionType(_on_instruction.__code__, globals() | {"_step": step})
    hook.__qualname__ = f"hook_{tag}"
    with numba_cache():
        return numba.cfunc(_HOOK_SIGNATURE, cache=digest is not None)(hook)


def _on_instruction(uc: Any, pc: int, size: int, user_data: Any) -> None:
    cpu = numba.carray(user_data, 1, CPU)[0]
    if not cpu.fault:  # Unicorn may run on for a few instructions after it is told to stop.
        cpu.fault = _step(cpu, pc)  # noqa: F821
    if cpu.fault:
        call_c(cpu.uc_emu_stop, cpu.uc, 0, 0)


def _chain(observers: Sequence[Observer], event: str, tag: str) -> Event:
    """Return a compiled function that calls the observers' callbacks for an event, until one returns a fault."""

    def end_of_chain(cpu: Record, *details: Any) -> int:
        return NO_FAULT

    chain = _compile_part(end_of_chain, f"{event}_{tag}")
    for number, observer in reversed(list(enumerate(observers))):
        if callback := getattr(observer, event):
            chain = _compile_part(_link(callback, number, observer.state_type, chain), f"{event}_{number}_{tag}")
    return chain


def _link(callback: Callable[..., int], number: int, state_type: Any, rest_of_chain: Event) -> Event:
    def link(cpu: Record, *details: Any) -> int:
        state = at(at(cpu.observer_states, number, STATE_ADDRESS).address, 0, state_type)
        fault = callback(state, cpu, *details)
        if fault:
            cpu.stopped_by = number
            return fault
        return rest_of_chain(cpu, *details)

    return link


def _compile_part(function: Event, tag: str) -> Event:
    """Compile a function that belongs to one hook. Only compiled code may call the result.

    numba derives a symbol from the function's name. Without the tag, two hooks that one process loads from the cache
    could resolve each other's symbols.
    """
    function.__qualname__ = f"{function.__name__}_{tag}"
    return compiled(function, callable_from_python=False)
