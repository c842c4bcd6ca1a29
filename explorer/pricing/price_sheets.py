"""Sheets of prices: the cycles of some kinds of operation, which a user gives in a file, as a dict or as text."""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from numbers import Real
from pathlib import Path
from typing import Any

from explorer.model.program.counts import KINDS
from explorer.pricing.prices import METRICS, SET_UP, Prices
from explorer.tables.sheets import decimal, parse_sheet
from hqcpy.errors import RequestError, choose, quoted

MAX_OPERATION_CYCLES = 100_000  # A higher price for one operation is taken to be a mistake.


class PriceSheet(Mapping[str, float]):
    """The cycles of some kinds of operation, checked and frozen, so that a request can hold them.

    >>> print(PriceSheet({"load": 2.5, "Multiply": 8}))
    multiply=8 load=2.5
    """

    def __init__(self, cycles_by_kind: Mapping[Any, Any]) -> None:
        cycles: dict[str, float] = {}
        for name, price in cycles_by_kind.items():
            _add_price(cycles, name, price)
        self._cycles = {kind: cycles[kind] for kind in KINDS if kind in cycles}

    def __getitem__(self, kind: str) -> float:
        return self._cycles[kind]

    def __iter__(self) -> Iterator[str]:
        return iter(self._cycles)

    def __len__(self) -> int:
        return len(self._cycles)

    def __hash__(self) -> int:
        return hash(tuple(self.items()))

    def __repr__(self) -> str:
        return repr(self._cycles)

    def __str__(self) -> str:
        return " ".join(f"{kind}={cycles:g}" for kind, cycles in self.items())


def kind_named(name: object) -> str:
    """Return the kind of operation that has this name, in any letter case."""
    return choose("operation", name, {kind: kind for kind in KINDS})


def require_price(what: str, price: Any) -> float:
    """Return `price` if it is a number of cycles that one operation may take."""
    is_number = isinstance(price, Real) and not isinstance(price, bool)
    if is_number and 0 <= price <= MAX_OPERATION_CYCLES:
        return float(price)
    raise RequestError(f"{what} must be a number of cycles from 0 to {MAX_OPERATION_CYCLES:,}, not {quoted(price)}")


def _add_price(cycles_by_kind: dict[str, float], name: object, price: object) -> None:
    kind = kind_named(name)
    cycles = require_price(f"the price of {kind}", price)
    if cycles_by_kind.setdefault(kind, cycles) != cycles:
        raise RequestError(f"{kind} has had another price")


def parse_price_sheet(path: Path, text: str) -> PriceSheet:
    """Return the sheet in a file with the columns `operation` and `cycles`."""
    cycles: dict[str, float] = {}
    for row in parse_sheet(path, text, ["operation", "cycles"], []):
        with row.blamed():
            _add_price(cycles, kind_named(row.required("operation")), decimal(row.required("cycles")))
    return PriceSheet(cycles)


def parse_price_list(text: str) -> PriceSheet:
    """Return the sheet in a text such as "multiply=8,load=2.5". Spaces may stand for commas, as when a sheet prints."""
    cycles: dict[str, float] = {}
    for entry in re.sub(r"\s*=\s*", "=", text).replace(",", " ").split():
        name, equals, price = entry.partition("=")
        if not equals:
            raise RequestError(f"{quoted(entry)} is no price; write prices as in multiply=8,load=2.5")
        try:
            number: float | str = decimal(price)
        except ValueError:
            number = price  # This is refused below, in the same words as in a dict.
        _add_price(cycles, name, number)
    return PriceSheet(cycles)


@lru_cache(maxsize=64)
def with_sheet(base: Prices, sheet: PriceSheet) -> Prices:
    """Return a copy of `base` with the sheet's cycles in every group.

    Searches are cached by the identity of their prices, so the same sheet gives the same object.
    """
    tables = {group: table.copy() for group, table in base.tables.items()}
    for group, table in tables.items():
        if not group.startswith(SET_UP):
            for kind, cycles in sheet.items():
                table[METRICS["cycles"], KINDS.index(kind)] = cycles
        elif len(sheet) == len(KINDS):  # A set-up is no operation but a correction, and a whole sheet gets none.
            table[METRICS["cycles"]] = 0
    return Prices(tables)
