"""Starts the driver, a separate process that calls generated code, so that a crash or a hang cannot take Python down.

The driver is built from program/, and driver.c there describes what the two sides send each other through the pipes.
"""

from __future__ import annotations

import os
import platform
import signal
import struct
import subprocess
import sys
import tempfile
from bisect import bisect_left
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from enum import IntEnum
from functools import cache
from importlib.resources import files
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from codegen.run.calls import Buffer, Draw, RandomSource
from codegen.run.host.library import PATHS, Library, LibraryCall
from codegen.toolchain.cancel import checkpoint
from codegen.toolchain.compiler import Compiler
from hqcpy import CheckFailed, RequestError

if TYPE_CHECKING:
    from codegen.run.host.divisions import HostDivision
    from codegen.run.host.trace import Site, TracedCopy

PATIENCE = 10  # A call counts as hung after this many seconds of processor time.

_PAGE_BYTES = 4096
_PAINT = b"\xa5"  # The driver fills the rest of a buffer's pages with this byte, so that a stray write shows.
# Buffers that are timed begin nine cache lines apart within their pages, so that they do not share their cache sets.
_STAGGER_BYTES = 9 * 64
_TRACING_SLOWDOWN = 100  # Two traced calls are allowed this many times as long as a plain one.
_WHOLE_TRACE = 2**63  # No trace has this many records.
_MAX_LOG_CHARACTERS = 300

_SIGNAL_MEANINGS = {
    "SIGILL": "has an instruction that this processor lacks",
    "SIGVTALRM": "is still running; it seems to loop",
}
_FAULT_DETAILS = struct.Struct("<3q")  # A fault reports its instruction, and the argument and offset that it touched.
_DRAW = struct.Struct("<2Q")  # This is `draw` in source.h.
_TRACE = struct.Struct("<4Q")  # This is `trace` in trace.h.
_DIVISION = struct.Struct("<7qQ")  # This is `division` in divisions.h.
_DIVISION_COPY_BYTES = 64  # divisions.c puts its copies of the divisions this far apart.


class _Request(IntEnum):
    """The kinds of request, numbered as in driver.c."""

    FORCE = 0
    RUN = 1
    TIME = 2
    CONTRAST = 3
    WATCH = 4
    DIVERT = 5
    TRACE = 6


class _ArgumentKind(IntEnum):
    """The kinds of argument, numbered as in driver.c."""

    NUMBER = 0
    BUFFER = 1
    SOURCE = 2


class HostOutcome(NamedTuple):
    """The state after one call."""

    base: int  # The library was loaded at this address.
    result: int
    registers: bytes  # The vector state comes first, and then the scalar registers in the order of switch.S.
    stack: bytes  # This is only the part of the stack that the call used.
    written: dict[str, bytes]  # Each writable buffer has its contents here.
    draws: list[Draw]
    division_digests: dict[int, int]  # Each watched division has a digest of its operands here, under its address.


class _Trace(NamedTuple):
    """A call has made so many `records`. The digest covers the first `limit`, of which the last was made at `site`."""

    limit: int
    records: int
    site: int
    digest: int


class Ended(CheckFailed):
    """The driver's process ended before it had answered."""


class UnknownInstruction(CheckFailed):
    """The code has an instruction that the processor, or Valgrind, does not know."""


def require_host() -> None:
    """Raise `RequestError` unless the driver can run on this machine."""
    if (sys.platform, platform.machine()) != ("linux", "x86_64"):
        here = f"{platform.system()} on {platform.machine()}"
        raise RequestError(f"checking and timing code on the host needs Linux on x86-64, and this is {here}")


@cache
def _built_in_compiler() -> Compiler:
    return Compiler()


class Driver:
    """A running driver, which is killed when its `with` block ends.

    `under` is a command to run it with, such as Valgrind. Timeouts are then `slowdown` times as long.
    """

    def __init__(self, under: Sequence[str] = (), slowdown: int = 1) -> None:
        require_host()
        sources = {file.name: file.read_bytes() for file in (files(__package__) / "program").iterdir()}
        program = _built_in_compiler().for_host(sources, library=False, flags=["-ldl"])
        self._slowdown = slowdown
        self._watched: dict[range, HostDivision] = {}  # Each division is here under the addresses of its copy.
        self._sites: Sequence[Site] = ()
        self._resources = ExitStack()
        self._log = self._resources.enter_context(tempfile.TemporaryFile("a+b"))  # noqa: SIM115
        try:
            program.chmod(0o755)
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": self._log}
            self._process = subprocess.Popen([*under, program], **pipes)  # type: ignore[call-overload]
        except OSError as error:
            self._resources.close()
            raise RequestError(f"cannot run {program}: {error.strerror}; set HQC_CACHE_DIR") from None
        self._resources.enter_context(self._process)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._process.kill()
        with suppress(BrokenPipeError):
            self._resources.close()

    def paths(self, library: Library) -> list[str]:
        """Return the library's paths that the driver can run. Under Valgrind, it sees fewer than the processor has."""
        available = []
        for path in library.paths:
            self._send(_Request.FORCE, [LibraryCall(library, path, "", {})])
            if self._read_number():
                available.append(path)
        return available

    def watch_divisions(self, call: LibraryCall, divisions: Sequence[HostDivision]) -> None:
        """Watch these divisions of the call's library. The driver must not have run it, and may time nothing."""
        if not divisions:
            return
        table = b"".join(_DIVISION.pack(*division) for division in divisions)
        self._send(_Request.WATCH, [call], after_calls=[table])
        start = self._read_number()
        for division in divisions:
            self._watched[range(start, start + _DIVISION_COPY_BYTES)] = division
            start += _DIVISION_COPY_BYTES

    def division_copied_to(self, address: int) -> HostDivision | None:
        """Return the watched division whose copy holds an address of the driver's process, if there is one."""
        return next((division for copy, division in self._watched.items() if address in copy), None)

    def run(self, call: LibraryCall, *, at_page_end: bool) -> HostOutcome:
        """Make one call, and raise `CheckFailed` if it goes out of bounds.

        Each buffer lies between two guard pages, which fault on any access. It ends as near to the upper one as its
        alignment allows if `at_page_end` is set, and otherwise it begins just after the lower one.
        """
        buffers = call.buffers
        offsets = {label: _offset_in_page(buffer, at_page_end) for label, buffer in buffers.items()}
        self._send(_Request.RUN, [call], offsets=offsets)
        base = self._read_number()
        result = self._read_number()
        registers = self._read_bytes()
        stack = self._read_bytes()
        draws = [Draw(length, bool(has_context)) for length, has_context in _DRAW.iter_unpack(self._read_bytes())]
        digests = np.frombuffer(self._read_bytes(), np.uint64).tolist()
        division_digests = {division.address: digest for division, digest in zip(self._watched.values(), digests)}
        written = {}
        for label, buffer in buffers.items():
            if isinstance(buffer.data, bytearray):
                pages = self._read_bytes()
                start = offsets[label]
                stop = start + len(buffer.data)
                written[label] = pages[start:stop]
                for side, padding in (("before", pages[:start]), ("after", pages[stop:])):
                    if padding.strip(_PAINT):
                        raise CheckFailed(f"{call.entry} writes out of bounds, {side} {label}")
        return HostOutcome(base, result, registers, stack, written, draws, division_digests)

    def time(self, calls: Sequence[LibraryCall], rounds: int) -> NDArray[np.uint64]:
        """Time every call once in each round. Return time-stamp cycles, with a row per round and a column per call."""
        order = bytes(rounds * len(calls))  # Only its length counts for this request.
        return self._sample(_Request.TIME, calls, order).reshape(rounds, len(calls))

    def contrast(self, first: LibraryCall, second: LibraryCall, order: NDArray[np.bool_]) -> NDArray[np.uint64]:
        """Return the cycles of one call for each entry of `order`, with the inputs of `second` where that is true."""
        return self._sample(_Request.CONTRAST, [first, second], order.tobytes())

    def divert(self, call: LibraryCall, copy: TracedCopy) -> None:
        """Run the traced copy of the call's library from now on. The driver is then good only for `parting`."""
        fields: list[int | bytes] = [copy.start, bytes(copy.code), copy.original_start, copy.offsets.tobytes()]
        self._send(_Request.DIVERT, [call], after_calls=fields)
        self._sites = copy.sites

    def parting(self, first: LibraryCall, second: LibraryCall) -> str | None:
        """Describe where two calls first differ in a branch or an address, or return None if they never do.

        Only digests are kept, so the place is found by bisection over the length of the traces.
        """
        assert self._sites, "the library has not been diverted"

        def differ_within(limit: int) -> bool:
            one, other = self._traces(first, second, limit)
            return one.digest != other.digest

        one, other = self._traces(first, second, _WHOLE_TRACE)
        if one.digest == other.digest:
            return None
        limit = bisect_left(range(max(one.records, other.records)), True, key=differ_within)
        site = self._sites[self._traces(first, second, limit)[0].site]
        where = first.library.describe(site.address) or "a call of the C library"
        return f"at {where}, {site.what} differs"

    def log(self) -> str:
        """Return all that the process has written to standard error."""
        self._log.seek(0)
        return self._log.read().decode(errors="replace")

    def _traces(self, first: LibraryCall, second: LibraryCall, limit: int) -> list[_Trace]:
        self._send(_Request.TRACE, [first, second], slowdown=_TRACING_SLOWDOWN, after_calls=[limit])
        return [_Trace(*fields) for fields in _TRACE.iter_unpack(self._read_bytes())]

    def _sample(self, request: _Request, calls: Sequence[LibraryCall], order: bytes) -> NDArray[np.uint64]:
        self._send(request, calls, order, slowdown=len(order))
        return np.frombuffer(self._read_bytes(), np.uint64)

    def _send(
        self,
        request: _Request,
        calls: Sequence[LibraryCall],
        order: bytes = b"",
        *,
        offsets: dict[str, int] | None = None,
        slowdown: int = 1,
        after_calls: Sequence[int | bytes] = (),
    ) -> None:
        """Send a request and read its status. Raise if a signal ended it, and otherwise leave the answer to be read."""
        checkpoint()
        timeout_seconds = PATIENCE * self._slowdown * slowdown
        fields: list[int | bytes] = [request, timeout_seconds, len(calls), order]
        for call in calls:
            fields += _call_fields(call, offsets or {})
        fields += after_calls
        with suppress(BrokenPipeError):  # If the process has ended, the read below says why.
            self._process.stdin.write(b"".join(map(_encode, fields)))
            self._process.stdin.flush()
        if signal_number := self._read_number():
            pc, argument, offset = _FAULT_DETAILS.unpack(self._read(_FAULT_DETAILS.size))
            raise _fault(calls, signal.Signals(signal_number), pc, argument, offset)

    def _read(self, size: int) -> bytes:
        data = self._process.stdout.read(size)
        if len(data) < size:
            status = self._process.wait()
            log = " ".join(self.log().split())
            raise Ended(f"its process ended with status {status}: {log[:_MAX_LOG_CHARACTERS]}")
        return bytes(data)

    def _read_number(self) -> int:
        return int.from_bytes(self._read(8), "little")

    def _read_bytes(self) -> bytes:
        return self._read(self._read_number())


def _offset_in_page(buffer: Buffer, at_page_end: bool) -> int:
    if not at_page_end:
        return buffer.alignment + buffer.misalignment  # Offset zero would align it better than the code may assume.
    last_offset = -len(buffer.data) % _PAGE_BYTES
    return (last_offset - (last_offset - buffer.misalignment) % buffer.alignment) % _PAGE_BYTES


def _encode(field: int | bytes) -> bytes:
    if isinstance(field, int):
        return struct.pack("<Q", field % 2**64)
    return _encode(len(field)) + field


def _call_fields(call: LibraryCall, offsets: dict[str, int]) -> list[int | bytes]:
    """Return the fields that `read_call` in driver.c reads."""
    fields: list[int | bytes] = [
        os.fsencode(call.library.file),
        call.library.force_function.encode(),
        PATHS.index(call.path),
        call.entry.encode(),
        len(call.arguments),
    ]
    buffers = call.buffers
    for index, (label, argument) in enumerate(call.arguments.items()):
        if isinstance(argument, int):
            fields += [_ArgumentKind.NUMBER, argument]
        elif isinstance(argument, RandomSource):
            fields += [_ArgumentKind.SOURCE, argument.failing_draw, argument.status]
        else:
            buffer = buffers[label]
            offset = offsets.get(label, _STAGGER_BYTES * index + buffer.misalignment)
            is_writable = isinstance(buffer.data, bytearray)
            fields += [_ArgumentKind.BUFFER, offset, is_writable, bytes(buffer.data), secret_mask(buffer)]
    return fields


def secret_mask(buffer: Buffer) -> bytes:
    """Return 0xff for each secret byte of the buffer, and zero for each public one."""
    mask = bytearray(len(buffer.data))
    for part in buffer.secret:
        mask[part.start : part.stop] = b"\xff" * len(part)
    return bytes(mask)


def _fault(calls: Sequence[LibraryCall], caught: signal.Signals, pc: int, argument: int, offset: int) -> CheckFailed:
    """Return the error for a signal. `argument` is the index of the buffer that was touched, or else negative."""
    call = calls[0]
    is_only_call = len(calls) == 1  # The driver does not say in which of several calls the signal came.
    where = call.entry
    if is_only_call:
        where = call.library.describe(pc) or call.entry

    if is_only_call and argument >= 0:
        label = list(call.arguments)[argument]
        if 0 <= offset < len(call.buffers[label].data):
            return CheckFailed(f"{where} writes to an input, at byte {offset:,} of {label}")
        return CheckFailed(f"{where} accesses memory out of bounds, at byte {offset:,} of {label}")

    meaning = _SIGNAL_MEANINGS.get(caught.name, f"faults with {caught.name}")
    if caught.name == "SIGILL":
        return UnknownInstruction(f"{where} {meaning}")
    return CheckFailed(f"{where} {meaning}")
