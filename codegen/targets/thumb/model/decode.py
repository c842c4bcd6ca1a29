"""This module tells the cycle model and the memory guard what they need to know about a Thumb-2 instruction.

Capstone disassembles the instruction, and `describe` turns its operands into a `Decoded`.
"""

from collections.abc import Iterator
from typing import Any

import capstone
from capstone import arm_const as arm

from codegen.run.emulator.instructions import (
    ALU,
    BRANCH,
    DIVIDE,
    IT,
    LITERAL,
    LOAD,
    LOAD_MANY,
    NO_REGISTER,
    NOP,
    STORE,
    STORE_MANY,
    Decoded,
)
from explorer.model.problem import WORD_BYTES

SP, LR, PC = 13, 14, 15
CORE_REGISTERS = {arm.ARM_REG_R0 + n: n for n in range(13)} | {
    arm.ARM_REG_SP: SP,
    arm.ARM_REG_LR: LR,
    arm.ARM_REG_PC: PC,
}
"""This maps Capstone's constant for each core register to the register's number."""


def mnemonics(stems: str, prefixes: str = "") -> frozenset[str]:
    """Return every stem behind every prefix, or the stems alone if there are no prefixes.

    >>> sorted(mnemonics("add8 sub8", prefixes="s u"))
    ['sadd8', 'ssub8', 'uadd8', 'usub8']
    """
    if not prefixes:
        return frozenset(stems.split())
    return frozenset(prefix + stem for stem in stems.split() for prefix in prefixes.split())


COMPARISONS = mnemonics("cmn cmp teq tst vcmp vcmpe")
LONG_ACCUMULATES = mnemonics("umaal umlal smlal smlalbb smlalbt smlaltb smlaltt smlald smlaldx smlsld smlsldx")
TWO_RESULTS = LONG_ACCUMULATES | mnemonics("smull umull")
FLOAT_ACCUMULATES = mnemonics("fma fms fnma fnms mla mls nmla nmls", prefixes="v")
_EXTRA_FLOAT_CYCLES = {"vdiv": 13, "vsqrt": 13} | dict.fromkeys(FLOAT_ACCUMULATES, 2)
_MAX_IT_LENGTH = 4


def disassemble(code: bytes, address: int) -> Iterator[Any]:
    """Yield Capstone's instructions, up to the first bytes that are no instruction."""
    # Each call needs a new disassembler, because one remembers that it is inside an IT block.
    disassembler = capstone.Cs(capstone.CS_ARCH_ARM, capstone.CS_MODE_THUMB | capstone.CS_MODE_MCLASS)
    disassembler.detail = True
    yield from disassembler.disasm(code, address)


def describe(instruction: Any) -> Decoded:
    """Return the timing, the registers and the memory access of a Capstone instruction."""
    name = instruction.insn_name()
    registers = [operand.reg for operand in instruction.operands if operand.type == arm.ARM_OP_REG]
    memory = next((operand for operand in instruction.operands if operand.type == arm.ARM_OP_MEM), None)
    if name == "it":
        decoded = Decoded(kind=IT, extra=_it_length(instruction))
    elif name in ("b", "bl", "bx", "blx", "cbz", "cbnz"):
        decoded = _describe_branch(name, registers, instruction)
    elif name.removeprefix("v").startswith(("ldm", "stm", "push", "pop")):
        decoded = _describe_register_list(name, registers, instruction.writeback)
    elif memory is not None:
        decoded = _describe_access(name, registers, memory, instruction)
    elif name in ("udiv", "sdiv"):
        decoded = Decoded(kind=DIVIDE, computed=_register_set(registers[:1]), signed=name == "sdiv")
        decoded.base = CORE_REGISTERS[registers[-2]]
        decoded.index = CORE_REGISTERS[registers[-1]]
    elif instruction.mnemonic.startswith("nop"):
        decoded = Decoded(kind=NOP)
    else:
        decoded = _describe_arithmetic(name, registers)
    written = decoded.computed | decoded.loaded
    decoded.size = instruction.size
    decoded.jumps = decoded.kind == BRANCH or written & (1 << PC) != 0
    decoded.sets_sp = written & (1 << SP) != 0
    return decoded


def _register_set(registers: list[int]) -> int:
    """Return an integer with a bit for each core register among Capstone's `registers`."""
    return sum({1 << CORE_REGISTERS[register] for register in registers if register in CORE_REGISTERS})


def _word_count(registers: list[int]) -> int:
    return sum(2 if arm.ARM_REG_D0 <= register <= arm.ARM_REG_D31 else 1 for register in registers)


def _it_length(instruction: Any) -> int:
    """Return how many instructions an IT governs. Each trailing zero of its four-bit mask means one fewer."""
    mask: int = instruction.bytes[0] & 0xF
    trailing_zeros = (mask & -mask).bit_length() - 1
    return _MAX_IT_LENGTH - trailing_zeros


def _describe_branch(name: str, registers: list[int], instruction: Any) -> Decoded:
    decoded = Decoded(kind=BRANCH, calls=name in ("bl", "blx"))
    if name in ("cbz", "cbnz"):
        decoded.conditional = True
    elif name in ("bx", "blx"):
        decoded.index = CORE_REGISTERS[registers[0]]
        decoded.early = decoded.index == LR
    else:
        decoded.early = True
        decoded.conditional = instruction.cc != arm.ARM_CC_AL
        if name == "b":
            target = instruction.operands[0].imm
            decoded.back = max(0, instruction.address + instruction.size - target)
    return decoded


def _describe_arithmetic(name: str, registers: list[int]) -> Decoded:
    moves_two_words = name == "vmov" and len(registers) > 2
    if name in COMPARISONS or name in ("msr", "vmsr"):
        results = []
    elif name in TWO_RESULTS or (moves_two_words and registers[0] in CORE_REGISTERS):
        results = registers[:2]
    else:
        results = registers[:1]
    extra_cycles = 1 if moves_two_words else _EXTRA_FLOAT_CYCLES.get(name, 0)
    return Decoded(kind=ALU, computed=_register_set(results), extra=extra_cycles)


def _describe_register_list(name: str, registers: list[int], writeback: bool) -> Decoded:
    """Describe LDM, STM, PUSH, POP or one of their FP forms."""
    on_stack = name.endswith(("push", "pop"))
    if on_stack:
        registers = [arm.ARM_REG_SP, *registers]
    base, *listed = registers
    words = _word_count(listed)
    decoded = Decoded(kind=STORE_MANY, extra=words, width=WORD_BYTES * words, must_align=True)
    decoded.base = CORE_REGISTERS[base]
    decoded.addressing = _register_set([base])
    if "ld" in name or "pop" in name:
        decoded.kind = LOAD_MANY
        decoded.loaded = _register_set(listed)
    if name.endswith(("db", "push")):
        decoded.offset = -decoded.width
    if on_stack or writeback:
        decoded.computed = decoded.addressing
    return decoded


def _describe_access(name: str, registers: list[int], memory: Any, instruction: Any) -> Decoded:
    """Describe an instruction that has a memory operand: a load or store of one or two registers, or a table branch."""
    decoded = _describe_address(memory, instruction)
    is_load = not name.removeprefix("v").startswith("st")
    if is_load:
        decoded.loaded = _register_set(registers)
    decoded.width = _element_bytes(name)
    if name in ("tbb", "tbh"):
        # A table branch is timed like a load of two registers, one of which is pc.
        decoded.kind = LOAD_MANY
        decoded.extra = 2
        decoded.loaded = 1 << PC
    elif _word_count(registers) == 2 and "ex" not in name:  # The second register of STREX is its status.
        decoded.kind = LOAD_MANY if is_load else STORE_MANY
        decoded.extra = 2
        decoded.width = 2 * WORD_BYTES
        decoded.must_align = True
    else:
        decoded.kind = LOAD if is_load else STORE
        # Only a store of a core register with an immediate offset takes a single cycle.
        if is_load or decoded.index != NO_REGISTER or name == "vstr":
            decoded.extra = 1
        decoded.must_align = name.startswith("v")
    return decoded


def _describe_address(memory: Any, instruction: Any) -> Decoded:
    address = memory.mem
    is_post_indexed = instruction.writeback and not instruction.op_str.endswith("!")
    return Decoded(
        base=LITERAL if address.base == arm.ARM_REG_PC else CORE_REGISTERS[address.base],
        index=CORE_REGISTERS.get(address.index, NO_REGISTER),
        shift=memory.shift.value or address.lshift,  # Capstone reports the shift in either of these two fields.
        offset=0 if is_post_indexed else address.disp,
        addressing=_register_set([address.base, address.index]) & ~(1 << PC),
        computed=_register_set([address.base]) if instruction.writeback else 0,
    )


def _element_bytes(name: str) -> int:
    if name.endswith("b") or name.startswith("pl"):
        return 1
    if name.endswith("h"):
        return 2
    return WORD_BYTES
