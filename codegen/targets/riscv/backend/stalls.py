"""What the scheduler knows of the pipeline: the instruction after a load waits a cycle if it uses its register."""

from collections.abc import Sequence
from itertools import pairwise

from codegen.backend.allocation.ops import Op

_HIGH_PRODUCT_CYCLES = 5
_FURTHEST_MOVE = 12


def _loads(op: Op) -> bool:
    return op.name in ("load", "restore")


def _waits(previous: Op, op: Op) -> bool:
    return _loads(previous) and (previous.outs[0] in op.args or (previous.outs == op.outs and not _loads(op)))


def _stalls(ops: Sequence[Op]) -> int:
    return sum(_waits(*pair) for pair in pairwise(ops))


def cycles(ops: Sequence[Op]) -> int:
    """Of straight-line code."""
    return sum(_HIGH_PRODUCT_CYCLES if op.name == "mulhu" else 1 for op in ops) + _stalls(ops)


def mend(ops: Sequence[Op]) -> list[Op]:
    """Fill the gap after each load that stalls, by moving one instruction as registers allow."""
    result = list(ops)
    for gap in range(1, len(result)):
        if _waits(result[gap - 1], result[gap]):
            _fill(result, gap)
    return result


def _fill(ops: list[Op], gap: int) -> None:
    for distance in range(1, _FURTHEST_MOVE):
        load, later, earlier = gap - 1, gap + distance, gap - 1 - distance
        for source, target in ((load, earlier), (earlier, load), (later, gap), (gap, later)):
            first, last = sorted((source, target))
            if first < 0 or last >= len(ops):
                continue
            crossed = ops[first:source] + ops[source + 1 : last + 1]
            if all(_commute(ops[source], other) for other in crossed):
                moved = [ops[source], *crossed] if target < source else [*crossed, ops[source]]
                before, after = ops[max(0, first - 1) : first], ops[last + 1 : last + 2]
                if _stalls([*before, *moved, *after]) < _stalls([*before, *ops[first : last + 1], *after]):
                    ops[first : last + 1] = moved
                    return


def _commute(one: Op, other: Op) -> bool:
    if any(out in (*other.outs, *other.args) for out in one.outs) or any(out in one.args for out in other.outs):
        return False
    if one.slot or other.slot:
        return one.slot != other.slot
    names = {one.name, other.name}
    apart = one.args[-1:] == other.args[-1:] and one.imm != other.imm
    return apart or names not in ({"store"}, {"load", "store"})
