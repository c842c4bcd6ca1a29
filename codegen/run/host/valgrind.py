"""Following secrets through a library under Valgrind's Memcheck, which takes them for undefined bytes."""

import re
import shutil
from collections.abc import Iterable, Mapping

from codegen.run.calls import Leak
from codegen.run.host.driver import Driver, Ended, UnknownInstruction
from codegen.run.host.library import Library, LibraryCall
from hqcpy import CheckFailed

_OPTIONS = ("--command-line-only=yes", "--quiet", "--error-limit=no", "--vgdb=no")
_SLOWDOWN = 50
_LEAKS = {"Conditional jump or move depends on uninit": "a branch", "Use of uninitialised value": "an address"}
_BIT_OF_A_REGISTER = re.compile(rb"\x66?[\x40-\x4f]?\x0f[\xa3\xab\xb3\xbb][\xc0-\xff]")
"""BT, BTS, BTR and BTC on a register. Valgrind emulates them on the stack, and so sees an address that is not there."""


def track_taint(library: Library, calls: Mapping[str, Iterable[LibraryCall]], leakage: str) -> list[str]:
    """Make the calls of each path that Valgrind can run, and list those paths: none if it is not installed."""
    if not (valgrind := shutil.which("valgrind")):
        return []
    with Driver([valgrind, *_OPTIONS], _SLOWDOWN) as driver:
        try:
            paths = [path for path in driver.paths(library) if path in calls]
        except Ended:  # it cannot start here, or cannot read this compiler's output
            return []
        for call in (call for path in paths for call in calls[path]):
            try:
                base = driver.run(call, at_page_end=False).base
            except UnknownInstruction:  # flags such as -march=native put AVX-512 into every path
                return []
            _judge(call, base, driver.log(), leakage)
    return paths


def _judge(call: LibraryCall, base: int, log: str, leakage: str) -> None:
    for what, address, where in re.findall(r"== (\S.*)\n==\d+== +at 0x(\w+): (.*)", log):
        if _BIT_OF_A_REGISTER.match(call.library.code_at(int(address, 16) - base)):
            continue
        for text, reached in _LEAKS.items():
            if what.startswith(text):
                raise Leak(f"{call.entry} is not {leakage} on path {call.path}: at {where}, a secret reaches {reached}")
        raise CheckFailed(f"on path {call.path}, Valgrind finds at {where}: {what}")
