"""Sorted gaps: Horner's rule over the sorted positions, among which the points of a public grid keep each gap short.

A step is c = c * x^gap + a, in place. Coarse passes shift by the high bits of the gap, column by column. The fine pass
shifts by the rest and adds a. It does so for grid points too, and a times the grid is taken off at the end.
"""

from functools import cache, lru_cache
from typing import NamedTuple

from explorer.model.problem import WORD, Limb
from explorer.model.program.builder import Builder, ProductBuilder
from explorer.model.program.passes import Pass, Recorder, Word, delay, delay_if, select, shift_up
from explorer.model.program.routines import NOTHING, Procedure, View
from explorer.rules.sparse.cyclic import load_shifted, trim, wrap


class GapsLayout(NamedTuple):
    words: int
    ways: int  # of c and a
    stages: int  # bits of a gap's whole words
    unroll: int
    limb: Limb

    @property
    def margin(self) -> int:
        """Words below c that a step reads."""
        return 1 << self.stages

    @property
    def pitch(self) -> int:
        """Words from one grid point to the next. A dealt limb can be shifted by all of its bits, which adds one."""
        return self.margin - (not self.limb.bit_interleaved)


def record(r: ProductBuilder, stages: int, fine: int, coarse: int, unroll: int) -> None:
    n, weight = r.problem.n, r.problem.weight
    assert n and weight
    layout = GapsLayout(r.problem.words, r.problem.publics, stages, unroll, r.limb)
    points = -(-layout.words // layout.pitch)
    keys, margin = r.temporary(weight + points, limb=WORD), r.temporary(layout.margin)
    r.sweep(_keys(n), key=keys.part(0, weight), position=r.b)
    r.sweep(_grid(n, r.limb.bits * layout.pitch), key=keys.part(weight, points))
    r.sort(keys)
    for way in range(layout.ways):
        c, a = r.c.way(way), r.a.way(way)
        r.copy(c, a)
        with r.loop(keys.length - 1) as i:
            wrap(r, margin, c, n)
            for first in reversed(range(fine, stages, coarse)):
                r.run(_coarse(layout, first, min(coarse, stages - first)), c, margin, keys.moving(i, 1))
            r.run(_fine(layout, fine), c, margin, keys.moving(i, 1), a)
        _add_grid_product(r, c, a, margin.part(0, layout.pitch), points, n)
        trim(r, c, n)


@cache
def _keys(n: int) -> Pass:
    p = Recorder()
    top = p.constant(n)
    p.begin_steps()
    p.store("key", top - p.load("position"))
    return p.finish("keys: n less each position")


@cache
def _grid(n: int, bits: int) -> Pass:
    p = Recorder()
    top, pitch = p.constant(n), p.constant(bits)
    p.begin_steps()
    p.store("key", top - delay(p.recurrence(lambda point: delay(point, 1) + pitch), 1))
    return p.finish(f"keys of the grid, {bits} apart")


@cache
def _shift(first: int, count: int, stages: int, limb: Limb, *, finishes: bool) -> Pass:
    """`count` stages, for the bits from `first` on of the gap's whole words. A stream's stride is 2^first."""
    p = Recorder()
    gap = p.load("next") - p.load("key")
    whole = gap >> limb.log_bits + stages  # 1 if it is the whole margin, whose last bit is left to the amount
    gap = gap - whole if limb.bit_interleaved else gap
    masks = [gap.spread(limb.log_bits + first + i) for i in range(count)]
    amount = gap.as_amount(limb) + whole if limb.bit_interleaved else gap.as_amount(limb)
    p.begin_steps()
    x = _delay_line(p.load("old_margin") ^ p.load("old"), masks)
    if finishes:
        p.store("c", shift_up(x, amount) ^ p.load("a"))
        return p.finish(f"shift by up to {(limb.bits << count) - 1} bits, and add a")
    p.store("margin", x)
    p.store("c", x)
    return p.finish(f"shift by up to {(1 << count) - 1} times {1 << first} words")


def _delay_line(x: Word, masks: list[Word]) -> Word:
    """The longest delay comes first, so that the margin passes few stages. One mask can live in a processor's flags."""
    for i in reversed(range(len(masks))):
        x = delay_if(masks[i], x, 1 << i) if i else select(masks[i], delay(x, 1), x)
    return x


def _arguments(r: Builder, layout: GapsLayout) -> tuple[View, View, dict[str, View]]:
    c, margin = r.argument("c", layout.words, ways=layout.ways).way(0), r.argument("margin", layout.margin)
    keys = r.argument("keys", 2, read_only=True, limb=WORD)
    return c, margin, {"key": keys, "next": keys.part(1, 1)}


@lru_cache(maxsize=1 << 10)
def _coarse(layout: GapsLayout, first: int, count: int) -> Procedure:
    r, stride, lead = Builder(layout.limb), 1 << first, 1 << count
    c, margin, keys = _arguments(r, layout)
    longer = layout.words % stride  # so many columns have one word more
    for column, columns in ((0, longer), (longer, stride - longer)):
        with r.loop(columns) as i:
            own = c.part(column, c.length).moving(i, 1).every(stride).starting_at(lead)
            below = margin.part(layout.margin - stride * lead + column, layout.margin).moving(i, 1).every(stride)
            last = below.part(lead - 1, 1).starting_at(lead - 1)
            pass_ = _shift(first, count, layout.stages, layout.limb, finishes=False)
            r.sweep(pass_, layout.unroll, **keys, old_margin=below, old=own, margin=last, c=own)
    text = f"Shift c, and the margin below it, by bits {first} to {first + count - 1} of the gap's whole words."
    return r.procedure(f"coarse_{first}", text, f"coarse{count}")


@lru_cache(maxsize=1 << 10)
def _fine(layout: GapsLayout, count: int) -> Procedure:
    r, lead = Builder(layout.limb), 1 << count
    c, margin, keys = _arguments(r, layout)
    c, a = c.starting_at(lead), r.argument("a", layout.words, read_only=True, ways=layout.ways).way(0).starting_at(lead)
    below = margin.part(layout.margin - lead, lead)
    pass_ = _shift(0, count, layout.stages, layout.limb, finishes=True)
    r.sweep(pass_, layout.unroll, **keys, old_margin=below, old=c, c=c, a=a)
    return r.procedure("fine", "Shift c by the low bits of the gap between two keys, and add a.", f"fine{count}")


@cache
def _running_sum(bits: int, limb: Limb) -> Pass:
    p = Recorder(limb)
    total = p.load("old_total") ^ p.load("a")
    p.store("c", p.load("old") ^ total)
    p.store("total", total ^ load_shifted(p, bits))
    return p.finish("take off a times the grid")


def _add_grid_product(r: Builder, c: View, a: View, total: View, points: int, n: int) -> None:
    """In blocks of one pitch, a block of that product sums a's blocks up to it, and the wrapped blocks from it on."""
    pitch, whole = total.length, points - 1
    offset, bits = divmod(n - r.limb.bits * pitch * whole, r.limb.bits)
    low, high = a.part(offset, a.length), a.part(offset + 1, a.length)

    def step(a: View, c: View, low: View, high: View) -> None:
        r.sweep(_running_sum(bits, r.limb), old_total=total, total=total, a=a, old=c, c=c, low=low, high=high)

    def blocks(loop: int, *views: View) -> list[View]:
        return [view.part(0, pitch).moving(loop, pitch) for view in views]

    r.copy(total, NOTHING)
    with r.loop(whole) as i:  # the sum of all wrapped blocks
        step(NOTHING, NOTHING, *blocks(i, low, high))
    with r.loop(whole) as i:
        step(*blocks(i, a, c, low, high))
    step(a.part(pitch * whole, pitch), c.part(pitch * whole, pitch), NOTHING, NOTHING)
