"""A rule that calls a function written in C or assembly. `codegen.external` makes one, since it must be timed."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from explorer.model.problem import Problem
from explorer.model.program.builder import Builder, ProductBuilder
from explorer.model.program.routines import ForeignCode, View
from explorer.model.rule import Rule


class Foreign(Rule):
    """It serves the problem of its code. A plain product also serves shorter operands, which are padded."""

    inlines = False

    def __init__(
        self, name: str, code: ForeignCode, work_words: int, leakage: str, multiplies: bool, core: str
    ) -> None:
        self.multiplies, self.core = multiplies, core
        self.name, self.summary, self.leakage = name, f"the function {code.symbol}", leakage
        self._problem, self._work_words, r = code.problem, work_words, Builder()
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
        def padded(operand: View, words: int) -> View:
            if operand.stride == 1 and operand.length == words:
                return operand
            r.copy(whole := r.temporary(words), operand)
            return whole

        own, b = self._problem, padded(r.b, self._problem.weight or self._problem.words)
        for way in range(r.problem.publics):
            a, c = padded(r.a.way(way), own.words), r.c.way(way)
            result = c if r.problem == own else r.temporary(own.result_words)
            r.run(self._procedure, result, a, b, r.temporary(self._work_words))
            if result is not c:
                r.copy(c, result)
