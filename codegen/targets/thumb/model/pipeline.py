"""This is the cycle model of a Cortex-M4 in an STM32L4R5 with no flash wait states. docs/figures.md states its rules.

Three things run side by side: a prefetch buffer of three words, the execute stage, and the data bus. In the functions
here, `p` is the state of the pipeline, a `PIPELINE` record, and `i` is a `Decoded` instruction.

The scheduler in ../backend/stalls.py restates the timing of loads and stores, and must change when that does.
"""

import numpy as np

from codegen.run.emulator.instructions import ALU, DIVIDE, IT, LOAD, LOAD_MANY, NOP, STORE
from codegen.run.emulator.jit import Record, compiled
from codegen.targets.thumb.model.decode import LR

# These are the banks of the chip's memory. The stack and the arguments of a call are in SRAM3.
_FLASH, _SRAM1, _SRAM2, _SRAM3, _PERIPHERALS = range(5)
_SRAM1_START = 0x20000000
_SRAM2_START = 0x20030000
_SRAM3_START = 0x20040000
_PERIPHERALS_START = 0x40000000

_BUFFER_HALFWORDS = 6
_FETCH_HALFWORDS = 2

_DIVIDE_CYCLES_IF_ZERO = 2
_DIVIDE_CYCLES_IF_DIVISOR_LONGER = 3
_DIVIDE_BASE_CYCLES = 5
_QUOTIENT_BITS_PER_CYCLE = 4

_STATE_AT_ENTRY = {
    "cycles": 0,
    "buffered": 2,  # The prefetch buffer holds this many halfwords.
    "in_flight": 1,  # This is 1 while a fetched word is on its way to the buffer.
    "blocked": 0,  # No fetch can start for this many cycles.
    "busy": 1,  # The instruction in the execute stage takes this many cycles.
    "kind": NOP,  # This field and the next two are copied from that instruction.
    "computed": 0,
    "loaded": 0,
    "foldable": 0,  # This is 1 if an IT instruction would now cost no cycle.
    "it_left": 0,  # An IT instruction still governs this many instructions.
    "bus_free": 0,  # This is the first cycle in which the data bus takes a new address.
    "bank": _SRAM3,  # The data bus addressed this bank last.
}
PIPELINE = np.dtype([(name, np.int64) for name in _STATE_AT_ENTRY])
PIPELINE_AT_ENTRY = tuple(_STATE_AT_ENTRY.values())


@compiled
def divide_cycles(dividend: int, divisor: int) -> int:
    """Return the cycles of a division, given the magnitudes of its operands."""
    if dividend == 0 or divisor == 0:
        return _DIVIDE_CYCLES_IF_ZERO
    length_difference = int(np.log2(dividend)) - int(np.log2(divisor))
    if length_difference < 0:
        return _DIVIDE_CYCLES_IF_DIVISOR_LONGER
    return _DIVIDE_BASE_CYCLES + length_difference // _QUOTIENT_BITS_PER_CYCLE


@compiled
def _bank(address: int) -> int:
    if address >= _PERIPHERALS_START:
        return _PERIPHERALS
    if address >= _SRAM3_START:
        return _SRAM3
    if address >= _SRAM2_START:
        return _SRAM2
    if address >= _SRAM1_START:
        return _SRAM1
    return _FLASH


@compiled
def _aligned_transfers(address: int, width: int) -> int:
    """Return the number of aligned transfers into which the bus splits an access of at most a word."""
    if address % width == 0:
        return 1
    if width == 4 and address % 2:
        return 3  # A word at an odd address becomes a byte, a halfword and a byte.
    return 2


@compiled
def _start_access(p: Record, i: Record, address: int) -> int:
    """Occupy the data bus with the access of `i`, and return the cycles that `i` spends in the execute stage."""
    duration = 1 + i.extra
    if i.kind < LOAD_MANY:
        transfers = _aligned_transfers(address, i.width)
        duration += transfers - 1
    else:
        transfers = i.extra
    bank = _bank(address)
    queued = max(0, p.bus_free - p.cycles)
    # The bus takes a cycle to wake after it was idle, or to change banks.
    wake = 1 if bank != p.bank or p.cycles > p.bus_free else 0
    p.bus_free = p.cycles + queued + wake + transfers
    p.bank = bank
    if duration > 1:  # A one-cycle store leaves the waking to the write buffer.
        duration += wake
    return int(queued + duration)


@compiled
def _overlaps_previous(p: Record, i: Record) -> bool:
    """Return whether `i` can start in the last cycle of the instruction in the execute stage."""
    if i.kind == NOP:
        return p.kind in (LOAD, STORE)
    return i.kind in (LOAD, STORE) and p.kind == LOAD and not i.addressing & p.loaded


@compiled
def _branches_early(p: Record, i: Record) -> bool:
    """Return whether `i` fetches its target from the decode stage. A return cannot if lr is just being written."""
    waits_for_lr = i.index == LR and (p.computed | p.loaded) & (1 << LR) != 0
    return i.early != 0 and not waits_for_lr


@compiled
def issue(p: Record, i: Record, size: int, taken: bool, target: int, operand: int) -> int:
    """Run the clock until `i`, which has `size` bytes, leaves the decode stage. Return the cycles that this took.

    `operand` is the address of an access, or the cycles of a division. If `taken` is true, `i` jumps to `target`.
    """
    if i.kind == IT and p.foldable:
        p.buffered -= 1
        p.foldable = 0
        return 0
    halfwords = size // 2
    # Whole words are fetched, so a jump into the middle of one wastes a halfword.
    wasted_at_target = (target >> 1) & 1
    overlap = 1 if _overlaps_previous(p, i) else 0
    early = _branches_early(p, i)
    waits_for_address = i.addressing & p.computed != 0

    waited = 0
    redirected = False
    starts = False
    while not starts:  # Each iteration is one cycle.
        is_fetched = p.buffered >= halfwords or redirected
        execute_stage_free = waited + 1 + overlap >= p.busy
        starts = is_fetched and execute_stage_free and (waited > 0 or not waits_for_address)

        # A lone halfword takes up a whole word of the buffer.
        occupied = _FETCH_HALFWORDS if p.buffered == 1 else p.buffered
        occupied += _FETCH_HALFWORDS * p.in_flight
        if starts and (p.busy == 1 or waited >= p.busy):
            # The room that `i` is about to free counts already, unless a longer instruction is still executing.
            occupied -= halfwords
        fetches = occupied + _FETCH_HALFWORDS <= _BUFFER_HALFWORDS
        if p.blocked:
            p.blocked -= 1
            fetches = False
        if early and is_fetched and not redirected:
            # This cycle's fetch goes to the target. If the branch is not taken, that fetch is lost.
            redirected = True
            fetches = taken
            if taken:
                p.buffered = halfwords - wasted_at_target
                p.in_flight = 0

        p.foldable = i.kind == ALU and halfwords == 1 and p.buffered > 1 and not (p.it_left or i.sets_sp or i.jumps)
        p.buffered += _FETCH_HALFWORDS * p.in_flight
        p.in_flight = 1 if fetches else 0
        waited += 1
    p.buffered -= halfwords
    p.cycles += waited

    is_access = i.kind >= LOAD
    if is_access:
        p.busy = _start_access(p, i, operand)
    elif i.kind == DIVIDE:
        p.busy = operand
    elif i.kind == IT:
        p.busy = 1
    else:
        p.busy = 1 + i.extra
    if taken and not early:
        # The buffer is flushed. A load into pc must finish before the target can be fetched.
        p.buffered = -wasted_at_target
        p.in_flight = 0
        p.blocked = p.busy if is_access else 0
    p.kind = i.kind
    p.computed = i.computed
    p.loaded = i.loaded
    return waited
