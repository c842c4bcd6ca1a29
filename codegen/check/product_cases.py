"""The operands on which a product is checked. They are chosen to find the usual faults."""

import random
from collections.abc import Iterator
from itertools import cycle, islice

from explorer.model.problem import WORD_BITS, WORD_MASK

_MAX_CHEAP_N = 4096  # Up to this n, calls are cheap enough to try more supports, each on both public operands.

# The operands of all-ones and zero words add up to about this many bits, so a shorter product gets more of them.
_PATCHY_TOTAL_BITS = 16384
_MAX_PATCHY_CASES = 48

_GRID_DRAWS_PER_POSITION = 4  # Draws near grid points often collide, so more are made than the support needs.


def dense_operands(n: int, rng: random.Random) -> Iterator[tuple[str, int, int]]:
    """Yield named pairs of dense operands.

    All-ones words drive the digits of a radix-16 word product to their peaks, which random words almost never do. But
    in an operand of only ones, equal blocks cancel in Karatsuba's sums. So in "patchy" operands each word is all ones
    or zero at random, and every word product meets its peak in one call of four. A short kernel runs each of its word
    products only once, and therefore gets many such calls.
    """
    ones = (1 << n) - 1
    top_bit = 1 << (n - 1)
    public = rng.getrandbits(n)

    def patchy() -> int:
        operand = 0
        for shift in range(0, n, WORD_BITS):
            if rng.getrandbits(1):
                operand |= WORD_MASK << shift
        return operand & ones

    yield "random operands", public, rng.getrandbits(n)
    yield "a random operand times zero", public, 0
    yield "a random operand times x^(n-1) + 1", public, top_bit | 1
    yield "all-ones operands", ones, ones
    yield "all ones times a random operand", ones, rng.getrandbits(n)
    for _ in range(min(_MAX_PATCHY_CASES, 1 + _PATCHY_TOTAL_BITS // n)):
        yield "operands of all-ones and zero words", patchy(), patchy()
    yield "x^(n-1) squared", top_bit, top_bit


def sparse_operands(n: int, weight: int, rng: random.Random) -> Iterator[tuple[str, int, list[int]]]:
    """Yield named pairs of a dense operand and a support, which lists the positions of the other operand's ones.

    An operand of only ones looks the same under any rotation, so it is the random operand that meets every support.
    """
    public = rng.getrandbits(n)
    supports = list(_supports(n, weight, rng))
    for case, support in supports:
        yield f"a random operand times a support {case}", public, support
    if n > _MAX_CHEAP_N:
        supports = supports[:1]
    for case, support in supports:
        yield f"all ones times a support {case}", (1 << n) - 1, support


def _supports(n: int, weight: int, rng: random.Random) -> Iterator[tuple[str, list[int]]]:
    """Yield named supports. A bunched support has both the smallest and the largest gaps between its positions."""
    yield "drawn at random", rng.sample(range(n), weight)
    yield "bunched at the bottom", list(range(weight))
    yield "bunched at the top", list(range(n - 1, n - 1 - weight, -1))
    yield "spread evenly from 0 to n - 1", [i * (n - 1) // max(1, weight - 1) for i in range(weight)]
    yield "spread evenly between the ends", [(2 * i + 1) * n // (2 * weight) for i in range(weight)]
    steps = _grid_steps(n)
    yield "on and next to grid points", _near_multiples(steps, n, weight, rng)
    if n <= _MAX_CHEAP_N:
        for step in steps:
            yield f"on and next to multiples of {step}", _near_multiples([step], n, weight, rng)


def _grid_steps(n: int) -> list[int]:
    """Return the bits in 2^k - 1 and in 2^k words. A staged rotation changes stage at the multiples of those."""
    steps = []
    for k in range(1, max(2, (n // WORD_BITS).bit_length())):
        steps += [WORD_BITS * (2**k - 1), WORD_BITS * 2**k]
    return steps


def _near_multiples(steps: list[int], n: int, weight: int, rng: random.Random) -> list[int]:
    """Return a support on or next to multiples of the steps. Random positions fill it up, if those are too few."""
    filler = rng.sample(range(n), weight)
    positions = []
    for step in islice(cycle(steps), _GRID_DRAWS_PER_POSITION * weight):
        multiple = rng.randrange(0, n, step)
        positions.append((multiple + rng.choice((-1, 0, 0, 1))) % n)
    distinct = list(dict.fromkeys(positions + filler))
    return distinct[:weight]
