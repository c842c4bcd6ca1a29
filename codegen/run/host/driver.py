"""The process that makes the calls: program/driver.c."""

from __future__ import annotations

import os
import platform
import signal
import struct
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from enum import IntEnum
from functools import cache
from importlib.resources import files
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from codegen.run.calls import Buffer
from codegen.run.host.library import PATHS, Library, LibraryCall
from codegen.toolchain.cancel import checkpoint
from codegen.toolchain.compiler import Compiler
from hqcpy import CheckFailed, RequestError

PATIENCE = 10  # seconds of processor time for one call

_PAGE, _PAINT = 4096, b"\xa5"
_STAGGER = 576  # buffers that are timed begin on cache lines, and apart within their pages
_STEPPING = 30  # times the patience
_SIGNALS = {"SIGILL": "has an instruction that this processor lacks", "SIGVTALRM": "is still running; it seems to loop"}


class _Request(IntEnum):
    FORCE, RUN, TIME, CONTRAST, STEP = range(5)


class HostOutcome(NamedTuple):
    base: int  # the address of the library
    result: int
    registers: bytes  # the vector state, and then rcx, rdx, rsi, rdi and r8 to r11
    stack: bytes  # as far as it was used
    written: dict[str, bytes]


class Ended(CheckFailed):
    """The process is gone."""


class UnknownInstruction(CheckFailed):
    """To the processor, or to Valgrind."""


def require_host() -> None:
    if (sys.platform, platform.machine()) != ("linux", "x86_64"):
        here = f"{platform.system()} on {platform.machine()}"
        raise RequestError(f"checking and timing code on the host needs Linux on x86-64, and this is {here}")


@cache
def _compiler() -> Compiler:
    return Compiler()


class Driver:
    """`under` is a command that runs the process, and slows it by up to `slowdown` times."""

    def __init__(self, under: Sequence[str] = (), slowdown: int = 1) -> None:
        require_host()
        sources = {each.name: each.read_bytes() for each in (files(__package__) / "program").iterdir()}
        program = _compiler().for_host(sources, library=False, flags=["-ldl"])
        self._slowdown, self._open = slowdown, ExitStack()
        self._log = self._open.enter_context(tempfile.TemporaryFile("a+b"))  # noqa: SIM115
        try:
            program.chmod(0o755)
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": self._log}
            self._process = subprocess.Popen([*under, program], **pipes)  # type: ignore[call-overload]
        except OSError as error:
            self._open.close()
            raise RequestError(f"cannot run {program}: {error.strerror}; set HQC_CACHE_DIR") from None
        self._open.enter_context(self._process)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._process.kill()
        with suppress(BrokenPipeError):
            self._open.close()

    def paths(self, library: Library) -> list[str]:
        """Those that the processor has, as this process sees it."""

        def has(path: str) -> int:
            self._ask(_Request.FORCE, [LibraryCall(library, path, "", {})])
            return self._number()

        return list(filter(has, library.paths))

    def run(self, call: LibraryCall, *, at_page_end: bool) -> HostOutcome:
        """Each buffer touches a page that faults, or else begins just after one, aligned no more than it asks."""
        buffers = call.buffers
        offsets = {k: -len(b.data) % _PAGE & -b.alignment if at_page_end else b.alignment for k, b in buffers.items()}
        self._ask(_Request.RUN, [call], offsets=offsets)
        outcome = HostOutcome(self._number(), self._number(), self._bytes(), self._bytes(), {})
        for label, buffer in buffers.items():
            if isinstance(buffer.data, bytearray):
                pages, start, stop = self._bytes(), offsets[label], offsets[label] + len(buffer.data)
                outcome.written[label] = pages[start:stop]
                for side, rest in (("before", pages[:start]), ("after", pages[stop:])):
                    if rest.strip(_PAINT):
                        raise CheckFailed(f"{call.entry} writes out of bounds, {side} {label}")
        return outcome

    def time(self, calls: Sequence[LibraryCall], rounds: int) -> NDArray[np.uint64]:
        """Time-stamp cycles: a row for each round, in which every call has its turn."""
        return self._samples(_Request.TIME, calls, bytes(rounds * len(calls))).reshape(rounds, len(calls))

    def contrast(self, first: LibraryCall, second: LibraryCall, order: NDArray[np.bool_]) -> NDArray[np.uint64]:
        """The cycles of one call for each entry of `order`, with the inputs of `second` where that is true."""
        return self._samples(_Request.CONTRAST, [first, second], order.tobytes())

    def parting(self, first: LibraryCall, second: LibraryCall) -> str | None:
        """Where two calls first differ in a branch, an address or a division, within 2^21 instructions."""
        self._ask(_Request.STEP, [first, second], slowdown=_STEPPING)
        how, pc = self._number(), self._number()
        what = ("a branch", "an address or a division")[how - 1]
        return f"at {first.library.place(pc) or 'a function of the C library'}, {what} differs" if how else None

    def log(self) -> str:
        """All that the process has written to standard error."""
        self._log.seek(0)
        return self._log.read().decode(errors="replace")

    def _samples(self, request: _Request, calls: Sequence[LibraryCall], order: bytes) -> NDArray[np.uint64]:
        self._ask(request, calls, order, slowdown=len(order))
        return np.frombuffer(self._bytes(), np.uint64)

    def _ask(
        self,
        request: _Request,
        calls: Sequence[LibraryCall],
        order: bytes = b"",
        *,
        offsets: dict[str, int] | None = None,
        slowdown: int = 1,
    ) -> None:
        checkpoint()
        fields: list[int | bytes] = [request, PATIENCE * self._slowdown * slowdown, len(calls), order]
        fields += [field for call in calls for field in _fields(call, offsets or {})]
        with suppress(BrokenPipeError):
            self._process.stdin.write(b"".join(map(_encoded, fields)))
            self._process.stdin.flush()
        if number := self._number():
            raise _fault(calls, signal.Signals(number), *struct.unpack("<3q", self._read(24)))

    def _read(self, size: int) -> bytes:
        if len(data := self._process.stdout.read(size)) < size:
            status = self._process.wait()
            raise Ended(f"its process ended with status {status}: {' '.join(self.log().split())[:300]}")
        return bytes(data)

    def _number(self) -> int:
        return int.from_bytes(self._read(8), "little")

    def _bytes(self) -> bytes:
        return self._read(self._number())


def _encoded(field: int | bytes) -> bytes:
    return struct.pack("<Q", field % 2**64) if isinstance(field, int) else _encoded(len(field)) + field


def _fields(call: LibraryCall, offsets: dict[str, int]) -> Iterator[int | bytes]:
    library, buffers = call.library, call.buffers
    yield from (os.fsencode(library.file), library.force.encode(), PATHS.index(call.path), call.entry.encode())
    yield len(call.arguments)
    for place, (label, value) in enumerate(call.arguments.items()):
        if isinstance(value, int):
            yield from (False, value)
        else:
            buffer = buffers[label]
            yield from (True, offsets.get(label, _STAGGER * place), isinstance(buffer.data, bytearray))
            yield from (bytes(buffer.data), secret_mask(buffer))


def secret_mask(buffer: Buffer) -> bytes:
    mask = bytearray(len(buffer.data))
    for part in buffer.secret:
        mask[part.start : part.stop] = b"\xff" * len(part)
    return bytes(mask)


def _fault(calls: Sequence[LibraryCall], caught: signal.Signals, pc: int, argument: int, offset: int) -> CheckFailed:
    call = calls[0]
    where = (len(calls) == 1 and call.library.place(pc)) or call.entry
    if argument < 0 or len(calls) > 1:
        kind = UnknownInstruction if caught.name == "SIGILL" else CheckFailed
        return kind(f"{where} {_SIGNALS.get(caught.name, f'faults with {caught.name}')}")
    label = list(call.arguments)[argument]
    inside = 0 <= offset < len(call.buffers[label].data)
    what = "writes to an input" if inside else "accesses memory out of bounds"
    return CheckFailed(f"{where} {what}, at byte {offset:,} of {label}")
