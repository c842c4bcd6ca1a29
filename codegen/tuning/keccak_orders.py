"""Remake codegen/data/keccak-orders.json: `python -m codegen.tuning.keccak_orders [TARGET ...]`.

The order of a round's rows decides how often theta's words are fetched again, and how many words of the state must
be moved aside for a result. The search anneals that order against the back end's estimate of the cycles.
"""

import json
import random
import sys
from collections.abc import Sequence
from hashlib import sha256
from math import exp

from codegen.emit.keccak import Form
from codegen.targets import TARGETS
from codegen.targets.assembly import AssemblyTarget
from codegen.targets.keccak import ORDERS
from explorer.keccak.permutation import ROWS
from explorer.keccak.rounds import Row

_STEPS = 700
_SEED = 1600
_FIRST_TEMPERATURE_CYCLES = 30

# A step reverses the order, moves a row, or else changes the column that a row begins with.
_REVERSE_BELOW = 0.05
_MOVE_BELOW = 0.55

_FIRST_HALF = range(5)
_SECOND_HALF = range(5, 10)


def search(form: Form, steps: int = _STEPS) -> tuple[int, Sequence[Row]]:
    """Return the lowest estimate of the cycles that was found, and the order that has it."""
    rng = random.Random(_SEED)
    cycles = _estimate(form, ROWS)
    order: Sequence[Row] = ROWS
    best = (cycles, order)
    for steps_left in range(steps, 0, -1):
        new_order = _neighbour(order, rng)
        new_cycles = _estimate(form, new_order)
        temperature = _FIRST_TEMPERATURE_CYCLES * steps_left / steps
        if rng.random() < exp(min(0, cycles - new_cycles) / temperature):
            cycles, order = new_cycles, new_order
            best = min(best, (cycles, order))
    return best


def _estimate(form: Form, order: Sequence[Row]) -> int:
    listing, _ = form.compile(order, "search")
    return listing.cycles


def _neighbour(order: Sequence[Row], rng: random.Random) -> Sequence[Row]:
    """Return a similar order. Rows of one half stay together, so that only five parities are being summed at a time."""
    rows = list(order)
    move = rng.random()
    i, j = rng.sample(rng.choice([_FIRST_HALF, _SECOND_HALF]), 2)
    if move < _REVERSE_BELOW:
        rows.reverse()
    elif move < _MOVE_BELOW:
        rows.insert(j, rows.pop(i))
    else:
        rows[i] = rows[i]._replace(first=rng.choice(rows[i].columns[1:]))
    return tuple(rows)


def targets_with_orders() -> list[str]:
    """Return the targets whose registers we allocate. For the others, the compiler decides the order."""
    return [name for name, target in TARGETS.items() if isinstance(target, AssemblyTarget)]


def _forms(target: str) -> list[Form]:
    return [Form(target, compact=False), Form(target, compact=True)]


def made_from(target: str) -> str:
    """Return the digest of the search's settings, and of the back end's estimates for a seeded order.

    The search sees nothing of the round or of the back end but such estimates.
    """
    rng = random.Random(_SEED)
    order: Sequence[Row] = ROWS
    for _ in range(_STEPS):
        order = _neighbour(order, rng)
    estimates = [_estimate(form, rows) for form in _forms(target) for rows in (ROWS, order)]
    return sha256(json.dumps([_STEPS, _FIRST_TEMPERATURE_CYCLES, order, estimates]).encode()).hexdigest()


def remake(target: str) -> None:
    """Search the orders of one target, and store them beside those of the others."""
    stored = json.loads(ORDERS.read_text("utf-8"))
    for form in _forms(target):
        cycles, stored["orders"][str(form)] = search(form)
        print(f"{form}: about {cycles:,} cycles")
    digests = stored.get("made_from", {}) | {target: made_from(target)}
    text = f'{{"format": 1, "made_from": {_one_per_line(digests)}, "orders": {_one_per_line(stored["orders"])}}}\n'
    ORDERS.write_bytes(text.encode())


def _one_per_line(members: dict[str, object]) -> str:
    lines = [f'  "{name}": {json.dumps(value)}' for name, value in members.items()]
    return "{\n" + ",\n".join(lines) + "\n}"


def main() -> None:
    known = targets_with_orders()
    if unknown := set(sys.argv[1:]) - set(known):
        sys.exit(f"{min(unknown)} has no order of its own; choose from {', '.join(known)}")
    for target in sys.argv[1:] or known:
        remake(target)


if __name__ == "__main__":
    main()
