"""The kinds of folder, and what their headers must promise."""

import re
from collections.abc import Callable
from typing import Protocol

from codegen.check.checker import Checker
from codegen.check.kem import KemSubject
from codegen.check.product import ProductSubject
from codegen.emit.folder import Folder
from codegen.emit.manifest import Manifest
from hqcpy import CheckFailed


class Subject(Protocol):
    """What is particular to one kind of folder."""

    entries: dict[str, str]  # the function of each operation
    main: tuple[str, ...]  # the operations that RAM, the profile and the first figures are of
    sizes: dict[str, int]  # the least that the header may give for these constants, named without the prefix

    def predicted_cycles(self) -> int:
        """Of the slowest operation, roughly."""

    def examine(self, checker: Checker) -> None:
        """Call every operation, and raise `CheckFailed` on a wrong answer."""


_SUBJECTS: dict[str, Callable[[Manifest], Subject]] = {"mul": ProductSubject, "kem": KemSubject}


def subject_of(manifest: Manifest) -> Subject:
    return _SUBJECTS[manifest.kind](manifest)


def checked_ram(folder: Folder, subject: Subject, *checkers: Checker) -> int:
    """The workspace and the deepest stack. Firmware sizes its buffers by the header, and the checks by the manifest."""
    stack = max(run.stack for each in checkers for operation in subject.main for run in each.runs[operation])
    needed = subject.sizes | {f"{operation}STACK_BYTES": stack for operation in ("", "KEYPAIR_", "ENC_", "DEC_")}
    prefix, needed["WORK_BYTES"] = folder.manifest.prefix, folder.manifest.work_bytes
    header = folder.sources.get(f"{prefix}.h", b"").decode("latin-1")
    for size, stated in re.findall(rf"#define {prefix.upper()}_({'|'.join(needed)}) +(\d+)", header):
        if int(stated) < needed[size]:
            raise CheckFailed(f"{prefix}.h gives {size} as {stated}, but {needed[size]} are needed")
    return folder.manifest.work_bytes + stack
