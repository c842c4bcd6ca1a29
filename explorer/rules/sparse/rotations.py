"""The sparse products that add one rotation of a for each position of b.

With a stored twice in a row, each rotation is a run of consecutive words, shifted by some bits. For the bits abcde,
lowest first, the rotation by 2 is deabc, which begins 2 bits before the middle of abcde|abcde.

The first word of the run depends on the position, so it is secret. DIRECT reads from that address all the same, which
is safe only without a data cache. BARREL moves the run to the front, with one pass of conditional moves for each bit of
its offset.
"""

from functools import cache, lru_cache

from explorer.model.problem import WORD, WORD_BITS, Limb
from explorer.model.program.builder import Builder, ProductBuilder
from explorer.model.program.passes import Pass, Recorder, Word, delay, select, shift_up, sink, slide
from explorer.model.program.routines import NOTHING, Procedure, View
from explorer.rules.sparse.cyclic import trim, wrap


def record_direct(r: ProductBuilder, group: int, unroll: int, *, joint: bool) -> None:
    """Record DIRECT. Each pass over c adds `group` rotations, which share one carry if `joint` is set."""
    n, words, ways = r.problem.n, r.problem.words, r.problem.publics
    assert n
    twice = r.temporary(2 * words)
    groups, rest = divmod(r.b.length, group)
    for way in range(ways):
        c = r.c.way(way)
        _store_twice(r, twice, r.a.way(way), n)
        r.copy(c, NOTHING)
        with r.loop(groups) as i:
            r.run(_direct(words, ways, group, unroll, r.limb, joint), c, twice, r.b.moving(i, group))
        if rest:
            r.run(_direct(words, ways, rest, unroll, r.limb, joint), c, twice, r.b.part(groups * group, rest))
        trim(r, c, n)


def record_barrel(r: ProductBuilder) -> None:
    """Record BARREL. The longest move comes first, so each stage leaves fewer words for the next."""
    n, words = r.problem.n, r.problem.words
    assert n
    stages = (words - 1).bit_length()
    twice = r.temporary(2 * words)
    moved = r.temporary(words + (1 << stages) // 2)
    for way in range(r.problem.publics):
        c = r.c.way(way)
        _store_twice(r, twice, r.a.way(way), n)
        r.copy(c, NOTHING)
        with r.loop(r.b.length) as i:
            position = r.b.moving(i, 1)
            source = twice
            for bit in reversed(range(stages)):
                target = moved.part(0, words + (1 << bit))
                near, far = source.part(0, target.length), source.part(1 << bit, target.length)
                r.sweep(_barrel_stage(words, bit, r.limb), position=position, near=near, far=far, moved=target)
                source = target
            add = _add_rotations(1, words, r.limb, by_address=False)
            r.sweep(add, position0=position, a0=source.part(0, words + 1), old=c.starting_at(1), c=c.starting_at(1))
        trim(r, c, n)


def _store_twice(r: ProductBuilder, twice: View, a: View, n: int) -> None:
    """Copy a to the upper half of `twice`, and put a second copy directly below it, with no unused bits between."""
    wrap(r, twice.part(0, a.length), a, n)
    r.copy(twice.part(a.length, a.length), a)


def _first_word(position: Word, words: int) -> Word:
    """Return the index of the word at which a rotation's run begins in the doubled operand.

    That word only supplies the bits that are shifted into the rotation's first word. So c starts one step later.
    """
    p = position.recorder
    return p.constant(words - 1) - (position >> p.limb.log_bits)


@cache
def _add_rotations(count: int, words: int, limb: Limb, *, by_address: bool) -> Pass:
    """Return the pass that adds `count` rotations to c.

    With `by_address`, it reads each run at its secret address. Otherwise the runs must begin where their streams do.
    """
    p = Recorder(limb)
    positions = p.loads("position", count)
    amounts = [position.as_amount(limb) for position in positions]
    log_limb_words = limb.log_bits - WORD.log_bits  # An address counts words, not limbs.
    offsets = [_first_word(position, words) << log_limb_words for position in positions]
    p.begin_steps()
    total = p.load("old")
    for i, amount in enumerate(amounts):
        x = p.lookup(f"a{i}", offsets[i]) if by_address else p.load(f"a{i}")
        total ^= shift_up(x, amount)
    p.store("c", total)
    return p.finish("add rotations of a")


@cache
def _add_jointly(count: int, words: int) -> Pass:
    """Return the pass that adds `count` rotations to c, read at their addresses, with one carry for all of them.

    A shift by s pushes x >> (32 - s) out of a word x. No instruction is trusted to shift by 32, so that is computed as
    (x >> (31 - s)) >> 1. The rotations share this last shift as well.
    """
    p = Recorder()
    positions = p.loads("position", count)
    # With s = position mod 32, 31 - s equals 31 & ~position.
    shifts = [(position.as_amount(), p.constant(WORD_BITS - 1).without(position)) for position in positions]
    offsets = [_first_word(position, words) for position in positions]
    p.begin_steps()
    total = p.load("old")
    carry = p.zero
    for i, (up, down) in enumerate(shifts):
        x = p.lookup(f"a{i}", offsets[i])
        total ^= slide(x, up)
        carry ^= sink(x, down)
    p.store("c", total ^ (delay(carry, 1) >> 1))
    return p.finish("add rotations of a, with a joint carry")


@lru_cache(maxsize=1 << 8)
def _direct(words: int, ways: int, count: int, unroll: int, limb: Limb, joint: bool) -> Procedure:
    """Return the procedure of (c, twice, positions) that adds the rotations by `count` positions to c."""
    r = Builder(limb)
    c = r.argument("c", words, ways=ways).way(0).starting_at(1)
    twice = r.argument("twice", words + 1, read_only=True)
    positions = r.argument("positions", count, read_only=True, limb=WORD).parts("position", count, 1)
    copies = {f"a{i}": twice for i in range(count)}
    add = _add_jointly(count, words) if joint else _add_rotations(count, words, limb, by_address=True)
    r.sweep(add, unroll, **positions, **copies, old=c, c=c)
    noun = "position" if count == 1 else "positions"
    text = f"Add to c the rotations by {count} {noun}, read at secret addresses in twice."
    return r.procedure(f"rotations_{count}", text, "joint" if joint else f"rotations{count}")


@cache
def _barrel_stage(words: int, bit: int, limb: Limb) -> Pass:
    """Return the pass that moves a run down by 2^bit words if that bit of its offset is set."""
    p = Recorder(limb)
    mask = _first_word(p.load("position"), words).spread(bit)
    p.begin_steps()
    p.store("moved", select(mask, p.load("far"), p.load("near")))
    return p.finish(f"move down by {1 << bit} words, or not")
