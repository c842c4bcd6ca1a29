"""Passes: straight-line code on words that runs once for each step along some streams of words.

A pass is the body of a loop, without the loop. At step i it loads word i of some streams and stores word i of others.
It sees earlier steps only through `delay`. A stream reads as zero outside its range and ignores writes there, so a
pass needs no code for its first and last steps.

A `Recorder` records a pass while ordinary Python code computes on its symbolic words. This pass multiplies a long
polynomial by x. Each word moves up by one bit, and takes in the top bit of the word before it:

>>> p = Recorder()
>>> word = p.load("f")
>>> p.store("g", (word << 1) ^ delay(word >> 31, 1))
>>> times_x = p.finish("multiply by x")
>>> times_x.streams
('f', 'g')
>>> [instruction.op for instruction in times_x.instructions]
['load', 'shl', 'shr', 'delay', 'xor', 'store']

The result of `shr` is value number 3. The next step needs it, as the value of one step ago:

>>> times_x.delays
((3, 1),)

`Builder.sweep` runs a pass over buffers, and `explorer.model.lower` shows the loop that this one becomes.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

from explorer.model.problem import WORD, Limb
from explorer.model.program.operations import ZERO, Instruction, Tape, without_dead_code


@dataclass(frozen=True, eq=False)
class Pass:
    """The code of one step. All its loads see memory as it was before its stores.

    `setup` runs once, before the first step. It computes on words, whereas the steps compute on the limbs of the views
    that they are given. The fields refer to a stream by its index in `streams`.

    `delays` lists what a step hands to the next: (value, d) stands for what that value was d steps ago. A value that
    `setup` leaves to the steps is listed with d = 0.
    """

    name: str
    streams: tuple[str, ...]
    instructions: tuple[Instruction, ...]
    stored: frozenset[int]  # The steps write these streams.
    delays: tuple[tuple[int, int], ...]
    setup: tuple[Instruction, ...]
    scalars: frozenset[int]  # `setup` loads one word from each of these streams.
    displaced: dict[int, int]  # This maps a stream to the value from `setup` at which the steps look it up.
    prescheduled: bool  # The arithmetic is already in an order that suits the registers, which a back end should keep.


class Word(NamedTuple):
    """A symbolic word inside a pass. Its operators record instructions.

    >>> p = Recorder()
    >>> x: Word = p.load("x")
    >>> p.store("y", x << 8 | x >> 24)
    >>> [instruction.op for instruction in p.finish("rotate each word").instructions]
    ['load', 'shl', 'shr', 'or', 'store']
    """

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
        """Return the word rotated to the left by `bits`."""
        return self.recorder.apply("ror", self, imm=-bits % self.bits)[0] if bits % self.bits else self

    def without(self, other: Word) -> Word:
        """Return self & ~other, as one operation."""
        return self.recorder.apply("without", self, other)[0]

    def incremented(self) -> Word:
        return self.recorder.apply("increment", self)[0]

    def spread(self, bit: int) -> Word:
        """Return all ones if the given bit of the word is set, and otherwise zero."""
        return self.recorder.apply("spread", self, imm=bit)[0]

    def below(self, other: Word) -> Word:
        """Return all ones if the word is less than `other` as an unsigned number, and otherwise zero."""
        return self.recorder.apply("below", self, other)[0]

    def as_amount(self, limb: Limb = WORD) -> Word:
        """Return the word modulo the width of `limb`, as the shift amount that `slide` and `shift_up` take.

        A bit-interleaved limb can also be shifted by its whole width.
        """
        if limb == WORD:
            return self.recorder.apply("amount", self)[0]
        return self & (limb.bits - 1)


def delay(word: Word, steps: int) -> Word:
    """Return the value that `word` had `steps` steps ago, which is zero before the first step.

    A delay of one step is a product by W = x^32. So this pass multiplies an array by 1 + W:

    >>> p = Recorder()
    >>> x = p.load("x")
    >>> p.store("y", x ^ delay(x, 1))
    >>> [instruction.op for instruction in p.finish("multiply by 1 + W").instructions]
    ['load', 'delay', 'xor', 'store']
    """
    if not steps:
        return word
    # A delay of a delay becomes one longer delay, so that both share the words that are carried between steps.
    source, earlier_steps = word.recorder.delayed.get(word, (word, 0))
    (result,) = word.recorder.apply("delay", source, imm=earlier_steps + steps)
    word.recorder.delayed[result] = source, earlier_steps + steps
    return result


def mac(lo: Word, hi: Word, a: Word, b: Word) -> tuple[Word, ...]:
    """Return the low and the high word of the integer (hi, lo) + a * b.

    >>> p = Recorder()
    >>> p.stores("c", mac(p.zero, p.zero, p.load("a"), p.load("b")))
    >>> p.finish("multiply as integers").streams
    ('a', 'b', 'c0', 'c1')
    """
    return lo.recorder.apply("mac", lo, hi, a, b)


def clmul(x: Word, i: int, y: Word, j: int) -> Word:
    """Return, in each 128-bit lane, the carry-less product of half i of x and half j of y."""
    return x.recorder.apply("clmul", x, y, imm=i | j << 4)[0]


def straddle(x: Word, y: Word) -> Word:
    """Return, in each 128-bit lane, the high half of x with the low half of y above it."""
    return x.recorder.apply("straddle", x, y)[0]


def unzip(x: Word, y: Word, first: int) -> Word:
    """Return every other 128-bit lane of x and then of y, beginning with lane `first`, which is 0 or 1."""
    return x.recorder.apply("unzip", x, y, imm=first)[0]


def select(mask: Word, if_set: Word, if_clear: Word) -> Word:
    """Return `if_set` if the mask is all ones and `if_clear` if it is zero, without a branch."""
    return mask.recorder.apply("select", if_set, if_clear, mask)[0]


def slide(word: Word, amount: Word) -> Word:
    """Return word << amount, for an amount that may be secret."""
    return word.recorder.apply("slide", word, word.recorder.zero, amount)[0]


def sink(word: Word, bits: Word) -> Word:
    """Return word >> bits, for a count that is below the word's width and may be secret."""
    return word.recorder.apply("sink", word, bits)[0]


def shift_up(word: Word, amount: Word) -> Word:
    """Shift a whole stream to the left, so that the bits that leave one word enter the next.

    The amount may be secret, and must be the same at all steps.
    """
    return _carrying("slide", word, amount, 1)


def delay_if(mask: Word, word: Word, steps: int) -> Word:
    """Return select(mask, delay(word, steps), word). The mask must be the same at all steps."""
    return _carrying("divert", word, mask, steps)


def _carrying(op: str, word: Word, control: Word, steps: int) -> Word:
    """Return the low result of an operation that takes its own high result of `steps` steps ago as a carry."""

    def halves(high: Word) -> tuple[Word, ...]:
        return word.recorder.apply(op, word, delay(high, steps), control)

    high = word.recorder.recurrence(lambda high: halves(high)[1])
    return halves(high)[0]


def as_comment(text: str) -> str:
    """Return the text as one line that is safe in a C comment: spaces break up each /*, */ and trigraph."""
    printable = "".join(character if character.isprintable() else " " for character in text)
    return re.sub(r"(?<=\*)(?=/)|(?<=/)(?=\*)|(?<=\?)(?=\?)", " ", " ".join(printable.split()))


class Recorder:
    """A recorder of one pass. Each named stream must be used in only one way: for loads, stores or lookups.

    This pass adds two arrays, one word in each step. A rule runs it with `r.sweep(add, x=..., y=..., sum=...)`.

    >>> p = Recorder()
    >>> p.store("sum", p.load("x") ^ p.load("y"))
    >>> add = p.finish("add two arrays")
    >>> add.streams, [instruction.op for instruction in add.instructions]
    (('x', 'y', 'sum'), ['load', 'load', 'xor', 'store'])
    """

    def __init__(self, limb: Limb = WORD) -> None:
        self.limb = limb  # Only a pass whose code depends on the width of its limbs has to give this.
        self.zero = Word(self, ZERO)
        self.delayed: dict[Word, tuple[Word, int]] = {}  # This maps each result of `delay` to its source and steps.
        self._tape = Tape()
        self._streams: dict[str, int] = {}
        self._setup_length = 0

    def begin_steps(self) -> None:
        """Make all that was recorded so far the set-up, which runs once before the steps.

        A load in the set-up reads the first word of its stream. The set-up must not store anything.
        """
        self._setup_length = len(self._tape.instructions)

    def apply(self, op: str, *args: Word, imm: int = 0) -> tuple[Word, ...]:
        """Record an operation by its name, and return its results."""
        return tuple([Word(self, value) for value in self._tape.emit(op, tuple([arg.value for arg in args]), imm)])

    def constant(self, value: int) -> Word:
        return self.apply("constant", imm=value)[0] if value else self.zero

    def load(self, stream: str) -> Word:
        return self.apply("load", imm=self._number(stream))[0]

    def loads(self, stem: str, count: int) -> list[Word]:
        """Load from `count` streams, which are named by the stem and a number from 0 on."""
        return [self.load(f"{stem}{i}") for i in range(count)]

    def lookup(self, table: str, index: Word) -> Word:
        """Return the entry of a table at `index`, which counts words.

        The index becomes part of an address, so it must be public unless the rule's leakage class allows otherwise.
        """
        return self.apply("lookup", index, imm=self._number(table))[0]

    def store(self, stream: str, word: Word) -> None:
        self._tape.instructions.append(Instruction("store", (), (word.value,), self._number(stream)))

    def stores(self, stem: str, words: Iterable[Word], first: int = 0) -> None:
        """Store the words to streams that are named by the stem and a number from `first` on."""
        for i, word in enumerate(words, first):
            self.store(f"{stem}{i}", word)

    def recurrence(self, define: Callable[[Word], Word]) -> Word:
        """Return the word q with q = define(q). `define` may use q only through `delay`."""
        q = Word(self, self._tape.fresh())
        self._tape.instructions.append(Instruction("copy", (q.value,), (define(q).value,)))
        return q

    def finish(self, name: str, *, laid_out: bool = False) -> Pass:
        """Return the recorded pass. Its name becomes a comment in the generated code.

        `laid_out` says that the pass is prescheduled: a back end should keep the order of its arithmetic.
        """
        setup = self._tape.instructions[: self._setup_length]
        step = self._tape.instructions[self._setup_length :]
        defined_in_setup = {value for instruction in setup for value in instruction.outs}
        used_in_step = {value for instruction in step for value in instruction.args}
        from_setup = defined_in_setup & used_in_step

        delays = {(value, 0) for value in from_setup}
        for source, steps in self.delayed.values():
            if source != self.zero:
                delays.update((source.value, age) for age in range(1, steps + 1))

        loads = [instruction for instruction in step if instruction.op == "load"]
        others = [instruction for instruction in step if instruction.op != "load"]
        lookups = [instruction for instruction in step if instruction.op == "lookup"]
        return Pass(
            as_comment(name),
            tuple(self._streams),
            instructions=(*loads, *others),  # The loads come first, so that they see no store of the same step.
            stored=frozenset(instruction.imm for instruction in step if instruction.op == "store"),
            delays=tuple(sorted(delays)),
            setup=tuple(without_dead_code(setup, from_setup)),
            scalars=frozenset(instruction.imm for instruction in setup if instruction.op == "load"),
            displaced={lookup.imm: lookup.args[0] for lookup in lookups if lookup.args[0] in from_setup},
            prescheduled=laid_out,
        )

    def _number(self, stream: str) -> int:
        """Return the number of a stream. Streams are numbered in the order of their first use."""
        return self._streams.setdefault(stream, len(self._streams))
