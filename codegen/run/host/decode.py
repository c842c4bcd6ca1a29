"""Reads the instructions of a library. iced-x86 does that, since Capstone lacks many of the vector instructions."""

from collections.abc import Iterator

from iced_x86 import Decoder, Instruction

from codegen.run.host.library import Library
from hqcpy import CheckFailed

BITNESS = 64


def instructions_in(library: Library) -> Iterator[Instruction]:
    """Yield all instructions in order. Their addresses count from the library's base."""
    for start, code in library.code:
        for instruction in Decoder(BITNESS, code, ip=start):
            if instruction.is_invalid:
                raise unwatchable(library, instruction, "bytes that are no known instruction")
            yield instruction


def unwatchable(library: Library, instruction: Instruction, what: str = "") -> CheckFailed:
    """Return the error for an instruction that the checks cannot watch. What they cannot watch must not pass."""
    where = library.describe(instruction.ip) or f"the code at {instruction.ip:#x}"
    what = what or f"`{instruction:is}`"
    return CheckFailed(f"{where} has {what}, of which the host cannot show that it keeps secrets hidden")
