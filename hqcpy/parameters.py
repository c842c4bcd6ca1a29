"""Parameter sets, in the symbols of the specification."""

import re
from dataclasses import dataclass

from hqcpy.errors import RequestError, quoted, require_int

SECURITY_BITS = {1: 128, 3: 192, 5: 256}
SALT_BYTES = 16


@dataclass(frozen=True)
class Parameters:
    """One instance of HQC. Toy sets run the same code as the real ones, but may fail to decrypt.

    >>> from hqcpy import HQC
    >>> toy = HQC(Parameters(n=1283, n1=10, k=4, copies=1, w=5, wr=6), "v5.1")
    >>> toy.pk_bytes, HQC(1, "v5.1").parameters.n
    (193, 17669)
    """

    n: int  # A vector of the ring has n bits.
    n1: int  # A Reed-Solomon codeword has n1 bytes.
    k: int  # A message has k bytes.
    copies: int  # Each Reed-Muller word is repeated this many times.
    w: int  # The vectors x and y have this weight.
    wr: int  # The vectors r1, r2 and e have this weight.

    def __post_init__(self) -> None:
        require_int("n", self.n, 384, 1 << 24)  # The key sampler draws 24-bit candidates.
        require_int("n1", self.n1, 3, 255)
        require_int("k", self.k, 1, self.n1 - 2)
        require_int("copies", self.copies, 1, self.n // 128)
        require_int("w", self.w, 1, self.n)
        require_int("wr", self.wr, 1, self.n)
        if (self.n1 - self.k) % 2:
            raise RequestError(f"n1 - k must be even, as it is twice the errors corrected; it is {self.n1 - self.k}")
        if self.n1 * self.n2 > self.n:
            raise RequestError(f"the codeword of n1 * 128 * copies = {self.n1 * self.n2} bits exceeds n = {self.n}")

    @property
    def n2(self) -> int:
        """Return the number of bits that encode one Reed-Solomon byte."""
        return 128 * self.copies

    @property
    def vector_bytes(self) -> int:
        return -(-self.n // 8)

    @property
    def codeword_bytes(self) -> int:
        return self.n1 * self.n2 // 8


def parse_level(level: int | str) -> int:
    """Return 1, 3 or 5, given any of a level's names: 1, 128, "HQC-1", "hqc128"."""
    name = re.sub(r"^hqc[-_ ]?", "", str(level).strip().lower())
    for number, bits in SECURITY_BITS.items():
        if name in (str(number), str(bits)):
            return number
    raise RequestError(f"unknown level {quoted(level)}; choose 1, 3 or 5 (or 128, 192, 256, or a name such as HQC-1)")
