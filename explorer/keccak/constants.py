"""The constants of Keccak-f[1600], computed by the algorithms of FIPS 202."""

ROUNDS = 24
LANES = 25
LANE_BITS = 64

_LFSR_POLYNOMIAL = 0x171  # The round constants are the output of a shift register modulo x^8 + x^6 + x^5 + x^4 + 1.
_LFSR_BITS_PER_ROUND = 7


def rho_offsets() -> dict[tuple[int, int], int]:
    """Return the number of bits by which rho rotates each lane (x, y). This is Algorithm 2."""
    offsets = {(0, 0): 0}
    x, y = 1, 0
    for t in range(LANES - 1):
        offsets[x, y] = (t + 1) * (t + 2) // 2 % LANE_BITS
        x, y = y, (2 * x + 3 * y) % 5
    return offsets


def round_constants(halves: int = 2) -> list[int]:
    """Return the constant of each round, by Algorithms 5 and 6.

    With two `halves`, a constant is two words: its even bits and then its odd bits. With one, it is a whole lane.
    """
    words = [0] * (halves * ROUNDS)
    register = 1
    for round_ in range(ROUNDS):
        for j in range(_LFSR_BITS_PER_ROUND):
            bit_in_half, half = divmod(2**j - 1, halves)
            words[halves * round_ + half] |= (register & 1) << bit_in_half
            register <<= 1
            if register >> 8:
                register ^= _LFSR_POLYNOMIAL
    return words
