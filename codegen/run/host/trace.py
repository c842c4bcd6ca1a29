"""Makes a copy of a library's machine code that records its own trace: every branch, and every address.

Valgrind cannot run AVX-512, and single steps take seconds for one call. This copy runs on the real processor, and is
only some tens of times slower than the original. It has the same instructions, with a probe before each that decides
a branch or forms an address. So `mov rax, [rsi + 8]` becomes:

    lea  rsp, [rsp - 128]    the function may keep data in the red zone, below its stack pointer
    push rsi                 this is the value to record
    push 17                  this is the number of the site
    call probe               program/probe.S adds both to a digest, and restores the stack pointer and the flags
    mov  rax, [rsi + 8]

Direct branches lead to the copies of their targets. Any other leads into the original code, from where program/trace.c
sends it back.
"""

import struct
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import numpy as np
from iced_x86 import (
    Code,
    Encoder,
    EncodingKind,
    FlowControl,
    Instruction,
    InstructionInfoFactory,
    MemoryOperand,
    Mnemonic,
    Register,
    RegisterExt,
)

from codegen.run.host.decode import BITNESS, instructions_in, unwatchable
from codegen.run.host.library import Library
from hqcpy import CheckFailed

# The copy lies this far below the library. Nothing else does, and its constants are still within reach of 32 bits.
_DISTANCE = 1 << 30
_ADDRESS_MASK = (1 << 64) - 1
_RED_ZONE_BYTES = 128
_WORD_BYTES = 8
_RELATIVE = struct.Struct("<i")  # A near branch ends in this distance to its target.

_PUSH_ZERO = b"\x6a\x00"
_PUSH_NUMBER = b"\x68"  # Four bytes follow.
_CALL_THROUGH_POINTER = b"\xff\x15"  # The distance to the pointer follows.

_DIRECT = (FlowControl.UNCONDITIONAL_BRANCH, FlowControl.CONDITIONAL_BRANCH, FlowControl.CALL)
_INDIRECT = (FlowControl.INDIRECT_BRANCH, FlowControl.INDIRECT_CALL)
_REACH_NO_MEMORY = (Mnemonic.LEA, Mnemonic.NOP)
_FIXED_REGISTERS = {Register.NONE, Register.RIP, Register.RSP}  # Each probe records the stack pointer anyway.

_COPY_ARGUMENTS = (Register.RDI, Register.RSI, Register.RDX)
_FILL_ARGUMENTS = (Register.RDI, Register.RDX)
_KNOWN_IMPORTS = {
    **dict.fromkeys(["memcpy", "memmove", "__memcpy_chk", "__memmove_chk"], _COPY_ARGUMENTS),
    **dict.fromkeys(["memset", "__memset_chk"], _FILL_ARGUMENTS),
    **dict.fromkeys(["__stack_chk_fail", "__assert_fail", "abort"], ()),
}
"""The C library is not traced. These functions are known to branch and to form addresses by these arguments alone."""

_VECTOR_STORES = {
    (EncodingKind.VEX, 16): Code.VEX_VMOVDQU_XMMM128_XMM,
    (EncodingKind.VEX, 32): Code.VEX_VMOVDQU_YMMM256_YMM,
    (EncodingKind.EVEX, 16): Code.EVEX_VMOVDQU64_XMMM128_K1Z_XMM,
    (EncodingKind.EVEX, 32): Code.EVEX_VMOVDQU64_YMMM256_K1Z_YMM,
    (EncodingKind.EVEX, 64): Code.EVEX_VMOVDQU64_ZMMM512_K1Z_ZMM,
}


class Site(NamedTuple):
    """An instruction of the original code that has a probe."""

    address: int
    what: str  # It decides "a branch" or "an address".


class TracedCopy:
    """The copy of a library, to be loaded at `start`. All addresses count from the library's base.

    Raises `CheckFailed` if the library has anything whose trace cannot be recorded.
    """

    def __init__(self, library: Library) -> None:
        if unknown := set(library.imports.values()) - _KNOWN_IMPORTS.keys():
            raise CheckFailed(f"it calls {min(unknown)}, of which the host cannot show that it keeps secrets hidden")
        self.start = -_DISTANCE
        self.code = bytearray(_WORD_BYTES)  # The driver stores the address of `probe` in this first word.
        self.sites: list[Site] = []
        self.original_start = min(start for start, _ in library.code)
        original_end = max(start + len(code) for start, code in library.code)
        # For each byte of the original at which an instruction begins, this has the offset of its copy.
        self.offsets = np.zeros(original_end - self.original_start, np.uint32)
        self._library = library

        branches = []
        for instruction in instructions_in(library):
            self.offsets[instruction.ip - self.original_start] = len(self.code)
            self._add_probes(instruction)
            if instruction.flow_control in _DIRECT:
                self._add_branch(instruction)
                branches.append((instruction, len(self.code)))
            elif instruction.is_ip_rel_memory_operand:
                self.code += _encoded(instruction, self.start + len(self.code))
            else:
                self.code += library.code_at(instruction.ip)[: instruction.len]
        for instruction, end in branches:
            _RELATIVE.pack_into(self.code, end - _RELATIVE.size, self._offset_of_target(instruction) - end)

    def _add_probes(self, instruction: Instruction) -> None:
        for register in self._address_registers(instruction):
            if RegisterExt.is_vector_register(register):
                self._probe_vector(instruction, register)
            else:
                self._probe(Site(instruction.ip, "an address"), _push(register))
        if instruction.flow_control == FlowControl.CONDITIONAL_BRANCH:
            self._probe(Site(instruction.ip, "a branch"), _push_condition(instruction))
        elif instruction.flow_control in _INDIRECT:
            self._probe(Site(instruction.ip, "a branch"), _PUSH_ZERO)  # trace.c adds the target to this record.

    def _address_registers(self, instruction: Instruction) -> Iterator[Register]:
        """Yield the registers that decide which memory an instruction reaches, or the function that it calls."""
        if instruction.mnemonic in _REACH_NO_MEMORY:
            return
        if instruction.flow_control in _INDIRECT and instruction.is_ip_rel_memory_operand:
            imported = self._library.imports.get(instruction.ip_rel_memory_address)
            yield from _KNOWN_IMPORTS[imported] if imported else ()
        registers = {instruction.memory_base, instruction.memory_index}
        if instruction.is_string_instruction:
            registers |= {memory.base for memory in InstructionInfoFactory().info(instruction).used_memory()}
            if instruction.has_rep_prefix or instruction.has_repne_prefix:
                registers.add(Register.RCX)
        yield from sorted(registers - _FIXED_REGISTERS)

    def _probe(self, site: Site, push_value: bytes) -> None:
        self.code += _move_stack_pointer(-_RED_ZONE_BYTES) + push_value
        self.code += _PUSH_NUMBER + struct.pack("<I", len(self.sites)) + _CALL_THROUGH_POINTER
        self.code += _RELATIVE.pack(-len(self.code) - _RELATIVE.size)
        self.sites.append(site)

    def _probe_vector(self, instruction: Instruction, indices: Register) -> None:
        """Record the indices of a gather or a scatter. They are put on the stack, and probed from there."""
        size = RegisterExt.size(indices)
        store = _VECTOR_STORES[instruction.encoding, size]
        self.code += _move_stack_pointer(-_RED_ZONE_BYTES - size)
        self.code += _encoded(Instruction.create_mem_reg(store, _on_stack(0), indices))
        for offset in range(0, size, _WORD_BYTES):
            push = Instruction.create_mem(Code.PUSH_RM64, _on_stack(_RED_ZONE_BYTES + offset))
            self._probe(Site(instruction.ip, "an address"), _encoded(push))
        self.code += _move_stack_pointer(_RED_ZONE_BYTES + size)

    def _add_branch(self, instruction: Instruction) -> None:
        """Add a direct branch or call, in the form that can reach anywhere. Its target is filled in later."""
        near = instruction.copy()
        near.as_near_branch()
        if not (near.is_jcc_near or near.is_jmp_near or near.is_call_near):
            raise unwatchable(self._library, instruction)
        self.code += _encoded(near, instruction.ip)

    def _offset_of_target(self, branch: Instruction) -> int:
        index = branch.near_branch_target - self.original_start
        if not (0 <= index < len(self.offsets) and self.offsets[index]):
            raise unwatchable(self._library, branch, "a branch that leads to no instruction")
        return int(self.offsets[index])


def _encoded(instruction: Instruction, address: int = 0) -> bytes:
    encoder = Encoder(BITNESS)
    encoder.encode(instruction, address & _ADDRESS_MASK)
    return bytes(encoder.take_buffer())


def _on_stack(offset: int) -> MemoryOperand:
    return MemoryOperand(Register.RSP, displ=offset)


@cache
def _move_stack_pointer(distance: int) -> bytes:
    """Unlike an addition, this leaves the flags alone."""
    return _encoded(Instruction.create_reg_mem(Code.LEA_R64_M, Register.RSP, _on_stack(distance)))


@cache
def _push(register: Register) -> bytes:
    return _encoded(Instruction.create_reg(Code.PUSH_R64, RegisterExt.full_register(register)))


def _push_condition(branch: Instruction) -> bytes:
    """Return code that pushes 1 if the branch will be taken, and else 0. Conditions count from 1, in opcode order."""
    set_top_of_stack = bytes([0x0F, 0x90 + branch.condition_code - 1, 0x04, 0x24])
    return _PUSH_ZERO + set_top_of_stack
