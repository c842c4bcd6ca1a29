"""GF(2^8), with bytes as elements, and polynomials over it as lists from the constant coefficient up."""

from collections.abc import Sequence

from hqcpy.ring import carryless


class Field:
    def __init__(self, modulus: int, alpha: int) -> None:
        self._powers = [1]
        for _ in range(254):
            power = carryless(self._powers[-1], alpha)
            while power >> 8:
                power ^= modulus << (power.bit_length() - 9)
            self._powers.append(power)
        self._logarithms = {power: i for i, power in enumerate(self._powers)}

    def alpha(self, exponent: int) -> int:
        """Return a power of the primitive element."""
        return self._powers[exponent % 255]

    def multiply(self, a: int, b: int) -> int:
        if a == 0 or b == 0:
            return 0
        return self._powers[(self._logarithms[a] + self._logarithms[b]) % 255]

    def divide(self, a: int, b: int) -> int:
        return self.multiply(a, self.alpha(-self._logarithms[b]))

    def evaluate(self, polynomial: Sequence[int], point: int) -> int:
        value = 0
        for coefficient in reversed(polynomial):
            value = self.multiply(value, point) ^ coefficient
        return value

    def add_multiple(self, f: Sequence[int], factor: int, shift: int, g: Sequence[int]) -> list[int]:
        """Return f + factor * Y^shift * g."""
        total = [*f, *[0] * (shift + len(g) - len(f))]
        for i, coefficient in enumerate(g, shift):
            total[i] ^= self.multiply(factor, coefficient)
        return total

    def product(self, f: Sequence[int], g: Sequence[int]) -> list[int]:
        total: list[int] = []
        for shift, factor in enumerate(f):
            total = self.add_multiple(total, factor, shift, g)
        return total
