"""Schoolbook multiplication of blocks: it is the slowest split, but it needs little RAM and the least flash."""

from collections.abc import Mapping, Sequence
from itertools import product
from math import ceil
from typing import NamedTuple

from explorer.model.problem import Problem
from explorer.model.program.builder import ProductBuilder
from explorer.model.program.routines import NOTHING, View
from explorer.model.rule import Rule
from hqcpy.errors import require_int


def _cuts(problem: Problem, block_counts: Sequence[int]) -> list[dict[str, int]]:
    return [{"cut": ceil(problem.secret_words / count)} for count in block_counts]


class _BlockRun(NamedTuple):
    """Consecutive blocks of an operand that one loop can visit."""

    first_block: View
    blocks: int
    offset: int  # The run begins at this word of the operand.
    unpadded_words: int  # Each block has this many words of the operand.


def _block_runs(r: ProductBuilder, operand: View, k: int) -> list[_BlockRun]:
    """Return the run of an operand's whole blocks, and a padded copy of its top block if that is short."""
    whole_blocks, rest = divmod(operand.length, k)
    runs = [_BlockRun(operand.part(0, k), whole_blocks, offset=0, unpadded_words=k)]
    if rest:
        top = r.padded(operand.part(whole_blocks * k, rest), k)
        runs.append(_BlockRun(top, 1, offset=whole_blocks * k, unpadded_words=rest))
    return runs


class Schoolbook(Rule):
    """The split that adds up the products of all pairs of blocks. The setting `cut` is the length of a block."""

    name = "SB"
    summary = "schoolbook, every block by every block"
    limbs = None
    unequal_operands = True

    def applies(self, problem: Problem) -> bool:
        return problem.is_whole

    def choices(self, problem: Problem) -> Sequence[Mapping[str, int]]:
        if problem.shorter_by:  # All of b can be one block.
            return _cuts(problem, (1, 2, 4, 16))
        return _cuts(problem, (2, 4, 16))

    def choices_at_the_top(self, problem: Problem) -> Sequence[Mapping[str, int]]:
        return _cuts(problem, (3, 5, 6, 7, 8, 10, 12))

    def record(self, r: ProductBuilder, settings: Mapping[str, int]) -> None:
        k = require_int(f"the cut of {self.name} on {r.problem}", settings["cut"], 1, r.problem.words)
        block_product = r.temporary(2 * k, like=r.c)
        r.copy(r.c, NOTHING)
        for a, b in product(_block_runs(r, r.a, k), _block_runs(r, r.b, k)):
            with r.loop(a.blocks) as i, r.loop(b.blocks) as j:
                r.multiply(block_product, a.first_block.moving(i, k), b.first_block.moving(j, k))
                c = r.c.part(a.offset + b.offset, a.unpadded_words + b.unpadded_words)
                r.add(c.moving(i, k).moving(j, k), block_product)


SB = Schoolbook()
