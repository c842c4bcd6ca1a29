"""Problems: the products of binary polynomials that a plan can be asked to compute.

A word has 32 bits, and memory is addressed in words. A limb is the unit that code computes on: one word, or on
processors with wider registers several.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from hqcpy.errors import RequestError, require_int
from hqcpy.ring import carryless, multiply

WORD_BITS = 32
WORD_BYTES = WORD_BITS // 8
WORD_MASK = (1 << WORD_BITS) - 1
MAX_N = 1 << 20
MAX_PUBLICS = 8


class Limb(NamedTuple):
    """The unit that code computes on, which is a whole number of words.

    The bits of a `bit_interleaved` limb lie in an order that the back end chooses, so that a shift by a secret amount
    is cheap. The name of such a limb ends in "d", as in "256d", and the rules that convert to it begin with D.
    """

    bits: int
    bit_interleaved: bool = False

    @property
    def words(self) -> int:
        return self.bits // WORD_BITS

    @property
    def log_bits(self) -> int:
        return self.bits.bit_length() - 1

    @property
    def ones(self) -> int:
        """The mask of all bits of the limb."""
        return (1 << self.bits) - 1

    def __str__(self) -> str:
        return f"{self.bits}d" if self.bit_interleaved else str(self.bits)


WORD = Limb(WORD_BITS)
LANE = Limb(128)
"""Vector instructions such as the carry-less multiplication work on each lane of 128 bits separately."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Problem:
    """The product c = a * b in GF(2)[x], for a public a and a secret b of `words` limbs each.

    If `n` is set, the product is taken modulo x^n - 1: `Problem.ring(n)` is the product of HQC. With a `weight`, b is
    given as that many distinct positions below n.
    """

    words: int
    n: int | None = None
    high: bool = False  # Only the upper `words` limbs of the product are wanted.
    publics: int = 1  # This many public operands share b. Their limbs are interleaved in a, and their results in c.
    weight: int | None = None
    limb: Limb = WORD  # This is the limb of c, of a and of a dense b. Positions are always words.
    in_lanes: bool = False  # Each lane of the limbs holds a separate plain product.

    def __post_init__(self) -> None:
        fits_ring = not self.n or self.words == _limbs_for(self.n, self.limb)
        if not (0 < self.factor_bits <= 2 * MAX_N and fits_ring):
            raise RequestError(f"there is no such problem as {self!r}; for a ring, use Problem.ring(n)")
        if self.weight is not None:
            require_int("the weight", self.weight, 1, self.n or 0)

    @classmethod
    def ring(cls, n: int, *, publics: int = 1, weight: int | None = None, limb: Limb = WORD) -> Problem:
        """Return the problem of a product modulo x^n - 1."""
        n = require_int("the ring length n", n, 1, MAX_N)
        publics = require_int("publics", publics, 1, MAX_PUBLICS)
        return cls(words=_limbs_for(n, limb), n=n, publics=publics, weight=weight, limb=limb)

    @property
    def bits(self) -> int:
        """The bits of one dense operand, including those that fill up its last limb."""
        return self.words * self.limb.bits

    @property
    def factor_bits(self) -> int:
        """The bits of one polynomial that is multiplied. With `in_lanes`, an operand holds several of them."""
        return self.words * LANE.bits if self.in_lanes else self.bits

    @property
    def is_plain(self) -> bool:
        """Whether the whole product is wanted, without a reduction."""
        return self.n is None and not self.high

    @property
    def result_words(self) -> int:
        """The limbs of one result."""
        return 2 * self.words if self.is_plain else self.words

    def solution(self, a: int, b: int) -> int:
        """Return the right result for two operands, by the arithmetic of the reference implementation."""
        if self.in_lanes:
            shifts = range(0, self.limb.bits, LANE.bits)
            return sum(self._in_lowest_lane(a >> shift, b >> shift) << shift for shift in shifts)
        if self.n:
            return multiply(a, b, self.n)
        if self.high:
            return carryless(a, b) >> self.bits
        return carryless(a, b)

    def _in_lowest_lane(self, a: int, b: int) -> int:
        """Return the product of the polynomials in the lowest lanes of the limbs, laid into the same lanes."""

        def respaced(x: int, old: int, new: int) -> int:
            """Move lanes that begin every `old` bits so that they begin every `new` bits."""
            return sum(((x >> (old * i)) & LANE.ones) << (new * i) for i in range(self.result_words))

        product = carryless(respaced(a, self.limb.bits, LANE.bits), respaced(b, self.limb.bits, LANE.bits))
        return respaced(product, LANE.bits, self.limb.bits)

    def __str__(self) -> str:
        if not self.n:
            text = self._length_text()
        elif self.limb == WORD:
            text = f"the ring of n = {self.n}"
        else:
            text = f"the ring of n = {self.n} in {self._length_text()}"
        if self.weight:
            text += f" at weight {self.weight}"
        if self.high:
            text += " (high half)"
        if self.publics > 1:
            text += f" ({self.publics} public operands)"
        return text

    def _length_text(self) -> str:
        """Return the length of an operand in prose, such as "3 words" or "1 limb of 256 bits"."""
        plural = "" if self.words == 1 else "s"
        if self.limb == WORD:
            text = f"{self.words} word{plural}"
        else:
            text = f"{self.words} limb{plural} of {self.limb.bits} bits"
        if self.in_lanes:
            text += " in lanes"
        return text


def _limbs_for(bits: int, limb: Limb) -> int:
    """Return the fewest limbs that hold the given number of bits."""
    return (bits + limb.bits - 1) // limb.bits
