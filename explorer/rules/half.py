"""The high half of a product, by Mulders' split."""

from collections.abc import Mapping, Sequence

from explorer.model.problem import Problem
from explorer.model.program.builder import ProductBuilder
from explorer.model.rule import Rule
from hqcpy.errors import require_int

_LONGEST_SPLIT = 256  # words; a longer half product is seldom part of a good plan, and each split widens the search


class Half(Rule):
    """Multiply the top `cut` words in full. What else reaches the high half is two short half products."""

    name = "HALF"
    summary = "a whole product of the top words, and two high halves for the corners"
    implicit = True
    limbs = None

    def applies(self, problem: Problem) -> bool:
        return problem.high

    def choices(self, problem: Problem) -> Sequence[Mapping[str, int]]:
        shares = (1, 0.8, 0.7) if problem.words <= _LONGEST_SPLIT else (1,)
        return [{"cut": cut} for cut in dict.fromkeys(round(share * problem.words) for share in shares)]

    def record(self, r: ProductBuilder, settings: Mapping[str, int]) -> None:
        words = r.problem.words
        k = require_int(f"the cut of {self.name} on {r.problem}", settings["cut"], -(-words // 2), words)
        rest, product = words - k, r.temporary(2 * k, like=r.c)
        r.multiply(product, r.a.part(rest, k), r.b.part(rest, k))
        r.copy(r.c, product.part(k - rest, words))
        for a_offset, b_offset in ((0, k), (k, 0)) if rest else ():
            corner = r.temporary(rest, like=r.c)
            r.multiply(corner, r.a.part(a_offset, rest), r.b.part(b_offset, rest), high=True)
            r.add(r.c, corner)


HALF = Half()
