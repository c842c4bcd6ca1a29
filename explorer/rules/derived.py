"""Toom rules that are derived from their evaluation points. `Bilinear` then derives their interpolation."""

from collections.abc import Sequence
from functools import partial, reduce
from itertools import combinations
from operator import add

from explorer.model.program.series import Factor, Point, Series
from explorer.rules.bilinear import Bilinear
from hqcpy.errors import RequestError

_MAX_POINTS = 15


def toom(name: str, points: Sequence[int | Factor | Point]) -> Bilinear:
    """Return the rule that cuts operands into k blocks and evaluates them at the given 2k - 1 points.

    A point is a polynomial in `W`, or a quotient of two. The points must include 0 and `INFINITY`.

    >>> from explorer.kit import INFINITY, W, prove
    >>> prove(toom("T3", [0, 1, W, 1 / W, INFINITY])).symbolic
    True
    """
    if len(points) % 2 == 0 or not 3 <= len(points) <= _MAX_POINTS:
        raise RequestError(f"{name} needs an odd number of points from 3 to {_MAX_POINTS}, not {len(points)}")
    quotients = [Point.of(point) for point in points]
    for p, q in combinations(quotients, 2):
        if p == q:
            raise RequestError(f"{name} has the point {p} twice")
    has_zero = any(point.above.bits == 0 for point in quotients)
    has_infinity = any(point.below.bits == 0 for point in quotients)
    if not (has_zero and has_infinity):
        raise RequestError(f"{name} needs the points 0 and INFINITY")
    blocks = len(points) // 2 + 1
    summary = f"Toom-{blocks} at {', '.join(map(str, quotients))}"
    return Bilinear(name, summary, blocks, partial(evaluate_at, quotients))


def _powers(point: Point, count: int) -> list[Factor]:
    """Return the first `count` powers of a point, scaled to clear their denominators: v^2, u v and u^2 for u / v."""
    return [point.above**i * point.below ** (count - 1 - i) for i in range(count)]


def evaluate_at(points: Sequence[Point], *blocks: Series) -> list[Series]:
    """Return the values at `points` of the polynomial whose coefficients are `blocks`."""
    values = []
    for point in points:
        terms = (block * power for block, power in zip(blocks, _powers(point, len(blocks))) if power.bits)
        values.append(reduce(add, terms))
    return values
