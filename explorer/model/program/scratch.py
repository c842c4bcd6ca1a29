"""Memory for the temporaries of a routine: a part of the result c that is not in use yet, or else the workspace.

Time counts the steps at the top level of the routine, so a whole loop is one moment. A temporary is live from the
first step that uses it to the last, and a part of c from its first use to the end. Two things can share memory if
they are never live together.

This routine copies a to t0, t0 to t1, and t1 to c. The temporary t0 is dead before c is first written, so it can lie
in c. The temporary t1 is read while c is written, so it needs the workspace:

>>> from explorer.model.program.builder import ProductBuilder
>>> r = ProductBuilder(Problem(words=4))
>>> t0, t1 = r.temporary(4), r.temporary(4)
>>> r.copy(t0, r.a)
>>> r.copy(t1, t0)
>>> r.copy(r.c, t1)
>>> routine = r.finish()
>>> routine.locations["t0"], routine.locations["t1"]
(('c', 0), ('work', 0))
>>> routine.scratch
4
"""

from bisect import insort
from collections.abc import Container, Iterator, Mapping, Sequence
from typing import NamedTuple

from explorer.model.problem import Problem
from explorer.model.program.routines import Call, Loop, Step


class _Region(NamedTuple):
    """The words of a buffer from `start` up to `end`, which are live from `first_step` through `last_step`."""

    start: int
    end: int
    first_step: int
    last_step: int


def calls_in(steps: Sequence[Step]) -> Iterator[Problem]:
    """Yield the subproblem of each call among the steps. A call inside a loop counts once."""
    for step in steps:
        if isinstance(step, Call):
            yield step.problem
        elif isinstance(step, Loop):
            yield from calls_in(step.body)


class ScratchLayout:
    """The locations of a routine's temporaries, found by first fit with the largest temporary first.

    `sizes` has the words of each temporary, and the first `c_words` words of c may hold some of them. Each takes a
    multiple of `alignment` words, which keeps wide limbs aligned.
    """

    def __init__(self, steps: Sequence[Step], sizes: Mapping[str, int], c_words: int, alignment: int = 1) -> None:
        sizes = {name: _round_up(size, alignment) for name, size in sizes.items()}
        self.locations: dict[str, tuple[str, int]] = {}
        self._calls = [(problem, time) for time, step in enumerate(steps) for problem in calls_in([step])]
        self._taken: dict[str, list[_Region]] = {"c": _regions_of_result(steps, c_words, alignment), "work": []}
        lifetimes = _lifetimes(steps, sizes)
        # Of two temporaries of one size, the one that is live until later goes first.
        for name in sorted(lifetimes, key=lambda name: (-sizes[name], -lifetimes[name][1])):
            size = sizes[name]
            first_step, last_step = lifetimes[name]
            buffer = "c"
            offset = self._first_fit(buffer, size, first_step, last_step)
            if offset + size > c_words:
                buffer = "work"
                offset = self._first_fit(buffer, size, first_step, last_step)
            insort(self._taken[buffer], _Region(offset, offset + size, first_step, last_step))
            self.locations[name] = buffer, offset
        self.words = max((region.end for region in self._taken["work"]), default=0)

    def reserved(self, problem: Problem) -> int:
        """Return the offset from which on the workspace is free during all calls for a subproblem."""
        times = [time for called, time in self._calls if called == problem]
        ends = [end for _, end, first, last in self._taken["work"] if first <= times[-1] and times[0] <= last]
        return max(ends, default=0)

    def _first_fit(self, buffer: str, size: int, first_step: int, last_step: int) -> int:
        """Return the lowest offset at which `size` words of the buffer are free during the given steps."""
        offset = 0
        for start, end, first, last in self._taken[buffer]:
            if start < offset + size and offset < end and first <= last_step and first_step <= last:
                offset = end
        return offset


def _regions_of_result(steps: Sequence[Step], c_words: int, alignment: int) -> list[_Region]:
    """Return the parts of c that the steps use, in ascending order. Each is live from its first use to the end."""
    first_uses: dict[tuple[int, int], int] = {}
    for time, step in enumerate(steps):
        for view in step.views:
            if view.buffer != "c" or not view.length:
                continue
            if view.moves:  # A view that moves with a loop is taken to cover all of c.
                extent = 0, c_words
            else:
                end = view.offset + view.length * max(view.stride, view.limb.words)
                extent = view.offset, _round_up(end, alignment)
            first_uses.setdefault(extent, time)
    return sorted(_Region(start, end, time, len(steps)) for (start, end), time in first_uses.items())


def _lifetimes(steps: Sequence[Step], temporaries: Container[str]) -> dict[str, tuple[int, int]]:
    """Return the first and the last step that use each temporary. An unused temporary is left out."""
    first_uses: dict[str, int] = {}
    last_uses: dict[str, int] = {}
    for time, step in enumerate(steps):
        for view in step.views:
            if view.buffer in temporaries:
                first_uses.setdefault(view.buffer, time)
                last_uses[view.buffer] = time
    return {name: (first_uses[name], last_uses[name]) for name in first_uses}


def _round_up(words: int, alignment: int) -> int:
    return words + -words % alignment
