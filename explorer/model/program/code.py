"""Lowered code: blocks, loops and calls, with nothing left of rules or streams and nothing yet of a processor."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

from explorer.model.problem import WORD, Limb
from explorer.model.program.operations import ZERO, Instruction, Tape, Variable
from explorer.model.program.passes import Pass
from explorer.model.program.routines import ForeignCode


class Address(NamedTuple):
    pointer: Variable
    offset: int  # in words
    moved_by: int = ZERO  # so many more, by a value of the block that sets a pointer to this address

    def plus(self, words: int) -> Address:
        return Address(self.pointer, self.offset + words, self.moved_by)


@dataclass(eq=False)
class Block:
    """Straight-line code. After it, words and pointers take their new values, all at once."""

    instructions: list[Instruction]
    words: dict[Variable, int] = field(default_factory=dict)
    pointers: dict[Variable, Address] = field(default_factory=dict)
    notes: tuple[str, ...] = ()  # what it does, for the reader
    hot: bool = False  # it is worth a long search for a schedule
    prescheduled: bool = False  # as a pass may be

    @property
    def results(self) -> list[int]:
        """The values that outlive it."""
        return [*self.words.values(), *(address.moved_by for address in self.pointers.values() if address.moved_by)]


@dataclass(eq=False)
class Invoke:
    function: Function
    arguments: tuple[Address, ...]


@dataclass(eq=False)
class Repeat:
    iterations: int
    body: list[Statement]


Statement = Block | Invoke | Repeat


@dataclass(eq=False)
class Function:
    """In every body, blocks alternate with other statements, and begin and end it."""

    name: str
    description: str
    arguments: tuple[Variable, ...]  # at most four pointers
    body: list[Statement]  # none if it is written in C or assembly, and keeps the C calling convention
    foreign: ForeignCode | None = None

    @property
    def sorts(self) -> bool:
        return not (self.body or self.foreign)

    def with_callees(self) -> list[Function]:
        """Every function that a call of this one runs, each after its callees."""
        found: dict[Function, None] = {}

        def visit(function: Function) -> None:
            for statement in walk(function.body):
                if isinstance(statement, Invoke) and statement.function not in found:
                    visit(statement.function)
            found[function] = None

        visit(self)
        return list(found)


@cache
def sorter(limb: Limb) -> Function:
    """Its loops depend on its arguments, so it is no program: each reader of code brings its own."""
    name, arguments = "sort" + f"_{limb.bits}" * (limb != WORD), (Variable("begin", "x"), Variable("end", "x"))
    return Function(name, "Sort the words from begin up to end.", arguments, [])


SORT = sorter(WORD)


def walk(body: Sequence[Statement]) -> Iterator[Statement]:
    for statement in body:
        yield statement
        if isinstance(statement, Repeat):
            yield from walk(statement.body)


History = dict[tuple[int, int], int]
"""Maps (a value of a pass, d) to what it was d steps ago. What is missing was zero."""

Streams = Mapping[int, tuple[Address, int]]
"""The address and the length of each stream that is in range."""


class BlockTape(Tape):
    """A tape with memory: a limb that was loaded or stored before is not loaded again."""

    def __init__(self) -> None:
        super().__init__()
        self._memory: dict[Address, int] = {}

    def forget(self) -> None:
        """Also forget which stored words are zero, so that what follows does all that it was counted to do."""
        super().forget()
        for address in [address for address, value in self._memory.items() if value == ZERO]:
            (self._memory[address],) = self.emit("constant", ())

    def compute_on(self, limb: Limb) -> None:
        if limb.bits != self.limb.bits:
            self._memory.clear()
        self.limb = limb

    def access(self, op: str, address: Address, args: tuple[int, ...] = (), limbs: int = 1) -> int:
        value, span = self.fresh(), limbs * self.limb.words
        self.instructions.append(Instruction(op, (value,), args, address.offset, address.pointer, span, self.limb))
        return value

    def get(self, variable: Variable) -> int:
        self.instructions.append(Instruction("get", (value := self.fresh(),), variable=variable, limb=variable.limb))
        return value

    def load(self, address: Address) -> int:
        if address not in self._memory:
            self._memory[address] = self.access("load", address)
        return self._memory[address]

    def store(self, address: Address, value: int) -> None:
        pointer, span = address.pointer, self.limb.words
        for known in [a for a in self._memory if a.pointer.buffer == pointer.buffer]:
            if known.pointer is not pointer or 0 < abs(known.offset - address.offset) < span:
                del self._memory[known]
        self._memory[address] = value
        self.instructions.append(Instruction("store", (), (value,), address.offset, pointer, span, self.limb))

    def set_up(self, pass_: Pass, scalars: Mapping[int, Address], limb: Limb) -> History:
        """The set-up computes on words, and the steps after it on `limb`."""
        self.compute_on(WORD if pass_.setup else limb)
        values = self._replay(pass_.setup, {i: (address, 1) for i, address in scalars.items()}, {})
        self.compute_on(limb)
        return {(x, d): values[x] for x, d in pass_.delays if not d}

    def step(self, pass_: Pass, streams: Streams, history: History) -> History:
        values = self._replay(pass_.instructions, streams, history)
        return {(x, d): values[x] if d <= 1 else history.get((x, d - 1), ZERO) for x, d in pass_.delays}

    def _replay(self, instructions: Sequence[Instruction], streams: Streams, history: History) -> dict[int, int]:
        values = {ZERO: ZERO} | {x: value for (x, d), value in history.items() if not d}
        for op, outs, args, imm, *_ in instructions:
            if op == "delay":
                values[outs[0]] = history.get((args[0], imm), ZERO)
                continue
            operands = tuple([values[arg] for arg in args])
            if op == "load":
                values[outs[0]] = self.load(streams[imm][0]) if imm in streams else ZERO
            elif op == "lookup":
                address, length = streams[imm]
                fixed = operands == (ZERO,)
                values[outs[0]] = self.load(address) if fixed else self.access(op, address, operands, length)
            elif op == "store":
                if imm in streams:
                    self.store(streams[imm][0], operands[0])
            else:
                values.update(zip(outs, operands if op == "copy" else self.emit(op, operands, imm)))
        return values
