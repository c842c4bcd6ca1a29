"""Long polynomials as formulas see them: added, and multiplied or divided by small polynomials in W.

W is x to the power of the word size, so a product by W is a delay of one step.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import reduce
from operator import add, mul, xor

from explorer.program.passes import Recorder, Word, delay
from hqcpy.ring import carryless


@dataclass(frozen=True)
class Factor:
    """A polynomial in W. Bit i of `bits` is the coefficient of W^i."""

    bits: int

    @property
    def powers(self) -> list[int]:
        return [i for i in range(self.bits.bit_length()) if self.bits >> i & 1]

    def __add__(self, other: Factor | int) -> Factor:
        return Factor(self.bits ^ (other % 2 if isinstance(other, int) else other.bits))

    __radd__ = __add__

    def __mul__(self, other: Factor) -> Factor:
        return Factor(carryless(self.bits, other.bits))

    def __pow__(self, exponent: int) -> Factor:
        return reduce(mul, [self] * exponent, Factor(1))


W = Factor(0b10)


@dataclass(frozen=True)
class Series:
    """A polynomial whose word j is the value of `word` at step j + `lag`."""

    word: Word
    lag: int
    terms: frozenset[tuple[int, int]] | None  # as a sum of (input, power of W); None after a division

    @classmethod
    def inputs(cls, recorder: Recorder, name: str, count: int) -> list[Series]:
        return [cls(recorder.load(f"{name}{i}"), 0, frozenset({(i, 0)})) for i in range(count)]

    def at(self, lag: int) -> Word:
        return delay(self.word, lag - self.lag)

    def __add__(self, other: Series) -> Series:
        lag = max(self.lag, other.lag)
        terms = None if self.terms is None or other.terms is None else self.terms ^ other.terms
        return Series(self.at(lag) ^ other.at(lag), lag, terms)

    def __mul__(self, factor: Factor) -> Series:
        return reduce(add, (self._shifted(power) for power in factor.powers))

    def __truediv__(self, factor: Factor) -> Series:
        """An exact division, from the low end: by W it drops a word, by 1 + W it is a running sum."""
        lowest, *others = factor.powers

        def quotient(q: Word) -> Word:
            return reduce(xor, (delay(q, power - lowest) for power in others), self.word)

        return Series(self.word.recorder.recurrence(quotient) if others else self.word, self.lag + lowest, None)

    def _shifted(self, power: int) -> Series:
        terms = None if self.terms is None else frozenset((i, p + power) for i, p in self.terms)
        return Series(self.word, self.lag - power, terms)
