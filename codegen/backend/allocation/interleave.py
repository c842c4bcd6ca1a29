"""Placing the loads and stores of a hot block among its arithmetic, by a beam search over the pipeline's states.

Loads, stores and arithmetic are three lanes, and each keeps its order. So a partial schedule is three positions,
and they fix how many values are alive.
"""

from collections.abc import Callable, Collection, Sequence
from heapq import nsmallest
from typing import NamedTuple

from codegen.backend.allocation.ops import Op

Advance = Callable[[int, Op, Op], tuple[int, int]]
"""From the pipeline's state, the op before and the next op: the cycles that this adds, and the new state."""

_LANES = {"load": 0, "lookup": 0, "restore": 0, "store": 1, "save": 1}
_ARITHMETIC = 2
_WIDTH = 48

Positions = tuple[int, ...]


class _Partial(NamedTuple):
    cycles: int
    alive: int
    state: int
    done: Positions
    last: Op
    before: "_Partial | None"


def interleave(ops: Sequence[Op], kept: Collection[int], registers: int, advance: Advance) -> list[Op] | None:
    """The fastest order found in which nothing is spilled, if there is one. `kept` values outlive the block."""
    lanes: list[list[Op]] = [[], [], []]
    through: dict[Op, Positions] = {}  # the least positions at which an op is done
    for op in ops:
        (own := lanes[_lane(op)]).append(op)
        through[op] = tuple(len(own) * (lane is own) for lane in lanes)
    maker = {value: op for op in ops for value in op.outs}
    ready = {op: _latest([through[o] for o in (*op.after, *(maker[a] for a in op.args if a in maker))]) for op in ops}
    dead: dict[int, Positions] = {}
    for op in ops:
        dead |= {arg: _latest([through[op], dead.get(arg, through[op])]) for arg in op.args if arg not in kept}

    beam = [_Partial(0, len({*dead, *kept} - maker.keys()), -1, (0, 0, 0), Op("move"), None)]
    for _ in ops:
        found: dict[tuple[Positions, int, Op], _Partial] = {}
        for partial in beam:
            for number, (lane, position) in enumerate(zip(lanes, partial.done)):
                if position == len(lane) or not _reached(partial.done, ready[op := lane[position]]):
                    continue
                done = (*partial.done[:number], position + 1, *partial.done[number + 1 :])
                alive = partial.alive - sum(arg in dead and _reached(done, dead[arg]) for arg in set(op.args))
                if alive + len(op.outs) <= registers:
                    alive += sum(value in dead or value in kept for value in op.outs)
                    added, state = advance(partial.state, partial.last, op)
                    new = _Partial(partial.cycles + added, alive, state, done, op, partial)
                    if new.cycles < found.setdefault((done, state, op), new).cycles:
                        found[done, state, op] = new
        if not (beam := nsmallest(_WIDTH, found.values(), key=lambda partial: partial[:2])):
            return None
    result, partial = [], beam[0]
    while partial.before:
        result.append(partial.last)
        partial = partial.before
    return result[::-1]


def interleave_spilled(ops: Sequence[Op], kept: Collection[int], registers: int, advance: Advance) -> list[Op]:
    """The same for what `spill` returns. That saves as late as it can, so first each save moves up to its value."""
    hoisted: list[Op] = []
    for op in ops:
        place = len(hoisted)
        if op.slot or op.tied:
            op.after += [other for other in hoisted if _conflict(other, op)]
        while op.name == "save" and place and not _needs(op, hoisted[place - 1]):
            place -= 1
        hoisted.insert(place, op)
    return interleave(hoisted, kept, registers, advance) or hoisted


def _conflict(earlier: Op, op: Op) -> bool:
    """Whether both use one slot, or `op` overwrites what the earlier one reads."""
    return earlier.slot == op.slot if op.slot else any(arg in earlier.args for arg in op.args[: op.tied])


def _needs(op: Op, earlier: Op) -> bool:
    return earlier in op.after or any(arg in earlier.outs for arg in op.args)


def _lane(op: Op) -> int:
    """A move to or from a spare register does not use the bus."""
    return _ARITHMETIC if op.slot and not op.slot.on_stack else _LANES.get(op.name, _ARITHMETIC)


def _latest(all_positions: Sequence[Positions]) -> Positions:
    return tuple(map(max, zip((0, 0, 0), *all_positions)))


def _reached(done: Positions, goal: Positions) -> bool:
    return done[0] >= goal[0] and done[1] >= goal[1] and done[2] >= goal[2]
