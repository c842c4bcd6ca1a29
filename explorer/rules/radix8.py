"""A carry-less word product from the low words of 27 integer products, for multipliers whose high word is slow.

Karatsuba's formula leaves three products of halfwords, each of which fits a word. Lane i of a halfword keeps its bits
i, i + 3, i + 6, ... It has at most six, so the integer product of two lanes counts terms in 3-bit digits that never
overflow, and a digit's low bit is the answer.
"""

from collections.abc import Sequence
from functools import reduce
from operator import xor

from explorer.model.problem import WORD_BITS
from explorer.model.program.passes import Word, mac

LANES = 3
_HALF = WORD_BITS // 2


def word_product(a: Word, b: Word) -> tuple[Word, Word]:
    (a0, a1), (b0, b1) = ((_lanes(word), _lanes(word >> _HALF)) for word in (a, b))
    low, high = _half_product(a0, b0), _half_product(a1, b1)
    middle = _half_product(list(map(xor, a0, a1)), list(map(xor, b0, b1))) ^ low ^ high
    return low ^ middle << _HALF, high ^ middle >> _HALF


def _lane_mask(lane: int, bits: int) -> int:
    return sum(1 << bit for bit in range(lane, bits, LANES))


def _lanes(word: Word) -> list[Word]:
    """Of its low half."""
    return [word & _lane_mask(lane, _HALF) for lane in range(LANES)]


def _half_product(a: Sequence[Word], b: Sequence[Word]) -> Word:
    zero = total = a[0].recorder.zero
    for lane in range(LANES):
        products = (mac(zero, zero, a[i], b[(lane - i) % LANES])[0] for i in range(LANES))
        total ^= reduce(xor, products) & _lane_mask(lane, WORD_BITS)
    return total
