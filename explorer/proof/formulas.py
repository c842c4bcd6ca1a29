"""The proof of a bilinear rule. Its formulas are linear over GF(2)[W], so single blocks decide all operands."""

from dataclasses import dataclass
from itertools import product
from typing import Any

from explorer.model.program.series import Factor, Linear
from explorer.rules.bilinear import Bilinear
from hqcpy.errors import CheckFailed, RequestError


class _Inexact(ArithmeticError):
    pass


@dataclass(frozen=True)
class _Exact(Linear):
    """Stands for a `Series`, with a value."""

    value: Factor

    def _plus(self, other: "_Exact") -> "_Exact":
        return _Exact(self.value + other.value)

    def _times(self, factor: Factor) -> "_Exact":
        return _Exact(self.value * factor)

    def _over(self, factor: Factor) -> "_Exact":
        if (self.value % factor).bits:
            raise _Inexact(f"it divides {self.value} by {factor}, which leaves a remainder")
        return _Exact(self.value // factor)


def prove(rule: Bilinear) -> None:
    def single(block: int, count: int) -> list[Any]:
        return [_Exact(Factor(int(i == block))) for i in range(count)]

    for i, j in product(range(rule.blocks), repeat=2):
        case = f"{rule.name} is wrong where block {i} of a and block {j} of b are 1 and all others are 0"
        try:
            factors: list[Any] = [rule.evaluate(*single(block, rule.blocks)) for block in (i, j)]
            products: list[Any] = [_Exact(x.value * y.value) for x, y in zip(*factors)]
            found: list[Any] = list(rule.interpolate(*products))
        except _Inexact as error:
            raise CheckFailed(f"{case}: {error}") from None
        wanted = single(i + j, 2 * rule.blocks - 1)
        if len(found) != len(wanted):
            raise RequestError(f"{rule.name} must give {len(wanted)} coefficients, not {len(found)}")
        for k, (got, right) in enumerate(zip(found, wanted)):
            if got != right:
                raise CheckFailed(f"{case}: coefficient {k} is {getattr(got, 'value', got)}, not {right.value}")
