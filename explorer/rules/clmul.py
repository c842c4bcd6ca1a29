"""Leaves on the carry-less multiplier, which takes a 64-bit half of each operand in every 128-bit lane.

Shuffles compete with it for a port. So the products of a low half and a high one, which lie across two lanes of the
result, have a Karatsuba tree of their own, and are moved into place once, when it is summed.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import cache, reduce
from itertools import zip_longest
from operator import itemgetter, xor

from explorer.model.problem import LANE, Limb, Problem
from explorer.model.program.builder import ProductBuilder
from explorer.model.program.lanes import low_halves
from explorer.model.program.passes import Pass, Recorder, Word, clmul, straddle
from explorer.model.program.routines import View
from explorer.model.program.sums import shared_sums
from explorer.model.rule import Rule
from explorer.rules.bilinear import Bilinear
from explorer.rules.karatsuba import KA2, KA3, KA5
from hqcpy.errors import require_int

LONGEST = 20  # lanes of an operand
_LONGEST_UNMOVED = 4  # on more, the separate trees would not fit the registers

Lanes = list[Word]
Product = Callable[[Lanes, Lanes], Lanes]


def _sum(*terms: Lanes) -> Lanes:
    return [reduce(xor, filter(None, column)) for column in zip_longest(*terms)]


@cache
def _split(length: int) -> tuple[int, Bilinear]:
    """The fewest products of single lanes, and the formula that leads to them."""

    def products(rule: Bilinear) -> int:
        k = -(-length // rule.blocks)
        return sum(_split(min(k, length - k * blocks[0]))[0] for blocks in rule.sums.factors)

    rules = [rule for rule in (KA2, KA3, KA5) if -(-length // rule.blocks) * (rule.blocks - 1) < length]
    return min(((products(rule), rule) for rule in rules), key=itemgetter(0), default=(1, KA2))


def _karatsuba(a: Lanes, b: Lanes, base: Product, longest: int = 1) -> Lanes:
    """On values in registers, down to operands that are short enough for `base`."""
    if len(a) <= longest:
        return base(a, b)
    rule, zero = _split(len(a))[1], a[0].recorder.zero
    k, products = -(-len(a) // rule.blocks), []
    for blocks in rule.sums.factors:
        x, y = (_sum(*(operand[i * k :][:k] for i in blocks)) for operand in (a, b))
        products.append(_karatsuba(x, y, base, longest))
    halves = [[*product, *[zero] * 2 * k][h * k :][:k] for product in products for h in (0, 1)]
    columns = [shared_sums(column, rule.sums.result) for column in zip(*halves)]
    return [lane for block in zip(*columns) for lane in block][: 2 * (len(a) - k) + len(products[0])]


def _halves(i: int, j: int) -> Product:
    return lambda a, b: [clmul(a[0], i, b[0], j)]


def _with_four(a: Lanes, b: Lanes) -> Lanes:
    aligned = _karatsuba(a, b, lambda a, b: _halves(0, 0)(a, b) + _halves(1, 1)(a, b))
    across = _karatsuba(a, b, lambda a, b: _sum(_halves(0, 1)(a, b), _halves(1, 0)(a, b)))
    return _sum(aligned, _moved(across))


def _with_three(a: Lanes, b: Lanes) -> Lanes:
    """By Karatsuba on the halves too. One register holds the sum of the halves of a, and that of b."""
    p = a[0].recorder
    low, high = (_karatsuba(a, b, _halves(i, i)) for i in (0, 1))
    lower = low_halves(p.limb.bits)
    sums = [straddle(x, y) ^ (x & lower | y & lower << LANE.bits // 2) for x, y in zip(a, b)]
    across = _sum(low, high, _karatsuba(sums, sums, _halves(0, 1)))
    return _sum(low, [p.zero, *high], _moved(across))


def _moved(lanes: Lanes) -> Lanes:
    """Up by half a lane."""
    zero = lanes[0].recorder.zero
    return list(map(straddle, [zero, *lanes], [*lanes, zero]))


@cache
def _product(name: str, length: int, products: int, limb: Limb) -> Pass:
    p = Recorder(limb)
    base = _with_three if products == 3 else _with_four
    p.stores("c", _karatsuba(p.loads("a", length), p.loads("b", length), base, _LONGEST_UNMOVED))
    return p.finish(f"{name} product")


class Carryless(Rule):
    """The whole product is one step of one pass. Two lanes are multiplied with 4 `products` of halves, or with 3 and
    more additions."""

    inlines = False

    def __init__(self, name: str, summary: str, feature: str, *, in_lanes: bool) -> None:
        self.name, self.summary, self.needs, self._in_lanes = name, summary, frozenset({feature}), in_lanes
        self.limbs = tuple(Limb(bits) for bits in (128, 256, 512)[in_lanes:])

    def examples(self) -> Sequence[Problem]:
        limbs = self.limbs or ()
        return [Problem(words=words, limb=limb, in_lanes=self._in_lanes) for limb in limbs for words in (1, 3)]

    def applies(self, problem: Problem) -> bool:
        return problem.is_plain and problem.in_lanes == self._in_lanes and problem.factor_bits <= LONGEST * LANE.bits

    def choices(self, problem: Problem) -> Sequence[Mapping[str, int]]:
        return [{"products": 4}, {"products": 3}]

    def record(self, r: ProductBuilder, settings: Mapping[str, int]) -> None:
        products = require_int(f"the products of {self.name}", settings["products"], 3, 4)
        limb = r.limb if self._in_lanes else LANE
        pass_ = _product(self.name, r.problem.bits // limb.bits, products, limb)
        with r.loop(r.problem.publics) as way:
            c, a = (view.way(0)._replace(moves=((way, r.limb.words),)) for view in (r.c, r.a))
            r.sweep(pass_, **_pieces("c", c, limb), **_pieces("a", a, limb), **_pieces("b", r.b, limb))


def _pieces(stem: str, view: View, limb: Limb) -> dict[str, View]:
    """A stream for each piece of that width."""
    limbs = [view.part(i, 1)._replace(stride=view.limb.words).cast(limb) for i in range(view.length)]
    pieces = [each.part(i, 1) for each in limbs for i in range(each.length)]
    return {f"{stem}{i}": piece for i, piece in enumerate(pieces)}


CLMUL = Carryless("CLMUL", "Karatsuba in registers, on PCLMULQDQ", "pclmul", in_lanes=False)
VCLMUL = Carryless("VCLMUL", "Karatsuba in registers, on VPCLMULQDQ in all lanes at once", "vpclmul", in_lanes=True)
