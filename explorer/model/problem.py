"""What to compute."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from hqcpy.errors import RequestError, require_int
from hqcpy.ring import carryless, multiply

WORD_BITS = 32
WORD_BYTES = WORD_BITS // 8
WORD_MASK = (1 << WORD_BITS) - 1
MAX_N = 1 << 20


class Limb(NamedTuple):
    """What code computes on at once. Memory is addressed in words, of which a limb is a whole number."""

    bits: int
    bit_interleaved: bool = (
        False  # its bits lie in an order, of the back end's choosing, in which secret shifts are cheap
    )

    @property
    def words(self) -> int:
        return self.bits // WORD_BITS

    @property
    def log_bits(self) -> int:
        return self.bits.bit_length() - 1

    @property
    def ones(self) -> int:
        return (1 << self.bits) - 1

    def __str__(self) -> str:
        return f"{self.bits}{'d' * self.bit_interleaved}"


WORD = Limb(WORD_BITS)
LANE = Limb(128)


@dataclass(frozen=True, slots=True, kw_only=True)
class Problem:
    """c = a * b in GF(2)[x], for a public a and a secret b of `words` limbs each; modulo x^n - 1 if n is set.

    `Problem.ring(n)` is the product of HQC. With a `weight`, b is given as so many distinct positions below n.
    """

    words: int
    n: int | None = None
    high: bool = False  # only the upper `words` words of the product are wanted
    publics: int = 1  # so many public operands share b. Their words are interleaved in a, and the results' in c
    weight: int | None = None
    limb: Limb = WORD  # of c, a and a dense b. Positions are words
    in_lanes: bool = False  # each lane of the limbs holds a plain product of its own

    def __post_init__(self) -> None:
        if not 0 < self.factor_bits <= 2 * MAX_N or (self.n and self.words != -(-self.n // self.limb.bits)):
            raise RequestError(f"there is no such problem as {self!r}; for a ring, use Problem.ring(n)")
        if self.weight is not None:
            require_int("the weight", self.weight, 1, self.n or 0)

    @classmethod
    def ring(cls, n: int, *, publics: int = 1, weight: int | None = None, limb: Limb = WORD) -> Problem:
        n = require_int("the ring length n", n, 1, MAX_N)
        publics = require_int("publics", publics, 1, 8)
        return cls(words=-(-n // limb.bits), n=n, publics=publics, weight=weight, limb=limb)

    @property
    def bits(self) -> int:
        """Of an operand."""
        return self.words * self.limb.bits

    @property
    def factor_bits(self) -> int:
        """Of one polynomial that is multiplied."""
        return self.words * LANE.bits if self.in_lanes else self.bits

    @property
    def is_plain(self) -> bool:
        """Whether the whole product is wanted, as it stands."""
        return self.n is None and not self.high

    @property
    def result_words(self) -> int:
        return 2 * self.words if self.is_plain else self.words

    def solution(self, a: int, b: int) -> int:
        """By the reference's arithmetic."""
        if self.in_lanes:
            return sum(self._in_lane(a >> at, b >> at) << at for at in range(0, self.limb.bits, LANE.bits))
        return multiply(a, b, self.n) if self.n else carryless(a, b) >> self.bits * self.high

    def _in_lane(self, a: int, b: int) -> int:
        def spaced(x: int, old: int, new: int) -> int:
            return sum((x >> old * i & LANE.ones) << new * i for i in range(self.result_words))

        product = carryless(spaced(a, self.limb.bits, LANE.bits), spaced(b, self.limb.bits, LANE.bits))
        return spaced(product, LANE.bits, self.limb.bits)

    def __str__(self) -> str:
        length = f"{self.words} {'word' if self.limb == WORD else 'limb'}{'s' * (self.words != 1)}"
        length += f" of {self.limb.bits} bits" * (self.limb != WORD) + " in lanes" * self.in_lanes
        operands = f"the ring of n = {self.n}" + f" in {length}" * (self.limb != WORD) if self.n else length
        operands += f" at weight {self.weight}" * bool(self.weight)
        return operands + " (high half)" * self.high + f" ({self.publics} public operands)" * (self.publics > 1)
