"""Tracks taint through a library with Valgrind's Memcheck.

The driver marks secret bytes as undefined. Memcheck then reports every branch and address that depends on one. It
would ignore divisions, so the driver makes each of them branch on its quotient.
"""

from __future__ import annotations

import re
import shutil
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from codegen.run.calls import Leak, circumstances
from codegen.run.host.driver import Driver, Ended, UnknownInstruction
from codegen.run.host.library import Library, LibraryCall
from hqcpy import CheckFailed

if TYPE_CHECKING:
    from codegen.run.host.divisions import HostDivision

_OPTIONS = ("--command-line-only=yes", "--quiet", "--error-limit=no", "--vgdb=no")
_SLOWDOWN = 50  # Code runs up to this many times slower under Memcheck.

_REPORT = re.compile(r"== (\S.*)\n==\d+== +at 0x(\w+): (.*)")
"""A report has a line with its message, and then a line with the instruction's address and source location."""

_BUILD_FOLDER = re.compile(r"(?<=\()\S*/")  # A source location may name the temporary folder of the build.

_LEAK_MESSAGES = {"Conditional jump or move depends on uninit": "a branch", "Use of uninitialised value": "an address"}

_BIT_TEST_ON_REGISTER = re.compile(rb"\x66?[\x40-\x4f]?\x0f[\xa3\xab\xb3\xbb][\xc0-\xff]")
"""Valgrind emulates BT, BTS, BTR and BTC on a register through the stack, and so sees an address that is not there."""


def track_taint(
    library: Library, calls: Mapping[str, Sequence[LibraryCall]], divisions: Sequence[HostDivision], leakage: str
) -> list[str]:
    """Make the calls of each path that Valgrind can run, and return those paths. Without Valgrind there are none."""
    valgrind = shutil.which("valgrind")
    if not valgrind:
        return []
    with Driver([valgrind, *_OPTIONS], _SLOWDOWN) as driver:
        try:
            paths = [path for path in driver.paths(library) if path in calls]
        except Ended:  # Valgrind cannot start on this machine, or cannot read this compiler's output.
            return []
        if paths:
            driver.watch_divisions(calls[paths[0]][0], divisions)
        for path in paths:
            for call in calls[path]:
                try:
                    base = driver.run(call, at_page_end=False).base
                except UnknownInstruction:  # Flags such as -march=native put AVX-512 into every path.
                    return []
                _check_log(call, base, driver, leakage)
    return paths


def _check_log(call: LibraryCall, base: int, driver: Driver, leakage: str) -> None:
    """Raise for the first report in Valgrind's log that is no false alarm. The library was loaded at `base`."""
    verdict = f"{call.entry} is not {leakage} on path {call.path}"
    remark = circumstances(call.arguments)
    for message, address, where in _REPORT.findall(driver.log()):
        if division := driver.division_copied_to(int(address, 16)):
            raise Leak(f"{verdict}: at {call.library.describe(division.address)}, a secret reaches a division{remark}")
        if _BIT_TEST_ON_REGISTER.match(call.library.code_at(int(address, 16) - base)):
            continue
        where = _BUILD_FOLDER.sub("", where)
        for beginning, reached in _LEAK_MESSAGES.items():
            if message.startswith(beginning):
                raise Leak(f"{verdict}: at {where}, a secret reaches {reached}{remark}")
        raise CheckFailed(f"on path {call.path}, Valgrind finds at {where}: {message}{remark}")
