"""Cutting a sweep into loop segments, and choosing how far each is unrolled.

The views of a sweep begin and end at different steps. Between two such edges the same streams are in range, so the
code for these steps needs no test of bounds. Each such range becomes a loop or straight-line code, and the steps that
an unrolled loop leaves over become one more segment.

This pass copies stream 0 to stream 1. The source has 100 words and the target 103, so the last three steps have
nothing to load, and store zeros:

>>> from explorer.model.program.passes import Recorder
>>> p = Recorder()
>>> p.store("target", p.load("source"))
>>> copy = p.finish("copy")
>>> for segment in segments(copy, ((0, 100, 1), (0, 103, 1)), Style.UNROLLED, unroll=8):
...     print(segment)
Segment(first=0, steps=8, iterations=12, streams=(0, 1))
Segment(first=96, steps=4, iterations=1, streams=(0, 1))
Segment(first=100, steps=3, iterations=1, streams=(1,))
"""

from collections.abc import Iterator
from enum import Enum
from functools import cache, lru_cache
from itertools import pairwise
from math import inf
from typing import NamedTuple

from explorer.model.program.passes import Pass
from explorer.model.program.routines import Sweep


class Style(Enum):
    """How a routine trades flash for cycles."""

    INLINE = "inline"  # The routine and its subproblems become one block, with values in registers and not in buffers.
    UNROLLED = "unrolled"  # A loop does several steps in each iteration.
    LOOPED = "looped"  # A loop does one step in each iteration.


# Beyond these limits, further unrolling costs flash and saves little of the loop's overhead.
_MAX_INSTRUCTIONS_PER_ITERATION = 128
_MAX_STEPS_PER_ITERATION = 16


class Segment(NamedTuple):
    """Straight-line code of `steps` steps that runs `iterations` times, beginning at the step `first` of a sweep."""

    first: int
    steps: int
    iterations: int
    streams: tuple[int, ...]  # These streams are in range throughout the segment.


Shape = tuple[tuple[int, int, int], ...]
"""The start, the length and the stride of each view of a sweep, which is all that its segments depend on."""

_EMPTY_VIEW = (0, 0, 1)


def shape(sweep: Sweep) -> Shape:
    """Return the shape of a sweep. Only the set-up reads a scalar, so to the steps it is an empty view."""
    scalars = sweep.pass_.scalars
    return tuple(
        [_EMPTY_VIEW if i in scalars else (view.start, view.length, view.stride) for i, view in enumerate(sweep.views)]
    )


def segments(pass_: Pass, shape: Shape, style: Style, unroll: int) -> Iterator[Segment]:
    """Yield the segments of a sweep in order. Unless `unroll` is 0, a loop does that many steps in each iteration."""
    for first, end, streams in _ranges(pass_.stored, shape):
        steps, iterations = _unrolling(end - first, len(pass_.instructions), style, unroll)
        yield Segment(first, steps, iterations, streams)
        left_over = end - first - steps * iterations
        if left_over:
            yield Segment(end - left_over, left_over, 1, streams)


@lru_cache(maxsize=64)
def _ranges(stored: frozenset[int], shape: Shape) -> list[tuple[int, int, tuple[int, ...]]]:
    """Return (first step, end, streams in range) for each range between two edges of views, up to the last store."""
    # A view with the stride 0 is in range at every step.
    spans = [(start, start + length) if stride else (-inf, inf) for start, length, stride in shape]
    stored_views = [shape[i] for i in stored]
    end_of_stores = max([start + length for start, length, _ in stored_views if length], default=-inf)
    edges: set[int] = set()
    for start, length, stride in shape:
        if stride and length:
            edges.update((start, start + length))
    ranges = []
    for first, end in pairwise(sorted(edges)):
        if end <= end_of_stores:
            in_range = [i for i, (start, stop) in enumerate(spans) if start <= first < stop]
            ranges.append((first, end, tuple(in_range)))
    return ranges


@cache
def _unrolling(length: int, instructions_per_step: int, style: Style, unroll: int) -> tuple[int, int]:
    """Return the steps in each iteration, and the number of iterations, for a range of `length` steps."""
    if unroll:
        max_steps = unroll
    elif style is Style.LOOPED:
        max_steps = 1
    else:
        max_steps = min(_MAX_STEPS_PER_ITERATION, max(1, _MAX_INSTRUCTIONS_PER_ITERATION // instructions_per_step))
    if style is Style.INLINE or length < 2 * max_steps:
        return length, 1
    if unroll:
        return unroll, length // unroll
    # The steps that are left over cost flash too. Take the factor near the limit that leaves the fewest.
    steps = min(range(max_steps, max_steps // 2, -1), key=lambda factor: length % factor)
    return steps, length // steps
