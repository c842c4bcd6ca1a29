"""The forms of the permutation, and the stored order of the rows of each."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from codegen.backends.listing import Listing
from codegen.targets import TARGETS
from explorer.keccak.permutation import ROWS, permutation
from explorer.keccak.rounds import Row

ORDERS = Path(__file__).with_name("orders.json")
_FREE_ROTATIONS = ("m4f", "m4")


class Form(NamedTuple):
    target: str
    compact: bool

    def __str__(self) -> str:
        return f"{self.target} {'compact' if self.compact else 'fast'}"

    def stored_rows(self) -> Sequence[Row]:
        """The order matters only where we allocate the registers."""
        stored = json.loads(ORDERS.read_text("utf-8"))["orders"]
        return [Row(*row) for row in stored[str(self)]] if str(self) in stored else ROWS

    def compile(self, rows: Sequence[Row], prefix: str) -> tuple[Listing, list[int]]:
        """The code, and the rotation that each word of its state owes."""
        function, owed = permutation(1 if self.compact else 2, rows, lazy=self.target in _FREE_ROTATIONS)
        return TARGETS[self.target].compile(function, prefix), owed
