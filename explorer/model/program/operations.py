"""Operations on words, and straight-line sequences of them in which each value is defined once."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from explorer.model.problem import WORD, Limb

ZERO = 0
"""Values are numbered. This number stands for the constant zero, which needs no instruction."""


class Operation(NamedTuple):
    kind: str  # what it counts as
    meaning: (
        str  # a Python expression of the arguments {0}, {1}, ..., the constant {imm}, and the limb's {bits} and {ones}
    )
    results: int = 1  # two results are the low and the high word of the expression
    vanishes: bool = False  # its results are zero if any argument is
    carries: bool = False  # {1} is an earlier high word, which fills clear bits of the low one and has no other use


OPERATIONS = {
    "constant": Operation("alu", "{imm}"),
    "increment": Operation("alu", "{0} + 1 & {ones}"),
    "xor": Operation("alu", "{0} ^ {1}"),
    "or": Operation("alu", "{0} | {1}"),
    "and": Operation("alu", "{0} & {1}", vanishes=True),
    "not": Operation("alu", "{0} ^ {ones}"),
    "without": Operation("alu", "{0} & ~{1}"),
    "mask": Operation("alu", "{0} & {imm}", vanishes=True),
    "plus": Operation("alu", "{0} + {1} & {ones}"),
    "minus": Operation("alu", "{0} - {1} & {ones}"),
    "shl": Operation("shift", "{0} << {imm} & {ones}", vanishes=True),
    "shr": Operation("shift", "{0} >> {imm}", vanishes=True),
    "ror": Operation("shift", "({0} >> {imm} | {0} << {bits} - {imm}) & {ones}", vanishes=True),
    "spread": Operation("alu", "-({0} >> {imm} & 1) & {ones}", vanishes=True),
    "below": Operation("alu", "-({0} < {1}) & {ones}"),
    "mul": Operation("multiply", "{0} * {1}", results=2, vanishes=True),
    "mac": Operation("multiply", "({0} | {1} << {bits}) + {2} * {3}", results=2),
    "clmul": Operation("multiply", "lanes.clmul({0}, {1}, {imm}, {bits})", vanishes=True),
    "straddle": Operation("shift", "lanes.straddle({0}, {1}, {bits})"),
    "unzip": Operation("slide", "lanes.unzip({0}, {1}, {imm}, {bits})"),
    "select": Operation("select", "{0} if {2} else {1}"),  # {2} is all ones or zero, here and in the next
    "divert": Operation("select", "({0} << {bits} if {2} else {0}) + {1}", results=2, carries=True),
    "slide": Operation("slide", "({0} << {2}) + {1}", results=2, carries=True),
    "sink": Operation("slide", "{0} >> {1}"),  # {1} is a plain number below {bits}
    "amount": Operation("alu", "{0} % {bits}"),  # for `slide` alone, so a back end may give it another form
    "deal": Operation("slide", "{0}", vanishes=True),  # from a plain limb to a dealt one, and back
    "collect": Operation("slide", "{0}", vanishes=True),
    "count": Operation("alu", "{0} + {bits}"),  # for `unit` and itself alone, so a back end may give it another form
    "unit": Operation("slide", "1 << {1} - {0} if 0 <= {1} - {0} < {bits} else 0"),  # of x^{1}, the limb from bit {0}
}


class Variable(NamedTuple):
    """State that outlives a block of code: a word, or a pointer into `buffer`."""

    name: str
    buffer: str | None = None
    read_only: bool = False
    limb: Limb = WORD  # of a value


class Instruction(NamedTuple):
    """One of `OPERATIONS`, or an access to memory or to a variable.

    In a pass: `load`, `store` and `lookup` have the number of a stream in `imm`; `delay` gives its argument of
    `imm` steps ago; `copy` closes a recurrence. In lowered code: `load` and `store` go to `variable[imm]`, `lookup`
    to `variable[imm + argument]`, within `span` words; `get` reads `variable`. Addresses count words, whatever
    the `limb` that is accessed or computed on. Masks that choose, amounts and positions are words too.
    """

    op: str
    outs: tuple[int, ...]
    args: tuple[int, ...] = ()
    imm: int = 0
    variable: Variable | None = None
    span: int = 1
    limb: Limb = WORD

    @property
    def reach(self) -> range:
        return range(self.imm, self.imm + self.span)

    def may_overlap(self, other: Instruction) -> bool:
        """Whether two accesses to memory can touch the same word."""
        assert self.variable and other.variable
        if self.variable != other.variable:
            return self.variable.buffer == other.variable.buffer
        return self.imm < other.imm + other.span and other.imm < self.imm + self.span


class Tape:
    """Collects instructions. It computes nothing twice, and nothing that is known to be zero."""

    def __init__(self) -> None:
        self.instructions: list[Instruction] = []
        self.limb = WORD  # of the instructions to come
        self._values = ZERO
        self._known: dict[tuple[str, tuple[int, ...], int, Limb], tuple[int, ...]] = {}

    def fresh(self) -> int:
        self._values += 1
        return self._values

    def forget(self) -> None:
        """Compute everything anew from here on."""
        self._known.clear()

    def emit(self, op: str, args: tuple[int, ...], imm: int = 0) -> tuple[int, ...]:
        results = OPERATIONS[op].results if op in OPERATIONS else 1
        if op == "xor":
            args = min(args), max(args)
            if args[0] in (ZERO, args[1]):
                return (args[1] if args[0] == ZERO else ZERO,)
        elif op == "mac":
            if ZERO in args[2:]:
                return args[:2]
            if args[:2] == (ZERO, ZERO):
                return self.emit("mul", args[2:])
        elif ZERO in args and op in OPERATIONS and OPERATIONS[op].vanishes:
            return (ZERO,) * results
        if (key := (op, args, imm, self.limb)) not in self._known:
            self._known[key] = outs = (self.fresh(),) if results == 1 else (self.fresh(), self.fresh())
            self.instructions.append(Instruction(op, outs, args, imm, None, 1, self.limb))
        return self._known[key]


def without_dead_code(
    instructions: list[Instruction], wanted: Iterable[int], discarded: str | None = None
) -> list[Instruction]:
    """Keep what computes the `wanted` values or leaves its mark in memory, outside the buffer `discarded`."""
    live, kept = set(wanted), []
    overwritten: dict[Variable, set[int]] = defaultdict(set)  # offsets that a later store hits before any load
    reads: list[Instruction] = []  # of the discarded buffer
    for instruction in reversed(instructions):
        pointer = instruction.variable
        if instruction.op == "store" and pointer:
            unread = pointer.buffer == discarded and not any(map(instruction.may_overlap, reads))
            if unread or overwritten[pointer].issuperset(instruction.reach):
                continue
            overwritten[pointer].update(instruction.reach)
        elif live.isdisjoint(instruction.outs):
            continue
        elif pointer and instruction.op != "get":
            reads += [instruction] * (pointer.buffer == discarded)
            overwritten[pointer].difference_update(instruction.reach)
            for other, offsets in overwritten.items():
                if other.buffer == pointer.buffer and other != pointer:
                    offsets.clear()
        elif instruction.op in OPERATIONS and OPERATIONS[instruction.op].carries and instruction.outs[0] not in live:
            instruction = instruction._replace(args=(instruction.args[0], ZERO, instruction.args[2]))
        live.update(instruction.args)
        kept.append(instruction)
    return kept[::-1]
