"""The high half of a product, by Mulders' split.

The top k words of both operands are multiplied in full. Of the other terms, only two corners reach the high half: the
lowest words of one operand times the highest words of the other. Each corner is again the high half of a product. With
10 words and k = 7, the corners are a[0:3] * b[7:10] and a[7:10] * b[0:3].
"""

from collections.abc import Mapping, Sequence
from math import ceil

from explorer.model.problem import Problem
from explorer.model.program.builder import ProductBuilder
from explorer.model.rule import Rule
from hqcpy.errors import require_int

# A longer half product is seldom part of a good plan, and each further cut widens the search.
_MAX_WORDS_TO_SPLIT = 256
_CUT_FRACTIONS = (1, 0.8, 0.7)


class Half(Rule):
    """The rule for a high half. The setting `cut` is the number of top words that are multiplied in full."""

    name = "HALF"
    summary = "a whole product of the top words, and two high halves for the corners"
    implicit = True
    limbs = None

    def applies(self, problem: Problem) -> bool:
        return problem.high

    def choices(self, problem: Problem) -> Sequence[Mapping[str, int]]:
        if problem.words > _MAX_WORDS_TO_SPLIT:
            return [{"cut": problem.words}]
        cuts = {round(fraction * problem.words) for fraction in _CUT_FRACTIONS}
        return [{"cut": cut} for cut in sorted(cuts, reverse=True)]

    def record(self, r: ProductBuilder, settings: Mapping[str, int]) -> None:
        words = r.problem.words
        k = require_int(f"the cut of {self.name} on {r.problem}", settings["cut"], ceil(words / 2), words)
        rest = words - k
        product = r.temporary(2 * k, like=r.c)
        r.multiply(product, r.a.part(rest, k), r.b.part(rest, k))
        r.copy(r.c, product.part(k - rest, words))
        if rest == 0:
            return
        for a_offset, b_offset in ((0, k), (k, 0)):
            corner = r.temporary(rest, like=r.c)
            r.multiply(corner, r.a.part(a_offset, rest), r.b.part(b_offset, rest), high=True)
            r.add(r.c, corner)


HALF = Half()
