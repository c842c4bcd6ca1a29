"""Long polynomials as formulas see them: added, and multiplied or divided by small polynomials in W.

W is x to the power of the word size, so a product by W is a delay of one step.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import reduce
from operator import add, mul, xor
from typing import Self

from explorer.model.program.passes import Recorder, Word, delay
from hqcpy.errors import RequestError, quoted
from hqcpy.ring import carryless


@dataclass(frozen=True)
class Factor:
    """A polynomial in W. Bit i of `bits` is the coefficient of W^i."""

    bits: int

    @classmethod
    def of(cls, value: Factor | int) -> Factor:
        if not isinstance(value, Factor) and value not in (0, 1):
            raise RequestError(f"a constant is 0, 1 or a polynomial in W, not {quoted(value)}")
        return value if isinstance(value, Factor) else cls(int(value))

    @property
    def powers(self) -> list[int]:
        return [i for i in range(self.bits.bit_length()) if self.bits >> i & 1]

    def __str__(self) -> str:
        return " + ".join({0: "1", 1: "W"}.get(power, f"W^{power}") for power in reversed(self.powers)) or "0"

    def __add__(self, other: Factor | int) -> Factor:
        return Factor(self.bits ^ Factor.of(other).bits)

    __radd__ = __sub__ = __rsub__ = __add__

    def __mul__(self, other: Factor) -> Factor:
        return Factor(carryless(self.bits, other.bits)) if isinstance(other, Factor) else NotImplemented

    def __pow__(self, exponent: int) -> Factor:
        if exponent < 0:
            raise RequestError("a power of W cannot be negative; divide instead")
        return reduce(mul, [self] * exponent, Factor(1))

    def __divmod__(self, divisor: Factor) -> tuple[Factor, Factor]:
        if not divisor.bits:
            raise RequestError("a formula divides by zero")
        quotient, rest = 0, self.bits
        while (shift := rest.bit_length() - divisor.bits.bit_length()) >= 0:
            quotient, rest = quotient | 1 << shift, rest ^ divisor.bits << shift
        return Factor(quotient), Factor(rest)

    def __floordiv__(self, divisor: Factor) -> Factor:
        return divmod(self, divisor)[0]

    def __mod__(self, divisor: Factor) -> Factor:
        return divmod(self, divisor)[1]

    def __truediv__(self, other: Factor | int) -> Point:
        common = self.gcd(below := Factor.of(other))
        return Point(self // common, below // common)

    def __rtruediv__(self, other: int) -> Point:
        return Factor.of(other) / self

    def gcd(self, other: Factor) -> Factor:
        return other.gcd(self % other) if other.bits else self


@dataclass(frozen=True)
class Point:
    """A quotient in lowest terms, to evaluate at."""

    above: Factor
    below: Factor

    @classmethod
    def of(cls, value: Point | Factor | int) -> Point:
        return value if isinstance(value, Point) else Factor.of(value) / 1

    def __add__(self, other: Factor | int) -> Point:
        return (self.above + self.below * Factor.of(other)) / self.below

    __radd__ = __add__

    def __pow__(self, exponent: int) -> Point:
        return self.above**exponent / self.below**exponent

    def __str__(self) -> str:
        above, below = (f"({part})" if len(part.powers) > 1 else str(part) for part in (self.above, self.below))
        return {0: "infinity", 1: str(self.above)}.get(self.below.bits, f"{above}/{below}")


W = Factor(0b10)
INFINITY = Factor(1) / 0


class Linear(ABC):
    """All that a formula can do with a long polynomial. So every formula is linear."""

    def __add__(self, other: Self | int) -> Self:
        if isinstance(other, type(self)):
            return self._plus(other)
        return self if other == 0 else NotImplemented  # `sum` starts at 0

    __radd__ = __sub__ = __xor__ = __add__

    def __mul__(self, factor: Factor | int) -> Self:
        return self._times(Factor.of(factor)) if isinstance(factor, Factor | int) else NotImplemented

    __rmul__ = __mul__

    def __truediv__(self, factor: Factor | int) -> Self:
        """The division must be exact."""
        return self if Factor.of(factor).bits == 1 else self._over(Factor.of(factor))

    @abstractmethod
    def _plus(self, other: Self) -> Self: ...

    @abstractmethod
    def _times(self, factor: Factor) -> Self: ...

    @abstractmethod
    def _over(self, factor: Factor) -> Self: ...


@dataclass(frozen=True)
class Series(Linear):
    """A polynomial whose word j is the value of `word` at step j + `lag`."""

    word: Word
    lag: int
    terms: frozenset[tuple[int, int]] | None  # as a sum of (input, power of W); None after a division

    @classmethod
    def inputs(cls, recorder: Recorder, name: str, count: int) -> list[Series]:
        return [cls(recorder.load(f"{name}{i}"), 0, frozenset({(i, 0)})) for i in range(count)]

    def at(self, lag: int) -> Word:
        return delay(self.word, lag - self.lag)

    def _plus(self, other: Series) -> Series:
        lag = max(self.lag, other.lag)
        terms = None if self.terms is None or other.terms is None else self.terms ^ other.terms
        return Series(self.at(lag) ^ other.at(lag), lag, terms)

    def _times(self, factor: Factor) -> Series:
        return reduce(add, map(self._shifted, factor.powers)) if factor.bits else self + self

    def _over(self, factor: Factor) -> Series:
        """From the low end: by W it drops a word, by 1 + W it is a running sum."""
        lowest, *others = factor.powers

        def quotient(q: Word) -> Word:
            return reduce(xor, (delay(q, power - lowest) for power in others), self.word)

        return Series(self.word.recorder.recurrence(quotient) if others else self.word, self.lag + lowest, None)

    def _shifted(self, power: int) -> Series:
        terms = None if self.terms is None else frozenset((i, p + power) for i, p in self.terms)
        return Series(self.word, self.lag - power, terms)
