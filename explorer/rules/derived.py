"""Toom rules derived from their points, by elimination over GF(2)[W]."""

from collections.abc import Sequence
from functools import partial, reduce
from itertools import combinations
from typing import NamedTuple

from explorer.model.program.series import Factor, Point, Series
from explorer.rules.bilinear import Bilinear
from hqcpy.errors import RequestError

_MOST_POINTS = 15


def toom(name: str, points: Sequence[int | Factor | Point]) -> Bilinear:
    """The rule that cuts operands into k blocks and evaluates them at 2k - 1 points, 0 and `INFINITY` among them.

    A point is a polynomial in `W`, or a quotient of two.

    >>> from explorer.kit import INFINITY, W, prove
    >>> prove(toom("T3", [0, 1, W, 1 / W, INFINITY])).symbolic
    True
    """
    if len(points) % 2 == 0 or not 3 <= len(points) <= _MOST_POINTS:
        raise RequestError(f"{name} needs an odd number of points from 3 to {_MOST_POINTS}, not {len(points)}")
    tidy, blocks = [Point.of(point) for point in points], len(points) // 2 + 1
    for p, q in combinations(tidy, 2):
        if p == q:
            raise RequestError(f"{name} has the point {p} twice")
    if all(p.above.bits for p in tidy) or all(p.below.bits for p in tidy):
        raise RequestError(f"{name} needs the points 0 and INFINITY")
    summary = f"Toom-{blocks} at {', '.join(map(str, tidy))}"
    return Bilinear(name, summary, blocks, partial(_evaluate, tidy), partial(_interpolate, tidy))


def _powers(point: Point, count: int) -> list[Factor]:
    """Of the point, each times the power of its denominator that clears them all."""
    return [point.above**i * point.below ** (count - 1 - i) for i in range(count)]


def _evaluate(points: Sequence[Point], *blocks: Series) -> list[Series]:
    terms = (zip(blocks, _powers(point, len(blocks))) for point in points)
    return [reduce(lambda x, y: x + y, (block * power for block, power in each if power.bits)) for each in terms]


class _Row(NamedTuple):
    """`value` is the sum of the coefficients, each times its factor."""

    factors: list[Factor]
    value: Series

    def without(self, column: int, pivot: "_Row") -> "_Row":
        if not self.factors[column].bits:
            return self
        common = self.factors[column].gcd(pivot.factors[column])
        mine, theirs = pivot.factors[column] // common, self.factors[column] // common
        factors = [x * mine + y * theirs for x, y in zip(self.factors, pivot.factors)]
        content = reduce(Factor.gcd, factors)
        return _Row([factor // content for factor in factors], (self.value * mine + pivot.value * theirs) / content)


def _interpolate(points: Sequence[Point], *products: Series) -> list[Series]:
    """Clear the columns from both ends inwards, each by the lightest row that has it; then substitute back."""
    count = len(points)
    rows, pivots = [_Row(_powers(p, count), product) for p, product in zip(points, products)], dict[int, _Row]()
    for column in sorted(range(count), key=lambda i: min(i, count - 1 - i)):
        able = (row for row in rows if row.factors[column].bits)
        pivots[column] = pivot = min(able, key=lambda row: sum(len(factor.powers) for factor in row.factors))
        rows = [row.without(column, pivot) for row in rows if row is not pivot]
    known: dict[int, Series] = {}
    for column, (factors, value) in reversed(pivots.items()):
        known[column] = sum((known[i] * factors[i] for i in known if factors[i].bits), value) / factors[column]
    return [known[column] for column in range(count)]
