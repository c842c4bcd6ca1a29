"""A carry-less product of two words from 16 integer products.

An integer product would be the carry-less one but for its carries, and holes between the bits give those room. Lane i
of a word keeps its bits i, i + 4, i + 8, ... Each 4-bit digit in the integer product of two lanes then counts the
terms of one coefficient, and the digit's low bit is that coefficient. Here (x^4 + 1)^2 gives x^8 + 1:

>>> hex(0x11 * 0x11), hex(0x11 * 0x11 & LANE_MASKS[0])
('0x121', '0x101')

The product of the lanes i and j belongs to lane (i + j) mod 4 of the result, so each of those is a sum of four
products. A multiply-accumulate instruction adds them for free, as long as no digit reaches 16. But a single product
already reaches 8, in its middle digit:

>>> hex(LANE_MASKS[0] * LANE_MASKS[0])
'0x123456787654321'

So the accumulator must now and then be masked down to the low bits of its digits. This module tracks a bound for every
digit, and searches for the order of the products that needs the fewest masks.
"""

from collections.abc import Iterable, Sequence
from functools import cache, reduce
from itertools import permutations, product
from operator import xor
from typing import NamedTuple

from explorer.model.problem import WORD_BITS
from explorer.model.program.passes import Word, mac

LANES = 4
LANE_MASKS = tuple(0x11111111 << lane for lane in range(LANES))
_DIGITS = WORD_BITS // LANES
_MERGE_COST = 2  # Merging two accumulators takes one XOR for each of their words.


class Term(NamedTuple):
    """One step of a sum: mask the accumulator's low and high word if told to, then add lane i of a * lane j of b."""

    i: int
    j: int
    mask_lo: bool
    mask_hi: bool


def word_product(a: Word, b: Word) -> tuple[Word, Word]:
    """Return the low and the high word of the carry-less product of two 32-bit words."""
    result_lo = result_hi = a.recorder.zero
    # A lane with two accumulators goes first, while no result occupies registers.
    for lane in sorted(range(LANES), key=lambda lane: -len(chains(lane))):
        lo, hi = _lane_sum(a, b, lane)
        result_lo ^= lo & LANE_MASKS[lane]
        result_hi ^= hi & LANE_MASKS[lane]
    return result_lo, result_hi


def _lane_sum(a: Word, b: Word, lane: int) -> tuple[Word, Word]:
    """Return two words that equal the product in the bits of this lane. Their other bits hold carries."""
    zero = a.recorder.zero
    sum_lo = sum_hi = zero
    for chain in chains(lane):
        lo = hi = zero
        for term in chain:
            if term.mask_lo:
                lo &= LANE_MASKS[lane]
            if term.mask_hi:
                hi &= LANE_MASKS[lane]
            lo, hi = mac(lo, hi, a & LANE_MASKS[term.i], b & LANE_MASKS[term.j])
        sum_lo ^= lo
        sum_hi ^= hi
    return sum_lo, sum_hi


def wide_product(a: Word, b: Word) -> tuple[Word, Word]:
    """Return the low and the high limb of the carry-less product of two 64-bit limbs.

    A lane now has 16 bits, so a digit of a single product could overflow. The top four bits of b are therefore
    multiplied separately. They fit between the bits of a lane of a, so those products have no carries at all.
    """
    zero = a.recorder.zero
    lane_masks = [(mask << WORD_BITS) | mask for mask in LANE_MASKS]
    top_digit = 0xF << (a.bits - LANES)

    def xor_of_products(mask_pairs: Iterable[tuple[int, int]]) -> list[Word]:
        products = [mac(zero, zero, a & a_mask, b & b_mask) for a_mask, b_mask in mask_pairs]
        return [reduce(xor, halves) for halves in zip(*products)]

    lo, hi = xor_of_products((mask, top_digit) for mask in lane_masks)
    for lane, mask in enumerate(lane_masks):
        sum_lo, sum_hi = xor_of_products((lane_masks[i], lane_masks[j] & ~top_digit) for i, j in _lane_pairs(lane))
        lo ^= sum_lo & mask
        hi ^= sum_hi & mask
    return lo, hi


def _lane_pairs(lane: int) -> list[tuple[int, int]]:
    """Return the four pairs of a lane of a and a lane of b whose product belongs to this lane of the result."""
    return [(i, (lane - i) % LANES) for i in range(LANES)]


@cache
def chains(lane: int) -> list[list[Term]]:
    """Return the cheapest safe way to sum the four products of a lane, as a chain of terms for each accumulator."""
    # The bounds of the digits depend only on i + j, so one order stands for all that have the same sums.
    orders = {tuple(i + j for i, j in order): order for order in permutations(_lane_pairs(lane))}
    in_one = [[_fewest_masks(order)] for order in orders.values()]
    in_two = [[_fewest_masks(order[:2]), _fewest_masks(order[2:])] for order in orders.values()]
    return min(in_one + in_two, key=_extra_instructions)


def _extra_instructions(accumulators: Sequence[Sequence[Term]]) -> int:
    return sum(map(_count_masks, accumulators)) + _MERGE_COST * (len(accumulators) - 1)


def _count_masks(chain: Sequence[Term]) -> int:
    return sum([term.mask_lo, term.mask_hi].count(True) for term in chain)


def _fewest_masks(pairs: Sequence[tuple[int, int]]) -> list[Term]:
    """Return the safe chain with the fewest masks that adds the products of these lanes in this order."""
    first, *later = pairs
    choices = [[Term(*first, mask_lo=False, mask_hi=False)]]  # An empty accumulator needs no mask.
    for i, j in later:
        choices.append([Term(i, j, mask_lo, mask_hi) for mask_lo in (False, True) for mask_hi in (False, True)])
    return next(list(chain) for chain in sorted(product(*choices), key=_count_masks) if is_safe(chain))


def is_safe(chain: Sequence[Term]) -> bool:
    """Return whether no digit of the accumulator can overflow, whatever the operands are."""
    bounds = [0] * (2 * _DIGITS)
    for term in chain:
        for digit, bound in enumerate(bounds):
            bounds[digit] = min(bound, _max_after_masks(term, digit)) + _max_in_product(term, digit)
        if max(bounds) >= 1 << LANES:
            return False
    return True


def _max_after_masks(term: Term, digit: int) -> int:
    """Return the largest value that a term's masks leave in a digit, which may lie across both words."""
    first_bit = LANES * digit + (term.i + term.j) % LANES
    largest = 1  # A mask spares the low bit.
    for bit in range(1, LANES):
        is_masked = term.mask_lo if first_bit + bit < WORD_BITS else term.mask_hi
        if not is_masked:
            largest += 1 << bit
    return largest


def _max_in_product(term: Term, digit: int) -> int:
    """Return the most that a term's product adds to a digit: 8 at its middle digit, and one less for each step away."""
    middle = _DIGITS - 1 + (term.i + term.j) // LANES
    return max(0, _DIGITS - abs(digit - middle))
