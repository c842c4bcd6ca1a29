"""What the hook keeps between instructions, and the compiled functions that every core's timing needs."""

import numpy as np

from codegen.run.emulator.code import NOP_SLOT, SPAN
from codegen.run.emulator.instructions import NO_REGISTER
from codegen.run.emulator.jit import Record, at, call_c, compiled

_FIELDS = (
    "uc read_register stop"  # addresses: Unicorn and two of its functions
    " register register_address"  # where a register is read to
    " pipeline taint decoded flows tally spans regions"  # addresses of arrays
    " is_rv32 sp_number argument_number"  # of the core; the last is the register of the first argument
    " span_count region_count exit declassify limit"
    " pause_after follows"  # a count of instructions; whether there are secrets to follow
    " pending slot operand"  # the instruction that has run but is not timed yet; its address or its division's cycles
    " instructions sp lowest_sp last_it fault trace"
)
REGISTERS = 32
STATE = np.dtype([(name, np.int64) for name in _FIELDS.split()] + [("register_ids", np.int64, REGISTERS)])


@compiled
def register(s: Record, number: int) -> int:
    if number == NO_REGISTER:
        return 0
    call_c(s.read_register, s.uc, s.register_ids[number], s.register_address)
    return int(s.register)


@compiled
def slot_of(s: Record, pc: int) -> int:
    """`NOP_SLOT` outside the code."""
    for number in range(s.span_count):
        span = at(s.spans, number, SPAN)
        if span.start <= pc < span.end:
            return int(span.slot + (pc - span.start) // 2)
    return NOP_SLOT


@compiled
def note(s: Record, address: int) -> None:
    """Add it to the trace."""
    mixed = (s.trace ^ address) * 0x1E3779B97F4A7C15
    s.trace = mixed ^ mixed >> 29
