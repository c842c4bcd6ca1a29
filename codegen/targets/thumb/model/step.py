"""The Cortex-M4's part of the hook."""

from codegen.run.emulator.code import NOP_SLOT, TALLY
from codegen.run.emulator.instructions import DECODED, FLOW, IT, NO_REGISTER
from codegen.run.emulator.jit import Record, at, compiled
from codegen.run.emulator.state import note, register, slot_of
from codegen.run.emulator.taint import TAINT, follow
from codegen.targets.thumb.model.pipeline import PIPELINE, divide_cycles, issue


@compiled
def is_governed(s: Record) -> bool:
    """Whether the next instruction lies in an IT block."""
    return bool(at(s.pipeline, 0, PIPELINE).it_left != 0)


@compiled
def literal_base(i: Record, pc: int) -> int:
    return pc + 4 if i.index != NO_REGISTER else (pc + 4) & ~3


@compiled
def _magnitude(s: Record, i: Record, number: int) -> int:
    value = register(s, number)
    return (1 << 32) - value if i.signed and value >> 31 else value


@compiled
def division(s: Record, i: Record) -> int:
    return divide_cycles(_magnitude(s, i, i.base), _magnitude(s, i, i.index))


@compiled
def retire(s: Record, i: Record, tally: Record, taken: bool, reached: int) -> int:
    """Time `i`, and then any instructions that an IT skipped, unseen. Returns how a secret leaks there, or 0."""
    p, nop, pc = at(s.pipeline, 0, PIPELINE), at(s.decoded, NOP_SLOT, DECODED), s.pending + i.size
    tally.cycles += issue(p, i, i.size, taken, reached, s.operand)
    p.it_left = i.extra if i.kind == IT else max(0, p.it_left - 1)
    while p.it_left and not taken and pc != reached:
        slot = slot_of(s, pc)
        skipped = at(s.decoded, slot, DECODED)
        leak = follow(at(s.taint, 0, TAINT), skipped, at(s.flows, slot, FLOW), True, False) if s.follows else 0
        if leak:
            s.pending = pc
            return leak
        at(s.tally, slot, TALLY).cycles += issue(p, nop, skipped.size, False, 0, 0)
        note(s, pc)
        pc, p.it_left = pc + skipped.size, p.it_left - 1
    if reached == s.exit:  # the count ends where the caller's next instruction would start
        tally.cycles += issue(p, nop, nop.size, False, 0, 0) - 1
    return 0
