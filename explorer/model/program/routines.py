"""Routines: what a rule does with its buffers, as sweeps of passes, calls and counted loops."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from explorer.model.problem import WORD, Limb, Problem
from explorer.model.program.operations import Variable
from explorer.model.program.passes import Pass


class View(NamedTuple):
    """Some limbs of a buffer. As a stream, it reads as zero before and after them, and ignores writes there.

    Its offset, stride and moves count words. Its length, and the arguments of its methods, count limbs.
    """

    buffer: str
    offset: int
    length: int
    start: int = 0  # the step at which a sweep reaches the first word
    stride: int = 1  # from one word to the next; 0 for a scalar or a table, which is there at every step
    moves: tuple[tuple[int, int], ...] = ()  # (loop, words): how far it moves in each turn of the loops around it
    ways: int = 1  # so many such views are interleaved, one for each public operand
    limb: Limb = WORD

    def part(self, offset: int, length: int) -> View:
        """At most `length` words from `offset` on."""
        length = max(0, min(length, self.length - offset))
        return View(self.buffer, self.offset + offset * self.stride, length, *self[3:])

    def starting_at(self, step: int) -> View:
        return View(self.buffer, self.offset, self.length, step, *self[4:])

    def window(self, first: int, length: int) -> View:
        """So many words from `first` on, as a stream. They may begin before this view."""
        return self.part(max(first, 0), length + min(first, 0)).starting_at(max(-first, 0))

    def every(self, words: int) -> View:
        """The first word and every so many after it. With 0, a view that stands still."""
        return self._replace(stride=words * self.stride, length=-(-self.length // (words or 1)))

    def moving(self, loop: int, words: int) -> View:
        return self._replace(moves=tuple(sorted((*self.moves, (loop, words * self.stride)))))

    def way(self, number: int) -> View:
        return self._replace(offset=self.offset + number * self.limb.words, ways=1)

    def cast(self, limb: Limb) -> View:
        """The same memory as other limbs, as far as they are whole."""
        if self.stride != self.limb.words:
            raise ValueError("only a view of consecutive limbs can be cast; `copy` it first")
        return self._replace(length=self.length * self.stride // limb.words, stride=limb.words, limb=limb)

    def slices(self, stem: str, count: int, every: int | None = None) -> dict[str, View]:
        """As records of `count` words (`every` words apart), one stream for each word of a record."""
        return {f"{stem}{i}": self.part(i, self.length).every(every or count) for i in range(count)}

    def parts(self, stem: str, count: int, length: int) -> dict[str, View]:
        """One stream for each of `count` consecutive parts."""
        return {f"{stem}{i}": self.part(i * length, length) for i in range(count)}


NOTHING = View("", 0, 0)


class Sweep(NamedTuple):
    """A pass, run until its last store, with a view for each of its streams."""

    pass_: Pass
    views: tuple[View, ...]
    unroll: int = 0  # steps in a turn, for a hot loop that the rule tunes itself; otherwise the style decides

    @property
    def limb(self) -> Limb:
        """That its steps compute on."""
        return max(view.limb for view in self.views)


class Sort(NamedTuple):
    """Put the words of one view in ascending order, by a sorting network."""

    views: tuple[View]
    limb: Limb = WORD  # that the network computes on; it may overwrite the rest of the last one


class Call(NamedTuple):
    problem: Problem
    views: tuple[View, ...]  # c, a and b


class ProcedureCall(NamedTuple):
    procedure: Procedure
    views: tuple[View, ...]


class Loop(NamedTuple):
    number: int
    iterations: int
    body: tuple[Step, ...]

    @property
    def views(self) -> tuple[View, ...]:
        return tuple(view for step in self.body for view in step.views)


Step = Sweep | Sort | Call | ProcedureCall | Loop


@dataclass(frozen=True, eq=False)
class Routine:
    arguments: tuple[Variable, ...]
    views: tuple[View, ...]  # of those
    steps: tuple[Step, ...]
    procedures: dict[Procedure, int]  # how often each is run
    calls: dict[Problem, int]  # how often each subproblem is solved, the longest first
    places: dict[str, tuple[str, int]]  # each temporary lies at an offset in "c" or in "work"
    scratch: int  # words of the workspace that they take
    reserved: dict[Problem, int]  # and those that are in use while a subproblem is solved
    limb: Limb


@dataclass(frozen=True)
class ForeignCode:
    """A source file with a function of (c, a, b, work) that solves a problem, and its modelled cycles and bytes."""

    problem: Problem
    symbol: str
    suffix: str
    source: bytes
    cycles: int
    flash: int
    stack: int
    loop: int


@dataclass(frozen=True, eq=False)
class Procedure:
    """A fixed step of a rule that is a function of its own, so that its code exists once. Its style is its caller's."""

    name: str
    description: str
    kind: str  # procedures of one kind have the same prices
    routine: Routine
    foreign: ForeignCode | None = None  # in place of the routine's steps
