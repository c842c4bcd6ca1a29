"""Splits whose products run side by side, one in each 128-bit lane of a limb. Nothing below them crosses lanes."""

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
    """Lane j of limb i becomes lane i of limb j."""
    p = Recorder()
    limbs = p.loads("old", lanes)
    for _ in range(lanes.bit_length() - 1):
        limbs = [unzip(x, y, first) for first in (0, 1) for x, y in zip(limbs[::2], limbs[1::2])]
    p.stores("new", limbs)
    return p.finish("transpose lanes")


class InLanes(Bilinear):
    """The formulas of another rule. Its products are taken in groups, the longest together."""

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
        ordered = sorted((each for each in products if each[1].length), key=lambda each: -each[1].length)

        def apart(stem: str, views: Sequence[View]) -> dict[str, View]:
            return {f"{stem}{i}": views[i] if i < len(views) else NOTHING for i in range(lanes)}

        for first in range(0, len(ordered), lanes):
            results, publics, secrets = zip(*ordered[first : first + lanes])
            words = lanes * publics[0].length
            c, a, b = r.temporary(2 * words, like=r.c), r.temporary(words, like=r.a), r.temporary(words, like=r.b)
            for together, factors in ((a, publics), (b, secrets)):
                r.sweep(_transposition(lanes), **apart("old", factors), **together.slices("new", lanes))
            r.solve(replace(r.problem, words=words, in_lanes=True), c, a, b)
            r.sweep(_transposition(lanes), **c.slices("old", lanes), **apart("new", results))


IN_LANES = tuple(map(InLanes, (TC4, TC3, KA3, KA2)))
