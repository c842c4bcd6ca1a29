"""This module places the loads and stores of a block among its arithmetic, by a beam search over pipeline states.

The ops are split into three queues: loads, stores and arithmetic. Each queue keeps its order, so the search decides
only which queue supplies the next op. The progress of a partial schedule is then three counts, such as (2, 0, 5) for
two loads, no store and five arithmetic ops. These counts also fix which values are live.
"""

from collections.abc import Callable, Collection, Sequence
from heapq import nsmallest
from typing import NamedTuple

from codegen.backend.allocation.ops import Op

Advance = Callable[[int, Op, Op], tuple[int, int]]
"""A pipeline model takes its state, the previous op and the next op, and returns the added cycles and its new state."""

IDLE = -1
"""Every pipeline model is in this state before the first op of a block."""

_LOADS, _STORES, _ARITHMETIC = range(3)
_QUEUE_OF_ACCESS = {"load": _LOADS, "lookup": _LOADS, "restore": _LOADS, "store": _STORES, "save": _STORES}
_BEAM_WIDTH = 48  # The search keeps this many partial schedules, and its time grows in proportion.

_Progress = tuple[int, ...]
"""These are the numbers of ops that have been taken from each queue."""

_NO_PROGRESS = (0, 0, 0)


class _PartialSchedule(NamedTuple):
    cycles: int
    live_count: int
    pipeline_state: int
    progress: _Progress
    last_op: Op
    previous: "_PartialSchedule | None"

    def rank(self) -> tuple[int, int]:
        return self.cycles, self.live_count

    def ops(self) -> list[Op]:
        backwards = []
        schedule = self
        while schedule.previous:
            backwards.append(schedule.last_op)
            schedule = schedule.previous
        return backwards[::-1]


def interleave(ops: Sequence[Op], kept: Collection[int], registers: int, advance: Advance) -> list[Op] | None:
    """Return the fastest order found that needs no spill, or None if none is found. `kept` values outlive the block."""
    search = _Search(ops, kept, registers, advance)
    beam = [_PartialSchedule(0, search.live_on_entry, IDLE, _NO_PROGRESS, Op("move"), None)]
    for _ in ops:
        beam = nsmallest(_BEAM_WIDTH, search.extend(beam), key=_PartialSchedule.rank)
        if not beam:
            return None
    return beam[0].ops()


def interleave_spilled(ops: Sequence[Op], kept: Collection[int], registers: int, advance: Advance) -> list[Op]:
    """Interleave the ops that `spill` returns, and add to their `after` what the slots and tied arguments demand.

    `spill` saves each value as late as it can, which would leave the search no freedom. So each save first moves up
    to the last op that it depends on. If the search finds nothing, that order is returned.
    """
    hoisted: list[Op] = []
    for op in ops:
        if op.slot or op.tied:
            op.after += [earlier for earlier in hoisted if _conflicts(earlier, op)]
        position = len(hoisted)
        if op.name == "save":
            while position > 0 and not _depends_on(op, hoisted[position - 1]):
                position -= 1
        hoisted.insert(position, op)
    return interleave(hoisted, kept, registers, advance) or hoisted


class _Search:
    """The queues of a block, with the progress at which each op becomes ready and each value dies."""

    def __init__(self, ops: Sequence[Op], kept: Collection[int], registers: int, advance: Advance) -> None:
        self._registers = registers
        self._advance = advance
        self._queues: list[list[Op]] = [[], [], []]
        done_at: dict[Op, _Progress] = {}
        for op in ops:
            number = _queue_of(op)
            self._queues[number].append(op)
            done_at[op] = _with_count(_NO_PROGRESS, number, len(self._queues[number]))

        producers = {value: op for op in ops for value in op.outs}
        self._ready_at: dict[Op, _Progress] = {}
        self._dead_at: dict[int, _Progress] = {}
        for op in ops:
            dependencies = [*op.after, *(producers[arg] for arg in op.args if arg in producers)]
            self._ready_at[op] = _latest([done_at[dependency] for dependency in dependencies])
            for arg in op.args:
                if arg not in kept:
                    self._dead_at[arg] = _latest([done_at[op], self._dead_at.get(arg, _NO_PROGRESS)])

        used = {*self._dead_at, *kept}
        self._used_results = {op: len(used.intersection(op.outs)) for op in ops}
        self.live_on_entry = len(used - producers.keys())

    def extend(self, beam: Sequence[_PartialSchedule]) -> Collection[_PartialSchedule]:
        """Return the schedules that are one op longer. Where several have the same future, only the fastest stays."""
        fastest: dict[tuple[_Progress, int, Op], _PartialSchedule] = {}
        for schedule in beam:
            for number, queue in enumerate(self._queues):
                position = schedule.progress[number]
                if position == len(queue):
                    continue
                op = queue[position]
                if not _has_reached(schedule.progress, self._ready_at[op]):
                    continue
                progress = _with_count(schedule.progress, number, position + 1)
                live_count = schedule.live_count
                for arg in set(op.args):
                    if arg in self._dead_at and _has_reached(progress, self._dead_at[arg]):
                        live_count -= 1
                if live_count + len(op.outs) > self._registers:
                    continue
                live_count += self._used_results[op]
                added_cycles, state = self._advance(schedule.pipeline_state, schedule.last_op, op)
                cycles = schedule.cycles + added_cycles
                future = (progress, state, op)
                if future not in fastest or cycles < fastest[future].cycles:
                    fastest[future] = _PartialSchedule(cycles, live_count, state, progress, op, schedule)
        return fastest.values()


def _conflicts(earlier: Op, op: Op) -> bool:
    """Return whether both ops use the same slot, or `op` overwrites a value that the earlier op reads."""
    if op.slot:
        return earlier.slot == op.slot
    return any(arg in earlier.args for arg in op.args[: op.tied])


def _depends_on(op: Op, earlier: Op) -> bool:
    return earlier in op.after or any(arg in earlier.outs for arg in op.args)


def _queue_of(op: Op) -> int:
    if op.slot and not op.slot.on_stack:
        return _ARITHMETIC  # A move to or from a spare register does not use the bus.
    return _QUEUE_OF_ACCESS.get(op.name, _ARITHMETIC)


def _with_count(progress: _Progress, queue: int, count: int) -> _Progress:
    return (*progress[:queue], count, *progress[queue + 1 :])


def _latest(goals: Sequence[_Progress]) -> _Progress:
    """Return the least progress that reaches all the goals."""
    return tuple(map(max, zip(_NO_PROGRESS, *goals)))


def _has_reached(progress: _Progress, goal: _Progress) -> bool:
    return progress[0] >= goal[0] and progress[1] >= goal[1] and progress[2] >= goal[2]
