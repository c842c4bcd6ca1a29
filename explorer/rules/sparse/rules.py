"""The rules for a secret operand that is given by its positions. `explorer.sparse` has their steps."""

from collections.abc import Mapping, Sequence

from explorer.model.problem import WORD, Limb, Problem
from explorer.model.program.builder import ProductBuilder
from explorer.model.program.routines import NOTHING
from explorer.model.rule import Rule
from explorer.rules.sparse import gaps, rotations, routing, scatter
from hqcpy.errors import RequestError, require_int

_UNROLLINGS = (32, 64, 16, 8, 4)  # multiples of the longest delay that fits the registers, so that none is renamed
_MOST_STAGES, _MOST_IN_A_PASS, _MOST_UNROLLED = 12, 5, 256
_REGISTER_BITS = 64


class Sparse(Rule):
    inlines = False

    def applies(self, problem: Problem) -> bool:
        return problem.weight is not None


class Shifting(Sparse):
    """It shifts by secret amounts, for which a limb that is wider than a register must be dealt."""

    limbs = None

    def applies(self, problem: Problem) -> bool:
        return super().applies(problem) and (problem.limb.bit_interleaved or problem.limb.bits <= _REGISTER_BITS)


class Gaps(Shifting):
    name = "GAPS"
    summary = "Horner's rule over sorted keys, which lie in work with a margin that stands for the words below c"
    outlined_by = ("stages", "fine", "coarse")

    def choices(self, problem: Problem) -> Sequence[Mapping[str, int]]:
        most = max(1, (problem.words - 1).bit_length())
        return [
            {"stages": stages, "fine": fine, "coarse": coarse, "unroll": unroll}
            for stages in sorted(
                range(1, min(most, 9) + 1), key=lambda stages: abs(stages - (2 if problem.limb.bit_interleaved else 5))
            )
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


class Direct(Shifting):
    name = "DIRECT"
    summary = "a rotation for each position, read at a secret address in the workspace"
    leakage = "cacheless"
    outlined_by = ("group",)

    def choices(self, problem: Problem) -> Sequence[Mapping[str, int]]:
        groups = [(2, 0), (1, 0), (3, 0), *((group, 1) for group in (5, 6, 7) if problem.limb == WORD)]
        return [{"group": group, "joint": joint, "unroll": unroll} for group, joint in groups for unroll in _UNROLLINGS]

    def record(self, r: ProductBuilder, settings: Mapping[str, int]) -> None:
        group, joint = require_int("group", settings["group"], 1, 8), require_int("joint", settings["joint"], 0, 1)
        if joint and r.limb != WORD:
            raise RequestError(f"a joint carry is for words, not for limbs of {r.limb.bits} bits")
        rotations.record_direct(r, group, _unroll(settings), joint=bool(joint))


class Barrel(Shifting):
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


class Scatter(Sparse):
    name = "SCATTER"
    summary = "each position held against each limb of a dense operand"
    implicit = True
    limbs = tuple(map(Limb, (64, 128, 256, 512)))

    def choices(self, problem: Problem) -> Sequence[Mapping[str, int]]:
        return [{"group": 8}]

    def record(self, r: ProductBuilder, settings: Mapping[str, int]) -> None:
        dense = r.temporary(r.problem.words)
        scatter.record(r, dense, r.b, require_int("group", settings["group"], 1, 32))
        r.multiply(r.c, r.a, dense, n=r.problem.n)


def _unroll(settings: Mapping[str, int]) -> int:
    return require_int("unroll", settings["unroll"], 1, _MOST_UNROLLED)


GAPS, DIRECT, BARREL, ROUTE, SCATTER = Gaps(), Direct(), Barrel(), Route(), Scatter()
