"""The cycle model: a CV32E40P whose memory answers in one cycle. docs/rtl.md states its rules.

The stages are fetch, decode, execute and write-back. Times count from the cycle in which the last instruction left the
decode stage, and the fields describe that instruction.
"""

import numpy as np

from codegen.run.emulator.instructions import DIVIDE, LOAD, NOP
from codegen.run.emulator.jit import Record, compiled

_AT_ENTRY = {
    "arrives": 1,  # when its successor reaches the decode stage, if that lies within a word
    "straddling": 1,  # how much later it does so if it lies in two words
    "busy": 1,  # cycles in the execute stage
    "computed": 0,  # as `Decoded` has them
    "loaded": 0,
    "written_back": 0,  # the register that an earlier load writes in cycle 1
}
PIPELINE = np.dtype([(name, np.int64) for name in _AT_ENTRY])
PIPELINE_AT_ENTRY = tuple(_AT_ENTRY.values())
_FENCE_CYCLES = 4


@compiled
def divide_cycles(divisor: int, signed: bool) -> int:
    """The divider shifts the divisor to the top, and takes a step for each place that it has moved."""
    negative = signed and divisor >> 31 != 0
    rest, places = divisor ^ 0xFFFFFFFF if negative else divisor, 31 if negative else 32
    while rest:
        rest, places = rest >> 1, places - 1
    return 3 + places


@compiled
def issue(p: Record, i: Record, pc: int, taken: bool, operand: int) -> int:
    """The cycles from when `i` could have reached the decode stage until its successor could.

    `operand` is the address of an access, or the cycles of a division.
    """
    arrived = p.arrives + (p.straddling if i.size == 4 and pc % 4 else 0)
    leaves = max(arrived, p.busy + ((i.read | i.computed) & p.loaded != 0))
    arrives = 3 if taken else _FENCE_CYCLES if i.kind == NOP else 1
    straddling = 1 if arrives > 1 else 0
    if i.early:  # the fetch starts as soon as the register file has the target: nothing is forwarded to it
        written = p.busy + 2 if i.read & p.loaded else p.busy + 1 if i.read & p.computed else 0
        fetches = max(arrived, written, 2 if i.read & p.written_back else 0)
        leaves = max(leaves, fetches)
        relinks = 1 if i.read & i.computed else 0  # such a jalr waits again, unless its target displaces it at once
        arrives, straddling = (1, 1 + relinks) if fetches < leaves else (2 + relinks, 1)
    cycles = leaves - p.arrives + arrives
    p.written_back = p.loaded if leaves == p.busy else 0
    p.arrives, p.straddling, p.computed, p.loaded = arrives, straddling, i.computed, i.loaded
    p.busy = 1 + (operand % 4 + i.width > 4) if i.kind >= LOAD else operand if i.kind == DIVIDE else 1 + i.extra
    return int(cycles)
