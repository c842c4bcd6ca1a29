"""Placing the temporaries of a routine: in a part of c that is not in use yet, or else in the workspace."""

from bisect import insort
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from explorer.model.problem import Problem
from explorer.model.program.routines import Call, Loop, Step


class _Region(NamedTuple):
    start: int
    end: int
    born: int  # the first and the last step that use it
    dies: int


def calls_in(steps: Sequence[Step]) -> Iterator[Problem]:
    for step in steps:
        if isinstance(step, Call):
            yield step.problem
        elif isinstance(step, Loop):
            yield from calls_in(step.body)


class ScratchLayout:
    """First fit, the largest temporary first. Each takes a multiple of `grain` words, which keeps limbs aligned."""

    def __init__(self, steps: Sequence[Step], sizes: Mapping[str, int], c_words: int, grain: int = 1) -> None:
        sizes = {name: size + -size % grain for name, size in sizes.items()}
        self.places: dict[str, tuple[str, int]] = {}
        self._calls = [(problem, time) for time, step in enumerate(steps) for problem in calls_in([step])]
        self._taken: dict[str, list[_Region]] = {"c": [], "work": []}
        first_uses: dict[tuple[int, int], int] = {}
        lives: dict[str, tuple[int, int]] = {}
        for time, step in enumerate(steps):
            for view in step.views:
                if view.buffer == "c" and view.length:
                    end = view.offset + view.length * max(view.stride, view.limb.words)
                    first_uses.setdefault((0, c_words) if view.moves else (view.offset, end + -end % grain), time)
                elif view.buffer in sizes:
                    lives[view.buffer] = lives.get(view.buffer, (time,))[0], time
        self._taken["c"] = sorted(_Region(*extent, time, len(steps)) for extent, time in first_uses.items())
        for name, (born, dies) in sorted(lives.items(), key=lambda life: (-sizes[life[0]], -life[1][1])):
            buffer, offset = "c", self._first_fit("c", sizes[name], born, dies)
            if offset + sizes[name] > c_words:
                buffer, offset = "work", self._first_fit("work", sizes[name], born, dies)
            insort(self._taken[buffer], _Region(offset, offset + sizes[name], born, dies))
            self.places[name] = buffer, offset
        self.words = max((region.end for region in self._taken["work"]), default=0)

    def reserved(self, problem: Problem) -> int:
        """Where the workspace is free during all calls for a subproblem."""
        times = [time for called, time in self._calls if called == problem]
        return max((r.end for r in self._taken["work"] if r.born <= times[-1] and times[0] <= r.dies), default=0)

    def _first_fit(self, buffer: str, size: int, born: int, dies: int) -> int:
        offset = 0
        for start, end, first, last in self._taken[buffer]:
            if start < offset + size and offset < end and first <= dies and born <= last:
                offset = end
        return offset
