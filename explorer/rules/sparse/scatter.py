"""From positions to a dense vector, by holding each position against each limb. That pays if limbs are wide."""

from functools import cache

from explorer.model.program.builder import Builder
from explorer.model.program.passes import Pass, Recorder, delay
from explorer.model.program.routines import NOTHING, View


def record(r: Builder, vector: View, support: View, group: int) -> None:
    """A pass over the vector adds a `group` of positions."""
    groups, left = divmod(support.length - 1, group)
    r.sweep(_ones(left + 1), **support.parts("position", left + 1, 1), old=NOTHING, new=vector)
    with r.loop(groups) as i:
        positions = support.part(left + 1, group).moving(i, group)
        r.sweep(_ones(group), **positions.parts("position", group, 1), old=vector, new=vector)


@cache
def _ones(count: int) -> Pass:
    p = Recorder()
    positions = p.loads("position", count)
    p.begin_steps()
    first_bit = delay(p.recurrence(lambda end: p.apply("count", delay(end, 1))[0]), 1)
    total = p.load("old")
    for position in positions:
        total ^= p.apply("unit", first_bit, position)[0]
    p.store("new", total)
    return p.finish("set the bit of each position that lies in a limb")
