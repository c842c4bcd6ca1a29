"""Reading a user's price table, which is either the toolkit's JSON or a sheet with the cycles of single operations."""

from functools import lru_cache
from pathlib import Path

from explorer.model.program.counts import KINDS
from explorer.pricing.prices import METRICS, Prices, set_up_group
from explorer.tables.sheets import MAX_BYTES, decimal, parse_sheet
from hqcpy.errors import RequestError, choose
from hqcpy.files import read_text

_MAX_OPERATION_CYCLES = 100_000  # A higher price for one operation is taken to be a mistake in the sheet.


def read_prices(path: Path, base: Prices) -> Prices:
    """Return the prices in a file. A sheet sets the cycles of the operations that it lists; `base` gives the rest."""
    return _parse(path, read_text(path, MAX_BYTES), base)


@lru_cache(maxsize=16)
def _parse(path: Path, text: str, base: Prices) -> Prices:
    """Parse a file. Searches are cached by the identity of their prices, so the same text gives the same object."""
    if text.lstrip().startswith("{"):
        try:
            return Prices.from_json(text)
        except RequestError as error:
            raise RequestError(f"{path}: {error}") from None
    return _with_cycles(base, _cycles_in_sheet(path, text))


def _cycles_in_sheet(path: Path, text: str) -> dict[str, float]:
    """Return the cycles of each kind of operation that a sheet lists."""
    cycles_by_kind: dict[str, float] = {}
    for row in parse_sheet(path, text, ["operation", "cycles"], []):
        with row.blamed():
            kind = choose("operation", row.required("operation"), {kind: kind for kind in KINDS})
            cycles = decimal(row.required("cycles"))
            if cycles > _MAX_OPERATION_CYCLES:
                raise ValueError(f"an operation takes at most {_MAX_OPERATION_CYCLES:,} cycles")
            if kind in cycles_by_kind and cycles_by_kind[kind] != cycles:
                raise ValueError(f"{kind} has had another price")
            cycles_by_kind[kind] = cycles
    return cycles_by_kind


def _with_cycles(base: Prices, cycles_by_kind: dict[str, float]) -> Prices:
    """Return a copy of `base` with these cycles in every group but the set-up groups, which price no operations."""
    tables = {group: table.copy() for group, table in base.tables.items()}
    for group, table in tables.items():
        if not group.startswith(set_up_group("")):
            for kind, cycles in cycles_by_kind.items():
                table[METRICS["cycles"], KINDS.index(kind)] = cycles
    return Prices(tables)
