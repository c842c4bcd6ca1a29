"""What the operations on the 128-bit lanes of a limb mean. Proofs run them on symbolic bits too."""

from collections.abc import Iterable
from functools import reduce
from operator import xor

from explorer.model.problem import LANE
from hqcpy.ring import carryless

HALF_BITS = LANE.bits // 2
_HALF = (1 << HALF_BITS) - 1


def clmul(x: int, y: int, halves: int, bits: int) -> int:
    """In each lane, the carry-less product of a half of x and a half of y. Bits 0 and 4 of `halves` choose them."""
    xs, ys = _lanes(x >> HALF_BITS * (halves & 1), bits), _lanes(y >> HALF_BITS * (halves >> 4), bits)
    return _limb(_product(u & _HALF, v) for u, v in zip(xs, ys))


def straddle(x: int, y: int, bits: int) -> int:
    """In each lane, the high half of x, and above it the low half of y."""
    return _limb(u >> HALF_BITS ^ (v & _HALF) << HALF_BITS for u, v in zip(_lanes(x, bits), _lanes(y, bits)))


def unzip(x: int, y: int, first: int, bits: int) -> int:
    """Every other lane of x and then of y, from lane 0 or 1 on."""
    return _limb([*_lanes(x, bits), *_lanes(y, bits)][first::2])


def low_halves(bits: int) -> int:
    """As a mask."""
    return _limb([_HALF] * (bits // LANE.bits))


def _product(x: int, y: int) -> int:
    if isinstance(x ^ y, int):
        return carryless(x, y & _HALF)
    return reduce(xor, ((x & -(y >> i & 1)) << i for i in range(HALF_BITS)))


def _lanes(x: int, bits: int) -> list[int]:
    return [x >> at & LANE.ones for at in range(0, bits, LANE.bits)]


def _limb(lanes: Iterable[int]) -> int:
    return reduce(xor, (lane << LANE.bits * i for i, lane in enumerate(lanes)))
