"""What to compute."""

from __future__ import annotations

from dataclasses import dataclass

from hqcpy.errors import RequestError, require_int
from hqcpy.ring import carryless, multiply

WORD_BITS = 32
WORD_BYTES = WORD_BITS // 8
WORD_MASK = (1 << WORD_BITS) - 1
MAX_N = 1 << 20


@dataclass(frozen=True, slots=True, kw_only=True)
class Problem:
    """c = a * b in GF(2)[x], for a public a and a secret b of `words` words each; modulo x^n - 1 if n is set.

    `Problem.ring(n)` is the product of HQC. With a `weight`, b is given as so many distinct positions below n.
    """

    words: int
    n: int | None = None
    high: bool = False  # only the upper `words` words of the product are wanted
    publics: int = 1  # so many public operands share b. Their words are interleaved in a, and the results' in c
    weight: int | None = None

    def __post_init__(self) -> None:
        if not 0 < self.words <= 2 * MAX_N // WORD_BITS or (self.n and self.words != -(-self.n // WORD_BITS)):
            raise RequestError(f"there is no such problem as {self!r}; for a ring, use Problem.ring(n)")
        if self.weight is not None:
            require_int("the weight", self.weight, 1, self.n or 0)

    @classmethod
    def ring(cls, n: int, *, publics: int = 1, weight: int | None = None) -> Problem:
        n = require_int("the ring length n", n, 1, MAX_N)
        return cls(words=-(-n // WORD_BITS), n=n, publics=require_int("publics", publics, 1, 8), weight=weight)

    @property
    def is_plain(self) -> bool:
        """Whether the whole product is wanted, as it stands."""
        return self.n is None and not self.high

    @property
    def result_words(self) -> int:
        return 2 * self.words if self.is_plain else self.words

    def solution(self, a: int, b: int) -> int:
        """By the reference's arithmetic."""
        return multiply(a, b, self.n) if self.n else carryless(a, b) >> WORD_BITS * self.words * self.high

    def __str__(self) -> str:
        operands = f"the ring of n = {self.n}" if self.n else f"{self.words} word{'s' * (self.words != 1)}"
        operands += f" at weight {self.weight}" * bool(self.weight)
        return operands + " (high half)" * self.high + f" ({self.publics} public operands)" * (self.publics > 1)
