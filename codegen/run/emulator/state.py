"""The record that the hook keeps between instructions, and the compiled functions that observers use to read it."""

import numpy as np

from codegen.run.emulator.code import NOP_SLOT, SLOT_BYTES, SPAN, TALLY
from codegen.run.emulator.instructions import DECODED, FLOW, NO_REGISTER
from codegen.run.emulator.jit import Record, at, call_c, compiled, integer_fields
from codegen.run.emulator.memory import REGION

MAX_REGISTERS = 32
"""Compiled code can read this many of a core's registers, which covers the integer ones."""

NO_REGION = -1

_PROGRESS = integer_fields(
    "pc",  # This is the address of the current instruction.
    "slot",  # This is the current instruction's index in the tables of `DecodedCode`.
    "address",  # The latest access to memory starts here.
    "it_left",  # An IT block still governs this many instructions, counting the current one.
    "last_it",  # This is the address of the latest IT instruction.
    "sp",
    "lowest_sp",
    "instructions",
    "cycles",
)
_STOPPING = integer_fields(
    "exit",  # The called function returns to this address.
    "limit",  # A call that runs more instructions than this fails.
    "pause_after",  # The hook pauses at the first jump after this many instructions.
    "fault",
    "stopped_by",  # This is the index of the observer whose fault it is, or `hook.THE_HOOK`.
)
_TABLE_ADDRESSES = integer_fields("decoded", "flows", "tally", "spans", "regions", "observer_states")
_TABLE_LENGTHS = integer_fields("span_count", "region_count")
_UNICORN = integer_fields(
    "uc",  # This and the next two are the addresses of the engine and of two of its C functions.
    "uc_reg_read",
    "uc_emu_stop",
    "register_value",  # Unicorn writes the value of a register here.
    "register_value_address",
    "sp_number",
)
CPU = np.dtype(
    [
        *_PROGRESS.descr,
        *_STOPPING.descr,
        *_TABLE_ADDRESSES.descr,
        *_TABLE_LENGTHS.descr,
        *_UNICORN.descr,
        ("register_ids", np.int64, MAX_REGISTERS),  # These are Unicorn's numbers, indexed by the core's.
    ]
)
"""This is the hook's view of the emulated processor. Observers may read the fields of `_PROGRESS`."""


@compiled
def register(cpu: Record, number: int) -> int:
    """Return the unsigned value of a register, or 0 for `NO_REGISTER`."""
    if number == NO_REGISTER:
        return 0
    call_c(cpu.uc_reg_read, cpu.uc, cpu.register_ids[number], cpu.register_value_address)
    return int(cpu.register_value)


@compiled
def slot_of(cpu: Record, pc: int) -> int:
    """Return the slot of the instruction at an address, or `NOP_SLOT` if the address is outside the code."""
    for number in range(cpu.span_count):
        span = at(cpu.spans, number, SPAN)
        if span.start <= pc < span.end:
            return int(span.slot + (pc - span.start) // SLOT_BYTES)
    return NOP_SLOT


@compiled
def find_region(cpu: Record, address: int, length: int) -> int:
    """Return the number of the region that holds all these bytes, or `NO_REGION`."""
    for number in range(cpu.region_count):
        region = at(cpu.regions, number, REGION)
        if region.start <= address and address + length <= region.end:
            return number
    return NO_REGION


@compiled
def decoded_in(cpu: Record, slot: int) -> Record:
    """Return the `Decoded` record in a slot."""
    return at(cpu.decoded, slot, DECODED)


@compiled
def current_flow(cpu: Record) -> Record:
    """Return the `Flow` record of the current instruction."""
    return at(cpu.flows, cpu.slot, FLOW)


@compiled
def charge(cpu: Record, cycles: int) -> None:
    """Add cycles to the call's count, and to the current instruction's share of the profile."""
    cpu.cycles += cycles
    at(cpu.tally, cpu.slot, TALLY).cycles += cycles
