"""Following secrets through registers, flags and memory, one instruction at a time. docs/security.md has the rules.

A register or a flag is secret as a whole, and memory byte by byte. A function here returns how a secret leaks, or 0.
"""

import numba
import numpy as np

from codegen.run.emulator.instructions import ALU, IT, NOP, STORE, STORE_MANY
from codegen.run.emulator.jit import Record, compiled, pointer

UNKNOWN, IN_BRANCH, IN_ADDRESS, IN_ALIGNMENT, IN_DIVISION, IN_CONDITION = range(16, 22)

TAINT = np.dtype([(name, np.int64) for name in ("secret", "condition", "pc", "arguments")])
"""Sets of places: those that hold a secret, the flags that the last IT tests, pc, and the first two arguments."""


@compiled
def _shadow(region: Record) -> np.typing.NDArray[np.uint8]:
    """1 for each secret byte."""
    shadow: np.typing.NDArray[np.uint8] = numba.carray(pointer(region.shadow), region.end - region.start, np.uint8)
    return shadow


@compiled
def _mark(secret: int, places: int, are_secret: bool) -> int:
    return secret | places if are_secret else secret & ~places


@compiled
def follow(t: Record, i: Record, f: Record, governed: bool, runs: bool) -> int:
    """All but the access to memory. An instruction that an IT governs comes here whether it runs or not."""
    if not f.known:
        return UNKNOWN
    before, written = t.secret, ~f.kept_in_it if governed else -1
    if governed and before & t.condition:
        if i.jumps:
            return IN_BRANCH
        if i.kind not in (ALU, NOP) or i.extra:
            return IN_CONDITION
        t.secret |= (f.targets | f.side_targets) & written
    elif runs:
        if before & f.timed:
            return IN_DIVISION
        if i.kind == IT:
            t.condition = f.tested
        after = _mark(before, f.targets & written, before & f.sources != 0)
        t.secret = _mark(after, f.side_targets & written, before & f.side_sources != 0)
    return IN_BRANCH if t.secret & t.pc else 0


@compiled
def access(t: Record, i: Record, f: Record, region: Record, address: int) -> int:
    """A load from a secret address gives a secret. A store to one may have changed any byte of its region."""
    shadow, at, width = _shadow(region), address - region.start, min(i.width, 4)
    stores, hidden = i.kind in (STORE, STORE_MANY), t.secret & i.addressing != 0
    if hidden and not region.secret_addresses:
        return IN_ADDRESS
    if hidden and address % width:
        return IN_ALIGNMENT
    if hidden and stores:
        if not region.all_secret:
            shadow[:], region.all_secret = 1, True
        return 0
    for registers in (f.moved, f.moved_next):
        while registers:
            register, is_secret = registers & -registers, hidden
            if stores:
                is_secret = t.secret & register != 0
                region.all_secret &= is_secret
                for byte in range(at, at + width):
                    shadow[byte] = is_secret
            else:
                for byte in range(at, at + width):
                    is_secret |= shadow[byte] != 0
                t.secret = _mark(t.secret, register, is_secret)
            registers, at = registers ^ register, at + width
    return IN_BRANCH if t.secret & t.pc else 0


@compiled
def declassify(t: Record, region: Record, address: int, length: int) -> int:
    if t.secret & t.arguments:
        return IN_ADDRESS
    _shadow(region)[address - region.start :][:length] = 0
    region.all_secret = False
    return 0
