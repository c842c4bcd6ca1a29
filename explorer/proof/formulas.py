"""The proof of the formulas of a bilinear rule, such as Karatsuba's or Toom's, and of its transpose.

The formulas are linear over GF(2)[W], so the rule's product is bilinear in the blocks of its operands. It is therefore
right for all operands if it is right whenever one block of each operand is 1 and all others are 0.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import reduce
from itertools import product
from operator import mul
from typing import Any

from explorer.model.program.series import Factor, Linear, Point
from explorer.rules.bilinear import Bilinear
from explorer.rules.toeplitz import Toeplitz
from hqcpy.errors import CheckFailed, RequestError


class _Inexact(ArithmeticError):
    """A formula's division left a remainder."""


@dataclass(frozen=True)
class _Exact(Linear):
    """A polynomial with a known value, which a formula gets in place of a `Series`."""

    value: Factor

    def _plus(self, other: "_Exact") -> "_Exact":
        return _Exact(self.value + other.value)

    def _times(self, factor: Factor) -> "_Exact":
        return _Exact(self.value * factor)

    def _over(self, factor: Factor) -> "_Exact":
        if (self.value % factor).bits:
            raise _Inexact(f"it divides {self.value} by {factor}, which leaves a remainder")
        return _Exact(self.value // factor)


def prove_formulas(rule: Bilinear) -> None:
    """Raise `CheckFailed` with a counterexample unless the rule's formulas multiply all operands correctly."""
    for i, j in product(range(rule.blocks), range(rule.secret_blocks)):
        case = f"{rule.name} is wrong where block {i} of a and block {j} of b are 1 and all others are 0"
        try:
            factors_of_a: Iterable[Any] = rule.evaluate(*_unit_vector(i, rule.blocks))
            factors_of_b: Iterable[Any] = rule.evaluate(*_unit_vector(j, rule.secret_blocks))
            products: list[Any] = [_Exact(x.value * y.value) for x, y in zip(factors_of_a, factors_of_b)]
            found: list[Any] = list(rule.interpolate(*products))
        except _Inexact as error:
            raise CheckFailed(f"{case}: {error}") from None
        wanted = _unit_vector(i + j, rule.coefficients)
        if len(found) != len(wanted):
            raise RequestError(f"{rule.name} must give {len(wanted)} coefficients, not {len(found)}")
        for k, (actual, expected) in enumerate(zip(found, wanted)):
            if actual != expected:
                shown = getattr(actual, "value", actual)  # A wrong formula may return something that is no polynomial.
                raise CheckFailed(f"{case}: coefficient {k} is {shown}, not {expected.value}")


def prove_transposed_formulas(rule: Toeplitz) -> None:
    """Raise `CheckFailed` unless block i of c gets T_d times block j of b once if d = i + j, and otherwise never."""
    common_denominator = reduce(mul, (part.denominator for part in rule.products))
    for i, j, d in product(range(rule.blocks), range(rule.blocks), range(2 * rule.blocks - 1)):
        total = Factor(0)
        for numerators, denominator, weights in rule.products:
            total += numerators[d] * (common_denominator // denominator) * weights[i] * weights[j]
        found, wanted = total / common_denominator, Point.of(int(d == i + j))
        if found != wanted:
            raise CheckFailed(f"{rule.name} is wrong: T{d} b{j} has the factor {found} in c{i}, not {wanted}")


def _unit_vector(position: int, length: int) -> list[Any]:
    """Return `length` blocks, of which the one at `position` is 1 and all others are 0."""
    blocks = [_Exact(Factor(0))] * length
    blocks[position] = _Exact(Factor(1))
    return blocks
