"""Machine instructions over numbered values, and the places where values wait."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple


class Slot(NamedTuple):
    """A word outside the core registers."""

    on_stack: bool  # otherwise it is a spare register, which is faster but does not survive a call
    number: int


@dataclass(eq=False)
class Op:
    """One instruction. The allocator itself makes `move`, `save` (into `slot`) and `restore`.

    Once registers are assigned, `outs` and `args` hold their numbers.
    """

    name: str
    outs: tuple[int, ...] = ()
    args: tuple[int, ...] = ()
    imm: int = 0
    detail: str = ""  # for the back end alone
    tied: int = 0  # so many leading arguments are overwritten by the results
    anchor: bool = False  # anchors keep their order and pull in whatever they need
    after: list[Op] = field(default_factory=list)  # accesses to memory that must come first
    slot: Slot | None = None


class Boundary(NamedTuple):
    """Where values are at the start of a block, or must be at its end."""

    registers: dict[int, int]
    slots: dict[Slot, int]

    @property
    def values(self) -> set[int]:
        return {*self.registers.values(), *self.slots.values()}


@dataclass
class Frame:
    """Hands out the slots of one function."""

    spare_registers: int
    taken: set[Slot] = field(default_factory=set)
    ever_taken: set[Slot] = field(default_factory=set)

    def take(self, *, on_stack: bool = False) -> Slot:
        spare = [] if on_stack else [Slot(False, n) for n in range(self.spare_registers)]
        stack = [Slot(True, n) for n in range(len(self.taken) + 1)]
        slot = next(slot for slot in spare + stack if slot not in self.taken)
        self.taken.add(slot)
        self.ever_taken.add(slot)
        return slot

    def copy(self) -> Frame:
        return Frame(self.spare_registers, set(self.taken), set(self.ever_taken))

    def extent(self, *, on_stack: bool) -> int:
        return max((slot.number + 1 for slot in self.ever_taken if slot.on_stack == on_stack), default=0)
