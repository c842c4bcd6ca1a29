"""Conversion to the basis X_j, the product of s_i(x) over the set bits i of j, as a list of shifted additions."""

from typing import NamedTuple


class Division(NamedTuple):
    """Divide each chunk of 2 * `half` bits by x^half + x^shift. The quotient stays in its upper half."""

    half: int
    shift: int

    def moves(self, inverse: bool) -> list[range]:
        """The bits of a chunk that are added `half - shift` places lower, in two goes: the top lands in the rest."""
        top, rest = range(2 * self.half - self.shift, 2 * self.half), range(self.half, 2 * self.half - self.shift)
        return [range(self.half, 2 * self.half)] if inverse else [top, rest]


class Conversion(NamedTuple):
    """Of polynomials with 2^log coefficients, each of which is 2^unit bits long."""

    log: int
    unit: int = 0

    def split(self) -> tuple[list[Division], list["Conversion"]]:
        """Expand in powers of s_k = x^(2^k) + x; convert each coefficient; and convert the outer polynomial."""
        if self.log < 2:
            return [], []
        k = 1 << (self.log - 1).bit_length() - 1
        expansion = [Division(1 << j + self.unit, 1 << j - k + self.unit) for j in reversed(range(k, self.log))]
        return expansion, [Conversion(k, self.unit), Conversion(self.log - k, self.unit + k)]

    def divisions(self, inverse: bool = False) -> list[Division]:
        expansion, parts = self.split()
        divisions = expansion + [division for part in parts for division in part.divisions()]
        return divisions[::-1] if inverse else divisions
