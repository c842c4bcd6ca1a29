"""This module defines what the allocator works on: ops over numbered values, and the slots of spilled values."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple


class Slot(NamedTuple):
    """A word of storage outside the core registers.

    It is either on the stack or a spare register, such as an FP register of the Cortex-M4. A spare register is
    faster, but it does not survive a call.
    """

    on_stack: bool
    number: int


@dataclass(eq=False)
class Op:
    """One machine instruction, or a short sequence that is scheduled as one.

    `outs` and `args` hold the numbers of values until registers are assigned, and those of registers afterwards. The
    allocator itself creates `move`, `xor`, `save` (into `slot`) and `restore` (from `slot`). It also recognises `load`,
    `lookup` and `store`, whose last argument is the base address. All other names belong to the back end.
    """

    name: str
    outs: tuple[int, ...] = ()
    args: tuple[int, ...] = ()
    imm: int = 0
    detail: str = ""  # Only the back end reads this text, which may be the shift of an operand, for example.
    tied: int = 0  # The results overwrite this many leading arguments.
    anchor: bool = False  # Anchors keep their order, and `order` schedules the other ops around them.
    after: list[Op] = field(default_factory=list)  # These ops must come first, though no value links them to this one.
    slot: Slot | None = None

    def has_register_hazard(self, other: Op) -> bool:
        """Return whether one of two allocated ops writes a register that the other reads or writes."""
        for register in self.outs:
            if register in other.outs or register in other.args:
                return True
        return not set(other.outs).isdisjoint(self.args)


class Boundary(NamedTuple):
    """The value that each register and slot holds at the start of a block, or must hold at its end."""

    registers: dict[int, int]
    slots: dict[Slot, int]

    @property
    def values(self) -> set[int]:
        return {*self.registers.values(), *self.slots.values()}


@dataclass
class Frame:
    """The slots of one function: those that are in use now, and all that it has used so far."""

    spare_registers: int
    taken: set[Slot] = field(default_factory=set)
    ever_taken: set[Slot] = field(default_factory=set)

    def take(self, *, on_stack: bool = False) -> Slot:
        """Reserve and return the first free slot. Spare registers come first, unless the slot must be `on_stack`."""
        spare = [] if on_stack else [Slot(False, n) for n in range(self.spare_registers)]
        stack = [Slot(True, n) for n in range(len(self.taken) + 1)]
        slot = next(slot for slot in spare + stack if slot not in self.taken)
        self.taken.add(slot)
        self.ever_taken.add(slot)
        return slot

    def copy(self) -> Frame:
        return Frame(self.spare_registers, set(self.taken), set(self.ever_taken))

    def extent(self, *, on_stack: bool) -> int:
        """Return how many words of stack, or else how many spare registers, the function needs."""
        return max((slot.number + 1 for slot in self.ever_taken if slot.on_stack == on_stack), default=0)
