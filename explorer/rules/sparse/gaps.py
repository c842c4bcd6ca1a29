"""The sparse product by sorted gaps: Horner's rule over the sorted positions of b.

A rotation by a secret amount needs a conditional stage for each bit of the amount. Horner's rule rotates only by the
gaps between neighbouring positions. Adding the points of a public grid to the positions bounds each gap by the grid's
pitch, so few stages are enough. Grid points are treated like positions, since it is secret which is which, and a times
the grid is taken off at the end.

For n = 12, the positions 2 and 9 and the grid 0, 4, 8 sort to 9, 8, 4, 2, 0. No gap exceeds 4:

>>> from hqcpy.ring import multiply
>>> n, a, b, grid = 12, 0b1011, 1 << 2 | 1 << 9, 1 << 0 | 1 << 4 | 1 << 8
>>> c = a
>>> for gap in (9 - 8, 8 - 4, 4 - 2, 2 - 0):
...     c = multiply(c, 1 << gap, n) ^ a
>>> c ^ multiply(a, grid, n) == multiply(a, b, n)
True

The sorting network sorts upwards, so it is given the keys n - position. Each step c = c * x^gap + a works in place:

1. The top bits of c are copied to a margin, which stands for the words below c. The rotation is then a shift.
2. Coarse passes shift by the high bits of the gap. A shift by a multiple of 2^k words moves each word within its
   column, the words whose index is the same modulo 2^k. So a pass goes through c column by column, and needs only a
   short delay line in registers.
3. The fine pass shifts by the rest of the gap, down to single bits, and adds a.
"""

from functools import cache, lru_cache
from math import ceil
from typing import NamedTuple

from explorer.model.problem import WORD, Limb
from explorer.model.program.builder import Builder, ProductBuilder
from explorer.model.program.passes import Pass, Recorder, Word, delay, delay_if, select, shift_up
from explorer.model.program.routines import NOTHING, Procedure, View
from explorer.rules.sparse.cyclic import load_shifted, trim, wrap

_MAX_CACHED_PROCEDURES = 1 << 10


class GapsLayout(NamedTuple):
    """The sizes that all procedures of one product share."""

    words: int
    ways: int  # This many public operands are interleaved in a and in c.
    stages: int  # The number of whole words in a gap has this many bits.
    unroll: int
    limb: Limb

    @property
    def margin(self) -> int:
        """Return the number of words below c that a step reads."""
        return 1 << self.stages

    @property
    def pitch(self) -> int:
        """Return the number of words from one grid point to the next, which is the longest gap.

        The stages together shift by up to margin - 1 words. A bit-interleaved limb can also be shifted by all of its
        bits, which adds one.
        """
        return self.margin if self.limb.bit_interleaved else self.margin - 1


def record(r: ProductBuilder, stages: int, fine: int, coarse: int, unroll: int) -> None:
    """Record the product. The fine pass takes `fine` of the `stages`, and each coarse pass takes up to `coarse`."""
    n, weight = r.problem.n, r.problem.weight
    assert n and weight
    layout = GapsLayout(r.problem.words, r.problem.publics, stages, unroll, r.limb)
    grid_points = ceil(layout.words / layout.pitch)
    keys = r.temporary(weight + grid_points, limb=WORD)
    margin = r.temporary(layout.margin)
    r.sweep(_keys(n), key=keys.part(0, weight), position=r.b)
    r.sweep(_grid(n, r.limb.bits * layout.pitch), key=keys.part(weight, grid_points))
    r.sort(keys)
    for way in range(layout.ways):
        c, a = r.c.way(way), r.a.way(way)
        r.copy(c, a)
        with r.loop(keys.length - 1) as i:
            wrap(r, margin, c, n)
            for first in reversed(range(fine, stages, coarse)):
                r.run(_coarse(layout, first, min(coarse, stages - first)), c, margin, keys.moving(i, 1))
            r.run(_fine(layout, fine), c, margin, keys.moving(i, 1), a)
        _add_grid_product(r, c, a, margin.part(0, layout.pitch), grid_points, n)
        trim(r, c, n)


@cache
def _keys(n: int) -> Pass:
    """Return the pass that stores n - position for each position."""
    p = Recorder()
    top = p.constant(n)
    p.begin_steps()
    p.store("key", top - p.load("position"))
    return p.finish("keys: n less each position")


@cache
def _grid(n: int, bits: int) -> Pass:
    """Return the pass that stores the keys of the grid: n, n - bits, n - 2 * bits, and so on."""
    p = Recorder()
    top, pitch = p.constant(n), p.constant(bits)
    p.begin_steps()
    next_point = p.recurrence(lambda point: delay(point, 1) + pitch)
    p.store("key", top - delay(next_point, 1))
    return p.finish(f"keys of the grid, {bits} apart")


@cache
def _shift(first: int, count: int, stages: int, limb: Limb, *, is_fine: bool) -> Pass:
    """Return the pass with the `count` stages from stage `first` on. Stage i shifts by 2^i words, or not at all.

    The pass runs along one column, so a step covers 2^first words. It reads the margin's part of the column and then
    c's. Each of these two streams is zero during the other, so their sum is one long stream.
    """
    p = Recorder(limb)
    gap = p.load("next") - p.load("key")
    # A gap of the whole margin has a bit too many for the stages. It occurs only on bit-interleaved limbs, where the
    # stages then shift by one limb less, and the shift within a limb goes by all of its bits.
    excess = gap >> (limb.log_bits + stages)
    if limb.bit_interleaved:
        gap -= excess
    masks = [gap.spread(limb.log_bits + first + i) for i in range(count)]
    amount = gap.as_amount(limb)
    if limb.bit_interleaved:
        amount += excess

    p.begin_steps()
    shifted = _delay_line(p.load("old_margin") ^ p.load("old"), masks)
    if is_fine:
        p.store("c", shift_up(shifted, amount) ^ p.load("a"))
        return p.finish(f"shift by up to {(limb.bits << count) - 1} bits, and add a")
    p.store("margin", shifted)
    p.store("c", shifted)
    return p.finish(f"shift by up to {(1 << count) - 1} times {1 << first} words")


def _delay_line(x: Word, masks: list[Word]) -> Word:
    """Return the stream x, delayed by 2^i steps for each mask i that is set.

    The longest delay comes first, so that the words of the margin pass through few stages. The last stage is a
    `select`, whose mask can live in a processor's flags and so takes no register.
    """
    for i in reversed(range(1, len(masks))):
        x = delay_if(masks[i], x, 1 << i)
    if masks:
        x = select(masks[0], delay(x, 1), x)
    return x


def _declare_arguments(r: Builder, layout: GapsLayout) -> tuple[View, View, dict[str, View]]:
    """Declare the arguments of a shifting procedure. Return c, the margin, and the streams of the gap's two keys."""
    c = r.argument("c", layout.words, ways=layout.ways).way(0)
    margin = r.argument("margin", layout.margin)
    keys = r.argument("keys", 2, read_only=True, limb=WORD)
    return c, margin, {"key": keys, "next": keys.part(1, 1)}


@lru_cache(maxsize=_MAX_CACHED_PROCEDURES)
def _coarse(layout: GapsLayout, first: int, count: int) -> Procedure:
    """Return the procedure of (c, margin, keys) that runs the `count` stages from stage `first` on."""
    r = Builder(layout.limb)
    c, margin, keys = _declare_arguments(r, layout)
    pass_ = _shift(first, count, layout.stages, layout.limb, is_fine=False)
    columns = 1 << first
    margin_steps = 1 << count  # A column begins with this many words of the margin, which fill the delay line.
    margin = margin.part(layout.margin - columns * margin_steps, layout.margin)
    # The first columns may have one word more than the others, so each length gets a loop of its own.
    long_columns = layout.words % columns
    for first_column, iterations in ((0, long_columns), (long_columns, columns - long_columns)):
        with r.loop(iterations) as i:
            column = c.part(first_column, c.length).moving(i, 1).every(columns).starting_at(margin_steps)
            below = margin.part(first_column, margin.length).moving(i, 1).every(columns)
            # Later passes shift by less than one step of this one, so they need only the last word below the column.
            last_below = below.part(margin_steps - 1, 1).starting_at(margin_steps - 1)
            r.sweep(pass_, layout.unroll, **keys, old_margin=below, old=column, margin=last_below, c=column)
    text = f"Shift c, and the margin below it, by bits {first} to {first + count - 1} of the gap's whole words."
    return r.procedure(f"coarse_{first}", text, f"coarse{count}")


@lru_cache(maxsize=_MAX_CACHED_PROCEDURES)
def _fine(layout: GapsLayout, count: int) -> Procedure:
    """Return the procedure of (c, margin, keys, a) that runs the lowest `count` stages, shifts by bits and adds a."""
    r = Builder(layout.limb)
    c, margin, keys = _declare_arguments(r, layout)
    a = r.argument("a", layout.words, read_only=True, ways=layout.ways).way(0)
    margin_steps = 1 << count
    below = margin.part(layout.margin - margin_steps, margin_steps)
    c, a = c.starting_at(margin_steps), a.starting_at(margin_steps)
    pass_ = _shift(0, count, layout.stages, layout.limb, is_fine=True)
    r.sweep(pass_, layout.unroll, **keys, old_margin=below, old=c, c=c, a=a)
    return r.procedure("fine", "Shift c by the low bits of the gap between two keys, and add a.", f"fine{count}")


@cache
def _running_sum(bits: int, limb: Limb) -> Pass:
    """Return the pass for total += a, then c += total, then total += the block in the streams `low` and `high`."""
    p = Recorder(limb)
    total = p.load("old_total") ^ p.load("a")
    p.store("c", p.load("old") ^ total)
    p.store("total", total ^ load_shifted(p, bits))
    return p.finish("take off a times the grid")


def _add_grid_product(r: Builder, c: View, a: View, total: View, grid_points: int, n: int) -> None:
    """Record c += a * grid, with `total` as scratch for one block. A block is as long as the grid's pitch.

    Each grid point rotates a by whole blocks. Let a0, a1, ... be the blocks of a. Let w0, w1, ... be the blocks that
    wrap around, which are cut so that the last ends at bit n. With three grid points, the product has the blocks

        a0 + w0 + w1,    a0 + a1 + w1,    a0 + a1 + a2.

    So a running total begins as the sum of all wrapped blocks, and then trades one of them for a block of a each time.
    """
    pitch = total.length
    whole_blocks = grid_points - 1
    offset, bits = divmod(n - r.limb.bits * pitch * whole_blocks, r.limb.bits)
    low, high = a.part(offset, a.length), a.part(offset + 1, a.length)

    def step(a: View, c: View, low: View, high: View) -> None:
        r.sweep(_running_sum(bits, r.limb), old_total=total, total=total, a=a, old=c, c=c, low=low, high=high)

    def blocks(loop: int, *views: View) -> list[View]:
        return [view.part(0, pitch).moving(loop, pitch) for view in views]

    r.copy(total, NOTHING)
    with r.loop(whole_blocks) as i:
        step(NOTHING, NOTHING, *blocks(i, low, high))
    with r.loop(whole_blocks) as i:
        step(*blocks(i, a, c, low, high))
    step(a.part(pitch * whole_blocks, pitch), c.part(pitch * whole_blocks, pitch), NOTHING, NOTHING)
