"""The rules for a secret operand that is given by its positions. `explorer.sparse` has their steps."""

from collections.abc import Mapping, Sequence

from explorer.problem import Problem
from explorer.program.builder import ProductBuilder
from explorer.program.routines import NOTHING
from explorer.rules.rule import Rule
from explorer.sparse import gaps, rotations, routing
from hqcpy.errors import require_int

_UNROLLINGS = (32, 64, 16, 8, 4)  # multiples of the longest delay that fits the registers, so that none is renamed
_MOST_STAGES, _MOST_IN_A_PASS, _MOST_UNROLLED = 12, 5, 256


class Sparse(Rule):
    inlines = False

    def applies(self, problem: Problem) -> bool:
        return problem.weight is not None


class Gaps(Sparse):
    name = "GAPS"
    summary = "Horner's rule over sorted keys, which lie in work with a margin that stands for the words below c"
    outlined_by = ("stages", "fine", "coarse")

    def choices(self, problem: Problem) -> Sequence[Mapping[str, int]]:
        most = max(1, (problem.words - 1).bit_length())
        return [
            {"stages": stages, "fine": fine, "coarse": coarse, "unroll": unroll}
            for stages in sorted(range(1, min(most, 9) + 1), key=lambda stages: abs(stages - 5))
            for fine in (2, 1, 3)
            for coarse in (3, 2)
            if (fine == 2 or max(fine, 2) <= stages) and (coarse == 3 or stages - fine > 2)
            for unroll in _UNROLLINGS
        ]

    def record(self, r: ProductBuilder, settings: Mapping[str, int]) -> None:
        stages = require_int("stages", settings["stages"], 1, _MOST_STAGES)
        fine = require_int("fine", settings["fine"], 0, _MOST_IN_A_PASS)
        coarse = require_int("coarse", settings["coarse"], 1, _MOST_IN_A_PASS)
        gaps.record(r, stages, min(fine, stages), coarse, _unroll(settings))


class Direct(Sparse):
    name = "DIRECT"
    summary = "a rotation for each position, read at a secret address in the workspace"
    leakage = "cacheless"
    outlined_by = ("group",)

    def choices(self, problem: Problem) -> Sequence[Mapping[str, int]]:
        return [{"group": group, "unroll": unroll} for group in (2, 1, 3) for unroll in _UNROLLINGS]

    def record(self, r: ProductBuilder, settings: Mapping[str, int]) -> None:
        rotations.record_direct(r, require_int("group", settings["group"], 1, 8), _unroll(settings))


class Barrel(Sparse):
    name = "BARREL"
    summary = "a rotation for each position, with a conditional move for each of its bits"

    def record(self, r: ProductBuilder, settings: Mapping[str, int]) -> None:
        rotations.record_barrel(r)


class Route(Sparse):
    name = "ROUTE"
    summary = "the positions routed into a dense operand"
    implicit = True

    def record(self, r: ProductBuilder, settings: Mapping[str, int]) -> None:
        n, weight = r.problem.n, r.problem.weight
        assert n and weight
        dense = r.temporary(r.problem.words)
        r.copy(dense, NOTHING)
        r.run(routing.adder(n, weight), dense, r.b, r.temporary(routing.scratch_words(weight)))
        r.multiply(r.c, r.a, dense, n=n)


def _unroll(settings: Mapping[str, int]) -> int:
    return require_int("unroll", settings["unroll"], 1, _MOST_UNROLLED)


GAPS, DIRECT, BARREL, ROUTE = Gaps(), Direct(), Barrel(), Route()
