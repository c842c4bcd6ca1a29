"""What the scheduler knows of the pipeline, to compare schedules and to mend stalls after allocation.

An access to memory pays a cycle to wake the bus, and a load another to get its data; in an unbroken run both are
paid once. An address that the instruction just before computed costs a cycle too.
"""

from collections.abc import Sequence
from itertools import pairwise

from codegen.backend.allocation.ops import Op

_FURTHEST_HOIST = 24


def _reads_memory(op: Op) -> bool:
    return op.name in ("load", "lookup") or (op.name == "restore" and op.slot is not None and op.slot.on_stack)


def _uses_bus(op: Op) -> bool:
    return op.name in ("load", "lookup", "store") or (op.slot is not None and op.slot.on_stack)


def _waits_for_address(op: Op, previous: Op) -> bool:
    address = op.args[-1:] if op.name == "store" else op.args if op.name in ("load", "lookup") else ()
    return not set(address).isdisjoint(previous.outs)


def advance(bus: int, previous: Op, op: Op) -> tuple[int, int]:
    """The cycles that an op adds, and in how many the bus is free after it. It is asleep if that is below zero."""
    if not _uses_bus(op):
        return 1, max(-1, bus - 1)
    start = _waits_for_address(op, previous) - _reads_memory(previous)
    queued, wake = max(0, bus - start), start > bus
    length = queued + (2 + wake if _reads_memory(op) else 1)
    return start + length, queued + wake + 1 - length


def cycles(ops: Sequence[Op]) -> int:
    """An estimate for straight-line code of aligned instructions."""
    total, bus = 0, -1
    for previous, op in pairwise([Op("move"), *ops]):
        added, bus = advance(bus, previous, op)
        total += added
    return total


def mend(ops: Sequence[Op]) -> list[Op]:
    """Move each load up to the access before it, and each address away from its use, where registers allow."""
    result: list[Op] = []
    for op in ops:
        if len(result) > 1 and not _uses_bus(result[-1]) and _waits_for_address(op, result[-1]):
            address = result.pop()
            result.insert(_earliest(result, address, through_bus=True), address)
        place = _earliest(result, op, through_bus=False) if _reads_memory(op) else len(result)
        result.insert(place if place and _uses_bus(result[place - 1]) else len(result), op)
    return result


def _earliest(ops: Sequence[Op], op: Op, *, through_bus: bool) -> int:
    place = len(ops)
    while place > max(0, len(ops) - _FURTHEST_HOIST) and (through_bus or not _uses_bus(ops[place - 1])):
        other = ops[place - 1]
        if {*op.outs} & {*other.outs, *other.args} or {*op.args} & {*other.outs} or (op.slot and op.slot == other.slot):
            break
        place -= 1
    return place
