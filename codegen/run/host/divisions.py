"""Finds the divisions in a library's machine code, so that program/divisions.c can watch their operands.

A division takes a time that depends on its operands, and Valgrind does not report one that has a secret. Generated code
has none as a rule, but a compiler that optimises for size uses them to divide public numbers by constants.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from capstone import CS_ARCH_X86, CS_MODE_64, Cs
from capstone.x86 import X86_OP_MEM

from codegen.run.host.library import Library
from hqcpy import CheckFailed

_NO_REGISTER = -1
_REGISTERS = ("rax", "rcx", "rdx", "rbx", "rsp", "rbp", "rsi", "rdi", *(f"r{number}" for number in range(8, 16)))
_HIGH_BYTE_REGISTERS = ("ah", "ch", "dh", "bh")
_INTEGER_DIVISIONS = ("div", "idiv")
_ANY_DIVISION = re.compile("div|sqrt|fprem")  # This also finds the mnemonics of floating-point divisions and roots.

_VECTOR_PREFIX_BYTES = {0xC4: 3, 0x62: 4}  # These bytes begin the long VEX prefix and the EVEX prefix.
_MAP_WITH_IMMEDIATES = 3  # In the opcode map 0f3a, every instruction ends in an immediate byte.
_MAP_0F_OPCODES_WITH_IMMEDIATES = b"\x70\x71\x72\x73\xc2\xc4\xc5\xc6"
_MAP_0F38 = 2
_MAP_0F = 1
_FLOATING_POINT_OPCODES = b"\x51\x5e"  # Outside the maps 0f38 and 0f3a, these are the square root and the division.


class HostDivision(NamedTuple):
    """An integer division. Its divisor is in `base`, or at base + index_register * scale + displacement."""

    address: int  # This counts from the library's base.
    length: int  # The instruction has this many bytes.
    width: int  # The divisor has this many bytes.
    in_memory: bool
    base: int  # Registers have the numbers by which instructions name them.
    index_register: int = _NO_REGISTER
    scale: int = 0
    displacement: int = 0


def find_divisions(library: Library) -> list[HostDivision]:
    """Return all integer divisions of a library. Raises `CheckFailed` if it has a division that cannot be watched."""
    divisions = []
    for address, mnemonic in _instructions(library):
        if mnemonic in _INTEGER_DIVISIONS:
            divisions.append(_decode_division(library, address))
        elif _ANY_DIVISION.search(mnemonic):
            raise _refusal(library, address, f"`{mnemonic}`")
    return divisions


def _instructions(library: Library) -> Iterator[tuple[int, str]]:
    """Yield the address and the mnemonic of each instruction, but for vector instructions that Capstone lacks."""
    disassembler = Cs(CS_ARCH_X86, CS_MODE_64)
    for start, code in library.code:
        view = memoryview(bytearray(code))  # Capstone reads a writable view without copying it.
        address = start
        while address < start + len(code):
            for _, length, mnemonic, _ in disassembler.disasm_lite(view[address - start :], address):
                yield address, mnemonic
                address += length
            if address < start + len(code):
                address += _unknown_instruction_bytes(library, address)


def _unknown_instruction_bytes(library: Library, address: int) -> int:
    """Return the length of an instruction that Capstone lacks, such as VPCLMULQDQ on wide vectors.

    All of those have a vector prefix, after which the length follows a few rules.
    """
    code = library.code_at(address)
    prefix_bytes = _VECTOR_PREFIX_BYTES.get(code[0])
    if not prefix_bytes or len(code) < prefix_bytes + 2:
        raise _refusal(library, address, "bytes that are no known instruction")
    opcode_map = code[1] & 7
    opcode, modrm = code[prefix_bytes : prefix_bytes + 2]
    if opcode in _FLOATING_POINT_OPCODES and opcode_map not in (_MAP_0F38, _MAP_WITH_IMMEDIATES):
        raise _refusal(library, address, "a floating-point division or root")
    length = prefix_bytes + 2 + _address_bytes(modrm, code[prefix_bytes + 2 :])
    if opcode_map == _MAP_WITH_IMMEDIATES or (opcode_map == _MAP_0F and opcode in _MAP_0F_OPCODES_WITH_IMMEDIATES):
        length += 1
    return length


def _address_bytes(modrm: int, following: bytes) -> int:
    """Return how many bytes of an address follow a ModRM byte: an optional SIB byte, and then a displacement."""
    mode = modrm >> 6
    base = modrm & 7
    if mode == 3:  # The operand is a register.
        return 0
    sib_bytes = 0
    if base == _REGISTERS.index("rsp"):
        sib_bytes = 1
        base = int.from_bytes(following[:1]) & 7
    if mode == 1:
        return sib_bytes + 1
    if mode == 2 or base == _REGISTERS.index("rbp"):
        return sib_bytes + 4
    return sib_bytes


def _decode_division(library: Library, address: int) -> HostDivision:
    disassembler = Cs(CS_ARCH_X86, CS_MODE_64)
    disassembler.detail = True
    instruction = next(disassembler.disasm(library.code_at(address), address, count=1))
    (divisor,) = instruction.operands
    refusal = _refusal(library, address, f"`{instruction.mnemonic} {instruction.op_str}`")

    if divisor.type != X86_OP_MEM:
        if instruction.reg_name(divisor.reg) in _HIGH_BYTE_REGISTERS:
            raise refusal
        number = instruction.modrm & 7 | (instruction.rex & 1) << 3
        return HostDivision(address, instruction.size, divisor.size, False, number)

    def number_of(register: int) -> int:
        if not register:
            return _NO_REGISTER
        if instruction.reg_name(register) not in _REGISTERS:  # An address relative to rip would be wrong in a copy.
            raise refusal
        return _REGISTERS.index(instruction.reg_name(register))

    memory = divisor.mem
    if memory.segment:
        raise refusal
    base = number_of(memory.base)
    return HostDivision(
        address, instruction.size, divisor.size, True, base, number_of(memory.index), memory.scale, memory.disp
    )


def _refusal(library: Library, address: int, what: str) -> CheckFailed:
    where = library.describe(address) or f"the code at {address:#x}"
    return CheckFailed(f"{where} has {what}, of which the host cannot show that no secret is divided")
