"""Rules for unbalanced products, in which b is shorter than a.

Toom's method needs one point for each coefficient of the product. So 3 blocks by 2 take four products, and 4 blocks by
3 take six. These lie halfway between the balanced rules, and are known as Toom-2.5 and Toom-3.5.

They also take equally long operands. The top block of a is then empty, and the product at infinity drops out. What is
left of Toom-2.5 is Karatsuba's rule at worse points, and of Toom-3.5 it is Toom-3.
"""

from collections.abc import Mapping, Sequence
from functools import cached_property, partial

from explorer.model.problem import Problem
from explorer.model.program.builder import ProductBuilder
from explorer.model.program.passes import Recorder
from explorer.model.program.routines import NOTHING, View
from explorer.model.program.series import INFINITY, Factor, Point, Series, W
from explorer.model.rule import Rule
from explorer.rules.bilinear import Bilinear, Formula
from explorer.rules.derived import evaluate_at
from explorer.rules.interpolation import invert_evaluation


class UnbalancedToom(Bilinear):
    """Toom's method at an even number of points, for an a that has one block more than b."""

    unequal_operands = True

    def __init__(self, name: str, points: Sequence[int | Factor | Point]) -> None:
        quotients = [Point.of(point) for point in points]
        blocks = len(points) // 2
        summary = f"Toom-{blocks}.5, {len(points)} products of {blocks + 1} blocks by {blocks}"
        super().__init__(name, summary, blocks + 1, partial(evaluate_at, quotients))
        self.secret_blocks = blocks

    @cached_property
    def interpolate(self) -> Formula:
        values = self.evaluate(*Series.inputs(Recorder(), "c", self.coefficients))
        return invert_evaluation(self.name, self.coefficients, values)

    def applies(self, problem: Problem) -> bool:
        return problem.is_whole

    def suits(self, problem: Problem, rules: Sequence[Rule]) -> bool:
        return problem.shorter_by > 0

    def choices(self, problem: Problem) -> Sequence[Mapping[str, int]]:
        return [{"cut": self.least_cut(problem)}]

    def multiply(self, r: ProductBuilder, products: Sequence[tuple[View, View, View]]) -> None:
        for c, a, b in products:
            _multiply_padded(r, c, a, b)


class Pad(Rule):
    """The rule that makes an unbalanced product a plain one."""

    name = "PAD"
    summary = "the product with b padded to the length of a"
    implicit = True
    limbs = None
    unequal_operands = True

    def applies(self, problem: Problem) -> bool:
        return problem.shorter_by > 0

    def suits(self, problem: Problem, rules: Sequence[Rule]) -> bool:
        return problem.shorter_by > 0

    def record(self, r: ProductBuilder, settings: Mapping[str, int]) -> None:
        _multiply_padded(r, r.c, r.a, r.b)


def _multiply_padded(r: ProductBuilder, c: View, a: View, b: View) -> None:
    """Record c = a * b for views of any lengths, by one plain product. It writes all of c."""
    if not (a.length and b.length):
        r.copy(c, NOTHING)
        return
    words = max(a.length, b.length)
    a, b = r.padded(a, words), r.padded(b, words)
    if c.length == 2 * words:
        r.multiply(c, a, b)
    else:
        product = r.temporary(2 * words, like=c)
        r.multiply(product, a, b)
        r.copy(c, product)


TC25 = UnbalancedToom("TC25", [1, W, 0, INFINITY])
TC35 = UnbalancedToom("TC35", [1, W, W + 1, 1 / W, 0, INFINITY])
PAD = Pad()
