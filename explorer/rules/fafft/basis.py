"""The conversion of a polynomial to the basis of the transform, as a list of divisions.

Let s_i be x^2 + x applied i times: s_0 = x, s_1 = x^2 + x, s_2 = x^4 + x, and so on. The basis polynomial X_j is the
product of s_i over the set bits i of j. If k is a power of two, s_k is just x^(2^k) + x, so dividing by it or by its
repeated squares takes only shifted additions.

Four coefficients take one division, by x^2 + x. For example, x^3 = (x + 1) s_1 + x = X_3 + X_2 + X_1.

>>> Conversion(log=2).divisions()
[Division(half=2, shift=1)]
"""

from typing import NamedTuple


class Division(NamedTuple):
    """A division of each chunk of 2 * `half` bits by x^half + x^shift, in place.

    The remainder is left in the lower half of the chunk, and the quotient in its upper half.
    """

    half: int
    shift: int

    def moves(self, inverse: bool) -> list[range]:
        """Return the ranges of a chunk's bits that are added `half - shift` bits lower, one range after the other."""
        end = 2 * self.half
        if inverse:
            return [range(self.half, end)]
        # The top bits land in the upper half, so they must be added before the rest of it is read.
        return [range(end - self.shift, end), range(self.half, end - self.shift)]


class Conversion(NamedTuple):
    """The conversion of polynomials with 2^log coefficients, each of which is 2^unit bits long."""

    log: int
    unit: int = 0

    def split(self) -> tuple[list[Division], list["Conversion"]]:
        """Return the divisions that expand a polynomial in powers of s_k, and the two conversions that remain.

        The first of these converts each coefficient of the expansion. The second converts the expansion itself, as a
        polynomial in s_k.
        """
        if self.log < 2:
            return [], []
        k = 1 << ((self.log - 1).bit_length() - 1)  # This is the largest power of two below `log`.
        expansion = [
            Division(half=1 << (j + self.unit), shift=1 << (j - k + self.unit)) for j in reversed(range(k, self.log))
        ]
        return expansion, [Conversion(k, self.unit), Conversion(self.log - k, self.unit + k)]

    def divisions(self, inverse: bool = False) -> list[Division]:
        """Return all divisions of the conversion, in the order in which they are done or undone."""
        divisions, parts = self.split()
        for part in parts:
            divisions += part.divisions()
        return divisions[::-1] if inverse else divisions
