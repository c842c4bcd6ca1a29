"""Deriving the interpolation of a bilinear rule from its evaluation.

The rule multiplies a factor e0 a0 + e1 a1 + ... by the same factor of b. That product is a linear equation in the
unknowns s(i, i) = ai bi and s(i, j) = ai bj + aj bi, in which s(i, j) has the factor ei ej. Coefficient k of the result
is the sum of all s(i, j) with i + j = k, so it can take the place of one of them among the unknowns.

Gaussian elimination over GF(2)[W] first gets rid of the other s(i, j), which Toom's equations do not even have. It
then solves for the coefficients, and its steps become the rule's formula.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import add
from typing import NamedTuple

from explorer.model.program.series import Factor, Series
from hqcpy.errors import RequestError

_ZERO = Factor(0)
_ONE = Factor(1)

_Unknown = int | tuple[int, int]
"""The number of a coefficient, or the pair (i, j) of an s(i, j)."""


class _Step(NamedTuple):
    """A new value: a sum of earlier values, each given by its number and a factor, over an exact divisor."""

    terms: tuple[tuple[int, Factor], ...]
    divisor: Factor


@dataclass(frozen=True)
class DerivedInterpolation:
    """A formula from products to coefficients. Its values are numbered, and the products come first."""

    steps: dict[int, _Step]
    coefficients: list[int]

    def __call__(self, *products: Series) -> list[Series]:
        values = dict(enumerate(products))
        for number, (terms, divisor) in self.steps.items():
            values[number] = reduce(add, (values[term] * factor for term, factor in terms)) / divisor
        return [values[number] for number in self.coefficients]


class _Equation(NamedTuple):
    """The unknowns, each times its factor, add up to the value with the number `value`. No factor is zero."""

    factors: dict[_Unknown, Factor]
    value: int

    @property
    def weight(self) -> int:
        """Return the number of terms in all factors, which estimates the cost of adding this equation to others."""
        return sum(len(factor.powers) for factor in self.factors.values())


def derive_interpolation(name: str, blocks: int, factors: Sequence[Series]) -> DerivedInterpolation:
    """Return the interpolation for the `factors` that a rule's evaluation makes of its blocks."""
    equations = [_Equation(_factors_of_unknowns(factor, blocks), number) for number, factor in enumerate(factors)]
    return _solve(name, equations, 2 * blocks - 1)


def invert_evaluation(name: str, coefficients: int, values: Sequence[Series]) -> DerivedInterpolation:
    """Return the interpolation for products that are `values` of the result itself, as all of Toom's are."""
    equations = []
    for number, value in enumerate(values):
        row: dict[_Unknown, Factor] = dict(enumerate(_factors_of_blocks(value, coefficients)))
        equations.append(_Equation(_without_zeros(row), number))
    return _solve(name, equations, coefficients)


def _solve(name: str, equations: Sequence[_Equation], coefficients: int) -> DerivedInterpolation:
    last = coefficients - 1
    outer = [equation for end in (0, last) for equation in equations if equation.factors == {end: _ONE}]
    if {0, last} != {end for equation in outer for end in equation.factors}:
        raise RequestError(f"the evaluation of {name} must give its first and its last block as they stand")

    elimination = _Elimination(equations)
    for pair in sorted({unknown for row in equations for unknown in row.factors if isinstance(unknown, tuple)}):
        elimination.clear(pair)
    # The coefficients are cleared from both ends inwards, since the outer ones are products as they stand.
    pivots = {}
    for k in sorted(range(last + 1), key=lambda k: min(k, last - k)):
        pivot = elimination.clear(k)
        if pivot is None:
            raise RequestError(
                f"the {len(equations)} products of {name} do not determine all {last + 1} coefficients; "
                "its evaluation needs more factors, or other ones"
            )
        pivots[k] = pivot

    # The last pivot has one unknown left, and each earlier pivot has one more.
    solved: dict[int, int] = {}
    for k, (row, value) in reversed(pivots.items()):
        known = [(number, row[i]) for i, number in solved.items() if i in row]
        solved[k] = elimination.new_value([(value, _ONE), *known], row[k])
    return elimination.formula([solved[k] for k in range(last + 1)])


def _factors_of_blocks(total: Series, blocks: int) -> list[Factor]:
    """Return the factor that each block has in a sum."""
    factors = [_ZERO] * blocks
    for block, power in total.terms or ():
        factors[block] += Factor(1 << power)
    return factors


def _factors_of_unknowns(factor: Series, blocks: int) -> dict[_Unknown, Factor]:
    """Return the left side of the equation that one product gives."""
    of_block = _factors_of_blocks(factor, blocks)
    row: dict[_Unknown, Factor] = {}
    for k in range(2 * blocks - 1):
        (i, j), *others = [(i, k - i) for i in range(k // 2, -1, -1) if k - i < blocks]
        row[k] = of_block[i] * of_block[j]
        # The first s(i, j) is coefficient k plus all the others, so each of those gets its factor too.
        for i, j in others:
            row[i, j] = of_block[i] * of_block[j] + row[k]
    return _without_zeros(row)


def _without_zeros(row: Mapping[_Unknown, Factor]) -> dict[_Unknown, Factor]:
    return {unknown: factor for unknown, factor in row.items() if factor.bits}


class _Elimination:
    """The equations that are no pivots yet, and the steps that have made their values from the products."""

    def __init__(self, equations: Sequence[_Equation]) -> None:
        self._equations = list(equations)
        self._products = len(equations)
        self._steps: dict[int, _Step] = {}

    def clear(self, unknown: _Unknown) -> _Equation | None:
        """Take out the cheapest equation that has an unknown, and clear that unknown from all others with it."""
        candidates = [equation for equation in self._equations if unknown in equation.factors]
        if not candidates:
            return None
        # Of two equally cheap equations, a product as it stands is better than one that was computed.
        pivot = min(candidates, key=lambda equation: (equation.weight, equation.value >= self._products))
        self._equations = [self._cleared(other, unknown, pivot) for other in self._equations if other is not pivot]
        return pivot

    def _cleared(self, equation: _Equation, unknown: _Unknown, pivot: _Equation) -> _Equation:
        """Return an equation, in lowest terms, after `pivot` has eliminated an unknown from it."""
        if unknown not in equation.factors:
            return equation
        common = equation.factors[unknown].gcd(pivot.factors[unknown])
        scale = pivot.factors[unknown] // common
        pivot_scale = equation.factors[unknown] // common
        row = {other: factor * scale for other, factor in equation.factors.items()}
        for other, factor in pivot.factors.items():
            row[other] = row.get(other, _ZERO) + factor * pivot_scale
        row = _without_zeros(row)
        content = reduce(Factor.gcd, row.values(), _ZERO)
        value = self.new_value([(equation.value, scale), (pivot.value, pivot_scale)], content)
        return _Equation({other: factor // content for other, factor in row.items()}, value)

    def new_value(self, terms: Sequence[tuple[int, Factor]], divisor: Factor) -> int:
        """Record a step, and return the number of its value."""
        number = self._products + len(self._steps)
        self._steps[number] = _Step(tuple(terms), divisor)
        return number

    def formula(self, coefficients: list[int]) -> DerivedInterpolation:
        """Return the steps that the coefficients depend on. Redundant products leave others behind."""
        needed = set(coefficients)
        for number, step in reversed(self._steps.items()):
            if number in needed:
                needed.update(term for term, _ in step.terms)
        return DerivedInterpolation(
            {number: step for number, step in self._steps.items() if number in needed}, coefficients
        )
