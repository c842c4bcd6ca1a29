"""Problems: the products of binary polynomials that a plan can be asked to compute.

A word has 32 bits, and memory is addressed in words. A limb is the unit that code computes on: one word, or on
processors with wider registers several.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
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

    A `toeplitz` problem is the product of a square matrix of limbs with the vector b. Each diagonal of the matrix
    repeats one limb of a, and each entry of c takes two limbs, since it is a sum of products of limbs:

        c0       a2 a1 a0       b0
        c1   =   a3 a2 a1   *   b1
        c2       a4 a3 a2       b2

    The ring of HQC-1 has 17,669 bits, which fill 553 words:

    >>> problem = Problem.ring(17669, weight=66)
    >>> problem.words, problem.weight
    (553, 66)
    """

    words: int
    n: int | None = None
    high: bool = False  # Only the upper `words` limbs of the product are wanted.
    publics: int = 1  # This many public operands share b. Their limbs are interleaved in a, and their results in c.
    weight: int | None = None
    limb: Limb = WORD  # This is the limb of c, of a and of a dense b. Positions are always words.
    in_lanes: bool = False  # Each lane of the limbs holds a separate plain product.
    toeplitz: bool = False
    shorter_by: int = 0  # In an unbalanced product, which is never reduced, b has so many limbs fewer than a.

    def __post_init__(self) -> None:
        fits_ring = not self.n or self.words == _limbs_for(self.n, self.limb)
        if not (0 < self.factor_bits <= 2 * MAX_N and fits_ring and 0 <= self.shorter_by < self.words):
            raise RequestError(f"there is no such problem as {self!r}; for a ring, use Problem.ring(n)")
        if self.weight is not None:
            require_int("the weight", self.weight, 1, self.n or 0)

    @classmethod
    def plain(cls, bits: int, secret_bits: int | None = None) -> Problem:
        """Return the problem of an unreduced product of operands of `bits` bits, or with a shorter b."""
        bits = require_int("the length n", bits, 1, MAX_N)
        secret_bits = bits if secret_bits is None else require_int("the length of b", secret_bits, 1, bits)
        words = _limbs_for(bits, WORD)
        return cls(words=words, shorter_by=words - _limbs_for(secret_bits, WORD))

    @classmethod
    def ring(cls, n: int, *, publics: int = 1, weight: int | None = None, limb: Limb = WORD) -> Problem:
        """Return the problem of a product modulo x^n - 1."""
        n = require_int("the ring length n", n, 1, MAX_N)
        publics = require_int("publics", publics, 1, MAX_PUBLICS)
        return cls(words=_limbs_for(n, limb), n=n, publics=publics, weight=weight, limb=limb)

    def on(self, limb: Limb) -> Problem:
        """Return the same product on other limbs, with its operands padded to whole ones."""
        words, secret_words = (_limbs_for(bits, limb) for bits in self.operand_bits)
        return replace(self, words=words, shorter_by=words - secret_words, limb=limb)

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
        """Whether the whole product of two equally long operands is wanted, without a reduction."""
        return self.is_whole and not self.shorter_by

    @property
    def is_whole(self) -> bool:
        """Whether the product is plain or unbalanced."""
        return self.n is None and not self.high and not self.toeplitz

    @property
    def public_words(self) -> int:
        """The limbs of one a."""
        return 2 * self.words - 1 if self.toeplitz else self.words

    @property
    def secret_words(self) -> int:
        """The limbs of a dense b."""
        return self.words - self.shorter_by

    @property
    def operand_bits(self) -> tuple[int, int]:
        """The bits that may be set in a and in a dense b."""
        if self.n:
            return self.n, self.n
        return self.public_words * self.limb.bits, self.secret_words * self.limb.bits

    @property
    def result_words(self) -> int:
        """The limbs of one result."""
        return self.words if self.n or self.high else self.words + self.secret_words

    def solution(self, a: int, b: int) -> int:
        """Return the right result for two operands, by the arithmetic of the reference implementation."""
        if self.in_lanes:
            shifts = range(0, self.limb.bits, LANE.bits)
            return sum(self._in_lowest_lane(a >> shift, b >> shift) << shift for shift in shifts)
        if self.n:
            return multiply(a, b, self.n)
        if self.high:
            return carryless(a, b) >> self.bits
        if self.toeplitz:
            return self._matrix_times_vector(a, b)
        return carryless(a, b)

    def _matrix_times_vector(self, a: int, b: int) -> int:
        """Return a Toeplitz product. With two limbs of room for each limb, it is the middle of a plain product."""
        bits = self.limb.bits

        def spaced_out(x: int, limbs: int) -> int:
            return sum(((x >> (bits * i)) & self.limb.ones) << (2 * bits * i) for i in range(limbs))

        product = carryless(spaced_out(a, self.public_words), spaced_out(b, self.words))
        return (product >> (2 * bits * (self.words - 1))) & ((1 << (2 * self.bits)) - 1)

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
        if self.toeplitz:
            text += " (Toeplitz)"
        if self.shorter_by:
            text += f" by {self.secret_words}"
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


def _unpickle(problem: Problem, values: Sequence[object]) -> None:
    """Fill in a problem from a pickle. An older one lacks the last fields, which then get their defaults."""
    for i, field in enumerate(fields(problem)):
        object.__setattr__(problem, field.name, values[i] if i < len(values) else field.default)


# Before Python 3.11.4, `dataclass` would replace this method if the class itself defined it.
Problem.__setstate__ = _unpickle  # type: ignore[attr-defined]


def plain_product(bits: int, secret_bits: int | None) -> str:
    """Return the words by which captions tell an unreduced product from one in a ring."""
    return f"plain product of {bits} by {secret_bits or bits} bits"


def _limbs_for(bits: int, limb: Limb) -> int:
    """Return the fewest limbs that hold the given number of bits."""
    return (bits + limb.bits - 1) // limb.bits
