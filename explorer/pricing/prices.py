"""What a target charges for each kind of operation. `python -m benchmarks.fit_prices` remakes the stored tables."""

from __future__ import annotations

import json
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from explorer.model.problem import WORD, Limb
from explorer.model.program.counts import KINDS, Counts
from explorer.model.program.segments import Style
from hqcpy.errors import RequestError, quoted
from hqcpy.files import read_text, write_atomically

FORMAT = 1
METRICS = {"cycles": 0, "flash": 1, "stack": 1}
"""What is priced, and by which row of the counts: operations that run, or that stand in the code."""


def on_limb(kind: str, limb: Limb) -> str:
    """A rule has other prices on each limb."""
    return kind if limb == WORD else f"{kind}:{limb}"


def groups(kind: str, style: Style) -> tuple[str, str]:
    """The names of the prices for a rule or a kind of procedure, with its spills and stalls, and for any other."""
    return f"{style.value} {kind}", style.value


def set_up_group(kind: str) -> str:
    """Its `entry` is what a function pays once for all the inlined steps of that kind, such as a leaf's constants."""
    return f"set-up {kind}"


class Price(NamedTuple):
    """Of one routine, without its callees."""

    cycles: float
    flash: int
    stack: float
    loop: int  # bytes of its largest loop


@dataclass(frozen=True, eq=False)
class Prices:
    """What each kind of operation costs in cycles, flash and stack, for each rule and in general."""

    tables: dict[str, NDArray[np.float64]]  # for each group, a row for each metric and a column for each kind

    def __call__(self, kind: str, style: Style, counts: Counts) -> Price:
        own, general = groups(kind, style)
        cycles, flash, stack = (self.tables.get(own, self.tables[general]) @ counts.T).clip(0).tolist()
        return Price(cycles[0], round(flash[1]), stack[1], round(flash[2]))

    def set_up(self, kind: str) -> float:
        table = self.tables.get(set_up_group(kind))
        return 0 if table is None else max(0, float(table[METRICS["cycles"], KINDS.index("entry")]))

    @classmethod
    def from_json(cls, text: str) -> Prices:
        try:
            data = json.loads(text)
        except (ValueError, RecursionError) as error:
            raise RequestError(f"it is not JSON: {error}") from None
        if (found := _member(data, "format", "the price table")) != FORMAT:
            raise RequestError(f"the price table has format {quoted(found)}; this version reads format {FORMAT}")
        groups = _member(data, "groups", "the price table")
        for style in Style:
            _member(groups, style.value, "groups")
        return cls({name: np.array([_row(table, each, name) for each in METRICS]) for name, table in groups.items()})

    def save(self, path: str | Path) -> None:
        """As JSON, for `--prices`. Only an earlier price table is replaced."""
        try:
            if (path := Path(path)).exists():
                Prices.from_json(read_text(path, 1 << 24))
            write_atomically(path, self.to_json().encode())
        except RequestError:
            raise RequestError(f"{path} exists and is no price table, so it is left alone") from None
        except OSError as error:
            raise RequestError(f"cannot write {path}: {error.strerror}") from None

    def to_json(self) -> str:
        def rows(table: NDArray[np.float64]) -> str:
            named = [{kind: price for kind, price in zip(KINDS, row) if price} for row in table.round(3).tolist()]
            return ",\n".join(f'   "{metric}": {json.dumps(row)}' for metric, row in zip(METRICS, named))

        body = ",\n".join(
            f"  {json.dumps(group)}: {{\n{rows(self.tables[group])}\n  }}" for group in sorted(self.tables)
        )
        return f'{{\n "format": {FORMAT},\n "groups": {{\n{body}\n }}\n}}\n'


def _member(data: Any, key: str, where: str) -> Any:
    if not isinstance(data, dict) or key not in data:
        raise RequestError(f"{where} has no {key!r}")
    return data[key]


def _row(table: Any, metric: str, group: str) -> list[float]:
    prices, where = _member(table, metric, f"the group {quoted(group)}"), f"{metric} of {quoted(group)}"
    for kind, price in prices.items() if isinstance(prices, dict) else [("", None)]:
        if kind not in KINDS or not isinstance(price, int | float) or not abs(price) < 1e9:
            raise RequestError(f"{where} must map some of {', '.join(KINDS)} to numbers; see {quoted(kind)}")
    return [float(prices.get(kind, 0)) for kind in KINDS]


@cache
def stored_prices(target: str) -> Prices:
    return Prices.from_json((files("explorer") / "data" / f"prices-{target}.json").read_text("utf-8"))
