"""The Toom-Cook formulas for 3 and 4 blocks.

An operand is a polynomial whose coefficients are its blocks. It is evaluated at 5 or 7 points, and the product's
coefficients c0, c1, ... are interpolated from the products of the values. GF(2) has too few points, so W and W + 1
serve as well. W is x to the power of the limb's width, so multiplying by it only moves limbs. All divisions are exact.

In the names, `at_w1` is a value at W + 1.
"""

from explorer.model.program.series import Factor, Series, W
from explorer.rules.bilinear import Bilinear


def _evaluate3(a0: Series, a1: Series, a2: Series) -> list[Series]:
    """Return the values at 1, W, W + 1, 0 and infinity."""
    at_1 = a0 + a1 + a2
    shared = (a1 + a2 * W) * W
    return [at_1, a0 + shared, at_1 + shared, a0, a2]


def _interpolate3(at_1: Series, at_w: Series, at_w1: Series, c0: Series, c4: Series) -> list[Series]:
    """Return the five coefficients. A name such as c23 stands for the sum c2 + c3."""
    difference = at_w + at_w1  # This is c1 + c2 + c3 (W^2 + W + 1) + c4.
    c1234 = at_1 + c0
    c23 = ((at_w + c0) / W + (difference + c4 * (1 + W**3))) / (1 + W)
    c3 = (difference + c1234) / (W**2 + W)
    return [c0, c1234 + c4 + c23, c23 + c3, c3, c4]


def _evaluate4(a0: Series, a1: Series, a2: Series, a3: Series) -> list[Series]:
    """Return the values at 1, W, W + 1, 1/W, 1/(W + 1), 0 and infinity.

    The value at 1/p is scaled by p^3, which makes it the value of the reversed blocks at p.
    """
    middle = a1 + a2

    def at_w_and_w1(b0: Series, b1: Series, b2: Series, b3: Series) -> list[Series]:
        at_w = b0 + (b1 + (b2 + b3 * W) * W) * W
        return [at_w, at_w + (middle + b3 + b3 * (W + W**2))]

    return [middle + a0 + a3, *at_w_and_w1(a0, a1, a2, a3), *at_w_and_w1(a3, a2, a1, a0), a0, a3]


def _interpolate4(*products: Series) -> list[Series]:
    """Return the seven coefficients. A name such as c15 stands for the sum c1 + c5.

    The points come in pairs p and 1/p. So the system splits into two of two unknowns each: one for c15 and c24, and
    one for c5 and c4.
    """
    at_1, at_w, at_w1, reversed_w, reversed_w1, c0, c6 = products
    ends = c0 + c6

    def unmix(at_w: Series, at_w1: Series) -> tuple[Series, Series, Series]:
        """Return x + y, x and y, given the values of x (p^2 + 1) + y p at p = W and at p = W + 1."""
        total = at_w + at_w1
        x = (at_w + total * W) / (W**2 + W + 1)
        return total, x, total + x

    def symmetric(p: Factor, at_p: Series, reversed_p: Series) -> Series:
        """Return c15 (p^2 + 1) + c24 p."""
        return (at_p + reversed_p + ends + ends * p**6) / (p * (p + 1) ** 2)

    c1245, c15, c24 = unmix(symmetric(W, at_w, reversed_w), symmetric(W + 1, at_w1, reversed_w1))
    c3 = at_1 + ends + c1245

    def upper(p: Factor, at_p: Series) -> Series:
        """Return c5 (p^2 + 1) + c4 p."""
        return ((at_p + c0 + c6 * p**6) / p + c15 + c24 * p + c3 * p**2) / (p + 1) ** 2

    _, c5, c4 = unmix(upper(W, at_w), upper(W + 1, at_w1))
    return [c0, c15 + c5, c24 + c4, c3, c4, c5, c6]


TC3 = Bilinear("TC3", "Toom-3, 5 products of 3 blocks", 3, _evaluate3, _interpolate3)
TC4 = Bilinear("TC4", "Toom-4, 7 products of 4 blocks", 4, _evaluate4, _interpolate4)
