"""What the pipeline needs to know of a Thumb-2 instruction."""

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

SP, LR, PC = 13, 14, 15
CORE = {arm.ARM_REG_R0 + n: n for n in range(13)} | {arm.ARM_REG_SP: SP, arm.ARM_REG_LR: LR, arm.ARM_REG_PC: PC}


def names(text: str, prefixes: str = "") -> frozenset[str]:
    return frozenset(prefix + name for name in text.split() for prefix in prefixes.split() or [""])


NO_RESULT = names("cmn cmp teq tst vcmp vcmpe")
LONG_SUMS = names("umaal umlal smlal smlalbb smlalbt smlaltb smlaltt smlald smlaldx smlsld smlsldx")
TWO_RESULTS = LONG_SUMS | names("smull umull")
FLOAT_SUMS = names("fma fms fnma fnms mla mls nmla nmls", "v")
_SLOW_FLOAT = {"vdiv": 13, "vsqrt": 13} | dict.fromkeys(FLOAT_SUMS, 2)


def disassemble(code: bytes, address: int) -> Iterator[Any]:
    """Capstone's instructions, up to the first bytes that are none."""
    # A new one each time: a disassembler remembers that it is inside an IT block.
    disassembler = capstone.Cs(capstone.CS_ARCH_ARM, capstone.CS_MODE_THUMB | capstone.CS_MODE_MCLASS)
    disassembler.detail = True
    yield from disassembler.disasm(code, address)


def _bits(registers: list[int]) -> int:
    return sum({1 << CORE[register] for register in registers if register in CORE})


def _words(registers: list[int]) -> int:
    return sum(2 if arm.ARM_REG_D0 <= register <= arm.ARM_REG_D31 else 1 for register in registers)


def describe(instruction: Any) -> Decoded:
    name = instruction.insn_name()
    registers = [operand.reg for operand in instruction.operands if operand.type == arm.ARM_OP_REG]
    memory = next((operand for operand in instruction.operands if operand.type == arm.ARM_OP_MEM), None)
    d = Decoded(size=instruction.size, kind=ALU)
    if name == "it":
        pattern = instruction.bytes[0] & 15
        d.kind, d.extra = IT, 5 - (pattern & -pattern).bit_length()
    elif name in ("b", "bl"):
        d.kind, d.early, d.conditional = BRANCH, True, instruction.cc != arm.ARM_CC_AL
        d.back = 0 if name == "bl" else max(0, instruction.address + d.size - instruction.operands[0].imm)
    elif name in ("cbz", "cbnz"):
        d.kind, d.conditional = BRANCH, True
    elif name in ("bx", "blx"):
        d.kind, d.index = BRANCH, CORE[registers[0]]
        d.early = d.index == LR
    elif name.removeprefix("v").startswith(("ldm", "stm", "push", "pop")):
        _describe_list(d, name, registers, instruction.writeback)
    elif memory is not None:
        _describe_access(d, name, registers, memory, instruction)
    elif name in ("udiv", "sdiv"):
        d.kind, d.computed, d.signed = DIVIDE, _bits(registers[:1]), name == "sdiv"
        d.base, d.index = CORE[registers[-2]], CORE[registers[-1]]
    elif instruction.mnemonic.startswith("nop"):
        d.kind = NOP
    else:
        pair = name == "vmov" and len(registers) > 2
        results = 2 if name in TWO_RESULTS or (pair and registers[0] in CORE) else 1
        d.computed = 0 if name in NO_RESULT or name in ("msr", "vmsr") else _bits(registers[:results])
        d.extra = 1 if pair else _SLOW_FLOAT.get(name, 0)
    d.calls = name in ("bl", "blx")
    written = d.computed | d.loaded
    d.jumps, d.sets_sp = d.kind == BRANCH or written >> PC, written >> SP & 1
    return d


def _describe_list(d: Decoded, name: str, registers: list[int], writeback: bool) -> None:
    on_stack, loads = name.endswith(("push", "pop")), "ld" in name or "pop" in name
    base, *listed = [arm.ARM_REG_SP, *registers] if on_stack else registers
    d.kind, d.extra, d.must_align = LOAD_MANY if loads else STORE_MANY, _words(listed), True
    d.base, d.addressing, d.width = CORE[base], _bits([base]), 4 * d.extra
    d.offset = -d.width if name.endswith(("db", "push")) else 0
    d.computed = d.addressing if on_stack or writeback else 0
    d.loaded = _bits(listed) if loads else 0


def _describe_access(d: Decoded, name: str, registers: list[int], memory: Any, instruction: Any) -> None:
    address, loads = memory.mem, not name.removeprefix("v").startswith("st")
    post_indexed = instruction.writeback and not instruction.op_str.endswith("!")
    d.base = LITERAL if address.base == arm.ARM_REG_PC else CORE[address.base]
    d.index = CORE.get(address.index, NO_REGISTER)
    d.shift, d.offset = memory.shift.value or address.lshift, 0 if post_indexed else address.disp
    d.addressing = _bits([address.base, address.index]) & ~(1 << PC)
    d.computed = _bits([address.base]) if instruction.writeback else 0
    d.loaded = _bits(registers) if loads else 0
    d.width = 1 if name.endswith("b") or name.startswith("pl") else 2 if name.endswith("h") else 4
    if name in ("tbb", "tbh"):
        d.kind, d.extra, d.loaded = LOAD_MANY, 2, 1 << PC
    elif _words(registers) == 2 and "ex" not in name:
        d.kind, d.extra, d.width, d.must_align = LOAD_MANY if loads else STORE_MANY, 2, 8, True
    else:
        d.kind, d.extra = LOAD if loads else STORE, loads or d.index != NO_REGISTER or name == "vstr"
        d.must_align = name.startswith("v")
