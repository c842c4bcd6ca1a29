"""Counting the operations of a routine, which the search then prices.

The counts leave out the routine's subproblems and procedures. They come from the same loop segments as the lowered
code, but each distinct loop body is built only once, which is much faster than lowering.
"""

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

_WORD_KINDS = ("alu", "shift", "multiply", "select", "slide", "load", "store")
KINDS = (*_WORD_KINDS, "carry", "turn", "loop", "call", "entry", "exchange", "layer")
"""The kinds of operation that are counted. Price tables use these names as their keys.

Beside the operations on words, these are:

- `carry`: a word that one iteration of a loop hands to the next;
- `turn` and `loop`: one iteration of a loop, and the start of a loop;
- `call` and `entry`: making a call, and being called;
- `exchange` and `layer`: a comparator and a layer of a sorting network.
"""

Counts = NDArray[np.int64]
"""Three rows of counts, with a column for each of `KINDS`.

The first row counts the operations that run, the second those that stand in the code, and the third those that stand
in its largest loop. A routine with no loop and no call counts as one loop, since it is the body of its caller's.
"""

# The search counts thousands of routines. So inside this module a row is one int with a field for each kind, and
# adding or scaling rows is one operation on ints.
_FIELD_BYTES = 8
_FIELD_BITS = 8 * _FIELD_BYTES
_Rows = tuple[int, int, int]

_KIND_OF_OPERATION = {op: operation.kind for op, operation in OPERATIONS.items()} | {"lookup": "load"}


def count(routine: Routine, style: Style) -> Counts:
    """Return the counts of a routine in the given style."""
    executed, written, largest_loop = _count_steps(routine.steps, style)
    executed += _one("entry")
    written += _one("entry")
    if style is Style.INLINE:
        written = largest_loop = executed
    elif not (largest_loop or routine.calls or routine.procedures):
        largest_loop = written
    packed = b"".join(row.to_bytes(len(KINDS) * _FIELD_BYTES, "little") for row in (executed, written, largest_loop))
    return np.frombuffer(packed, f"<i{_FIELD_BYTES}").reshape(3, -1)


@cache
def _one(kind: str) -> int:
    """Return the row that counts one operation of a kind."""
    return 1 << (_FIELD_BITS * KINDS.index(kind))


def _total(row: int) -> int:
    """Return the sum of a row's fields. They are its digits in base B, and B is 1 modulo B - 1."""
    return row % ((1 << _FIELD_BITS) - 1)


def _in_sequence(parts: Sequence[_Rows]) -> _Rows:
    """Return the counts of pieces of code that run one after the other."""
    executed, written, loops = zip(*parts, (0, 0, 0))
    return sum(executed), sum(written), max(loops, key=_total)


def _repeated(body: _Rows, iterations: int) -> _Rows:
    """Return the counts of a loop around a body. A single iteration needs no loop."""
    if iterations == 1:
        return body
    executed = body[0] + _one("turn")
    written = body[1] + _one("turn")
    return iterations * executed + _one("loop"), written + _one("loop"), written


def _count_steps(steps: Sequence[Step], style: Style) -> _Rows:
    parts = []
    for step in steps:
        if isinstance(step, Sweep):
            parts.append(_count_sweep(step.pass_, shape(step), style, step.unroll))
        elif isinstance(step, Sort):
            parts.append(_count_sort(step.views[0].length))
        elif isinstance(step, Loop):
            body = _count_steps(step.body, style)
            if style is Style.INLINE:  # The loop is unrolled whole, and `count` fills in the other two rows.
                parts.append((step.iterations * body[0], 0, 0))
            else:
                parts.append(_repeated(body, step.iterations))
        elif style is not Style.INLINE:
            parts.append((_one("call"), _one("call"), 0))
    return _in_sequence(parts)


def _count_sort(length: int) -> _Rows:
    """Return the counts of Batcher's merge exchange on `length` words. Its code is counted as one comparator."""
    log_length = (length - 1).bit_length()
    layers = log_length * (log_length + 1) // 2
    return _comparators(length) * _one("exchange") + layers * _one("layer"), _one("exchange"), 0


@cache
def _comparators(length: int) -> int:
    """Return the number of comparators in Batcher's merge exchange, by Knuth's recurrence."""

    def merge(m: int, n: int) -> int:
        if m * n <= 1:
            return m * n
        return merge((m + 1) // 2, (n + 1) // 2) + merge(m // 2, n // 2) + (m + n - 1) // 2

    if length <= 1:
        return 0
    longer, shorter = (length + 1) // 2, length // 2
    return _comparators(longer) + _comparators(shorter) + merge(longer, shorter)


@lru_cache(maxsize=1 << 12)
def _count_sweep(pass_: Pass, shape: Shape, style: Style, unroll: int) -> _Rows:
    # It only matters whether a stream moves, and not how far. Dropping the distance lets more sweeps share a block.
    strides = tuple([min(stride, 1) for _, _, stride in shape])
    setup = _count_instructions(pass_.setup)
    parts = [(setup, setup, 0)]
    for _, steps, iterations, streams in segments(pass_, shape, style, unroll):
        body = _count_block(pass_, strides, streams, steps)
        if iterations > 1:
            body += len(pass_.delays) * _one("carry")
        parts.append(_repeated((body, body, 0), iterations))
    return _in_sequence(parts)


@lru_cache(maxsize=1 << 14)
def _count_block(pass_: Pass, strides: tuple[int, ...], streams: tuple[int, ...], steps: int) -> int:
    """Return the row for `steps` steps of a pass as straight-line code, with the given streams in range."""
    tape = BlockTape()
    pointers = [Variable(name, name) for name in pass_.streams]
    history = {key: tape.fresh() for key in pass_.delays}
    for step in range(steps):
        history = tape.step(pass_, {i: (Address(pointers[i], step * strides[i]), 1) for i in streams}, history)
    return _count_instructions(without_dead_code(tape.instructions, history.values()))


def _count_instructions(instructions: Sequence[Instruction]) -> int:
    ops = Counter(instruction.op for instruction in instructions)
    return sum(times * _one(_KIND_OF_OPERATION.get(op, op)) for op, times in ops.items())
