"""The specification's model of decoding failures, which takes the bits of the error to be independent.

The formulas are those of the specification of 2025-02-19, sections 2.4 and 2.5.8. Importing this module imports scipy.
"""

from math import comb, log

import numpy as np
from numpy.typing import NDArray
from scipy.special import logsumexp
from scipy.stats import binom, hypergeom

from hqcpy import Parameters

_RIVALS = 255  # The Reed-Muller code has so many codewords besides the one that was sent.


def bit_error_rate(params: Parameters) -> float:
    """Return p*, the probability that a given bit of x r2 + y r1 + e is set. This needs no assumption, and is exact."""
    # A bit of a product is set if an odd number of terms fall on it.
    odd_counts = np.arange(1, min(params.w, params.wr) + 1, 2)
    p_product = hypergeom.pmf(odd_counts, params.n, params.w, params.wr).sum()
    return float(1 - (1 - 2 * p_product) ** 2 * (1 - 2 * params.wr / params.n)) / 2


def byte_error_rate(params: Parameters) -> float:
    """Return the improved union bound on a Reed-Muller failure, which is taken for each weight of a block's error."""
    p = bit_error_rate(params)
    distance = params.n2 // 2
    # These are the distributions of the error's weight on a whole block, on a half and on a quarter.
    block, half, quarter = (binom.pmf(np.arange(bits + 1), bits, p) for bits in (2 * distance, distance, distance // 2))
    # A rival codeword wins if most of the bits in which it differs are wrong. A tie counts as half a loss.
    rival_wins = np.heaviside(np.arange(distance + 1) - distance // 2, 0.5)
    one_rival = _convolve(rival_wins * half, half)
    two_ties = _convolve(np.pad(quarter[::-1] * quarter**2, (distance // 2, distance // 2)), quarter)
    union_bound = _RIVALS * one_rival + comb(_RIVALS, 2) / 2 * two_ties
    return min(1.0, float(np.minimum(block, union_bound).sum()))


def log2_failure_rate(params: Parameters) -> float:
    """Return log2 of the probability of more wrong bytes than Reed-Solomon corrects. The rate itself may underflow."""
    too_many = np.arange(correctable(params) + 1, params.n1 + 1)
    return min(0.0, float(logsumexp(binom.logpmf(too_many, params.n1, byte_error_rate(params)))) / log(2))


def correctable(params: Parameters) -> int:
    """Return the number of wrong bytes that the Reed-Solomon code corrects."""
    return (params.n1 - params.k) // 2


def _convolve(a: NDArray[np.float64], b: NDArray[np.float64]) -> NDArray[np.float64]:
    """Convolve two arrays, skipping the zeros of `a`. For long blocks, most of `a` underflows to zero."""
    total = np.zeros(len(a) + len(b) - 1)
    for i in np.flatnonzero(a):
        total[i : i + len(b)] += a[i] * b
    return total
