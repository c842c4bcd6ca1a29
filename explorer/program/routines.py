"""Routines: what a rule does with its buffers, as sweeps of passes, calls and counted loops."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

from explorer.problem import Problem
from explorer.program.passes import Pass


class View(NamedTuple):
    """Some words of a buffer. As a stream, it reads as zero before and after them, and ignores writes there."""

    buffer: str
    offset: int
    length: int
    start: int = 0  # the step at which a sweep reaches the first word
    stride: int = 1  # 0 for a scalar or a table, which is there at every step
    moves: tuple[tuple[int, int], ...] = ()  # (loop, words): how far it moves in each turn of the loops around it

    def part(self, offset: int, length: int) -> View:
        """At most `length` words from `offset` on."""
        length = max(0, min(length, self.length - offset))
        return View(self.buffer, self.offset + offset, length, self.start, self.stride, self.moves)

    def starting_at(self, step: int) -> View:
        return View(self.buffer, self.offset, self.length, step, self.stride, self.moves)

    def fixed(self) -> View:
        return self._replace(stride=0)

    def moving(self, loop: int, words: int) -> View:
        return self._replace(moves=tuple(sorted((*self.moves, (loop, words)))))


class Sweep(NamedTuple):
    """A pass, run until its last store, with a view for each of its streams."""

    pass_: Pass
    views: tuple[View, ...]


class Call(NamedTuple):
    problem: Problem
    views: tuple[View, View, View]  # c, a and b


class Loop(NamedTuple):
    number: int
    turns: int
    body: tuple[Step, ...]

    @property
    def views(self) -> tuple[View, ...]:
        return tuple(view for step in self.body for view in step.views)


Step = Sweep | Call | Loop


@dataclass(frozen=True, eq=False)
class Routine:
    """A function of (c, a, b, work). Its callees get the workspace that follows its own `scratch` words."""

    steps: tuple[Step, ...]
    calls: dict[Problem, int]  # how often each subproblem is solved, the longest first
    places: dict[str, tuple[str, int]]  # each temporary lies at an offset in "c" or in "work"
    scratch: int


class Builder:
    """What a rule records its routine with."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.c = View("c", 0, problem.result_words)
        self.a = View("a", 0, problem.words)
        self.b = View("b", 0, problem.words)
        self._steps: list[Step] = []
        self._calls: dict[Problem, int] = {}
        self._temporaries: dict[str, int] = {}
        self._loops, self._turns = 0, 1

    def temporary(self, words: int) -> View:
        name = f"t{len(self._temporaries)}"
        self._temporaries[name] = words
        return View(name, 0, words)

    def sweep(self, pass_: Pass, **views: View) -> None:
        self._steps.append(Sweep(pass_, tuple(views[stream] for stream in pass_.streams)))

    def multiply(self, c: View, a: View, b: View) -> None:
        """c = a * b, by a child plan. The operands are equally long, and c overlaps neither."""
        if a.length and self._turns:
            problem = Problem(a.length)
            self._calls[problem] = self._calls.get(problem, 0) + self._turns
            self._steps.append(Call(problem, (c, a, b)))

    @contextmanager
    def loop(self, turns: int) -> Iterator[int]:
        """Repeat what is recorded inside. Gives the loop's number, for `View.moving`."""
        outer_steps, outer_turns = self._steps, self._turns
        number, self._steps = self._loops, []
        self._loops, self._turns = number + 1, outer_turns * turns
        yield number
        if turns:
            outer_steps.append(Loop(number, turns, tuple(self._steps)))
        self._steps, self._turns = outer_steps, outer_turns

    def finish(self) -> Routine:
        places = _place(self._steps, self._temporaries, self.c.length)
        ends = [offset + self._temporaries[name] for name, (buffer, offset) in places.items() if buffer == "work"]
        calls = dict(sorted(self._calls.items(), key=lambda call: -call[0].words))
        return Routine(tuple(self._steps), calls, places, max(ends, default=0))


def _place(steps: list[Step], sizes: dict[str, int], c_words: int) -> dict[str, tuple[str, int]]:
    """First fit: in a part of c that is not in use yet if there is one, else in the workspace."""
    lives: dict[str, tuple[int, int]] = {}
    taken: dict[str, list[tuple[int, int, int, int]]] = {"c": [], "work": []}  # from, to, first step, last step
    for time, step in enumerate(steps):
        for view in step.views:
            if view.buffer == "c":
                extent = (0, c_words) if view.moves else (view.offset, view.offset + view.length)
                taken["c"].append((*extent, time, len(steps)))
            elif view.buffer in sizes:
                lives[view.buffer] = lives.get(view.buffer, (time,))[0], time
    places = {}
    for name, (born, dies) in sorted(lives.items(), key=lambda life: -life[1][1]):
        for buffer, regions in taken.items():
            offset = 0
            for start, end in sorted(r[:2] for r in regions if r[2] <= dies and born <= r[3] and r[0] < r[1]):
                if start < offset + sizes[name]:
                    offset = max(offset, end)
            if buffer == "work" or offset + sizes[name] <= c_words:
                regions.append((offset, offset + sizes[name], born, dies))
                places[name] = buffer, offset
                break
    return places
