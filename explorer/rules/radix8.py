"""A carry-less word product from the low words of 27 integer products, for multipliers whose high word is slow.

Karatsuba's formula leaves three products of halfwords, each of which fits a word. Lane i of a halfword keeps its bits
i, i + 3, i + 6, ... Those are at most six, so the integer product of two lanes counts terms in 3-bit digits that never
overflow, and a digit's low bit is a coefficient of the product. Here (x^3 + 1)^2 gives x^6 + 1:

>>> oct(0o11 * 0o11), oct(0o11 * 0o11 & 0o111)
('0o121', '0o101')
"""

from collections.abc import Sequence
from operator import xor

from explorer.model.problem import WORD_BITS
from explorer.model.program.passes import Word, mac

LANES = 3
_HALF_BITS = WORD_BITS // 2


def word_product(a: Word, b: Word) -> tuple[Word, Word]:
    """Return the low and the high word of the carry-less product of two words."""
    a0, a1 = _lanes(a), _lanes(a >> _HALF_BITS)
    b0, b1 = _lanes(b), _lanes(b >> _HALF_BITS)
    low = _half_product(a0, b0)
    high = _half_product(a1, b1)
    middle = _half_product(list(map(xor, a0, a1)), list(map(xor, b0, b1))) ^ low ^ high
    return low ^ (middle << _HALF_BITS), high ^ (middle >> _HALF_BITS)


def _lane_mask(lane: int, bits: int) -> int:
    return sum(1 << bit for bit in range(lane, bits, LANES))


def _lanes(word: Word) -> list[Word]:
    """Return the three lanes of a word's low half."""
    return [word & _lane_mask(lane, _HALF_BITS) for lane in range(LANES)]


def _half_product(a: Sequence[Word], b: Sequence[Word]) -> Word:
    """Return the carry-less product of two halfwords, which are given as their lanes."""
    zero = a[0].recorder.zero
    total = zero
    for lane in range(LANES):
        counts = zero
        for i in range(LANES):
            low_word, _ = mac(zero, zero, a[i], b[(lane - i) % LANES])
            counts ^= low_word
        total ^= counts & _lane_mask(lane, WORD_BITS)
    return total
