"""The compiled hook that Unicorn calls before each instruction. It times, guards memory and watches for leaks.

It works out addresses from the registers: with a memory hook as well, Unicorn is slow and misreads IT blocks.
It never calls Python, where Ctrl-C would be lost. It pauses the emulator instead, and never inside an IT block.
"""

from collections.abc import Callable
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any

import numba

from codegen.run.emulator.code import NOP_SLOT, TALLY
from codegen.run.emulator.instructions import DECODED, DIVIDE, FLOW, ILLEGAL, IT, LITERAL, LOAD, STORE, STORE_MANY, TRAP
from codegen.run.emulator.jit import Record, at, call_c, compiled
from codegen.run.emulator.memory import REGION, STACK_REGION
from codegen.run.emulator.state import STATE, note, register, slot_of
from codegen.run.emulator.taint import TAINT, access, declassify, follow
from codegen.targets.riscv.model import step as rv32
from codegen.targets.thumb.model import step as m4

PAUSED, LOOPS, STRAYS, TRAPS, IS_ILLEGAL, OUT_OF_BOUNDS, WRITES_INPUT, MISALIGNED, BELOW_STACK = range(1, 10)
"""Why the emulator stops. `taint` has more."""


@compiled
def _region(s: Record, address: int, length: int) -> int:
    """The number of the region that holds all these bytes, or -1."""
    for number in range(s.region_count):
        region = at(s.regions, number, REGION)
        if region.start <= address and address + length <= region.end:
            return number
    return -1


@compiled
def _follow(s: Record, i: Record) -> int:
    if not s.follows:
        return 0
    return follow(at(s.taint, 0, TAINT), i, at(s.flows, s.slot, FLOW), not s.is_rv32 and m4.is_governed(s), True)


@compiled
def _settle(s: Record, reached: int) -> int:
    """Time the pending instruction, now that its successor is known."""
    i, tally = at(s.decoded, s.slot, DECODED), at(s.tally, s.slot, TALLY)
    taken = i.jumps != 0 and (reached != s.pending + i.size or not i.conditional)
    tally.runs += 1
    if i.sets_sp:
        sp = register(s, s.sp_number)
        tally.pushed, s.sp, s.lowest_sp = max(tally.pushed, s.sp - sp), sp, min(s.lowest_sp, sp)
    if not s.is_rv32:
        return m4.retire(s, i, tally, taken, reached)
    rv32.retire(s, i, tally, taken)
    return 0


@compiled
def _address(s: Record, i: Record, pc: int) -> int:
    base = m4.literal_base(i, pc) if i.base == LITERAL else register(s, i.base)
    return int(base + (register(s, i.index) << i.shift) + i.offset) & 0xFFFFFFFF


@compiled
def _access(s: Record, i: Record, address: int) -> int:
    number = _region(s, address, i.width)
    if number < 0:
        return OUT_OF_BOUNDS
    region = at(s.regions, number, REGION)
    note(s, 0 if region.secret_addresses else address)
    if i.kind in (STORE, STORE_MANY) and not region.writable:
        return WRITES_INPUT
    if number == STACK_REGION and address < s.sp and not i.sets_sp:
        return BELOW_STACK
    if i.must_align and address % 4:
        return MISALIGNED
    return access(at(s.taint, 0, TAINT), i, at(s.flows, s.slot, FLOW), region, address) if s.follows else 0


@compiled
def _declassify(s: Record) -> int:
    s.operand, length = register(s, s.argument_number), register(s, s.argument_number + 1)
    number = _region(s, s.operand, length)
    if number < 0:
        return OUT_OF_BOUNDS
    return declassify(at(s.taint, 0, TAINT), at(s.regions, number, REGION), s.operand, length)


@compiled
def _step(s: Record, pc: int) -> int:
    """Returns why the emulator must stop, or 0."""
    if pc == s.exit:
        return _settle(s, pc)
    slot = slot_of(s, pc)
    if slot == NOP_SLOT:
        return STRAYS
    i = at(s.decoded, slot, DECODED)
    if i.size == 0 or (s.instructions > s.pause_after and at(s.decoded, s.slot, DECODED).jumps):
        return PAUSED
    fault = _settle(s, pc) if s.instructions else 0
    if fault:
        return fault
    s.pending, s.slot = pc, slot
    s.instructions += 1
    note(s, pc)
    if s.instructions > s.limit:
        return LOOPS
    fault = (_declassify(s) if pc == s.declassify else 0) or _follow(s, i)
    if fault:
        return fault
    if i.kind >= LOAD:
        s.operand = _address(s, i, pc)
        return _access(s, i, s.operand)
    if i.kind == DIVIDE:
        s.operand = rv32.division(s, i) if s.is_rv32 else m4.division(s, i)
    elif i.kind == IT:
        s.last_it = pc
    return TRAPS if i.kind == TRAP else IS_ILLEGAL if i.kind == ILLEGAL else 0


@cache
def hook() -> Any:
    """A numba cfunc of (uc, pc, size, state)."""
    # numba's cache notices changes to this file alone, and to the variables that the function closes over.
    sources = [path.read_bytes() for path in sorted(Path(__file__).parents[2].rglob("*.py"))]
    fingerprint = int.from_bytes(sha256(b"".join(sources)).digest()[:7]) + 1

    def on_instruction(uc: Any, pc: int, size: int, state: Any) -> None:
        s = numba.carray(state, 1, STATE)[0]
        if fingerprint and not s.fault:
            s.fault = _step(s, pc)
        if s.fault:
            call_c(s.stop, s.uc, 0, 0)

    compile_: Callable[[Any], Any] = numba.cfunc("void(voidptr, int64, uint32, voidptr)", cache=True)
    return compile_(on_instruction)
