"""What a target charges for each kind of operation. `python -m benchmarks.fit_prices` remakes the stored tables."""

from __future__ import annotations

import json
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from explorer.program.counts import KINDS, Counts
from explorer.program.stretches import Style
from hqcpy.errors import RequestError

FORMAT = 1
METRICS = {"cycles": 0, "flash": 1, "stack": 1}
"""What is priced, and by which row of the counts: operations that run, or that stand in the code."""


def groups(kind: str, style: Style) -> tuple[str, str]:
    """The names of the prices for a rule or a kind of procedure, with its spills and stalls, and for any other."""
    return f"{style.value} {kind}", style.value


class Price(NamedTuple):
    """Of one routine, without its callees."""

    cycles: float
    flash: int
    stack: float
    loop: int  # bytes of its largest loop


@dataclass(frozen=True, eq=False)
class Prices:
    tables: dict[str, NDArray[np.float64]]  # for each group, a row for each metric and a column for each kind

    def __call__(self, kind: str, style: Style, counts: Counts) -> Price:
        own, general = groups(kind, style)
        cycles, flash, stack = (self.tables.get(own, self.tables[general]) @ counts.T).clip(0).tolist()
        return Price(cycles[0], round(flash[1]), stack[1], round(flash[2]))

    @classmethod
    def from_json(cls, text: str) -> Prices:
        data = json.loads(text)
        if data["format"] != FORMAT:
            raise RequestError(f"the price table has format {data['format']}; this version reads format {FORMAT}")
        return cls(
            {
                group: np.array([[table[metric].get(kind, 0.0) for kind in KINDS] for metric in METRICS])
                for group, table in data["groups"].items()
            }
        )

    def to_json(self) -> str:
        def rows(table: NDArray[np.float64]) -> str:
            named = [{kind: price for kind, price in zip(KINDS, row) if price} for row in table.round(3).tolist()]
            return ",\n".join(f'   "{metric}": {json.dumps(row)}' for metric, row in zip(METRICS, named))

        body = ",\n".join(
            f"  {json.dumps(group)}: {{\n{rows(self.tables[group])}\n  }}" for group in sorted(self.tables)
        )
        return f'{{\n "format": {FORMAT},\n "groups": {{\n{body}\n }}\n}}\n'


@cache
def stored_prices(target: str) -> Prices:
    return Prices.from_json((files("explorer") / "data" / f"prices-{target}.json").read_text("utf-8"))
