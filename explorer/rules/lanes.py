"""Splits whose products run side by side, one in each 128-bit lane of a limb.

VPCLMULQDQ multiplies within each lane. So the factors of several products are transposed, until lane i of every limb
belongs to product i. With two lanes and the factors f and g, the limbs (f0 f1) and (g0 g1) become (f0 g0) and (f1 g1).
No rule below this one moves anything across lanes, and the results are transposed back.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

from explorer.model.problem import LANE, Limb, Problem
from explorer.model.program.builder import ProductBuilder
from explorer.model.program.passes import Pass, Recorder, unzip
from explorer.model.program.routines import NOTHING, View
from explorer.rules.bilinear import Bilinear
from explorer.rules.karatsuba import KA2, KA3
from explorer.rules.toom import TC3, TC4


@cache
def _transposition(lanes: int) -> Pass:
    """Return the pass that makes lane j of limb i into lane i of limb j."""
    p = Recorder()
    limbs = p.loads("old", lanes)
    for _ in range(lanes.bit_length() - 1):
        pairs = list(zip(limbs[::2], limbs[1::2]))
        even_lanes = [unzip(x, y, 0) for x, y in pairs]
        odd_lanes = [unzip(x, y, 1) for x, y in pairs]
        limbs = even_lanes + odd_lanes
    p.stores("new", limbs)
    return p.finish("transpose lanes")


class InLanes(Bilinear):
    """A split with the formulas of another rule, which computes as many products at once as a limb has lanes."""

    limbs = (Limb(256), Limb(512))
    needs = frozenset({"vpclmul"})
    inlines = False

    def __init__(self, rule: Bilinear) -> None:
        summary = f"{rule.summary}, side by side in lanes"
        super().__init__(f"{rule.name}L", summary, rule.blocks, rule.evaluate, rule.interpolate)

    def examples(self) -> Sequence[Problem]:
        return [Problem(words=words, limb=limb) for limb in self.limbs for words in (1, 5)]

    def applies(self, problem: Problem) -> bool:
        return problem.is_plain and not problem.in_lanes

    def multiply(self, r: ProductBuilder, products: Sequence[tuple[View, View, View]]) -> None:
        lanes = r.limb.bits // LANE.bits
        # A group is padded to its longest product, so products of similar lengths go together.
        nonempty = [(c, a, b) for c, a, b in products if a.length]
        longest_first = sorted(nonempty, key=lambda product: -product[1].length)
        for first in range(0, len(longest_first), lanes):
            results, a_factors, b_factors = zip(*longest_first[first : first + lanes])
            words = lanes * a_factors[0].length
            c = r.temporary(2 * words, like=r.c)
            a = r.temporary(words, like=r.a)
            b = r.temporary(words, like=r.b)
            r.sweep(_transposition(lanes), **_stream_per_lane("old", a_factors, lanes), **a.slices("new", lanes))
            r.sweep(_transposition(lanes), **_stream_per_lane("old", b_factors, lanes), **b.slices("new", lanes))
            r.solve(replace(r.problem, words=words, in_lanes=True), c, a, b)
            r.sweep(_transposition(lanes), **c.slices("old", lanes), **_stream_per_lane("new", results, lanes))


def _stream_per_lane(stem: str, views: Sequence[View], lanes: int) -> dict[str, View]:
    """Return the views as numbered streams, with empty ones for the lanes that are left over."""
    return {f"{stem}{i}": views[i] if i < len(views) else NOTHING for i in range(lanes)}


IN_LANES = tuple(map(InLanes, (TC4, TC3, KA3, KA2)))
