"""Fitting a block into the registers by Belady's rule: evict the value whose next use is furthest away."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from itertools import count

from codegen.backend.allocation.ops import Boundary, Frame, Op, Slot


def spill(
    ops: Sequence[Op], start: Boundary, end: Boundary, registers: int, frame: Frame, *, sparing: bool = False
) -> tuple[list[Op], dict[int, int]]:
    """Return the ops with saves and restores, and the value that each register must end with.

    A restored value gets a new number, so that every value stays in one register for all its life.
    If it is `sparing`, only values with several uses ahead get spare registers; the others go on the stack.
    """
    saves = [
        Op("save", args=(value,), slot=slot) for slot, value in end.slots.items() if start.slots.get(slot) != value
    ]
    last = Op("end", args=tuple(end.registers.values()))
    spiller = _Spiller([*ops, *saves, last], start, end, registers, frame, sparing)
    spiller.run()
    return spiller.result[:-1], dict(zip(end.registers, spiller.result[-1].args))


class _Spiller:
    def __init__(
        self, ops: list[Op], start: Boundary, end: Boundary, registers: int, frame: Frame, sparing: bool
    ) -> None:
        self.result: list[Op] = []
        self._ops, self._registers, self._frame, self._sparing = ops, registers, frame, sparing
        self._uses: dict[int, list[int]] = defaultdict(list)  # the next use comes last
        for time, op in reversed(list(enumerate(ops))):
            for arg in set(op.args):
                self._uses[arg].append(time)
        self._fresh = count(-1, -1)
        self._held = {value: value for value in start.registers.values() if self._uses[value]}  # and its number now
        self._saved = {value: slot for slot, value in start.slots.items()}
        self._content = dict(start.slots)
        self._destination = {value: slot for slot, value in end.slots.items()}
        self._temporary: set[Slot] = set()

    def run(self) -> None:
        copies: dict[Op, Op] = {}
        for op in self._ops:
            if op.slot and self._content.get(op.slot) == op.args[0]:  # an eviction has already put it there
                self._used(op.args)
                continue
            needed = set(op.args)
            if op.slot and (old := self._only_copy_in(op.slot)) is not None:
                needed.add(old)
            for value in sorted(needed - self._held.keys()):
                self._make_room(1, needed)
                self._held[value] = next(self._fresh)
                self.result.append(Op("restore", (self._held[value],), slot=self._saved[value]))
            args = [self._held[arg] for arg in op.args]
            survivors = [i for i, arg in enumerate(op.args[: op.tied]) if self._uses[arg][1:] or op.args.count(arg) > 1]
            self._make_room(len(survivors), needed)
            for i in survivors:
                self.result.append(Op("move", (copy := next(self._fresh),), (args[i],)))
                args[i] = copy
            self._used(op.args)
            self._make_room(len(op.outs), needed)
            if op.slot:
                self._overwrite(op.slot, op.args[0])
            after = [copies[earlier] for earlier in op.after if earlier in copies]
            copies[op] = Op(op.name, op.outs, tuple(args), op.imm, op.detail, op.tied, after=after, slot=op.slot)
            self.result.append(copies[op])
            self._held |= {value: value for value in op.outs if self._uses[value]}

    def _used(self, values: Collection[int]) -> None:
        for value in set(values):
            self._uses[value].pop()
            if not self._uses[value]:
                self._held.pop(value, None)
                if (slot := self._saved.pop(value, None)) and slot in self._temporary:
                    self._temporary.remove(slot)
                    self._frame.taken.remove(slot)
                    del self._content[slot]

    def _only_copy_in(self, slot: Slot) -> int | None:
        """The value that would be lost if the slot were overwritten."""
        value = self._content.get(slot)
        return value if value is not None and self._uses[value] and self._saved.get(value) == slot else None

    def _overwrite(self, slot: Slot, value: int) -> None:
        if (old := self._only_copy_in(slot)) is not None:
            del self._saved[old]
        self._content[slot] = value
        if self._uses[value]:
            self._saved.setdefault(value, slot)

    def _make_room(self, wanted: int, keep: Collection[int]) -> None:
        while len(self._held) + wanted > self._registers:
            victim = max((value for value in self._held if value not in keep), key=lambda value: self._uses[value][-1])
            number = self._held.pop(victim)
            if victim not in self._saved:
                slot = self._destination.get(victim)
                if slot is None or self._only_copy_in(slot) is not None:
                    slot = self._frame.take(on_stack=self._sparing and len(self._uses[victim]) == 1)
                    self._temporary.add(slot)
                self._overwrite(slot, victim)
                self.result.append(Op("save", args=(number,), slot=slot))
