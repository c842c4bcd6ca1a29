"""The compiled hook that Unicorn calls before each instruction. It times, guards memory and digests the trace.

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

from codegen.runner.jit import Record, call_c, compiled, pointer
from codegen.runner.pipeline import PIPELINE, divide_cycles, issue
from codegen.runner.thumb import DECODED, DIVIDE, IT, LOAD, NO_REGISTER, PC, SP, STORE, STORE_MANY

PAUSED, LOOPS, STRAYS, OUT_OF_BOUNDS, WRITES_INPUT, MISALIGNED, BELOW_STACK = range(1, 8)
MAX_REGIONS = 16
STACK_REGION = 0

_FIELDS = (
    "uc read_register stop"  # addresses: Unicorn and two of its functions
    " register register_address"  # where a register is read to
    " pipeline decoded tally"  # addresses of arrays; the last two have an entry for each halfword of code
    " code_start code_end exit limit regions"
    " pause_after untraced"  # a count of instructions; a region whose addresses stay out of the trace
    " pending operand"  # the instruction that has run but is not timed yet, and its address or its division's cycles
    " instructions sp lowest_sp fault trace"
)
STATE = np.dtype(
    [(name, np.int64) for name in _FIELDS.split()]
    + [("register_ids", np.int64, 16)]
    + [(name, np.int64, MAX_REGIONS) for name in ("starts", "ends", "writable")]
)
TALLY = np.dtype([(name, np.int64) for name in ("runs", "cycles", "pushed")])
DECODED_BYTES, TALLY_BYTES = DECODED.itemsize, TALLY.itemsize


@compiled
def _register(s: Record, number: int) -> int:
    if number == NO_REGISTER:
        return 0
    call_c(s.read_register, s.uc, s.register_ids[number], s.register_address)
    return int(s.register)


@compiled
def _decoded(s: Record, pc: int) -> Record:
    """The entry at `code_end` is a NOP."""
    return numba.carray(pointer(s.decoded + (pc - s.code_start) // 2 * DECODED_BYTES), 1, DECODED)[0]


@compiled
def _tally(s: Record, pc: int) -> Record:
    return numba.carray(pointer(s.tally + (pc - s.code_start) // 2 * TALLY_BYTES), 1, TALLY)[0]


@compiled
def _note(s: Record, address: int) -> None:
    mixed = (s.trace ^ address) * 0x1E3779B97F4A7C15
    s.trace = mixed ^ mixed >> 29


@compiled
def _settle(s: Record, reached: int) -> None:
    """Time the pending instruction, now that its successor is known; then any that an IT skipped, unseen."""
    p, i, tally = numba.carray(pointer(s.pipeline), 1, PIPELINE)[0], _decoded(s, s.pending), _tally(s, s.pending)
    pc, nop = s.pending + i.size, _decoded(s, s.code_end)
    taken = i.jumps != 0 and (reached != pc or not i.conditional)
    tally.runs += 1
    tally.cycles += issue(p, i, i.size, taken, reached, s.operand)
    if i.sets_sp:
        sp = _register(s, SP)
        tally.pushed, s.sp, s.lowest_sp = max(tally.pushed, s.sp - sp), sp, min(s.lowest_sp, sp)
    p.it_left = i.extra if i.kind == IT else max(0, p.it_left - 1)
    while p.it_left and not taken and pc != reached:
        size = _decoded(s, pc).size
        _tally(s, pc).cycles += issue(p, nop, size, False, 0, 0)
        _note(s, pc)
        pc, p.it_left = pc + size, p.it_left - 1
    if reached == s.exit:  # the count ends where the caller's next instruction would start
        tally.cycles += issue(p, nop, nop.size, False, 0, 0) - 1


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
def _guard(s: Record, i: Record, address: int) -> int:
    for region in range(s.regions):
        if s.starts[region] <= address and address + i.width <= s.ends[region]:
            _note(s, 0 if region == s.untraced else address)
            if i.kind in (STORE, STORE_MANY) and not s.writable[region]:
                return WRITES_INPUT
            if region == STACK_REGION and address < s.sp and not i.sets_sp:
                return BELOW_STACK
            return MISALIGNED if i.must_align and address % 4 else 0
    return OUT_OF_BOUNDS


@compiled
def _step(s: Record, pc: int) -> int:
    """Returns why the emulator must stop, or 0."""
    if pc != s.exit and not s.code_start <= pc < s.code_end:
        return STRAYS
    due = s.instructions > s.pause_after and _decoded(s, s.pending).jumps
    if pc != s.exit and (due or _decoded(s, pc).size == 0):
        return PAUSED
    if s.pending:
        _settle(s, pc)
    if pc == s.exit:
        s.pending = 0
        return 0
    i, s.pending = _decoded(s, pc), pc
    s.instructions += 1
    _note(s, pc)
    if s.instructions > s.limit:
        return LOOPS
    if i.kind >= LOAD:
        s.operand = _address(s, i, pc)
        return _guard(s, i, s.operand)
    if i.kind == DIVIDE:
        s.operand = divide_cycles(_magnitude(s, i, i.base), _magnitude(s, i, i.index))
    return 0


@cache
def hook() -> Any:
    """A numba cfunc of (uc, pc, size, state)."""
    # numba's cache notices changes to this file alone, and to the variables that the function closes over.
    sources = [(files(__package__) / name).read_bytes() for name in ("jit.py", "pipeline.py", "thumb.py")]
    fingerprint = int.from_bytes(sha256(b"".join(sources)).digest()[:7]) + 1

    def on_instruction(uc: Any, pc: int, size: int, state: Any) -> None:
        s = numba.carray(state, 1, STATE)[0]
        if fingerprint and not s.fault:
            s.fault = _step(s, pc)
        if s.fault:
            call_c(s.stop, s.uc, 0, 0)

    compile_: Callable[[Any], Any] = numba.cfunc("void(voidptr, int64, uint32, voidptr)", cache=True)
    return compile_(on_instruction)
