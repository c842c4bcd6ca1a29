"""A rule that calls a user's function, written in C or assembly.

Such a function must be built and timed before it can be priced, so users make the rule with `codegen.external`.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from explorer.model.problem import Problem
from explorer.model.program.builder import Builder, ProductBuilder
from explorer.model.program.routines import ForeignCode, View
from explorer.model.rule import Rule


class Foreign(Rule):
    """A rule for the one problem that its code solves. Code for a plain product also serves shorter operands."""

    inlines = False

    def __init__(
        self, name: str, code: ForeignCode, work_words: int, leakage: str, multiplies: bool, core: str
    ) -> None:
        self.name = name
        self.summary = f"the function {code.symbol}"
        self.leakage = leakage
        self.multiplies = multiplies
        self.core = core
        self._problem = code.problem
        self._work_words = work_words
        r = Builder()
        for argument in ("c", "a", "b", "work"):
            r.argument(argument, 0, read_only=argument in ("a", "b"))
        self._procedure = replace(r.procedure(f"own_{name.lower()}", self.summary, name), foreign=code)

    def applies(self, problem: Problem) -> bool:
        if self._problem.is_plain:
            return problem.is_plain and problem.words <= self._problem.words
        return replace(problem, publics=1) == self._problem

    def examples(self) -> Sequence[Problem]:
        return [self._problem]

    def record(self, r: ProductBuilder, settings: Mapping[str, int]) -> None:
        solved = self._problem
        b_words = solved.words if solved.weight is None else solved.weight
        b = _padded(r, r.b, b_words)
        for way in range(r.problem.publics):
            a = _padded(r, r.a.way(way), solved.words)
            c = r.c.way(way)
            if r.problem == solved:
                r.run(self._procedure, c, a, b, r.temporary(self._work_words))
            else:
                result = r.temporary(solved.result_words)
                r.run(self._procedure, result, a, b, r.temporary(self._work_words))
                r.copy(c, result)


def _padded(r: ProductBuilder, operand: View, words: int) -> View:
    """Return the operand as `words` consecutive words, which is a copy if it is shorter or interleaved."""
    if operand.stride == 1 and operand.length == words:
        return operand
    copy = r.temporary(words)
    r.copy(copy, operand)
    return copy
