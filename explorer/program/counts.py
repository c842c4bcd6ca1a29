"""Counting the operations of a routine, without its callees and without unrolling it."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from explorer.program.code import Address, BlockTape
from explorer.program.operations import OPERATIONS, Variable, without_dead_code
from explorer.program.passes import Pass
from explorer.program.routines import Call, Loop, Routine, Step
from explorer.program.stretches import Style, stretches

KINDS = ("alu", "shift", "multiply", "load", "store", "carry", "turn", "loop", "call", "entry")
"""Beside the operations on words: a delayed word carried round a loop, a turn of a loop, the start of a loop,
a call made, and being called."""

Counts = NDArray[np.int64]
"""Two rows with a column for each of `KINDS`: how many run, and how many stand in the code."""


def count(routine: Routine, style: Style) -> Counts:
    counts = _steps(routine.steps, style) + _one("entry")
    return counts[[0, 0]] if style is Style.INLINE else counts  # inline, all that runs is written out


def _steps(steps: Sequence[Step], style: Style) -> Counts:
    total = np.zeros((2, len(KINDS)), np.int64)
    overhead = int(style is not Style.INLINE)
    for step in steps:
        if isinstance(step, Call):
            total += overhead * _one("call")
        elif isinstance(step, Loop):
            total += _repeated(_steps(step.body, style), step.turns, overhead)
        else:
            strides = tuple(view.stride for view in step.views)
            for _, length, turns, streams in stretches(step, style):
                total += _stretch(step.pass_, strides, streams, length, turns)
    return total


def _repeated(body: Counts, turns: int, overhead: int = 1) -> Counts:
    if turns == 1:
        return body
    total = body + overhead * _one("turn")
    total[0] *= turns
    return total + overhead * _one("loop")


@lru_cache(maxsize=1 << 16)
def _stretch(pass_: Pass, strides: tuple[int, ...], streams: tuple[int, ...], steps: int, turns: int) -> Counts:
    carried = len(pass_.delays) if turns > 1 else 0
    return _repeated(_block(pass_, strides, streams, steps) + carried * _one("carry"), turns)


@lru_cache(maxsize=1 << 14)
def _block(pass_: Pass, strides: tuple[int, ...], streams: tuple[int, ...], steps: int) -> Counts:
    tape, pointers = BlockTape(), [Variable(name, name) for name in pass_.streams]
    history = {key: tape.fresh() for key in pass_.delays}
    for step in range(steps):
        history = tape.step(pass_, {i: (Address(pointers[i], step * strides[i]), 1) for i in streams}, history)
    kinds = [
        OPERATIONS[op].kind if op in OPERATIONS else "store" if op == "store" else "load"
        for op, *_ in without_dead_code(tape.instructions, history.values())
    ]
    return np.array([[kinds.count(kind) for kind in KINDS]] * 2)


@lru_cache
def _one(kind: str) -> Counts:
    return np.array([[kind == each for each in KINDS]] * 2, np.int64)
