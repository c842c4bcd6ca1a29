"""From positions to a dense vector with no secret address.

An entry is a word: the number of a halfword of the vector, above the 16 bits that belong there. Sorted, with one entry
for each halfword that has any bit, neighbours differ more in their goals than in their ranks. So a block of slots can
take its entries in the slots of their ranks, and a butterfly network brings them home without a collision.
"""

from functools import cache, lru_cache

from explorer.model.problem import WORD_BITS
from explorer.model.program.builder import Builder
from explorer.model.program.passes import Pass, Recorder, delay, slide
from explorer.model.program.routines import NOTHING, Procedure, View

_HALF, _LOG_HALF = 16, 4
_FUSED_STAGES = 3  # eight slots fit the registers


def _log_slots(weight: int) -> int:
    """With fewer slots in a block, picking its entries would take longer than the stages that it saves."""
    return min(max(weight.bit_length() - 1, 1), _HALF - 1)


def scratch_words(weight: int) -> int:
    return (1 << _log_slots(weight)) + 1 + weight


@lru_cache(maxsize=1 << 8)
def adder(n: int, weight: int) -> Procedure:
    """(v, support, work): add to v the vector with ones at `weight` distinct positions."""
    r, log = Builder(), _log_slots(weight)
    v, support = r.argument("v", -(-n // WORD_BITS)), r.argument("support", weight, read_only=True)
    work = r.argument("work", scratch_words(weight))
    slots, base, entries = _parts(work, log)
    r.copy(entries, support)
    r.sort(entries)
    last = entries.part(weight - 1, 1).starting_at(weight - 1)
    r.sweep(_merge(), position=entries, entry=entries.part(0, weight - 1).starting_at(1), last=last)
    r.sort(entries)
    r.sweep(_mark(log), old=entries, entry=entries)
    r.copy(base, NOTHING)
    words = slots.length // 2
    with r.loop(v.length // words) as i:
        r.run(_block(weight), work)
        own = v.part(0, words).moving(i, words)
        r.sweep(_pack(), **slots.slices("slot", 2), old=own, v=own)
    if (rest := v.part(v.length // words * words, words)).length:
        r.run(_block(weight), work)
        r.sweep(_pack(), **slots.slices("slot", 2), old=rest, v=rest)
    return r.procedure(f"add_{weight}_positions", f"Add to v the vector with ones at {weight} positions.", "route")


def _parts(work: View, log: int) -> tuple[View, View, View]:
    """The slots of a block, the block's first entry if it were empty, and the entries."""
    return work.part(0, 1 << log), work.part(1 << log, 1), work.part((1 << log) + 1, work.length)


@lru_cache(maxsize=1 << 8)
def _block(weight: int) -> Procedure:
    r, log = Builder(), _log_slots(weight)
    slots, base, entries = _parts(r.argument("state", scratch_words(weight)), log)
    rows = -(-weight // slots.length)
    r.sweep(_pick(log, rows), base=base, slot=slots, **entries.parts("entry", rows, slots.length))
    r.sweep(_next_block(log), old=base, base=base)
    for low in reversed(range(0, log, _FUSED_STAGES)):
        count = min(_FUSED_STAGES, log - low)
        with r.loop(slots.length >> low + count if low else 1) as i:
            group = slots.moving(i, 1 << low + count)
            views = group.parts("", 1 << count, 1 << low) if low else slots.slices("", 1 << count)
            r.sweep(_butterflies(low, count), **{end + k: view for end in ("old", "new") for k, view in views.items()})
    return r.procedure("route_block", f"Bring the entries of the next {slots.length} slots home.", "block")


@cache
def _merge() -> Pass:
    p = Recorder()
    one = p.constant(1)
    p.begin_steps()
    position = p.load("position")
    goal = position >> _LOG_HALF
    same = (goal ^ delay(goal, 1)).below(one)
    own = slide(one, (position & _HALF - 1).as_amount()) | goal << _HALF
    entry = p.recurrence(lambda entry: own | delay(entry, 1) & same)
    p.store("entry", delay(entry, 1) ^ delay(entry, 1) & same)
    p.store("last", entry)
    return p.finish("merge the positions of a halfword, and leave zeros")


@cache
def _mark(log: int) -> Pass:
    p = Recorder()
    entry, rank = p.load("old"), delay(p.recurrence(lambda count: delay(count, 1).incremented()), 1)
    p.store("entry", entry ^ p.zero.below(entry) & (rank & (1 << log) - 1) << _HALF)
    return p.finish("mark the bits in which slot and goal differ")


@cache
def _pick(log: int, rows: int) -> Pass:
    p = Recorder()
    base, size = p.load("base"), p.constant(1 << _HALF + log)
    p.begin_steps()
    slot = p.zero
    for entry in p.loads("entry", rows):
        slot ^= entry & (entry ^ base).below(size)
    p.store("slot", slot)
    return p.finish("pick the block's entries")


@cache
def _next_block(log: int) -> Pass:
    p = Recorder()
    p.store("base", p.load("old") + p.constant(1 << _HALF + log))
    return p.finish("count the block")


@cache
def _butterflies(low: int, count: int) -> Pass:
    p = Recorder()
    x = p.loads("old", 1 << count)
    for stage in reversed(range(count)):
        for i in (i for i in range(len(x)) if not i >> stage & 1):
            j = i | 1 << stage
            change = (x[i] ^ x[j]) & (x[i] | x[j]).spread(_HALF + low + stage)
            x[i], x[j] = x[i] ^ change, x[j] ^ change
    p.stores("new", x)
    return p.finish("swap the slots whose entries ask for it")


@cache
def _pack() -> Pass:
    p = Recorder()
    low, high = p.loads("slot", 2)
    p.store("v", p.load("old") ^ low & (1 << _HALF) - 1 ^ high << _HALF)
    return p.finish("add the block to v")
