"""Passes: straight-line word code that runs once for each step along some streams of words."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

from explorer.model.problem import WORD, Limb
from explorer.model.program.operations import ZERO, Instruction, Tape, without_dead_code


@dataclass(frozen=True, eq=False)
class Pass:
    """One step. All its loads see memory as it was before its stores.

    `setup` runs once, before the first step. The values that it leaves to the steps are delays with d = 0.
    It computes on words, and the steps on the limbs of the streams that they are given.
    """

    name: str
    streams: tuple[str, ...]
    instructions: tuple[Instruction, ...]
    stored: frozenset[int]  # the streams that are written
    delays: tuple[tuple[int, int], ...]  # what a step hands to the next: (value, d) is that value d steps ago
    setup: tuple[Instruction, ...]
    scalars: frozenset[int]  # the streams that `setup` loads a word from
    displaced: dict[int, int]  # the streams that are looked up at an index from `setup`, with that value
    prescheduled: bool  # its arithmetic is in the order that suits the registers, which a back end should keep


class Word(NamedTuple):
    """A symbolic word inside a pass."""

    recorder: Recorder
    value: int

    @property
    def bits(self) -> int:
        return self.recorder.limb.bits

    def __xor__(self, other: Word) -> Word:
        return self.recorder.apply("xor", self, other)[0]

    def __or__(self, other: Word) -> Word:
        return self.recorder.apply("or", self, other)[0]

    def __invert__(self) -> Word:
        return self.recorder.apply("not", self)[0]

    def __add__(self, other: Word) -> Word:  # type: ignore[override]
        return self.recorder.apply("plus", self, other)[0]

    def __sub__(self, other: Word) -> Word:
        return self.recorder.apply("minus", self, other)[0]

    def __and__(self, other: Word | int) -> Word:
        if isinstance(other, int):
            return self.recorder.apply("mask", self, imm=other)[0]
        return self.recorder.apply("and", self, other)[0]

    def __lshift__(self, bits: int) -> Word:
        return self.recorder.apply("shl", self, imm=bits)[0] if bits else self

    def __rshift__(self, bits: int) -> Word:
        return self.recorder.apply("shr", self, imm=bits)[0] if bits else self

    def rotated(self, bits: int) -> Word:
        """To the left."""
        return self.recorder.apply("ror", self, imm=-bits % self.bits)[0] if bits % self.bits else self

    def without(self, other: Word) -> Word:
        """self & ~other."""
        return self.recorder.apply("without", self, other)[0]

    def incremented(self) -> Word:
        return self.recorder.apply("increment", self)[0]

    def spread(self, bit: int) -> Word:
        """All ones if that bit is set, else zero."""
        return self.recorder.apply("spread", self, imm=bit)[0]

    def below(self, other: Word) -> Word:
        """All ones if it is less than the other, else zero."""
        return self.recorder.apply("below", self, other)[0]

    def as_amount(self, limb: Limb = WORD) -> Word:
        """Modulo the bits of a limb, as `slide` and `shift_up` take it. A dealt limb can also shift by them all."""
        return self.recorder.apply("amount", self)[0] if limb == WORD else self & limb.bits - 1


def delay(word: Word, steps: int) -> Word:
    """What `word` was so many steps ago; zero before the first step."""
    if not steps:
        return word
    source, already = word.recorder.delayed.get(word, (word, 0))
    (result,) = word.recorder.apply("delay", source, imm=already + steps)
    word.recorder.delayed[result] = source, already + steps
    return result


def mac(lo: Word, hi: Word, a: Word, b: Word) -> tuple[Word, ...]:
    """The low and the high word of the integer (hi, lo) + a * b."""
    return lo.recorder.apply("mac", lo, hi, a, b)


def clmul(x: Word, i: int, y: Word, j: int) -> Word:
    """In each lane, half i of x times half j of y. `explorer.program.lanes` defines this and the next two."""
    return x.recorder.apply("clmul", x, y, imm=i | j << 4)[0]


def straddle(x: Word, y: Word) -> Word:
    return x.recorder.apply("straddle", x, y)[0]


def unzip(x: Word, y: Word, first: int) -> Word:
    return x.recorder.apply("unzip", x, y, imm=first)[0]


def select(mask: Word, if_set: Word, if_clear: Word) -> Word:
    return mask.recorder.apply("select", if_set, if_clear, mask)[0]


def slide(word: Word, amount: Word) -> Word:
    """word << amount, for an amount that may be secret."""
    return word.recorder.apply("slide", word, word.recorder.zero, amount)[0]


def sink(word: Word, bits: Word) -> Word:
    """word >> bits, for a count that is below the word's width and may be secret."""
    return word.recorder.apply("sink", word, bits)[0]


def shift_up(word: Word, amount: Word) -> Word:
    """The same for a whole stream: what leaves a word enters the next. The amount is one for all steps."""
    return _carrying("slide", word, amount, 1)


def delay_if(mask: Word, word: Word, steps: int) -> Word:
    """select(mask, delay(word, steps), word), for a mask that is one for all steps."""
    return _carrying("divert", word, mask, steps)


def _carrying(op: str, word: Word, control: Word, steps: int) -> Word:
    def halves(high: Word) -> tuple[Word, ...]:
        return word.recorder.apply(op, word, delay(high, steps), control)

    return halves(word.recorder.recurrence(lambda high: halves(high)[1]))[0]


def as_comment(text: str) -> str:
    """On one line, and with nothing that C takes for the start or the end of a comment, or for a trigraph."""
    printable = "".join(character if character.isprintable() else " " for character in text)
    return re.sub(r"(?<=\*)(?=/)|(?<=/)(?=\*)|(?<=\?)(?=\?)", " ", " ".join(printable.split()))


class Recorder:
    """Records one pass. Each named stream is only loaded, only stored or only looked up in."""

    def __init__(self, limb: Limb = WORD) -> None:
        self.limb = limb  # for passes that depend on it
        self.zero = Word(self, ZERO)
        self.delayed: dict[Word, tuple[Word, int]] = {}
        self._tape = Tape()
        self._streams: dict[str, int] = {}
        self._setup = 0

    def begin_steps(self) -> None:
        """What was recorded so far runs only once. It loads the first word of a stream, and stores nothing."""
        self._setup = len(self._tape.instructions)

    def apply(self, op: str, *args: Word, imm: int = 0) -> tuple[Word, ...]:
        return tuple([Word(self, value) for value in self._tape.emit(op, tuple([arg.value for arg in args]), imm)])

    def constant(self, value: int) -> Word:
        return self.apply("constant", imm=value)[0] if value else self.zero

    def load(self, stream: str) -> Word:
        return self.apply("load", imm=self._number(stream))[0]

    def loads(self, stem: str, count: int) -> list[Word]:
        return [self.load(f"{stem}{i}") for i in range(count)]

    def lookup(self, table: str, index: Word) -> Word:
        """The index counts words. It is an address, so it must be public unless the rule's class says otherwise."""
        return self.apply("lookup", index, imm=self._number(table))[0]

    def store(self, stream: str, word: Word) -> None:
        self._tape.instructions.append(Instruction("store", (), (word.value,), self._number(stream)))

    def stores(self, stem: str, words: Iterable[Word], first: int = 0) -> None:
        for i, word in enumerate(words, first):
            self.store(f"{stem}{i}", word)

    def recurrence(self, define: Callable[[Word], Word]) -> Word:
        """The word q with q = define(q), where `define` uses q through `delay` alone."""
        q = Word(self, self._tape.fresh())
        self._tape.instructions.append(Instruction("copy", (q.value,), (define(q).value,)))
        return q

    def finish(self, name: str, *, laid_out: bool = False) -> Pass:
        used = [(source.value, steps) for source, steps in self.delayed.values() if source != self.zero]
        setup, step = self._tape.instructions[: self._setup], self._tape.instructions[self._setup :]
        held = {value for each in setup for value in each.outs} & {arg for each in step for arg in each.args}
        delays = {(value, d + 1) for value, steps in used for d in range(steps)} | {(value, 0) for value in held}
        return Pass(
            as_comment(name),
            tuple(self._streams),
            instructions=tuple(sorted(step, key=lambda instruction: instruction.op != "load")),
            stored=frozenset(each.imm for each in step if each.op == "store"),
            delays=tuple(sorted(delays)),
            setup=tuple(without_dead_code(setup, held)),
            scalars=frozenset(each.imm for each in setup if each.op == "load"),
            displaced={each.imm: each.args[0] for each in step if each.op == "lookup" and each.args[0] in held},
            prescheduled=laid_out,
        )

    def _number(self, stream: str) -> int:
        return self._streams.setdefault(stream, len(self._streams))
