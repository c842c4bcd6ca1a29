"""The text of instructions. The assembler shortens what it can, since alignment costs nothing in straight-line code."""

from collections.abc import Iterator, Sequence

from codegen.backend.allocation.ops import Op
from codegen.targets.riscv.backend.select import REACH
from explorer.model.problem import WORD_BYTES

NAMES = (
    *("zero", "ra", "sp", "gp", "tp", "t0", "t1", "t2", "s0", "s1"),
    *(f"a{n}" for n in range(8)),
    *(f"s{n}" for n in range(2, 12)),
    *(f"t{n}" for n in range(3, 7)),
)
RA, A0 = NAMES.index("ra"), NAMES.index("a0")
REGISTERS = (*range(8, 32), 5, 6, 7, RA)
"""gp and tp are left alone: an interrupt handler may rely on them."""

FAR = NAMES.index("t0")
"""In a frame that is too large for an offset, it forms the addresses of slots."""

_STACK_STEP = REACH - 16
_WITH_IMMEDIATE = ("li", "addi", "andi", "slli", "srli", "srai")


def encode(ops: Sequence[Op]) -> Iterator[str]:
    for op in ops:
        names = [NAMES[register] for register in (*op.outs, *op.args)]
        access = "lw" if op.outs else "sw"
        if op.slot and (offset := WORD_BYTES * op.slot.number) < REACH:
            yield f"{access} {names[0]}, {offset}(sp)"
        elif op.slot:
            far = NAMES[FAR]
            yield from (f"li {far}, {offset}", f"add {far}, {far}, sp", f"{access} {names[0]}, 0({far})")
        elif op.name in ("load", "store"):
            yield f"{access} {names[0]}, {op.imm}({names[1]})"
        elif op.name == "lui":
            yield f"lui {names[0]}, {op.imm >> 12:#x}"
        else:
            operands = [*names, *[str(op.imm)] * (op.name in _WITH_IMMEDIATE)]
            yield f"{'mv' if op.name == 'move' else op.name} {', '.join(operands)}"


def add_to_sp(sign: int, size: int) -> list[str]:
    return [f"addi sp, sp, {sign * min(size - done, _STACK_STEP)}" for done in range(0, size, _STACK_STEP)]
