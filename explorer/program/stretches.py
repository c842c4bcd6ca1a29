"""Cutting a sweep into stretches in which the same streams are in range, and choosing which of them loop."""

from collections.abc import Iterator
from enum import Enum
from functools import cache
from itertools import pairwise
from typing import NamedTuple

from explorer.program.routines import Sweep


class Style(Enum):
    """How a routine trades flash for cycles."""

    INLINE = "inline"  # it and all below it become one block, with values in registers and not in buffers
    UNROLLED = "unrolled"  # loops do several steps in a turn
    LOOPED = "looped"  # loops do one


_INSTRUCTIONS_IN_A_TURN = 128
_MOST_STEPS_IN_A_TURN = 16


class Stretch(NamedTuple):
    """From the step `first` on, `steps` steps of straight-line code run `turns` times."""

    first: int
    steps: int
    turns: int
    streams: tuple[int, ...]


def stretches(sweep: Sweep, style: Style) -> Iterator[Stretch]:
    ranges = {i: (view.start, view.start + view.length) for i, view in enumerate(sweep.views) if view.stride}
    last = max((end for i, (start, end) in ranges.items() if i in sweep.pass_.stored and start < end), default=None)
    if last is None:
        return
    edges = {min(edge, last) for start, end in ranges.values() if start < end for edge in (start, end)}
    for first, end in pairwise(sorted(edges)):
        streams = tuple(i for i in range(len(sweep.views)) if i not in ranges or ranges[i][0] <= first < ranges[i][1])
        steps, turns = _unrolling(end - first, len(sweep.pass_.instructions), style)
        yield Stretch(first, steps, turns, streams)
        if left := end - first - steps * turns:
            yield Stretch(end - left, left, 1, streams)


@cache
def _unrolling(length: int, step_size: int, style: Style) -> tuple[int, int]:
    """Steps in a turn, and turns. Of the factors near the largest allowed, take the one that leaves least over."""
    most = 1 if style is Style.LOOPED else min(_MOST_STEPS_IN_A_TURN, max(1, _INSTRUCTIONS_IN_A_TURN // step_size))
    if style is Style.INLINE or length < 2 * most:
        return length, 1
    steps = min(range(most, most // 2, -1), key=lambda factor: length % factor)
    return steps, length // steps
