"""The user's price tables: our JSON, or a sheet with the cycles of single operations."""

from functools import lru_cache
from pathlib import Path

from explorer.model.program.counts import KINDS
from explorer.pricing.prices import METRICS, Prices, set_up_group
from explorer.tables.sheets import MAX_BYTES, decimal, read_sheet
from hqcpy.errors import RequestError, choose
from hqcpy.files import read_text

_MOST_CYCLES = 100_000


def read_prices(path: Path, base: Prices) -> Prices:
    """A sheet changes the cycles of the operations that it lists, and keeps the rest of `base`."""
    return _read(path, read_text(path, MAX_BYTES), base)


@lru_cache(maxsize=16)
def _read(path: Path, text: str, base: Prices) -> Prices:
    """Searches are cached by their prices, so a file that has not changed gives the same object."""
    if text.lstrip().startswith("{"):
        try:
            return Prices.from_json(text)
        except RequestError as error:
            raise RequestError(f"{path}: {error}") from None
    given: dict[str, float] = {}
    for row in read_sheet(path, ["operation", "cycles"], []):
        with row.blamed():
            kind = choose("operation", row.required("operation"), {kind: kind for kind in KINDS})
            if (cycles := decimal(row.required("cycles"))) > _MOST_CYCLES:
                raise ValueError(f"an operation takes at most {_MOST_CYCLES:,} cycles")
            if given.setdefault(kind, cycles) != cycles:
                raise ValueError(f"{kind} has had another price")
    tables = {group: table.copy() for group, table in base.tables.items()}
    for table in (table for group, table in tables.items() if not group.startswith(set_up_group(""))):
        table[METRICS["cycles"], list(map(KINDS.index, given))] = list(given.values())
    return Prices(tables)
