"""Placing the loads and stores of a hot block among its arithmetic, by a beam search over the pipeline's states.

Loads, stores and arithmetic are three lanes, and each keeps its order. So a partial schedule is three positions,
and they fix how many values are alive.
"""

from collections.abc import Callable, Collection, Sequence
from heapq import nsmallest
from typing import NamedTuple

from codegen.allocation.ops import Op

Advance = Callable[[int, Op, Op], tuple[int, int]]
"""From the pipeline's state, the op before and the next op: the cycles that this adds, and the new state."""

_LANES = {"load": 0, "lookup": 0, "store": 1}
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
        (own := lanes[_LANES.get(op.name, 2)]).append(op)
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


def _latest(all_positions: Sequence[Positions]) -> Positions:
    return tuple(map(max, zip((0, 0, 0), *all_positions)))


def _reached(done: Positions, goal: Positions) -> bool:
    return done[0] >= goal[0] and done[1] >= goal[1] and done[2] >= goal[2]
