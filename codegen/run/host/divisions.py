"""Finds the divisions in a library's machine code, so that program/divisions.c can watch their operands.

A division takes a time that depends on its operands, and Valgrind does not report one that has a secret. Generated code
has none as a rule, but a compiler that optimises for size uses them to divide public numbers by constants.
"""

import re
from typing import NamedTuple

from iced_x86 import Instruction, MemorySizeExt, Mnemonic, OpKind, Register, RegisterExt

from codegen.run.host.decode import instructions_in, unwatchable
from codegen.run.host.library import Library

_NO_REGISTER = -1
_HIGH_BYTE_REGISTERS = (Register.AH, Register.CH, Register.DH, Register.BH)
_INTEGER_DIVISIONS = (Mnemonic.DIV, Mnemonic.IDIV)
_ALL_DIVISIONS = {number for name, number in vars(Mnemonic).items() if re.search("DIV|SQRT|FPREM", name)}


class HostDivision(NamedTuple):
    """An integer division. Its divisor is in `base`, or at base + index_register * scale + displacement."""

    address: int  # This counts from the library's base.
    length: int  # The instruction has this many bytes.
    width: int  # The divisor has this many bytes.
    in_memory: bool
    base: int  # Registers have the numbers by which instructions name them.
    index_register: int = _NO_REGISTER
    scale: int = 0
    displacement: int = 0  # A negative one is given modulo 2^64.


def find_divisions(library: Library) -> list[HostDivision]:
    """Return all integer divisions of a library. Raises `CheckFailed` if it has a division that cannot be watched."""
    divisions = []
    for instruction in instructions_in(library):
        if instruction.mnemonic in _ALL_DIVISIONS:
            if not _can_watch(instruction):
                raise unwatchable(library, instruction)
            divisions.append(_division(instruction))
    return divisions


def _can_watch(division: Instruction) -> bool:
    if division.mnemonic not in _INTEGER_DIVISIONS:
        return False
    if division.op0_kind == OpKind.REGISTER:
        return division.op0_register not in _HIGH_BYTE_REGISTERS
    # An address relative to rip would be wrong in the copy that divisions.c makes.
    registers = {division.memory_base, division.memory_index} - {Register.NONE}
    return not division.has_segment_prefix and all(map(RegisterExt.is_gpr64, registers))


def _division(instruction: Instruction) -> HostDivision:
    if instruction.op0_kind == OpKind.REGISTER:
        divisor = instruction.op0_register
        return HostDivision(instruction.ip, instruction.len, RegisterExt.size(divisor), False, _number(divisor))
    return HostDivision(
        address=instruction.ip,
        length=instruction.len,
        width=MemorySizeExt.size(instruction.memory_size),
        in_memory=True,
        base=_number(instruction.memory_base),
        index_register=_number(instruction.memory_index),
        scale=instruction.memory_index_scale,
        displacement=instruction.memory_displacement,
    )


def _number(register: Register) -> int:
    if register == Register.NONE:
        return _NO_REGISTER
    return int(RegisterExt.number(RegisterExt.full_register(register)))
