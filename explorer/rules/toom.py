"""Toom-Cook. GF(2) has too few points, so W and W + 1 serve as well. All divisions are exact."""

from explorer.model.program.series import Factor, Series, W
from explorer.rules.bilinear import Bilinear


def _evaluate3(a0: Series, a1: Series, a2: Series) -> list[Series]:
    """At 1, W, W + 1, 0 and infinity."""
    at_1 = a0 + a1 + a2
    e = (a1 + a2 * W) * W
    return [at_1, a0 + e, at_1 + e, a0, a2]


def _interpolate3(at_1: Series, at_w: Series, at_w1: Series, c0: Series, c4: Series) -> list[Series]:
    t, u = at_w + at_w1, at_1 + c0
    s = ((at_w + c0) / W + (t + c4 * (1 + W**3))) / (1 + W)
    c3 = (t + u) / (W**2 + W)
    return [c0, u + c4 + s, s + c3, c3, c4]


def _evaluate4(a0: Series, a1: Series, a2: Series, a3: Series) -> list[Series]:
    """At 1, W, W + 1, 1/W, 1/(W + 1), 0 and infinity. The value at 1/p is that of the reversed blocks at p."""
    middle = a1 + a2

    def at_w_and_w1(b0: Series, b1: Series, b2: Series, b3: Series) -> list[Series]:
        at_w = b0 + (b1 + (b2 + b3 * W) * W) * W
        return [at_w, at_w + (middle + b3 + b3 * (W + W**2))]

    return [middle + a0 + a3, *at_w_and_w1(a0, a1, a2, a3), *at_w_and_w1(a3, a2, a1, a0), a0, a3]


def _interpolate4(*products: Series) -> list[Series]:
    at_1, at_w, at_w1, reversed_w, reversed_w1, c0, c6 = products
    ends = c0 + c6

    def unmix(at_w: Series, at_w1: Series) -> tuple[Series, Series, Series]:
        """From x (p^2 + 1) + y p at both points, find x + y, x and y."""
        total = at_w + at_w1
        x = (at_w + total * W) / (W**2 + W + 1)
        return total, x, total + x

    def symmetric(p: Factor, at_p: Series, reversed_p: Series) -> Series:
        return (at_p + reversed_p + ends + ends * p**6) / (p * (p + 1) ** 2)

    e, d1, d2 = unmix(symmetric(W, at_w, reversed_w), symmetric(W + 1, at_w1, reversed_w1))  # c1 + c5 and c2 + c4
    c3 = at_1 + ends + e

    def upper(p: Factor, at_p: Series) -> Series:
        return ((at_p + c0 + c6 * p**6) / p + d1 + d2 * p + c3 * p**2) / (p + 1) ** 2

    _, c5, c4 = unmix(upper(W, at_w), upper(W + 1, at_w1))
    return [c0, d1 + c5, d2 + c4, c3, c4, c5, c6]


TC3 = Bilinear("TC3", "Toom-3, 5 products of 3 blocks", 3, _evaluate3, _interpolate3)
TC4 = Bilinear("TC4", "Toom-4, 7 products of 4 blocks", 4, _evaluate4, _interpolate4)
