"""Checks the sizes in a folder's header. Firmware trusts the header, while the other checks go by the manifest."""

import re
from collections.abc import Iterable

from codegen.check.checker import Checker
from codegen.check.subjects import Subject
from codegen.emit.folder import Folder
from codegen.toolchain.compiler import Compiler
from explorer.platform.chips import Processor
from hqcpy import CheckFailed

_STACK_MACROS = ("STACK_BYTES", "KEYPAIR_STACK_BYTES", "ENC_STACK_BYTES", "DEC_STACK_BYTES")


def needed_sizes(folder: Folder, subject: Subject, checkers: Iterable[Checker]) -> dict[str, int]:
    """Return the least value of each macro, named without the prefix. The header states no stack for the self-test."""
    stack = 0
    for checker in checkers:
        for operation, runs in checker.runs.items():
            if operation != "selftest":
                stack = max([stack, *(run.stack for run in runs)])
    return subject.sizes | dict.fromkeys(_STACK_MACROS, stack) | {"WORK_BYTES": folder.manifest.work_bytes}


def check_numbers(folder: Folder, needed: dict[str, int]) -> None:
    """Fail if the header gives one of the macros as too small a number."""
    for macro, stated in _definitions(folder, needed):
        if stated.isdecimal() and int(stated) < needed[macro]:
            raise CheckFailed(f"{folder.manifest.prefix}.h gives {macro} as {stated}, but {needed[macro]} are needed")


def check_expressions(folder: Folder, needed: dict[str, int], compiler: Compiler, processor: Processor) -> None:
    """Fail if the header gives one of the macros as too small an expression.

    The value of an expression may depend on the flags, as a KEM's stack does, so the compiler is asked.
    """
    prefix = folder.manifest.prefix
    conditions = []
    for macro, stated in _definitions(folder, needed):
        if not stated.isdecimal():
            message = f"{prefix}.h gives too small a {macro}: {needed[macro]} are needed"
            conditions.append(f'#if {prefix.upper()}_{macro} < {needed[macro]}\n#error "{message}"\n#endif')
    if not conditions:
        return
    probe = "\n".join([f'#include "{prefix}.h"', *conditions, "void probe(void);", "void probe(void) {}", ""])
    headers = {name: data for name, data in folder.sources.items() if name.endswith(".h")}
    try:
        compiler.build(headers | {"probe.c": probe.encode()}, "probe", processor)
    except CheckFailed as failure:
        if found := re.search(rf"{prefix}\.h gives .* are needed", str(failure)):
            raise CheckFailed(found[0]) from None
        raise


def _definitions(folder: Folder, macros: Iterable[str]) -> list[tuple[str, str]]:
    """Return the name and the first word of the value of each definition of these macros."""
    prefix = folder.manifest.prefix
    header = folder.sources.get(f"{prefix}.h", b"").decode("latin-1")
    return re.findall(rf"#define {prefix.upper()}_({'|'.join(macros)}) +(\S+)", header)
