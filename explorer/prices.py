"""What a target charges for each kind of operation. `python -m benchmarks.fit_prices` remakes the stored tables."""

from __future__ import annotations

import json
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

import numpy as np
from numpy.typing import NDArray

from explorer.program.counts import KINDS, Counts
from explorer.program.stretches import Style
from explorer.rules.rule import Rule
from hqcpy.errors import RequestError

FORMAT = 1
METRICS = {"cycles": 0, "flash": 1, "stack": 1}
"""What is priced, and by which row of the counts: operations that run, or that stand in the code."""


def groups(rule: Rule, style: Style) -> tuple[str, str]:
    """The names of a rule's own prices, which include its spills and stalls, and of those for any other rule."""
    return f"{style.value} {rule.name}", style.value


@dataclass(frozen=True, eq=False)
class Prices:
    tables: dict[str, NDArray[np.float64]]  # for each group, a row for each metric and a column for each kind

    def __call__(self, rule: Rule, style: Style, counts: Counts) -> list[float]:
        """The metrics of one routine, without its callees."""
        own, general = groups(rule, style)
        table = self.tables.get(own, self.tables[general])
        return [max(0.0, total) for total in (table * counts[list(METRICS.values())]).sum(axis=1).tolist()]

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
