"""The ring GF(2)[X]/(X^n - 1). Bit i of an int is the coefficient of X^i."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

Multiplier = Callable[[int, int, int], int]
"""multiply(a, b, n) gives a * b mod X^n - 1. In HQC, a is dense and public and b is sparse and secret."""


def low(bits: int, length: int) -> int:
    """Keep the coefficients below X^length."""
    return bits & ((1 << length) - 1)


def carryless(a: int, b: int) -> int:
    """Return the product in GF(2)[X], which has one shifted copy of a for each term of b."""
    product = 0
    while b:
        degree = b.bit_length() - 1
        product ^= a << degree
        b ^= 1 << degree
    return product


def multiply(a: int, b: int, n: int) -> int:
    """Return a * b mod X^n - 1. Like the C references, this folds only once, even if a has bits from X^n up."""
    product = carryless(a, b)
    return low(product ^ (product >> n), n)


@dataclass(frozen=True)
class Ring:
    n: int
    multiplier: Multiplier = multiply

    def from_bytes(self, data: bytes) -> Vector:
        """Return the vector with these bytes. Unused high bits are kept as received."""
        return Vector(self, int.from_bytes(data, "little"))

    def from_support(self, positions: Iterable[int]) -> Vector:
        return Vector(self, sum(1 << position for position in positions))


@dataclass(frozen=True)
class Vector:
    """An element of the ring. In a product, the public operand stands on the left."""

    ring: Ring
    bits: int = field(repr=False)

    def __add__(self, other: Vector) -> Vector:
        return Vector(self.ring, self.bits ^ other.bits)

    def __mul__(self, secret: Vector) -> Vector:
        return Vector(self.ring, self.ring.multiplier(self.bits, secret.bits, self.ring.n))

    def low(self, length: int) -> Vector:
        return Vector(self.ring, low(self.bits, length))

    def to_bytes(self, length: int) -> bytes:
        """Return the first `length` bytes. Coefficients above them are dropped."""
        return low(self.bits, 8 * length).to_bytes(length, "little")
