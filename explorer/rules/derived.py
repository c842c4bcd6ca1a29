"""Toom rules that are derived from their evaluation points.

The value of the product at each point is a linear equation in its coefficients. Gaussian elimination over GF(2)[W]
solves these equations, and the steps of the elimination become the rule's formula for interpolation.
"""

from collections.abc import Sequence
from functools import partial, reduce
from itertools import combinations
from operator import add
from typing import NamedTuple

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
    return Bilinear(name, summary, blocks, partial(_evaluate, quotients), partial(_interpolate, quotients))


def _powers(point: Point, count: int) -> list[Factor]:
    """Return the first `count` powers of a point, scaled to clear their denominators: v^2, u v and u^2 for u / v."""
    return [point.above**i * point.below ** (count - 1 - i) for i in range(count)]


def _evaluate(points: Sequence[Point], *blocks: Series) -> list[Series]:
    values = []
    for point in points:
        terms = (block * power for block, power in zip(blocks, _powers(point, len(blocks))) if power.bits)
        values.append(reduce(add, terms))
    return values


class _Row(NamedTuple):
    """An equation for the unknown coefficients c: the sum of all factors[i] * c[i] equals `value`."""

    factors: list[Factor]
    value: Series

    @property
    def weight(self) -> int:
        """Return the number of terms in all factors, which estimates the cost of adding this row to others."""
        return sum(len(factor.powers) for factor in self.factors)

    def without(self, column: int, pivot: "_Row") -> "_Row":
        """Return this equation, in lowest terms, after `pivot` has eliminated the unknown of `column` from it."""
        if not self.factors[column].bits:
            return self
        common = self.factors[column].gcd(pivot.factors[column])
        scale = pivot.factors[column] // common
        pivot_scale = self.factors[column] // common
        factors = [x * scale + y * pivot_scale for x, y in zip(self.factors, pivot.factors)]
        value = self.value * scale + pivot.value * pivot_scale
        content = reduce(Factor.gcd, factors)
        return _Row([factor // content for factor in factors], value / content)


def _interpolate(points: Sequence[Point], *products: Series) -> list[Series]:
    """Return the coefficients of the polynomial whose values at `points` are `products`."""
    count = len(points)
    rows = [_Row(_powers(point, count), product) for point, product in zip(points, products)]

    # The columns are cleared from both ends inwards, since the points 0 and infinity give the outer ones for free.
    pivots: dict[int, _Row] = {}
    for column in sorted(range(count), key=lambda i: min(i, count - 1 - i)):
        candidates = [row for row in rows if row.factors[column].bits]
        pivot = min(candidates, key=lambda row: row.weight)
        pivots[column] = pivot
        rows = [row.without(column, pivot) for row in rows if row is not pivot]

    # The last pivot has one unknown left, and each earlier pivot has one more.
    coefficients: dict[int, Series] = {}
    for column, (factors, value) in reversed(pivots.items()):
        for i, coefficient in coefficients.items():
            if factors[i].bits:
                value += coefficient * factors[i]
        coefficients[column] = value / factors[column]
    return [coefficients[column] for column in range(count)]
