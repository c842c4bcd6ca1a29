"""Long polynomials as the formulas of Karatsuba and Toom rules see them.

A formula adds long polynomials, and multiplies or divides them by small polynomials in W. W is x to the power of the
word size, so a product by W is a delay of one step. A `Factor` is such a small polynomial, a `Point` is a quotient of
two, and a `Series` is a long polynomial that records a pass while a formula computes with it.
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
    """A polynomial in W. Bit i of `bits` is the coefficient of W^i.

    `W` itself is x^32, so a product by it moves a block up by one word.

    >>> print((W + 1) ** 2)
    W^2 + 1
    """

    bits: int

    @classmethod
    def of(cls, value: Factor | int) -> Factor:
        """Return the value as a factor. The only ints that count as factors are 0 and 1."""
        if isinstance(value, Factor):
            return value
        if value not in (0, 1):
            raise RequestError(f"a constant is 0, 1 or a polynomial in W, not {quoted(value)}")
        return cls(int(value))

    @property
    def powers(self) -> list[int]:
        """The exponents of the terms, in ascending order."""
        return [i for i in range(self.bits.bit_length()) if (self.bits >> i) & 1]

    def __str__(self) -> str:
        if not self.bits:
            return "0"
        short_names = {0: "1", 1: "W"}
        return " + ".join(short_names.get(power, f"W^{power}") for power in reversed(self.powers))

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
        quotient = 0
        remainder = self.bits
        while remainder.bit_length() >= divisor.bits.bit_length():
            shift = remainder.bit_length() - divisor.bits.bit_length()
            quotient |= 1 << shift
            remainder ^= divisor.bits << shift
        return Factor(quotient), Factor(remainder)

    def __floordiv__(self, divisor: Factor) -> Factor:
        return divmod(self, divisor)[0]

    def __mod__(self, divisor: Factor) -> Factor:
        return divmod(self, divisor)[1]

    def __truediv__(self, other: Factor | int) -> Point:
        denominator = Factor.of(other)
        common = self.gcd(denominator)
        return Point(self // common, denominator // common)

    def __rtruediv__(self, other: int) -> Point:
        return Factor.of(other) / self

    def gcd(self, other: Factor) -> Factor:
        return other.gcd(self % other) if other.bits else self


@dataclass(frozen=True)
class Point:
    """A point at which Toom's method evaluates: the quotient `above` / `below` in lowest terms. Infinity is 1 / 0.

    >>> print(1 / W + 1, "and", INFINITY)
    (W + 1)/W and infinity
    """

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
        def operand(factor: Factor) -> str:
            return f"({factor})" if len(factor.powers) > 1 else str(factor)

        if self.below.bits == 0:
            return "infinity"
        if self.below.bits == 1:
            return str(self.above)
        return f"{operand(self.above)}/{operand(self.below)}"


W = Factor(0b10)
INFINITY = Factor(1) / 0


class Linear(ABC):
    """The operations that a formula may apply to a long polynomial. All are linear, so every formula is linear too."""

    def __add__(self, other: Self | int) -> Self:
        if isinstance(other, type(self)):
            return self._plus(other)
        return self if other == 0 else NotImplemented  # Adding 0 is allowed because `sum` starts with it.

    __radd__ = __sub__ = __xor__ = __add__

    def __mul__(self, factor: Factor | int) -> Self:
        return self._times(Factor.of(factor)) if isinstance(factor, Factor | int) else NotImplemented

    __rmul__ = __mul__

    def __truediv__(self, factor: Factor | int) -> Self:
        """Return the quotient by a factor, which must leave no remainder."""
        return self if Factor.of(factor).bits == 1 else self._over(Factor.of(factor))

    @abstractmethod
    def _plus(self, other: Self) -> Self: ...

    @abstractmethod
    def _times(self, factor: Factor) -> Self: ...

    @abstractmethod
    def _over(self, factor: Factor) -> Self: ...


@dataclass(frozen=True)
class Series(Linear):
    """A long polynomial inside a pass. Its word j is the value of `word` at step j + `lag`.

    `terms` gives the polynomial as a sum of the inputs: each term is (the number of an input, a power of W). It is
    None after a division, whose result is no such sum.
    """

    word: Word
    lag: int
    terms: frozenset[tuple[int, int]] | None

    @classmethod
    def inputs(cls, recorder: Recorder, name: str, count: int) -> list[Series]:
        """Return the polynomials in `count` streams, which are called `name` with a number from 0 on."""
        return [cls(recorder.load(f"{name}{i}"), 0, frozenset({(i, 0)})) for i in range(count)]

    def at(self, lag: int) -> Word:
        """Return the word that runs through this polynomial with the given lag, which is at least `self.lag`."""
        return delay(self.word, lag - self.lag)

    def _plus(self, other: Series) -> Series:
        lag = max(self.lag, other.lag)
        terms = None if self.terms is None or other.terms is None else self.terms ^ other.terms
        return Series(self.at(lag) ^ other.at(lag), lag, terms)

    def _times(self, factor: Factor) -> Series:
        if not factor.bits:
            return self + self  # Over GF(2), this is zero.
        return reduce(add, map(self._shifted, factor.powers))

    def _over(self, factor: Factor) -> Series:
        """Divide from the low end. A division by W drops one word, and a division by 1 + W is a running sum."""
        lowest, *others = factor.powers

        def quotient(q: Word) -> Word:
            return reduce(xor, (delay(q, power - lowest) for power in others), self.word)

        word = self.word.recorder.recurrence(quotient) if others else self.word
        return Series(word, self.lag + lowest, None)

    def _shifted(self, power: int) -> Series:
        """Return the product by a power of W, which only changes the lag."""
        terms = None if self.terms is None else frozenset((i, p + power) for i, p in self.terms)
        return Series(self.word, self.lag - power, terms)
