"""The forms of the permutation, and the stored order of the rows of each."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from codegen.backend.listing import Listing
from codegen.targets import RISCV, TARGETS, THUMB
from explorer.keccak.complement import COMPLEMENTED
from explorer.keccak.permutation import ROWS, permutation
from explorer.keccak.rounds import Row

ORDERS = Path(__file__).parents[1] / "data" / "keccak-orders.json"
_CARRIED = 10  # words of the state that RV32 has registers for between rounds


class Form(NamedTuple):
    target: str
    compact: bool

    def __str__(self) -> str:
        return f"{self.target} {'compact' if self.compact else 'fast'}"

    @property
    def complemented(self) -> int:
        """The lanes that its state keeps complemented, for want of an and-not."""
        return COMPLEMENTED * (TARGETS[self.target].assembly is RISCV)

    def stored_rows(self) -> Sequence[Row]:
        """The order matters only where we allocate the registers."""
        stored = json.loads(ORDERS.read_text("utf-8"))["orders"]
        return [Row(*row) for row in stored[str(self)]] if str(self) in stored else ROWS

    def compile(self, rows: Sequence[Row], prefix: str) -> tuple[Listing, list[int]]:
        """The code, and the rotation that each word of its state owes."""
        target, unrolled = TARGETS[self.target], 1 if self.compact else 2
        lazy, carried = target.assembly is THUMB, _CARRIED * (target.assembly is RISCV)
        function, deferred = permutation(unrolled, rows, lazy=lazy, complemented=self.complemented, carried=carried)
        return target.compile(function, prefix), deferred
