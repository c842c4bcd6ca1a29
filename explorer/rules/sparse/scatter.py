"""Scattering, which turns secret positions into a dense vector by comparing each position with each limb.

No address is secret. The work is the weight times the number of limbs, so this pays only if limbs are wide.
"""

from functools import cache

from explorer.model.program.builder import Builder
from explorer.model.program.passes import Pass, Recorder, delay
from explorer.model.program.routines import NOTHING, View


def record(r: Builder, vector: View, support: View, group: int) -> None:
    """Record how `vector` gets its ones at the positions in `support`. Each pass over it adds `group` positions."""
    # The first pass takes the positions that are left over. It gets at least one, since it also clears the vector.
    later_groups = (support.length - 1) // group
    first_group = support.length - later_groups * group
    r.sweep(_ones(first_group), **support.parts("position", first_group, 1), old=NOTHING, new=vector)
    with r.loop(later_groups) as i:
        positions = support.part(first_group, group).moving(i, group)
        r.sweep(_ones(group), **positions.parts("position", group, 1), old=vector, new=vector)


@cache
def _ones(count: int) -> Pass:
    """Return the pass that adds the bits of `count` positions to a vector."""
    p = Recorder()
    positions = p.loads("position", count)
    p.begin_steps()
    # "count" adds the width of a limb, and "unit" gives the limb of x^position that begins at `first_bit`.
    end_bit = p.recurrence(lambda end: p.apply("count", delay(end, 1))[0])
    first_bit = delay(end_bit, 1)
    total = p.load("old")
    for position in positions:
        total ^= p.apply("unit", first_bit, position)[0]
    p.store("new", total)
    return p.finish("set the bit of each position that lies in a limb")
