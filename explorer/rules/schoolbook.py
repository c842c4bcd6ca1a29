"""Schoolbook multiplication of blocks: the slowest split, and the leanest in RAM and flash."""

from collections.abc import Mapping, Sequence
from itertools import product

from explorer.model.problem import Problem
from explorer.model.program.builder import ProductBuilder
from explorer.model.program.routines import NOTHING, View
from explorer.model.rule import Rule
from hqcpy.errors import require_int


def _cuts(problem: Problem, blocks: Sequence[int]) -> list[dict[str, int]]:
    return [{"cut": -(-problem.words // count)} for count in blocks]


class Schoolbook(Rule):
    name = "SB"
    summary = "schoolbook, every block by every block"
    limbs = None

    def choices(self, problem: Problem) -> Sequence[Mapping[str, int]]:
        return _cuts(problem, (2, 4, 16))

    def choices_at_the_top(self, problem: Problem) -> Sequence[Mapping[str, int]]:
        return _cuts(problem, (3, 5, 6, 7, 8, 10, 12))

    def record(self, r: ProductBuilder, settings: Mapping[str, int]) -> None:
        k = require_int(f"the cut of {self.name} on {r.problem}", settings["cut"], 1, r.problem.words)
        partial = r.temporary(2 * k, like=r.c)
        whole, rest = divmod(r.problem.words, k)

        def runs(operand: View) -> list[tuple[View, int, int, int]]:
            """The whole blocks, then a short one padded: (first block, how many, offset, words that count)."""
            if not rest:
                return [(operand.part(0, k), whole, 0, k)]
            top = r.temporary(k, like=operand)
            r.copy(top, operand.part(whole * k, rest))
            return [(operand.part(0, k), whole, 0, k), (top, 1, whole * k, rest)]

        r.copy(r.c, NOTHING)
        for (a, rows, a_offset, a_words), (b, columns, b_offset, b_words) in product(runs(r.a), runs(r.b)):
            with r.loop(rows) as i, r.loop(columns) as j:
                r.multiply(partial, a.moving(i, k), b.moving(j, k))
                c = r.c.part(a_offset + b_offset, a_words + b_words).moving(i, k).moving(j, k)
                r.add(c, partial)


SB = Schoolbook()
