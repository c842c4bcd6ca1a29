"""Splits of the form evaluate, multiply, interpolate, such as Karatsuba's and Toom's.

Such a rule is given by one or two formulas, and this module derives its passes and its use of memory from them. For
Karatsuba's rule, with a = a0 + a1 X and b = b0 + b1 X, the steps are:

    evaluate      (a0, a1) -> (a0 + a1, a0, a1), and the same for b
    multiply      p01 = (a0 + a1)(b0 + b1),  p0 = a0 b0,  p1 = a1 b1
    interpolate   (p01, p0, p1) -> (p0, p01 + p0 + p1, p1), the coefficients of 1, X and X^2

A block has k words, and a coefficient has 2k. So each block of the result is the low half of one coefficient plus the
high half of the coefficient before it.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from itertools import pairwise
from math import ceil
from typing import NamedTuple

from explorer.model.problem import Limb, Problem
from explorer.model.program.builder import ProductBuilder
from explorer.model.program.passes import Pass, Recorder
from explorer.model.program.routines import View
from explorer.model.program.series import Series
from explorer.model.program.sums import shared_sums
from explorer.model.rule import Rule
from explorer.rules.interpolation import derive_interpolation
from hqcpy.errors import RequestError, require_int

Formula = Callable[..., Sequence[Series]]

# From this block length on, one word more changes next to nothing, so the search does not try it.
_LONG_BLOCK_WORDS = 48
_MAX_BLOCKS = 32


class Sums(NamedTuple):
    """The formulas of a rule that only adds, as lists of the terms of each sum.

    `factors[p]` lists the blocks that add up to the factor of product p. `result[i]` lists the halves of products that
    add up to block i of the result, where 2p is the low half of product p and 2p + 1 is its high half.

    >>> from explorer.rules.karatsuba import KA2
    >>> KA2.sums
    Sums(factors=[[0, 1], [0], [1]], result=[[2], [0, 2, 4, 3], [4, 1, 3, 5], [5]])
    """

    factors: list[list[int]]
    result: list[list[int]]


class Bilinear(Rule):
    """A split that cuts both operands into `blocks` blocks of `cut` words, of which the top one may be short.

    `evaluate` maps an operand's blocks to the factors of the products. `interpolate` maps those products to the
    coefficients of the result, of which the first and the last must be products as they stand. If you leave it out,
    it is derived from `evaluate`.

    >>> from explorer.kit import W, prove
    >>> prove(Bilinear("KW", "Karatsuba at W", 2, lambda a0, a1: [a0, a0 + a1 * W, a1])).symbolic
    True
    """

    limbs: tuple[Limb, ...] | None = None

    def __init__(
        self, name: str, summary: str, blocks: int, evaluate: Formula, interpolate: Formula | None = None
    ) -> None:
        self.name = name
        self.summary = summary
        self.blocks = require_int("blocks", blocks, 2, _MAX_BLOCKS)
        self.secret_blocks = self.blocks  # An unbalanced rule cuts b into fewer blocks than a.
        self.evaluate = evaluate
        if interpolate is not None:
            self.interpolate = interpolate

    @cached_property
    def interpolate(self) -> Formula:
        """The formula that follows from the evaluation, unless the rule was given one."""
        return derive_interpolation(self.name, self.blocks, self._evaluation.factors)

    def choices(self, problem: Problem) -> Sequence[Mapping[str, int]]:
        """Return the most even cut, and a second cut if that leaves some words for the top block."""
        even_cut = self.least_cut(problem)
        if even_cut < _LONG_BLOCK_WORDS:
            second_cut = even_cut + 1
        elif self.blocks == 2:
            second_cut = 1 << (even_cut - 1).bit_length()  # A power of two fills a transform.
        else:
            second_cut = even_cut
        choices = [{"cut": even_cut}]
        if second_cut * (self.blocks - 1) < problem.words:
            choices.append({"cut": second_cut})
        return choices

    def least_cut(self, problem: Problem) -> int:
        return max(ceil(problem.words / self.blocks), ceil(problem.secret_words / self.secret_blocks))

    def record(self, r: ProductBuilder, settings: Mapping[str, int]) -> None:
        what = f"the cut of {self.name} on {r.problem}"
        k = require_int(what, settings["cut"], self.least_cut(r.problem), r.problem.words)
        a_factors = self._evaluation.record(r, r.a, k)
        b_factors = self._secret_evaluation.record(r, r.b, k)

        # The two outer products are coefficients as they stand, so they go straight into c.
        first, last = self._interpolation.outer_products
        outer = {first: r.c.part(0, 2 * k), last: r.c.part((self.coefficients - 1) * k, 2 * k)}
        products = []
        for i, (a, b) in enumerate(zip(a_factors, b_factors)):
            products.append(outer[i] if i in outer else r.temporary(2 * max(a.length, b.length), like=r.c))

        # They are computed last, so that c can serve as scratch until then.
        inner = [i for i in range(len(products)) if i not in outer]
        self.multiply(r, [(products[i], a_factors[i], b_factors[i]) for i in inner + sorted(outer)])
        self._interpolation.record(r, products, k)

    def multiply(self, r: ProductBuilder, products: Sequence[tuple[View, View, View]]) -> None:
        """Record c = a * b for each triple (c, a, b). A subclass may compute several of them at once."""
        for c, a, b in products:
            r.multiply(c, a, b)

    @property
    def coefficients(self) -> int:
        """The number of coefficients of the result."""
        return self.blocks + self.secret_blocks - 1

    @cached_property
    def sums(self) -> Sums:
        """Return the formulas as lists of terms. The rule must do nothing but add, as Karatsuba's do."""
        factors = self._evaluation.factors
        coefficients = self.interpolate(*Series.inputs(Recorder(), "product", len(factors)))
        assert all(map(_is_plain_sum, [*factors, *coefficients]))
        return Sums(list(map(_inputs_of, factors)), _halves_in_blocks(coefficients))

    @cached_property
    def _evaluation(self) -> "_Evaluation":
        return _Evaluation(self, self.blocks)

    @cached_property
    def _secret_evaluation(self) -> "_Evaluation":
        return self._evaluation if self.secret_blocks == self.blocks else _Evaluation(self, self.secret_blocks)

    @cached_property
    def _interpolation(self) -> "_InterpolationBySums | _InterpolationByRecurrences":
        recorder = Recorder()
        products = Series.inputs(recorder, "product", len(self._evaluation.factors))
        coefficients = list(self.interpolate(*products))
        if len(coefficients) != self.coefficients or not {coefficients[0], coefficients[-1]} <= set(products):
            raise RequestError(f"{self.name} must give {self.coefficients} coefficients, with a product at each end")
        name = f"{self.name} interpolation"
        if all(map(_is_plain_sum, coefficients)):
            return _InterpolationBySums(name, products, coefficients)
        return _InterpolationByRecurrences(name, products, coefficients)


def _is_plain_sum(series: Series) -> bool:
    """Return whether a series is a sum of inputs, with no division and no power of W."""
    return series.terms is not None and all(power == 0 for _, power in series.terms)


def _inputs_of(series: Series) -> list[int]:
    """Return the numbers of the inputs that a plain sum adds."""
    return sorted(i for i, _ in series.terms or ())


def _halves_in_blocks(coefficients: Sequence[Series]) -> list[list[int]]:
    """Return the halves of products that add up to each block of the result, numbered as in `Sums`."""
    terms = [[], *map(_inputs_of, coefficients), []]
    blocks = []
    for previous, current in pairwise(terms):
        low_halves = [2 * product for product in current]
        high_halves = [2 * product + 1 for product in previous]
        blocks.append(low_halves + high_halves)
    return blocks


class _Evaluation:
    """The pass that computes all factors from the blocks of an operand. A factor that is one block is not copied."""

    def __init__(self, rule: Bilinear, blocks: int) -> None:
        recorder = Recorder()
        self.blocks = Series.inputs(recorder, "block", blocks)
        self.factors = list(rule.evaluate(*self.blocks))
        if not all(factor.terms for factor in self.factors):
            raise RequestError(f"the evaluation of {rule.name} must not divide, nor give zero")
        self.block_of_factor = {i: self.blocks.index(f) for i, f in enumerate(self.factors) if f in self.blocks}
        words = [factor.word for factor in self.factors]
        if all(map(_is_plain_sum, self.factors)):
            words = shared_sums([block.word for block in self.blocks], map(_inputs_of, self.factors))
        for i, word in enumerate(words):
            if i not in self.block_of_factor:
                recorder.store(f"factor{i}", word)
        self.pass_: Pass = recorder.finish(f"{rule.name} evaluation")

    def record(self, r: ProductBuilder, operand: View, k: int) -> list[View]:
        """Record the evaluation of an operand in blocks of k words, and return the views of its factors."""
        blocks = [operand.part(i * k, k) for i in range(len(self.blocks))]
        streams = {f"block{i}": block for i, block in enumerate(blocks)}
        factors = []
        for i, formula in enumerate(self.factors):
            if i in self.block_of_factor:
                factor = blocks[self.block_of_factor[i]]
            else:
                factor = r.temporary(_factor_length(formula, blocks), like=operand)
                streams[f"factor{i}"] = factor.starting_at(formula.lag)
            factors.append(factor)
        r.sweep(self.pass_, **streams)
        return factors


def _factor_length(formula: Series, blocks: Sequence[View]) -> int:
    """Return the length of a factor's longest term. Each power of W makes a block one word longer."""
    lengths = [blocks[i].length + power for i, power in formula.terms or () if blocks[i].length]
    return max(lengths, default=0)


class _InterpolationBySums:
    """An interpolation that only adds. One pass of k steps gives all blocks of c from the halves of all products.

    Sharing the common sums is what makes Karatsuba's formula the refined one.
    """

    def __init__(self, name: str, products: list[Series], coefficients: Sequence[Series]) -> None:
        self.outer_products = products.index(coefficients[0]), products.index(coefficients[-1])
        # The outer products have already put the first and the last block of c in place.
        self.inner_blocks = range(1, len(coefficients))
        recorder = Recorder()
        halves = recorder.loads("half", 2 * len(products))
        recorder.stores("c", shared_sums(halves, _halves_in_blocks(coefficients)[1:-1]), first=1)
        self.pass_ = recorder.finish(name)

    def record(self, r: ProductBuilder, products: list[View], k: int) -> None:
        streams = {f"c{i}": r.c.part(i * k, k) for i in self.inner_blocks}
        for i, product in enumerate(products):
            streams[f"half{2 * i}"] = product.part(0, k)
            streams[f"half{2 * i + 1}"] = product.part(k, k)
        r.sweep(self.pass_, **streams)


class _InterpolationByRecurrences:
    """An interpolation with powers of W or divisions, which must run along the 2k words of the coefficients in order.

    The low half of coefficient i is stored in block i of c, and its high half is added to block i + 1. Block 1 is
    the exception: it holds the top of the first product, which is still to be read. So the low half of
    coefficient 1 is parked at the start of another product, whose words have been read by then.
    """

    def __init__(self, name: str, products: list[Series], coefficients: Sequence[Series]) -> None:
        self.outer_products = products.index(coefficients[0]), products.index(coefficients[-1])
        self.inner_coefficients = range(1, len(coefficients) - 1)
        self.lag = max(coefficient.lag for coefficient in coefficients)
        recorder = products[0].word.recorder
        recorder.store("sum0", coefficients[0].at(self.lag) ^ recorder.load("old0"))
        # Each word goes to two streams. Their views let the low half into `low` and the high half into `sum`.
        for i in self.inner_coefficients:
            word = coefficients[i].at(self.lag)
            recorder.store(f"low{i}", word)
            recorder.store(f"sum{i}", word ^ recorder.load(f"old{i}"))
        self.pass_ = recorder.finish(name)

    def record(self, r: ProductBuilder, products: list[View], k: int) -> None:
        inner_products = [view for view in products if view.buffer != "c"]
        parked = max(inner_products, key=lambda view: view.length).part(0, k)
        streams = {f"product{i}": view for i, view in enumerate(products)}
        streams["sum0"] = r.c.part(k, k).starting_at(k + self.lag)
        streams["old0"] = parked.starting_at(k + self.lag)
        for i in self.inner_coefficients:
            low = parked if i == 1 else r.c.part(i * k, k)
            streams[f"low{i}"] = low.starting_at(self.lag)
            streams[f"sum{i}"] = streams[f"old{i}"] = r.c.part((i + 1) * k, k).starting_at(k + self.lag)
        r.sweep(self.pass_, **streams)
