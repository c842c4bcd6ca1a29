"""Schoolbook multiplication of blocks: the slowest split, and the leanest in RAM and flash."""

from collections.abc import Mapping, Sequence
from itertools import product

from explorer.problem import Problem
from explorer.program.passes import Pass, Recorder
from explorer.program.routines import Builder, View
from explorer.rules.rule import Rule
from hqcpy.errors import require_int

_BLOCKS_SEARCHED = (2, 3, 4, 8, 16)


def _addition(name: str) -> Pass:
    p = Recorder()
    p.store("total", p.load("x") ^ p.load("y"))
    return p.finish(name)


_CLEAR, _PAD, _ADD = map(_addition, ("clear the result", "pad a short top block", "add a block product"))


class Schoolbook(Rule):
    name = "SB"
    summary = "schoolbook, every block by every block"

    def parameters(self, problem: Problem) -> Mapping[str, Sequence[int]]:
        return {"cut": list(dict.fromkeys(-(-problem.words // blocks) for blocks in _BLOCKS_SEARCHED))}

    def record(self, r: Builder, settings: Mapping[str, int]) -> None:
        k = require_int(f"the cut of {self.name} on {r.problem}", settings["cut"], 1, r.problem.words)
        nothing, partial = r.a.part(0, 0), r.temporary(2 * k)
        whole, rest = divmod(r.problem.words, k)

        def runs(operand: View) -> list[tuple[View, int, int, int]]:
            """The whole blocks, then a short one padded: (first block, how many, offset, words that count)."""
            if not rest:
                return [(operand.part(0, k), whole, 0, k)]
            top = r.temporary(k)
            r.sweep(_PAD, total=top, x=operand.part(whole * k, rest), y=nothing)
            return [(operand.part(0, k), whole, 0, k), (top, 1, whole * k, rest)]

        r.sweep(_CLEAR, total=r.c, x=nothing, y=nothing)
        for (a, rows, a_offset, a_words), (b, columns, b_offset, b_words) in product(runs(r.a), runs(r.b)):
            with r.loop(rows) as i, r.loop(columns) as j:
                r.multiply(partial, a.moving(i, k), b.moving(j, k))
                c = r.c.part(a_offset + b_offset, a_words + b_words).moving(i, k).moving(j, k)
                r.sweep(_ADD, total=c, x=c, y=partial)


SB = Schoolbook()
