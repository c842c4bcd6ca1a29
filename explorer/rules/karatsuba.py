"""Karatsuba's formulas for 2, 3 and 5 blocks.

A product is named after the blocks that its factors add up: p023 is (a0 + a2 + a3)(b0 + b2 + b3).
"""

from explorer.model.program.series import Series
from explorer.rules.bilinear import Bilinear


def _evaluate2(a0: Series, a1: Series) -> list[Series]:
    return [a0 + a1, a0, a1]


def _interpolate2(p01: Series, p0: Series, p1: Series) -> list[Series]:
    return [p0, p01 + p0 + p1, p1]


def _evaluate3(a0: Series, a1: Series, a2: Series) -> list[Series]:
    return [a0 + a1, a0 + a2, a1 + a2, a1, a0, a2]


def _interpolate3(p01: Series, p02: Series, p12: Series, p1: Series, p0: Series, p2: Series) -> list[Series]:
    return [p0, p01 + p0 + p1, p02 + p0 + p1 + p2, p12 + p1 + p2, p2]


def _evaluate5(a0: Series, a1: Series, a2: Series, a3: Series, a4: Series) -> list[Series]:
    return [
        a0 + a1 + a2 + a3 + a4,
        a0 + a1 + a2 + a4,
        a0 + a1 + a3 + a4,
        a0 + a2 + a3 + a4,
        a0 + a2 + a3,
        a1 + a2 + a4,
        a0 + a1,
        a0 + a4,
        a3 + a4,
        a1,
        a3,
        a0,
        a4,
    ]


def _interpolate5(*products: Series) -> list[Series]:
    p01234, p0124, p0134, p0234, p023, p124, p01, p04, p34, p1, p3, p0, p4 = products
    return [
        p0,
        p0 + p1 + p01,
        p0 + p4 + p01 + p04 + p124 + p0124,
        p4 + p34 + p04 + p0134 + p0234 + p01234,
        p0 + p1 + p3 + p4 + p01 + p34 + p023 + p124 + p01234,
        p0 + p01 + p04 + p0134 + p0124 + p01234,
        p0 + p4 + p34 + p04 + p023 + p0234,
        p3 + p4 + p34,
        p4,
    ]


KA2 = Bilinear("KA2", "refined Karatsuba, 3 products of 2 blocks", 2, _evaluate2, _interpolate2)
KA3 = Bilinear("KA3", "3-way Karatsuba, 6 products of 3 blocks", 3, _evaluate3, _interpolate3)
KA5 = Bilinear("KA5", "Montgomery's 5-way formula, 13 products of 5 blocks", 5, _evaluate5, _interpolate5)
