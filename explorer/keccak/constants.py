"""The constants of FIPS 202, computed by its algorithms."""

ROUNDS, LANES, LANE_BITS = 24, 25, 64


def rho_offsets() -> dict[tuple[int, int], int]:
    """Algorithm 2: how far lane (x, y) is rotated."""
    offsets, (x, y) = {(0, 0): 0}, (1, 0)
    for t in range(24):
        offsets[x, y] = (t + 1) * (t + 2) // 2 % 64
        x, y = y, (2 * x + 3 * y) % 5
    return offsets


def round_constants(halves: int = 2) -> list[int]:
    """Algorithms 5 and 6: the even and the odd word of each round's constant, or if `halves` is 1 the whole of it."""
    words, register = [0] * (halves * ROUNDS), 1
    for t in range(7 * ROUNDS):
        bit = 2 ** (t % 7) - 1
        words[t // 7 * halves + bit % halves] |= (register & 1) << bit // halves
        register = register << 1 ^ 0x171 * (register >> 7)  # modulo x^8 + x^6 + x^5 + x^4 + 1
    return words
