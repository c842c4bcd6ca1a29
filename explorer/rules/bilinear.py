"""Rules of the form evaluate, multiply, interpolate. Each is two formulas; all else is derived here."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from explorer.model.problem import Limb, Problem
from explorer.model.program.builder import ProductBuilder
from explorer.model.program.passes import Pass, Recorder
from explorer.model.program.routines import View
from explorer.model.program.series import Series
from explorer.model.program.sums import shared_sums
from explorer.model.rule import Rule
from hqcpy.errors import RequestError, require_int

Formula = Callable[..., Sequence[Series]]

_LONGEST_BLOCK_WITH_A_SPARE_CUT = 48  # above this, a word more or less in a block changes next to nothing


class Sums(NamedTuple):
    """Formulas that only add."""

    factors: list[list[int]]  # the blocks that each is the sum of
    result: list[list[int]]  # for each of its blocks, halves of products: 2p is the low one of product p


class Bilinear(Rule):
    """Cut both operands into `blocks` blocks of `cut` words, of which the top one may be short.

    `evaluate` maps an operand's blocks to the factors of the products. `interpolate` maps those products to the
    coefficients of the result, of which the first and the last must be products as they stand.
    """

    limbs: tuple[Limb, ...] | None = None

    def __init__(self, name: str, summary: str, blocks: int, evaluate: Formula, interpolate: Formula) -> None:
        self.name, self.summary, self.blocks = name, summary, require_int("blocks", blocks, 2, 32)
        self.evaluate, self.interpolate = evaluate, interpolate

    def choices(self, problem: Problem) -> Sequence[Mapping[str, int]]:
        """The most even cut; and one that leaves a shorter top block, or halves that suit a transform."""
        even = -(-problem.words // self.blocks)
        if even < _LONGEST_BLOCK_WITH_A_SPARE_CUT:
            longer = even + 1
        else:
            longer = 1 << (even - 1).bit_length() if self.blocks == 2 else even
        return [{"cut": even}, *[{"cut": longer}] * (longer * (self.blocks - 1) < problem.words)]

    def record(self, r: ProductBuilder, settings: Mapping[str, int]) -> None:
        words = r.problem.words
        k = require_int(f"the cut of {self.name} on {r.problem}", settings["cut"], -(-words // self.blocks), words)
        a, b = self._evaluation.record(r, r.a, k), self._evaluation.record(r, r.b, k)
        first, last = self._interpolation.ends
        outer = {first: r.c.part(0, 2 * k), last: r.c.part(2 * (self.blocks - 1) * k, 2 * k)}
        products = [outer[i] if i in outer else r.temporary(2 * factor.length, like=r.c) for i, factor in enumerate(a)]
        order = sorted(range(len(products)), key=outer.__contains__)  # until the outer ones come, c is scratch
        self.multiply(r, [(products[i], a[i], b[i]) for i in order])
        self._interpolation.record(r, products, k)

    def multiply(self, r: ProductBuilder, products: Sequence[tuple[View, View, View]]) -> None:
        for c, a, b in products:
            r.multiply(c, a, b)

    @cached_property
    def sums(self) -> Sums:
        factors = self._evaluation.factors
        coefficients = self.interpolate(*Series.inputs(Recorder(), "product", len(factors)))
        assert all(map(_is_plain_sum, [*factors, *coefficients]))
        return Sums(list(map(_inputs_of, factors)), _halves_in_blocks(coefficients))

    @cached_property
    def _evaluation(self) -> "_Evaluation":
        return _Evaluation(self)

    @cached_property
    def _interpolation(self) -> "_Sums | _Recurrences":
        recorder = Recorder()
        products = Series.inputs(recorder, "product", len(self._evaluation.factors))
        coefficients = list(self.interpolate(*products))
        if len(coefficients) != 2 * self.blocks - 1 or not {coefficients[0], coefficients[-1]} <= set(products):
            raise RequestError(f"{self.name} must give {2 * self.blocks - 1} coefficients, with a product at each end")
        form = _Sums if all(map(_is_plain_sum, coefficients)) else _Recurrences
        return form(f"{self.name} interpolation", products, coefficients)


def _is_plain_sum(series: Series) -> bool:
    return series.terms is not None and all(power == 0 for _, power in series.terms)


def _inputs_of(series: Series) -> list[int]:
    return sorted(i for i, _ in series.terms or ())


def _halves_in_blocks(coefficients: Sequence[Series]) -> list[list[int]]:
    terms = [[], *map(_inputs_of, coefficients), []]
    return [[2 * p for p in own] + [2 * p + 1 for p in below] for below, own in pairwise(terms)]


class _Evaluation:
    """One pass over the blocks of an operand. A factor that is a block as it stands is not copied."""

    def __init__(self, rule: Bilinear) -> None:
        recorder = Recorder()
        self.blocks = Series.inputs(recorder, "block", rule.blocks)
        self.factors = list(rule.evaluate(*self.blocks))
        if not all(factor.terms for factor in self.factors):
            raise RequestError(f"the evaluation of {rule.name} must not divide, nor give zero")
        self.direct = {i: self.blocks.index(f) for i, f in enumerate(self.factors) if f in self.blocks}
        words = [factor.word for factor in self.factors]
        if all(map(_is_plain_sum, self.factors)):
            words = shared_sums([block.word for block in self.blocks], map(_inputs_of, self.factors))
        for i, word in enumerate(words):
            if i not in self.direct:
                recorder.store(f"factor{i}", word)
        self.pass_: Pass = recorder.finish(f"{rule.name} evaluation")

    def record(self, r: ProductBuilder, operand: View, k: int) -> list[View]:
        blocks = [operand.part(i * k, k) for i in range(len(self.blocks))]
        views, factors = {f"block{i}": block for i, block in enumerate(blocks)}, []
        for i, factor in enumerate(self.factors):
            if i in self.direct:
                factors.append(blocks[self.direct[i]])
            else:
                reach = (blocks[j].length + power for j, power in factor.terms or () if blocks[j].length)
                factors.append(r.temporary(max(reach, default=0), like=operand))
                views[f"factor{i}"] = factors[-1].starting_at(factor.lag)
        r.sweep(self.pass_, **views)
        return factors


class _Sums:
    """Interpolation by plain sums. One pass of k steps gives all blocks of c from the halves of all products.

    Sharing the common sums is what makes Karatsuba's formula the refined one.
    """

    def __init__(self, name: str, products: list[Series], coefficients: Sequence[Series]) -> None:
        self.ends = products.index(coefficients[0]), products.index(coefficients[-1])
        self.inner_blocks = range(1, len(coefficients))
        recorder = Recorder()
        halves = recorder.loads("half", 2 * len(products))
        recorder.stores("c", shared_sums(halves, _halves_in_blocks(coefficients)[1:-1]), first=1)
        self.pass_ = recorder.finish(name)

    def record(self, r: ProductBuilder, products: list[View], k: int) -> None:
        halves = {f"half{2 * p + h}": view.part(h * k, k) for p, view in enumerate(products) for h in (0, 1)}
        r.sweep(self.pass_, **halves, **{f"c{i}": r.c.part(i * k, k) for i in self.inner_blocks})


class _Recurrences:
    """Interpolation with divisions, which must run along the 2k words of the coefficients in order.

    The low half of coefficient i is stored in block i of c, and its high half is added to block i + 1. Block 1 is
    the exception: it holds the top of the first product, which is still to be read. So the low half of
    coefficient 1 waits in the spent start of another product.
    """

    def __init__(self, name: str, products: list[Series], coefficients: Sequence[Series]) -> None:
        self.ends = products.index(coefficients[0]), products.index(coefficients[-1])
        self.inner = range(1, len(coefficients) - 1)
        self.lag = max(coefficient.lag for coefficient in coefficients)
        recorder = products[0].word.recorder
        recorder.store("sum0", coefficients[0].at(self.lag) ^ recorder.load("old0"))
        for i in self.inner:
            word = coefficients[i].at(self.lag)
            recorder.store(f"low{i}", word)
            recorder.store(f"sum{i}", word ^ recorder.load(f"old{i}"))
        self.pass_ = recorder.finish(name)

    def record(self, r: ProductBuilder, products: list[View], k: int) -> None:
        waiting = max((view for view in products if view.buffer != "c"), key=lambda view: view.length).part(0, k)
        views = {f"product{p}": view for p, view in enumerate(products)}
        for i in (0, *self.inner):
            views[f"low{i}"] = (waiting if i == 1 else r.c.part(i * k, k)).starting_at(self.lag)
            views[f"sum{i}"] = r.c.part((i + 1) * k, k).starting_at(k + self.lag)
            views[f"old{i}"] = views[f"sum{i}"] if i else waiting.starting_at(k + self.lag)
        r.sweep(self.pass_, **views)
