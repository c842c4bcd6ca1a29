"""The formulas of a Toeplitz rule, derived by transposing those of a bilinear rule.

A bilinear rule is two matrices. Factor p is the sum of all E[p][i] a_i, and coefficient d of the result is the sum of
all I[d][p] product_p. The rule is right because the sum over p of I[d][p] E[p][i] E[p][j] is 1 if d = i + j, and
otherwise 0. The same identity gives all the sums c_i = T_i b_0 + T_(i+1) b_1 + ... with as many products:

    product_p = (the sum of all I[d][p] T_d) * (the sum of all E[p][j] b_j)
    c_i       = the sum of all E[p][i] product_p

So the interpolation now works on the matrix, and the evaluation on both the vector and the result. Karatsuba's rule
becomes this one:

>>> from explorer.rules.karatsuba import KA2
>>> for product in transposed(KA2):
...     print(product)
(T1) (b0 + b1) goes to c0 + c1
(T0 + T1) (b0) goes to c0
(T1 + T2) (b1) goes to c1
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any, NamedTuple

from explorer.model.program.series import Factor, Linear, Point
from explorer.rules.bilinear import Bilinear


class BlockProduct(NamedTuple):
    """One product of a transposed rule.

    Its matrix is the sum of all `numerators[d]` T_d, divided by `denominator`. Its vector is the sum of all
    `weights[j]` b_j, and it is added to each c_i with the factor `weights[i]`.
    """

    numerators: tuple[Factor, ...]
    denominator: Factor
    weights: tuple[Factor, ...]

    def __str__(self) -> str:
        def total(stem: str, factors: Sequence[Factor]) -> str:
            terms = [(f"{stem}{i}", factor) for i, factor in enumerate(factors) if factor.bits]
            return " + ".join(name if factor.bits == 1 else f"({factor}) {name}" for name, factor in terms)

        matrix = f"({total('T', self.numerators)})"
        if self.denominator.bits != 1:
            matrix += f" / ({self.denominator})"
        return f"{matrix} ({total('b', self.weights)}) goes to {total('c', self.weights)}"


def transposed(rule: Bilinear) -> list[BlockProduct]:
    """Return the products of the rule's transpose."""
    evaluation = list(zip(*_columns(rule.evaluate, rule.blocks)))
    products = []
    for row, column in zip(evaluation, _columns(rule.interpolate, len(evaluation))):
        denominator = reduce(_least_common_multiple, (entry.below for entry in column))
        numerators = tuple(entry.above * denominator // entry.below for entry in column)
        products.append(BlockProduct(numerators, denominator, tuple(entry.above for entry in row)))
    return products


@dataclass(frozen=True)
class _Quotient(Linear):
    """A quotient of polynomials in W, which a formula gets in place of a `Series`. Every division works on it."""

    value: Point

    def _plus(self, other: "_Quotient") -> "_Quotient":
        x, y = self.value, other.value
        return _Quotient((x.above * y.below + y.above * x.below) / (x.below * y.below))

    def _times(self, factor: Factor) -> "_Quotient":
        return _Quotient(self.value.above * factor / self.value.below)

    def _over(self, factor: Factor) -> "_Quotient":
        return _Quotient(self.value.above / (self.value.below * factor))


def _columns(formula: Callable[..., Sequence[Any]], inputs: int) -> list[list[Point]]:
    """Return the matrix of a linear formula, as its results when one input is 1 and all others are 0."""
    columns = []
    for i in range(inputs):
        unit_vector = [_Quotient(Point.of(int(i == j))) for j in range(inputs)]
        columns.append([result.value for result in formula(*unit_vector)])
    return columns


def _least_common_multiple(x: Factor, y: Factor) -> Factor:
    return x * y // x.gcd(y)
