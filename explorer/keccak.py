"""Keccak-f[1600] (FIPS 202, section 3), recorded on 32-bit words.

A lane is two words, its even bits and its odd bits, so that rotating it is rotating each word.
Word 2(x + 5y) + h of the state is half h of lane (x, y).
"""

from functools import reduce
from operator import xor

from explorer.problem import WORD_BITS
from explorer.program.builder import Builder
from explorer.program.passes import Pass, Recorder, Word
from explorer.program.routines import Procedure

ROUNDS, STATE_WORDS = 24, 50


def rho_offsets() -> dict[tuple[int, int], int]:
    """Algorithm 2."""
    offsets, (x, y) = {(0, 0): 0}, (1, 0)
    for t in range(24):
        offsets[x, y] = (t + 1) * (t + 2) // 2 % 64
        x, y = y, (2 * x + 3 * y) % 5
    return offsets


def round_constants() -> list[int]:
    """Algorithms 5 and 6: the even and the odd word of each round's constant."""
    words, register = [0] * (2 * ROUNDS), 1
    for t in range(7 * ROUNDS):
        bit = 2 ** (t % 7) - 1
        words[t // 7 * 2 + bit % 2] |= (register & 1) << bit // 2
        register = register << 1 ^ 0x171 * (register >> 7)  # modulo x^8 + x^6 + x^5 + x^4 + 1
    return words


def _rotated(lane: list[Word], bits: int, half: int) -> Word:
    """One half of a lane that is rotated to the left."""
    word, bits = lane[(half + bits) % 2], (bits + 1 - half) // 2 % WORD_BITS
    return word << bits ^ word >> WORD_BITS - bits if bits else word


def _round() -> Pass:
    p, rho = Recorder(), rho_offsets()
    words, constant = p.loads("a", STATE_WORDS), p.loads("constant", 2)
    a = {(x, y): words[2 * (x + 5 * y) :][:2] for x, y in rho}
    c = [[reduce(xor, (a[x, y][h] for y in range(5))) for h in range(2)] for x in range(5)]
    d = [[c[x - 1][h] ^ _rotated(c[(x + 1) % 5], 1, h) for h in range(2)] for x in range(5)]
    for y in range(5):
        for h in range(2):
            sources = [((x + 3 * y) % 5, x) for x in range(5)]  # pi
            b = [_rotated([a[i, j][k] ^ d[i][k] for k in range(2)], rho[i, j], h) for i, j in sources]
            for x in range(5):
                e = b[x] ^ (b[x - 3] ^ b[x - 3] & b[x - 4])
                p.store(f"e{2 * (x + 5 * y) + h}", e if x or y else e ^ constant[h])
    return p.finish("a round")


def permutation() -> Procedure:
    """A procedure of the state and of the table of `round_constants`."""
    b = Builder()
    state, constants = b.argument("state", STATE_WORDS), b.argument("constants", 2 * ROUNDS, read_only=True)
    with b.loop(ROUNDS) as turn:
        streams = state.parts("a", STATE_WORDS, 1) | state.parts("e", STATE_WORDS, 1)
        b.sweep(_round(), **streams, **constants.moving(turn, 2).parts("constant", 2, 1))
    return b.procedure("keccak_rounds", "The 24 rounds of Keccak-f[1600].", "keccak")
