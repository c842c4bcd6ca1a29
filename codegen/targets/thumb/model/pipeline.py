"""The cycle model: a Cortex-M4 in an STM32L4R5 with no flash wait states. docs/figures.md states its rules.

Three things run side by side: a prefetch buffer of three words, the execute stage, and the data bus.
"""

import numpy as np

from codegen.run.emulator.instructions import ALU, DIVIDE, IT, LOAD, LOAD_MANY, NOP, STORE
from codegen.run.emulator.jit import Record, compiled
from codegen.targets.thumb.model.decode import LR

_AT_ENTRY = {
    "cycles": 0,
    "buffered": 2,  # halfwords in the prefetch buffer
    "in_flight": 1,  # whether a word is on its way there
    "blocked": 0,  # cycles for which no fetch can start
    "busy": 1,  # cycles that the instruction in the execute stage takes,
    "kind": NOP,  # and what `Decoded` says of it
    "computed": 0,
    "loaded": 0,
    "foldable": 0,  # whether an IT would cost nothing now
    "it_left": 0,  # instructions that an IT still governs
    "bus_free": 0,  # the first cycle in which the bus takes a new address
    "bank": 3,  # the bank that it addressed last
}
PIPELINE = np.dtype([(name, np.int64) for name in _AT_ENTRY])
PIPELINE_AT_ENTRY = tuple(_AT_ENTRY.values())


@compiled
def divide_cycles(dividend: int, divisor: int) -> int:
    """From the magnitudes of the operands."""
    if dividend == 0 or divisor == 0:
        return 2
    bits = int(np.log2(dividend)) - int(np.log2(divisor))
    return 3 if bits < 0 else 5 + bits // 4


@compiled
def _bank(address: int) -> int:
    """Flash, SRAM1, SRAM2, SRAM3 (with the stack and the arguments), peripherals."""
    return (address >= 0x20000000) + (address >= 0x20030000) + (address >= 0x20040000) + (address >= 0x40000000)


@compiled
def _access_cycles(p: Record, i: Record, address: int) -> int:
    """The bus takes a cycle to wake, or to change banks. A one-cycle store leaves that to the write buffer."""
    length, beats = 1 + i.extra, i.extra
    if i.kind < LOAD_MANY:
        beats = 1 if address % i.width == 0 else 3 if i.width == 4 and address % 2 else 2
        length += beats - 1
    queued = max(0, p.bus_free - p.cycles)
    wake = 1 if _bank(address) != p.bank or p.cycles > p.bus_free else 0
    p.bus_free, p.bank = p.cycles + queued + wake + beats, _bank(address)
    return int(length + queued + (wake if length > 1 else 0))


@compiled
def issue(p: Record, i: Record, size: int, taken: bool, target: int, operand: int) -> int:
    """Run the clock until `i` leaves the decode stage, and return the cycles that took.

    `operand` is the address of an access, or the cycles of a division. If `taken`, `i` jumps to `target`.
    """
    if i.kind == IT and p.foldable:
        p.buffered, p.foldable = p.buffered - 1, 0
        return 0
    halves, odd_target = size // 2, target >> 1 & 1
    chains = i.kind in (LOAD, STORE) and p.kind == LOAD and not i.addressing & p.loaded
    overlap = 1 if chains or (i.kind == NOP and p.kind in (LOAD, STORE)) else 0
    early = i.early != 0 and not (i.index == LR and (p.computed | p.loaded) >> LR & 1)
    waited, redirected, starts = 0, False, False
    while not starts:
        fetched = p.buffered >= halves or redirected
        starts = fetched and waited + 1 + overlap >= p.busy and (waited > 0 or not i.addressing & p.computed)
        used = (2 if p.buffered == 1 else p.buffered) + 2 * p.in_flight  # a lone halfword takes a word of room
        # Room that the decoder is about to free counts only behind one-cycle work.
        fetch = used <= 4 or (starts and (p.busy == 1 or waited >= p.busy) and used - halves <= 4)
        if p.blocked:
            p.blocked, fetch = p.blocked - 1, False
        if early and fetched and not redirected:  # if the branch is not taken, this fetch is lost
            redirected, fetch = True, taken
            if taken:
                p.buffered, p.in_flight = halves - odd_target, 0
        p.foldable = i.kind == ALU and halves == 1 and p.buffered > 1 and not (p.it_left or i.sets_sp or i.jumps)
        p.buffered, p.in_flight = p.buffered + 2 * p.in_flight, fetch
        waited += 1
    p.buffered -= halves
    p.cycles += waited
    if i.kind >= LOAD:
        p.busy = _access_cycles(p, i, operand)
    else:
        p.busy = operand if i.kind == DIVIDE else 1 if i.kind == IT else 1 + i.extra
    if taken and not early:
        p.buffered, p.in_flight, p.blocked = -odd_target, 0, p.busy if i.kind >= LOAD else 0
    p.kind, p.computed, p.loaded = i.kind, i.computed, i.loaded
    return waited
