"""The compiled hook that Unicorn calls before each instruction. It times, guards memory and watches for leaks.

It works out addresses from the registers: with a memory hook as well, Unicorn is slow and misreads IT blocks.
It never calls Python, where Ctrl-C would be lost. It pauses the emulator instead, and never inside an IT block.
"""

from collections.abc import Callable
from functools import cache
from hashlib import sha256
from importlib.resources import files
from typing import Any

import numba
import numpy as np

from codegen.runner.code import NOP_SLOT, SPAN, TALLY
from codegen.runner.flow import FLOW
from codegen.runner.jit import Record, at, call_c, compiled
from codegen.runner.memory import REGION, STACK_REGION
from codegen.runner.pipeline import PIPELINE, divide_cycles, issue
from codegen.runner.taint import TAINT, access, declassify, follow
from codegen.runner.thumb import DECODED, DIVIDE, IT, LOAD, NO_REGISTER, PC, SP, STORE, STORE_MANY

PAUSED, LOOPS, STRAYS, OUT_OF_BOUNDS, WRITES_INPUT, MISALIGNED, BELOW_STACK = range(1, 8)  # `taint` has more

_FIELDS = (
    "uc read_register stop"  # addresses: Unicorn and two of its functions
    " register register_address"  # where a register is read to
    " pipeline taint decoded flows tally spans regions"  # addresses of arrays
    " span_count region_count exit declassify limit"
    " pause_after follows"  # a count of instructions; whether there are secrets to follow
    " pending slot operand"  # the instruction that has run but is not timed yet; its address or its division's cycles
    " instructions sp lowest_sp last_it fault trace"
)
STATE = np.dtype([(name, np.int64) for name in _FIELDS.split()] + [("register_ids", np.int64, 16)])


@compiled
def _register(s: Record, number: int) -> int:
    if number == NO_REGISTER:
        return 0
    call_c(s.read_register, s.uc, s.register_ids[number], s.register_address)
    return int(s.register)


@compiled
def _slot(s: Record, pc: int) -> int:
    """`NOP_SLOT` outside the code."""
    for number in range(s.span_count):
        span = at(s.spans, number, SPAN)
        if span.start <= pc < span.end:
            return int(span.slot + (pc - span.start) // 2)
    return NOP_SLOT


@compiled
def _region(s: Record, address: int, length: int) -> int:
    """The number of the region that holds all these bytes, or -1."""
    for number in range(s.region_count):
        region = at(s.regions, number, REGION)
        if region.start <= address and address + length <= region.end:
            return number
    return -1


@compiled
def _note(s: Record, address: int) -> None:
    mixed = (s.trace ^ address) * 0x1E3779B97F4A7C15
    s.trace = mixed ^ mixed >> 29


@compiled
def _follow(s: Record, slot: int, runs: bool) -> int:
    if not s.follows:
        return 0
    governed = at(s.pipeline, 0, PIPELINE).it_left != 0
    return follow(at(s.taint, 0, TAINT), at(s.decoded, slot, DECODED), at(s.flows, slot, FLOW), governed, runs)


@compiled
def _settle(s: Record, reached: int) -> int:
    """Time the pending instruction, now that its successor is known; then any that an IT skipped, unseen."""
    p, i, tally = at(s.pipeline, 0, PIPELINE), at(s.decoded, s.slot, DECODED), at(s.tally, s.slot, TALLY)
    pc, nop = s.pending + i.size, at(s.decoded, NOP_SLOT, DECODED)
    taken = i.jumps != 0 and (reached != pc or not i.conditional)
    tally.runs += 1
    tally.cycles += issue(p, i, i.size, taken, reached, s.operand)
    if i.sets_sp:
        sp = _register(s, SP)
        tally.pushed, s.sp, s.lowest_sp = max(tally.pushed, s.sp - sp), sp, min(s.lowest_sp, sp)
    p.it_left = i.extra if i.kind == IT else max(0, p.it_left - 1)
    while p.it_left and not taken and pc != reached:
        slot = _slot(s, pc)
        leak = _follow(s, slot, False)
        if leak:
            s.pending = pc
            return leak
        size = at(s.decoded, slot, DECODED).size
        at(s.tally, slot, TALLY).cycles += issue(p, nop, size, False, 0, 0)
        _note(s, pc)
        pc, p.it_left = pc + size, p.it_left - 1
    if reached == s.exit:  # the count ends where the caller's next instruction would start
        tally.cycles += issue(p, nop, nop.size, False, 0, 0) - 1
    return 0


@compiled
def _address(s: Record, i: Record, pc: int) -> int:
    literal = pc + 4 if i.index != NO_REGISTER else (pc + 4) & ~3
    base = literal if i.base == PC else _register(s, i.base)
    return int(base + (_register(s, i.index) << i.shift) + i.offset) & 0xFFFFFFFF


@compiled
def _magnitude(s: Record, i: Record, number: int) -> int:
    value = _register(s, number)
    return (1 << 32) - value if i.signed and value >> 31 else value


@compiled
def _access(s: Record, i: Record, address: int) -> int:
    number = _region(s, address, i.width)
    if number < 0:
        return OUT_OF_BOUNDS
    region = at(s.regions, number, REGION)
    _note(s, 0 if region.secret_addresses else address)
    if i.kind in (STORE, STORE_MANY) and not region.writable:
        return WRITES_INPUT
    if number == STACK_REGION and address < s.sp and not i.sets_sp:
        return BELOW_STACK
    if i.must_align and address % 4:
        return MISALIGNED
    return access(at(s.taint, 0, TAINT), i, at(s.flows, s.slot, FLOW), region, address) if s.follows else 0


@compiled
def _declassify(s: Record) -> int:
    s.operand, length = _register(s, 0), _register(s, 1)
    number = _region(s, s.operand, length)
    if number < 0:
        return OUT_OF_BOUNDS
    return declassify(at(s.taint, 0, TAINT), at(s.regions, number, REGION), s.operand, length)


@compiled
def _step(s: Record, pc: int) -> int:
    """Returns why the emulator must stop, or 0."""
    if pc == s.exit:
        return _settle(s, pc)
    slot = _slot(s, pc)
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
    _note(s, pc)
    if s.instructions > s.limit:
        return LOOPS
    fault = (_declassify(s) if pc == s.declassify else 0) or _follow(s, slot, True)
    if fault:
        return fault
    if i.kind >= LOAD:
        s.operand = _address(s, i, pc)
        return _access(s, i, s.operand)
    if i.kind == DIVIDE:
        s.operand = divide_cycles(_magnitude(s, i, i.base), _magnitude(s, i, i.index))
    elif i.kind == IT:
        s.last_it = pc
    return 0


@cache
def hook() -> Any:
    """A numba cfunc of (uc, pc, size, state)."""
    # numba's cache notices changes to this file alone, and to the variables that the function closes over.
    modules = ("code", "flow", "jit", "memory", "pipeline", "taint", "thumb")
    sources = [(files(__package__) / f"{module}.py").read_bytes() for module in modules]
    fingerprint = int.from_bytes(sha256(b"".join(sources)).digest()[:7]) + 1

    def on_instruction(uc: Any, pc: int, size: int, state: Any) -> None:
        s = numba.carray(state, 1, STATE)[0]
        if fingerprint and not s.fault:
            s.fault = _step(s, pc)
        if s.fault:
            call_c(s.stop, s.uc, 0, 0)

    compile_: Callable[[Any], Any] = numba.cfunc("void(voidptr, int64, uint32, voidptr)", cache=True)
    return compile_(on_instruction)
