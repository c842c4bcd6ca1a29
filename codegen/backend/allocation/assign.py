"""Naming the registers of a block that already fits them."""

from collections.abc import Iterator, Mapping, Sequence

from codegen.backend.allocation.ops import Op


def assign(ops: Sequence[Op], start: Mapping[int, int], end: Mapping[int, int], registers: Sequence[int]) -> list[Op]:
    """`start` and `end` map registers to values. Moves at the end mend whatever did not land in its place."""
    last_use = {arg: time for time, op in enumerate(ops) for arg in op.args} | dict.fromkeys(end.values(), len(ops))
    born = {value: time for time, op in enumerate(ops) for value in op.outs}
    wish = {value: register for register, value in end.items()}
    where = {value: register for register, value in start.items() if value in last_use}
    free = [register for register in registers if register not in where.values()]  # the longest unused first

    def pick(value: int, reusable: list[int]) -> int:
        """Its final register; else one that no result will want, in place if possible, which allows short forms."""
        choices = [*reusable, *free]
        unwanted = (r for r in choices if r not in end or born.get(end[r], -1) >= last_use.get(value, 0))
        return wish[value] if wish.get(value) in free else next(unwanted, choices[0])

    result = []
    for time, op in enumerate(ops):
        args = tuple(where[arg] for arg in op.args)
        dying = [where.pop(arg) for arg in dict.fromkeys(op.args) if last_use[arg] == time]
        free += dying
        for i, value in enumerate(op.outs):
            reusable = [register for register in dying if register in free and op.name != "load"]
            where[value] = args[i] if i < op.tied else pick(value, reusable)
            free.remove(where[value])
        result.append(
            Op(op.name, tuple(where[value] for value in op.outs), args, op.imm, op.detail, op.tied, slot=op.slot)
        )
        free += [where.pop(value) for value in op.outs if value not in last_use]
    return [*result, *_moves({register: where[value] for register, value in end.items()}, registers)]


def _moves(sources: Mapping[int, int], registers: Sequence[int]) -> Iterator[Op]:
    """Make each register take the content of its source, all as if at once."""
    pending = {target: source for target, source in sources.items() if target != source}
    while pending:
        if (target := next((t for t in pending if t not in pending.values()), None)) is not None:
            yield Op("move", (target,), (pending.pop(target),))
            continue
        target, source = next(iter(pending.items()))  # only cycles are left
        if (spare := next((r for r in registers if r not in sources), None)) is not None:
            yield Op("move", (spare,), (source,))
            pending[target] = spare
        else:
            yield from (Op("xor", (x,), (x, y)) for x, y in [(target, source), (source, target), (target, source)])
            pending = {t: source if s == target else s for t, s in pending.items() if t != target}
            pending = {t: s for t, s in pending.items() if t != s}
