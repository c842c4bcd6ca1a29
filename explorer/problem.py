"""What to compute."""

from __future__ import annotations

from dataclasses import dataclass

from hqcpy.errors import require_int

WORD_BITS = 32
WORD_BYTES = WORD_BITS // 8
WORD_MASK = (1 << WORD_BITS) - 1
MAX_N = 1 << 20


@dataclass(frozen=True, slots=True)
class Problem:
    """c = a * b in GF(2)[x], for a public a and a secret b of `words` words each; modulo x^n - 1 if n is set."""

    words: int
    n: int | None = None

    @classmethod
    def ring(cls, n: int) -> Problem:
        n = require_int("the ring length n", n, 1, MAX_N)
        return cls(-(-n // WORD_BITS), n)

    @property
    def result_words(self) -> int:
        return self.words if self.n else 2 * self.words

    def __str__(self) -> str:
        return f"the ring of n = {self.n}" if self.n else f"{self.words} word{'s' * (self.words != 1)}"
