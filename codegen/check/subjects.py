"""The subjects of a check, which are the kinds of folder (a product or a KEM), and the check of a folder's header."""

import re
from collections.abc import Callable
from typing import Protocol

from codegen.check.checker import Checker
from codegen.check.kem import KemSubject
from codegen.check.product import ProductSubject
from codegen.emit.folder import Folder
from codegen.emit.manifest import Manifest
from hqcpy import CheckFailed

_STACK_MACROS = ("STACK_BYTES", "KEYPAIR_STACK_BYTES", "ENC_STACK_BYTES", "DEC_STACK_BYTES")


class Subject(Protocol):
    """What a check must know about one kind of folder."""

    entries: dict[str, str]  # This maps each operation to the name of its C function.
    main: tuple[str, ...]  # A measurement's `cycles`, `ram` and `profile` cover only these operations.
    sizes: dict[str, int]  # The header's macros, named here without the prefix, must have at least these values.

    def predicted_cycles(self) -> int:
        """Return roughly the cycles of the slowest operation, from which the timeout follows."""

    def examine(self, checker: Checker) -> None:
        """Call every operation, and raise `CheckFailed` on a wrong answer."""


_SUBJECTS: dict[str, Callable[[Manifest], Subject]] = {"mul": ProductSubject, "kem": KemSubject}


def subject_of(manifest: Manifest) -> Subject:
    return _SUBJECTS[manifest.kind](manifest)


def checked_ram(folder: Folder, subject: Subject, *checkers: Checker) -> int:
    """Return the bytes of the workspace plus the deepest stack, after checking that the header allows for them."""
    stack = 0
    for checker in checkers:
        for operation in subject.main:
            stack = max(stack, *(run.stack for run in checker.runs[operation]))
    work_bytes = folder.manifest.work_bytes
    _check_header(folder, subject.sizes | dict.fromkeys(_STACK_MACROS, stack) | {"WORK_BYTES": work_bytes})
    return work_bytes + stack


def _check_header(folder: Folder, needed: dict[str, int]) -> None:
    """Fail if the header states too small a size. Firmware trusts the header, while the checks go by the manifest."""
    prefix = folder.manifest.prefix
    header = folder.sources.get(f"{prefix}.h", b"").decode("latin-1")
    for macro, stated in re.findall(rf"#define {prefix.upper()}_({'|'.join(needed)}) +(\d+)", header):
        if int(stated) < needed[macro]:
            raise CheckFailed(f"{prefix}.h gives {macro} as {stated}, but {needed[macro]} are needed")
