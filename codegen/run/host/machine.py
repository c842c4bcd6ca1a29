"""Gives one path of a shared library the same `call` as the emulator has, so that a checker can use either."""

import random
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from codegen.run.calls import CALLEE_SAVED_REGISTERS, MEMORY_ACCESSES, Argument, Buffer, Residue, Run
from codegen.run.host.driver import Driver, HostOutcome, secret_mask
from codegen.run.host.library import Library, LibraryCall
from hqcpy import CheckFailed

# This is the layout in which program/switch.S saves the registers.
_VECTOR_STATE_BYTES = 3072
_PRESERVED_REGISTERS = ("rbx", "rbp", "r12", "r13", "r14", "r15")
_SCALAR_REGISTERS = ("rcx", "rdx", "rsi", "rdi", "r8", "r9", "r10", "r11", *_PRESERVED_REGISTERS)
_CANARY = 0x40DE0000  # The first preserved register has this value on entry, and each further one the next.
_SCALAR_REGISTER_BYTES = 8


class HostMachine:
    """Calls functions on the host, without tracking taint or counting cycles.

    With `wipes`, it repeats each call with secret bits flipped. Whatever then differs in the registers, on the
    stack or in a buffer depends on a secret, and is reported as the call's residue.
    """

    def __init__(self, driver: Driver, library: Library, path: str, *, wipes: bool = False) -> None:
        self._driver = driver
        self._library = library
        self._path = path
        self._finds_residue = wipes
        self._was_at_page_end: dict[str, bool] = {}
        self._rng = random.Random(0)

    def call(self, name: str, arguments: Mapping[str, Argument], limit: int = 0) -> Run:
        """Call a function, and copy its outputs back. The driver has its own timeout, so `limit` is not used."""
        if name not in self._library.functions:
            raise CheckFailed(f"there is no function {name}")
        call = LibraryCall(self._library, self._path, name, arguments)
        # A buffer can touch only one of its two guard pages, so the calls of a function alternate between them.
        at_page_end = not self._was_at_page_end.get(name, False)
        self._was_at_page_end[name] = at_page_end

        outcome = self._driver.run(call, at_page_end=at_page_end)
        _check_preserved(name, outcome)
        flipped_outcome = outcome
        if self._finds_residue and any(buffer.secret for buffer in call.buffers.values()):
            # Flipping all bits changes any copy of a secret, but not the XOR of two. So every other call flips half.
            flipped = {
                label: self._flip_secrets(buffer, all_bits=at_page_end) for label, buffer in call.buffers.items()
            }
            flipped_call = call._replace(arguments={**arguments, **flipped})
            flipped_outcome = self._driver.run(flipped_call, at_page_end=at_page_end)

        for label, buffer in call.buffers.items():
            if isinstance(buffer.data, bytearray):
                buffer.data[:] = outcome.written[label]
        return Run(
            cycles=0,
            stack=len(outcome.stack),
            trace=0,
            profile={},
            result=outcome.result & 0xFFFFFFFF,
            residue=_residue(outcome, flipped_outcome),
            draws=tuple(outcome.draws),
            checks=(MEMORY_ACCESSES, CALLEE_SAVED_REGISTERS),
        )

    def _flip_secrets(self, buffer: Buffer, *, all_bits: bool) -> Buffer:
        flips = np.frombuffer(secret_mask(buffer), np.uint8)
        if not all_bits:
            flips = flips & np.frombuffer(self._rng.randbytes(len(flips)), np.uint8)
        data = np.frombuffer(buffer.data, np.uint8) ^ flips
        return replace(buffer, data=type(buffer.data)(data.tobytes()))


def _check_preserved(function: str, outcome: HostOutcome) -> None:
    words = np.frombuffer(outcome.registers, np.uint64, offset=_VECTOR_STATE_BYTES).tolist()
    values = dict(zip(_SCALAR_REGISTERS, words))
    changed = [name for canary, name in enumerate(_PRESERVED_REGISTERS, _CANARY) if values[name] != canary]
    if changed:
        raise CheckFailed(f"{function} breaks the calling convention: it does not preserve {', '.join(changed)}")


def _residue(one: HostOutcome, other: HostOutcome) -> Residue:
    """Return where the outcomes of two calls differ."""
    registers = [_register_at(offset) for offset in _differing_offsets(one.registers, other.registers)]
    buffers = {label: _span(_differing_offsets(data, other.written[label])) for label, data in one.written.items()}
    # The stack grows downwards, so two stacks line up at their ends, and offsets count back from there.
    depth = min(len(one.stack), len(other.stack))
    offsets = _differing_offsets(one.stack[len(one.stack) - depth :], other.stack[len(other.stack) - depth :])
    stack = _span([offset - depth for offset in offsets])
    return Residue(list(dict.fromkeys(registers)), stack, buffers)


def _differing_offsets(a: bytes, b: bytes) -> list[int]:
    return list(np.flatnonzero(np.frombuffer(a, np.uint8) != np.frombuffer(b, np.uint8)).tolist())


def _span(offsets: list[int]) -> list[range]:
    """Return one range that covers the ascending offsets, or no range if there are none."""
    if not offsets:
        return []
    return [range(offsets[0], offsets[-1] + 1)]


def _register_at(offset: int) -> str:
    if offset < _VECTOR_STATE_BYTES:
        return "the vector registers"
    return _SCALAR_REGISTERS[(offset - _VECTOR_STATE_BYTES) // _SCALAR_REGISTER_BYTES]
