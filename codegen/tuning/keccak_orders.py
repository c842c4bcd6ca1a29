"""Remake orders.json: `python -m codegen.keccak.search [TARGET ...]`.

The order of a round's rows decides how often theta's words are fetched again, and how many words of the state must
step aside for a result. The search anneals it against the back end's estimate of the cycles.
"""

import json
import random
import sys
from collections.abc import Sequence
from math import exp

from codegen.emit.keccak import Form
from codegen.targets import TARGETS
from codegen.targets.assembly import AssemblyTarget
from codegen.targets.keccak import ORDERS
from explorer.keccak.permutation import ROWS
from explorer.keccak.rounds import Row

_STEPS = 700
_FIRST_TEMPERATURE = 30  # cycles


def search(form: Form, steps: int = _STEPS) -> tuple[int, Sequence[Row]]:
    """The least estimate found, and its order."""

    def rated(rows: Sequence[Row]) -> tuple[int, Sequence[Row]]:
        return form.compile(rows, "search")[0].cycles, rows

    rng = random.Random(1600)
    best = current = rated(ROWS)
    for left in range(steps, 0, -1):
        other = rated(_neighbour(current[1], rng))
        if rng.random() < exp(min(0, current[0] - other[0]) / (_FIRST_TEMPERATURE * left / steps)):
            current, best = other, min(best, other)
    return best


def _neighbour(order: Sequence[Row], rng: random.Random) -> Sequence[Row]:
    """Rows of one half stay together, so that only five parities are being summed at a time."""
    rows, move = list(order), rng.random()
    i, j = rng.sample(rng.choice([range(5), range(5, 10)]), 2)
    if move < 0.05:
        rows.reverse()
    elif move < 0.55:
        rows.insert(j, rows.pop(i))
    else:
        rows[i] = rows[i]._replace(first=rng.choice(rows[i].columns[1:]))
    return tuple(rows)


def main() -> None:
    known = [name for name, target in TARGETS.items() if isinstance(target, AssemblyTarget)]
    if unknown := set(sys.argv[1:]) - set(known):
        sys.exit(f"{min(unknown)} has no order of its own; choose from {', '.join(known)}")
    orders = json.loads(ORDERS.read_text("utf-8"))["orders"]
    for target in sys.argv[1:] or known:
        for form in (Form(target, compact=False), Form(target, compact=True)):
            cycles, orders[str(form)] = search(form)
            print(f"{form}: about {cycles:,} cycles")
    lines = [f'  "{form}": {json.dumps(rows)}' for form, rows in orders.items()]
    ORDERS.write_text('{"format": 1, "orders": {\n' + ",\n".join(lines) + "\n}}\n", "utf-8")


if __name__ == "__main__":
    main()
