"""One path of a library, as a machine that an examiner can call."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from codegen.run.calls import Argument, Buffer, Residue, Run
from codegen.run.host.driver import Driver, HostOutcome, secret_mask
from codegen.run.host.library import Library, LibraryCall
from hqcpy import CheckFailed

_SCALARS = ("rcx", "rdx", "rsi", "rdi", "r8", "r9", "r10", "r11")
_VECTOR_STATE_BYTES = 3072


class HostMachine:
    """It follows no secrets and counts no cycles. With `wipes`, it finds what a call leaves behind by making it again
    with every secret bit flipped."""

    def __init__(self, driver: Driver, library: Library, path: str, *, wipes: bool = False) -> None:
        self._driver, self._library, self._path, self._wipes = driver, library, path, wipes
        self._at_page_end: dict[str, bool] = {}

    def call(self, name: str, arguments: Mapping[str, Argument], limit: int = 0) -> Run:
        """As on the emulator. The calls of a function have their buffers at the end and the start of pages in turn."""
        if name not in self._library.functions:
            raise CheckFailed(f"there is no function {name}")
        call = LibraryCall(self._library, self._path, name, arguments)
        self._at_page_end[name] = at_page_end = not self._at_page_end.get(name)
        outcome = other = self._driver.run(call, at_page_end=at_page_end)
        if self._wipes and any(buffer.secret for buffer in call.buffers.values()):
            flipped = {label: _flipped(buffer) for label, buffer in call.buffers.items()}
            other = self._driver.run(call._replace(arguments={**arguments, **flipped}), at_page_end=at_page_end)
        for label, buffer in call.buffers.items():
            if isinstance(buffer.data, bytearray):
                buffer.data[:] = outcome.written[label]
        return Run(0, len(outcome.stack), 0, {}, outcome.result & 0xFFFFFFFF, _residue(outcome, other))


def _flipped(buffer: Buffer) -> Buffer:
    data = np.frombuffer(buffer.data, np.uint8) ^ np.frombuffer(secret_mask(buffer), np.uint8)
    return replace(buffer, data=type(buffer.data)(data.tobytes()))


def _differences(a: bytes, b: bytes) -> list[int]:
    """Counted from their ends, and so negative."""
    size = min(len(a), len(b))
    x, y = (np.frombuffer(each[len(each) - size :], np.uint8) for each in (a, b))
    return list((np.flatnonzero(x != y) - size).tolist())


def _residue(one: HostOutcome, other: HostOutcome) -> Residue:
    def spans(a: bytes, b: bytes, origin: int) -> list[range]:
        return [range(origin + found[0], origin + found[-1] + 1)] if (found := _differences(a, b)) else []

    scalars = len(one.registers) - _VECTOR_STATE_BYTES
    places = (place + scalars for place in _differences(one.registers, other.registers))
    registers = dict.fromkeys(_SCALARS[place // 8] if place >= 0 else "the vector registers" for place in places)
    buffers = {label: spans(data, other.written[label], len(data)) for label, data in one.written.items()}
    return Residue(list(registers), spans(one.stack, other.stack, 0), buffers)
