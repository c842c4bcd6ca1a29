"""This module is the scheduler's view of the CV32E40P's pipeline. It compares schedules, and removes stalls from them.

The instruction after a load stalls if it reads the loaded register, or if it overwrites that register and is no load.
"""

from collections.abc import Sequence
from itertools import pairwise

from codegen.backend.allocation.ops import Op

# These figures restate the cycle model in ../model/decode.py and ../model/pipeline.py, and must change when it does.
# They are not imported from there, because the model needs numba, which is slow to import.
_MULH_CYCLES = 5
_LOAD_USE_STALL_CYCLES = 1

_MAX_MOVE_DISTANCE = 11  # No op moves further than this, which keeps the time linear in the length of a block.


def _is_load(op: Op) -> bool:
    return op.name in ("load", "restore")


def _stalls_after(previous: Op, op: Op) -> bool:
    if not _is_load(previous):
        return False
    return previous.outs[0] in op.args or (previous.outs == op.outs and not _is_load(op))


def _stall_cycles(ops: Sequence[Op]) -> int:
    return sum(_LOAD_USE_STALL_CYCLES for previous, op in pairwise(ops) if _stalls_after(previous, op))


def cycles(ops: Sequence[Op]) -> int:
    """Return the cycles of straight-line code."""
    return sum(_MULH_CYCLES if op.name == "mulhu" else 1 for op in ops) + _stall_cycles(ops)


def reduce_stalls(ops: Sequence[Op]) -> list[Op]:
    """Separate each load from an op that stalls behind it, by moving one op where the registers allow it."""
    result = list(ops)
    for position in range(1, len(result)):
        if _stalls_after(result[position - 1], result[position]):
            _separate(result, load=position - 1, user=position)
    return result


def _separate(ops: list[Op], load: int, user: int) -> None:
    """Make the shortest move that helps: move the load up, another op between the two, or the user down."""
    for distance in range(1, _MAX_MOVE_DISTANCE + 1):
        earlier = load - distance
        later = user + distance
        for source, target in ((load, earlier), (earlier, load), (later, user), (user, later)):
            if _try_move(ops, source, target):
                return


def _try_move(ops: list[Op], source: int, target: int) -> bool:
    """Move the op at `source` to `target` if that is safe and leaves fewer stalls. Return whether it moved."""
    first, last = sorted((source, target))
    if first < 0 or last >= len(ops):
        return False
    crossed = ops[first:source] + ops[source + 1 : last + 1]
    if not all(_commute(ops[source], other) for other in crossed):
        return False
    moved = [ops[source], *crossed] if target < source else [*crossed, ops[source]]
    before = ops[max(0, first - 1) : first]
    after = ops[last + 1 : last + 2]
    if _stall_cycles([*before, *moved, *after]) >= _stall_cycles([*before, *ops[first : last + 1], *after]):
        return False
    ops[first : last + 1] = moved
    return True


def _commute(one: Op, other: Op) -> bool:
    """Return whether two neighbouring ops can swap without changing the result."""
    if one.has_register_hazard(other):
        return False
    if one.slot or other.slot:
        return one.slot != other.slot
    if {one.name, other.name} in ({"store"}, {"load", "store"}):
        # Two accesses are known to be disjoint only if they have the same base and different offsets.
        return one.args[-1] == other.args[-1] and one.imm != other.imm
    return True
