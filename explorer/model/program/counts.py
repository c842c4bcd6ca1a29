"""Counting the operations of a routine, without its callees and without unrolling it."""

from collections import Counter
from collections.abc import Sequence
from functools import cache, lru_cache

import numpy as np
from numpy.typing import NDArray

from explorer.model.program.code import Address, BlockTape
from explorer.model.program.operations import OPERATIONS, Instruction, Variable, without_dead_code
from explorer.model.program.passes import Pass
from explorer.model.program.routines import Loop, Routine, Sort, Step, Sweep
from explorer.model.program.segments import Shape, Style, segments, shape

_ON_WORDS = ("alu", "shift", "multiply", "select", "slide", "load", "store")
KINDS = (*_ON_WORDS, "carry", "turn", "loop", "call", "entry", "exchange", "layer")
"""Beside the operations on words: a delayed word carried round a loop, a turn of a loop, the start of a loop,
a call made, being called, and a comparator and a layer of a sorting network."""

Counts = NDArray[np.int64]
"""Three rows with a column for each of `KINDS`: how many run, how many stand in the code, and how many of those in
its largest loop. A routine with no loop and no call counts as a loop, since it is the body of its caller's."""


def count(routine: Routine, style: Style) -> Counts:
    run, written, loop = _steps(routine.steps, style)
    run, written = run + _one("entry"), written + _one("entry")
    if style is Style.INLINE:
        written = loop = run
    elif not (loop or routine.calls or routine.procedures):
        loop = written
    packed = b"".join(row.to_bytes(len(KINDS) * _FIELD_BYTES, "little") for row in (run, written, loop))
    return np.frombuffer(packed, f"<i{_FIELD_BYTES}").reshape(3, -1)


# The search counts thousands of routines, so below this line a row of counts is one int with a field for each kind.
_FIELD_BYTES = 8
_Rows = tuple[int, int, int]


@cache
def _one(kind: str) -> int:
    return 1 << 8 * _FIELD_BYTES * KINDS.index(kind)


def _total(row: int) -> int:
    return row % ((1 << 8 * _FIELD_BYTES) - 1)


def _sum(parts: Sequence[_Rows]) -> _Rows:
    run, written, loops = zip(*parts, (0, 0, 0))
    return sum(run), sum(written), max(loops, key=_total)


def _steps(steps: Sequence[Step], style: Style) -> _Rows:
    parts, inline = [], style is Style.INLINE
    for step in steps:
        if isinstance(step, Sweep):
            parts.append(_sweep(step.pass_, shape(step), style, step.unroll))
        elif isinstance(step, Sort):
            length, log = step.views[0].length, (step.views[0].length - 1).bit_length()
            network = _comparators(length) * _one("exchange") + log * (log + 1) // 2 * _one("layer")
            parts.append((network, _one("exchange"), 0))
        elif isinstance(step, Loop):
            body = _steps(step.body, style)
            parts.append((step.iterations * body[0], 0, 0) if inline else _repeated(body, step.iterations))
        elif not inline:
            parts.append((_one("call"), _one("call"), 0))
    return _sum(parts)


@cache
def _comparators(length: int) -> int:
    """Of Batcher's merge exchange, by Knuth's recurrence."""

    def merge(m: int, n: int) -> int:
        return m * n if m * n <= 1 else merge(-(-m // 2), -(-n // 2)) + merge(m // 2, n // 2) + (m + n - 1) // 2

    halves = -(-length // 2), length // 2
    return sum(map(_comparators, halves)) + merge(*halves) if length > 1 else 0


def _repeated(body: _Rows, iterations: int) -> _Rows:
    if iterations == 1:
        return body
    run, written = body[0] + _one("turn"), body[1] + _one("turn")
    return iterations * run + _one("loop"), written + _one("loop"), written


@lru_cache(maxsize=1 << 12)
def _sweep(pass_: Pass, shape: Shape, style: Style, unroll: int) -> _Rows:
    strides, setup = tuple([min(stride, 1) for _, _, stride in shape]), _counted(pass_.setup)
    parts = [(setup, setup, 0)]
    for _, steps, iterations, streams in segments(pass_, shape, style, unroll):
        body = _block(pass_, strides, streams, steps) + (iterations > 1) * len(pass_.delays) * _one("carry")
        parts.append(_repeated((body, body, 0), iterations))
    return _sum(parts)


@lru_cache(maxsize=1 << 14)
def _block(pass_: Pass, strides: tuple[int, ...], streams: tuple[int, ...], steps: int) -> int:
    tape, pointers = BlockTape(), [Variable(name, name) for name in pass_.streams]
    history = {key: tape.fresh() for key in pass_.delays}
    for step in range(steps):
        history = tape.step(pass_, {i: (Address(pointers[i], step * strides[i]), 1) for i in streams}, history)
    return _counted(without_dead_code(tape.instructions, history.values()))


def _counted(instructions: Sequence[Instruction]) -> int:
    ops = Counter(instruction.op for instruction in instructions)
    kinds = {op: operation.kind for op, operation in OPERATIONS.items()} | {"lookup": "load"}
    return sum(times * _one(kinds.get(op, op)) for op, times in ops.items())
