"""The specification's model, in which the bits of the error are independent. Importing this module imports scipy.

The formulas are those of the specification of 2025-02-19, sections 2.4 and 2.5.8.
"""

from math import comb, log

import numpy as np
from numpy.typing import NDArray
from scipy.special import logsumexp
from scipy.stats import binom, hypergeom

from hqcpy import Parameters


def bit_error_rate(of: Parameters) -> float:
    """p*, the chance that a given bit of x r2 + y r1 + e is set. This much is exact."""
    product = hypergeom.pmf(np.arange(1, min(of.w, of.wr) + 1, 2), of.n, of.w, of.wr).sum()
    return float(1 - (1 - 2 * product) ** 2 * (1 - 2 * of.wr / of.n)) / 2


def byte_error_rate(of: Parameters) -> float:
    """The improved union bound on a Reed-Muller failure, taken for each weight of the error in a block."""
    p, d = bit_error_rate(of), of.n2 // 2
    block, half, quarter = (binom.pmf(np.arange(bits + 1), bits, p) for bits in (2 * d, d, d // 2))
    lost = np.heaviside(np.arange(d + 1) - d // 2, 0.5)  # to one rival, by the errors where it differs; a tie is half
    one_rival = _convolve(lost * half, half)
    two_ties = _convolve(np.pad(quarter[::-1] * quarter**2, (d // 2, d // 2)), quarter)
    return min(1.0, float(np.minimum(block, 255 * one_rival + comb(255, 2) / 2 * two_ties).sum()))


def log2_failure_rate(of: Parameters) -> float:
    """Of more wrong bytes than Reed-Solomon corrects. The rate itself may be too small for a float."""
    too_many = np.arange(correctable(of) + 1, of.n1 + 1)
    return min(0.0, float(logsumexp(binom.logpmf(too_many, of.n1, byte_error_rate(of)))) / log(2))


def correctable(of: Parameters) -> int:
    return (of.n1 - of.k) // 2


def _convolve(a: NDArray[np.float64], b: NDArray[np.float64]) -> NDArray[np.float64]:
    """For long blocks most of `a` underflows to zero, which `np.convolve` would not skip."""
    total = np.zeros(len(a) + len(b) - 1)
    for i in np.flatnonzero(a):
        total[i : i + len(b)] += a[i] * b
    return total
