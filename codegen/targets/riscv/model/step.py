"""The CV32E40P's part of the hook."""

from codegen.run.emulator.jit import Record, at, compiled
from codegen.run.emulator.state import register
from codegen.targets.riscv.model.pipeline import PIPELINE, divide_cycles, issue


@compiled
def division(s: Record, i: Record) -> int:
    return divide_cycles(register(s, i.index), i.signed != 0)


@compiled
def retire(s: Record, i: Record, tally: Record, taken: bool) -> None:
    if i.conditional and i.offset == i.size:  # both ways lead to the same place, so only the condition tells
        sign = 0 if i.conditional & 2 else 1 << 31
        a, b = register(s, i.base) ^ sign, register(s, i.index) ^ sign
        taken = (a < b if i.conditional & 4 else a == b) != (i.conditional & 1 != 0)
    tally.cycles += issue(at(s.pipeline, 0, PIPELINE), i, s.pending, taken, s.operand)
