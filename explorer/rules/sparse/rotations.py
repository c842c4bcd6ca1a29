"""One rotation of a for each position. With a laid out twice, a rotation starts at some word and shifts by some bits.

The direct method reads from that word, whose address is secret. The barrel moves it to the front, stage by stage.
"""

from functools import cache, lru_cache

from explorer.model.problem import WORD, WORD_BITS, Limb
from explorer.model.program.builder import Builder, ProductBuilder
from explorer.model.program.passes import Pass, Recorder, Word, delay, select, shift_up, sink, slide
from explorer.model.program.routines import NOTHING, Procedure, View
from explorer.rules.sparse.cyclic import trim, wrap


def record_direct(r: ProductBuilder, group: int, unroll: int, *, joint: bool) -> None:
    n, words, ways = r.problem.n, r.problem.words, r.problem.publics
    assert n
    twice, (groups, left) = r.temporary(2 * words), divmod(r.b.length, group)
    for way in range(ways):
        c = _begin(r, twice, way, n)
        with r.loop(groups) as i:
            r.run(_direct(words, ways, group, unroll, r.limb, joint), c, twice, r.b.moving(i, group))
        if left:
            r.run(_direct(words, ways, left, unroll, r.limb, joint), c, twice, r.b.part(groups * group, left))
        trim(r, c, n)


def record_barrel(r: ProductBuilder) -> None:
    n, words = r.problem.n, r.problem.words
    assert n
    stages = (words - 1).bit_length()
    twice, moved = r.temporary(2 * words), r.temporary(words + (1 << stages) // 2)
    for way in range(r.problem.publics):
        c, source = _begin(r, twice, way, n).starting_at(1), twice
        with r.loop(r.b.length) as i:
            position = r.b.moving(i, 1)
            for bit in reversed(range(stages)):
                target = moved.part(0, words + (1 << bit))
                near, far = source.part(0, target.length), source.part(1 << bit, target.length)
                r.sweep(_barrel_stage(words, bit, r.limb), position=position, near=near, far=far, moved=target)
                source = target
            add = _add_rotations(1, words, r.limb, by_address=False)
            r.sweep(add, position0=position, a0=source.part(0, words + 1), old=c, c=c)
        trim(r, r.c.way(way), n)


def _begin(r: ProductBuilder, twice: View, way: int, n: int) -> View:
    """Lay a out twice, and give c, cleared."""
    a, c = r.a.way(way), r.c.way(way)
    wrap(r, twice.part(0, a.length), a, n)
    r.copy(twice.part(a.length, a.length), a)
    r.copy(c, NOTHING)
    return c


def _first_word(position: Word, words: int) -> Word:
    """Of the doubled operand: the one whose top bits are shifted into the first word of the rotation."""
    return position.recorder.constant(words - 1) - (position >> position.recorder.limb.log_bits)


@cache
def _add_rotations(count: int, words: int, limb: Limb, *, by_address: bool) -> Pass:
    """It finds the first word of each rotation by its address, or else the streams start there."""
    p = Recorder(limb)
    positions = p.loads("position", count)
    amounts = [position.as_amount(limb) for position in positions]
    firsts = [_first_word(position, words) << limb.log_bits - WORD.log_bits for position in positions]
    p.begin_steps()
    total = p.load("old")
    for i, amount in enumerate(amounts):
        total ^= shift_up(p.lookup(f"a{i}", firsts[i]) if by_address else p.load(f"a{i}"), amount)
    p.store("c", total)
    return p.finish("add rotations of a")


@cache
def _add_jointly(count: int, words: int) -> Pass:
    """The same by address, with one carry for all rotations.

    What a shift by s pushes out of x is x >> 31 - s >> 1, since no shift goes by 32. They share that last shift too.
    """
    p = Recorder()
    positions, most = p.loads("position", count), WORD_BITS - 1
    shifts = [(position.as_amount(), p.constant(most).without(position)) for position in positions]
    firsts = [_first_word(position, words) for position in positions]
    p.begin_steps()
    total, carry = p.load("old"), p.zero
    for i, (up, down) in enumerate(shifts):
        x = p.lookup(f"a{i}", firsts[i])
        total, carry = total ^ slide(x, up), carry ^ sink(x, down)
    p.store("c", total ^ delay(carry, 1) >> 1)
    return p.finish("add rotations of a, with a joint carry")


@lru_cache(maxsize=1 << 8)
def _direct(words: int, ways: int, count: int, unroll: int, limb: Limb, joint: bool) -> Procedure:
    r = Builder(limb)
    c, twice = r.argument("c", words, ways=ways).way(0).starting_at(1), r.argument("twice", words + 1, read_only=True)
    positions = r.argument("positions", count, read_only=True, limb=WORD).parts("position", count, 1)
    copies = {f"a{i}": twice for i in range(count)}
    add = _add_jointly(count, words) if joint else _add_rotations(count, words, limb, by_address=True)
    r.sweep(add, unroll, **positions, **copies, old=c, c=c)
    text = f"Add to c the rotations by {count} position{'s' * (count > 1)}, read at secret addresses in twice."
    return r.procedure(f"rotations_{count}", text, "joint" if joint else f"rotations{count}")


@cache
def _barrel_stage(words: int, bit: int, limb: Limb) -> Pass:
    p = Recorder(limb)
    mask = _first_word(p.load("position"), words).spread(bit)
    p.begin_steps()
    p.store("moved", select(mask, p.load("far"), p.load("near")))
    return p.finish(f"move down by {1 << bit} words, or not")
