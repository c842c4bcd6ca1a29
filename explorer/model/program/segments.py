"""Cutting a sweep into stretches in which the same streams are in range, and choosing which of them loop."""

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

    INLINE = "inline"  # it and all below it become one block, with values in registers and not in buffers
    UNROLLED = "unrolled"  # loops do several steps in a turn
    LOOPED = "looped"  # loops do one


_INSTRUCTIONS_PER_ITERATION = 128
_MAX_STEPS_PER_ITERATION = 16


class Segment(NamedTuple):
    """From the step `first` on, `steps` steps of straight-line code run `turns` times."""

    first: int
    steps: int
    iterations: int
    streams: tuple[int, ...]


Shape = tuple[tuple[int, int, int], ...]
"""The start, the length and the stride of each view of a sweep. To its steps, a scalar is empty."""


def shape(sweep: Sweep) -> Shape:
    scalars = sweep.pass_.scalars
    return tuple([(0, 0, 1) if i in scalars else (v.start, v.length, v.stride) for i, v in enumerate(sweep.views)])


def segments(pass_: Pass, shape: Shape, style: Style, unroll: int) -> Iterator[Segment]:
    for first, end, streams in _ranges(pass_.stored, shape):
        steps, iterations = _unrolling(end - first, len(pass_.instructions), style, unroll)
        yield Segment(first, steps, iterations, streams)
        if left := end - first - steps * iterations:
            yield Segment(end - left, left, 1, streams)


@lru_cache(maxsize=64)
def _ranges(stored: frozenset[int], shape: Shape) -> list[tuple[int, int, tuple[int, ...]]]:
    spans = [(start, start + length) if stride else (-inf, inf) for start, length, stride in shape]
    last = max([shape[i][0] + shape[i][1] for i in stored if shape[i][1]], default=-inf)
    edges = {edge for start, length, stride in shape if stride and length for edge in (start, start + length)}
    return [
        (first, end, tuple([i for i, (start, stop) in enumerate(spans) if start <= first < stop]))
        for first, end in pairwise(sorted(edges))
        if end <= last
    ]


@cache
def _unrolling(length: int, step_size: int, style: Style, unroll: int) -> tuple[int, int]:
    """Steps in a turn, and turns. Of the factors near the largest allowed, take the one that leaves least over."""
    most = (
        1 if style is Style.LOOPED else min(_MAX_STEPS_PER_ITERATION, max(1, _INSTRUCTIONS_PER_ITERATION // step_size))
    )
    if style is Style.INLINE or length < 2 * (unroll or most):
        return length, 1
    steps = unroll or min(range(most, most // 2, -1), key=lambda factor: length % factor)
    return steps, length // steps
