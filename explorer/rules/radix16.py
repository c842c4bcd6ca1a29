"""A carry-less word product from 16 integer products.

Lane i of a word keeps its bits i, i + 4, i + 8, ... The integer product of lanes i and j counts, in 4-bit digits
that start at bit i + j, the terms of the coefficients in lane i + j mod 4. A digit's low bit is the answer, as
long as no digit reaches 16. One product reaches 8, so sums need masks in between. This module tracks the bound
of every digit, and searches for the order of products that needs the fewest masks.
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


class Term(NamedTuple):
    """Mask the halves of the accumulator as said, then add lane i of a times lane j of b."""

    i: int
    j: int
    mask_lo: bool
    mask_hi: bool


def word_product(a: Word, b: Word) -> tuple[Word, Word]:
    zero = a.recorder.zero
    result_lo = result_hi = zero
    # A lane with two accumulators goes first, while no result occupies registers.
    for lane in sorted(range(LANES), key=lambda lane: -len(chains(lane))):
        mask, sum_lo, sum_hi = LANE_MASKS[lane], zero, zero
        for chain in chains(lane):
            lo = hi = zero
            for i, j, mask_lo, mask_hi in chain:
                lo, hi = lo & mask if mask_lo else lo, hi & mask if mask_hi else hi
                lo, hi = mac(lo, hi, a & LANE_MASKS[i], b & LANE_MASKS[j])
            sum_lo, sum_hi = sum_lo ^ lo, sum_hi ^ hi
        result_lo, result_hi = result_lo ^ (sum_lo & mask), result_hi ^ (sum_hi & mask)
    return result_lo, result_hi


def wide_product(a: Word, b: Word) -> tuple[Word, Word]:
    """On 64 bits one product would reach 16, so the top digit of b is set aside. It times a lane has no carries."""
    p, top = a.recorder, a.bits - LANES
    masks = [mask << WORD_BITS | mask for mask in LANE_MASKS]

    def times(factors: Iterable[tuple[int, int]]) -> list[Word]:
        products = [mac(p.zero, p.zero, a & of_a, b & of_b) for of_a, of_b in factors]
        return [reduce(xor, halves) for halves in zip(*products)]

    lo, hi = times((mask, (1 << LANES) - 1 << top) for mask in masks)
    for lane, mask in enumerate(masks):
        counts = times((masks[i], masks[lane - i] % (1 << top)) for i in range(LANES))
        lo, hi = lo ^ counts[0] & mask, hi ^ counts[1] & mask
    return lo, hi


@cache
def chains(lane: int) -> list[list[Term]]:
    """The cheapest safe way to sum the four products of a lane, in one accumulator or in two that are XORed."""
    pairs = [(i, (lane - i) % LANES) for i in range(LANES)]
    orders = {tuple(map(sum, order)): order for order in permutations(pairs)}  # only i + j bears on the digits
    ways = [
        [_fewest_masks(part) for part in (order[:cut], order[cut:]) if part]
        for cut in (LANES, LANES // 2)
        for order in orders.values()
    ]
    return min(ways, key=lambda way: sum(map(_masks, way)) + 2 * (len(way) - 1))


def _masks(chain: Sequence[Term]) -> int:
    return sum(term.mask_lo + term.mask_hi for term in chain)


def _fewest_masks(pairs: Sequence[tuple[int, int]]) -> list[Term]:
    choices = [[Term(i, j, lo, hi) for lo in (False, True) for hi in (False, True)] for i, j in pairs]
    candidates = product(choices[0][:1], *choices[1:])  # an empty accumulator needs no mask
    return next(list(chain) for chain in sorted(candidates, key=_masks) if is_safe(chain))


def is_safe(chain: Sequence[Term]) -> bool:
    """Whether no digit can overflow, whatever the operands."""
    bounds = [0] * (2 * _DIGITS)
    for i, j, mask_lo, mask_hi in chain:
        for digit, bound in enumerate(bounds):
            # A mask spares the digit's low bit. One digit can lie across both halves of the accumulator.
            bits = [LANES * digit + (i + j) % LANES + bit for bit in range(1, LANES)]
            kept = 1 + sum(2 << n for n, bit in enumerate(bits) if not (mask_lo if bit < WORD_BITS else mask_hi))
            terms = max(0, _DIGITS - abs(digit - (i + j) // LANES - (_DIGITS - 1)))
            bounds[digit] = min(bound, kept) + terms
        if max(bounds) >= 1 << LANES:
            return False
    return True
