"""Data sheets: the cycles of each kind of operation, added up from a core's instruction timings.

Nothing in a data sheet is fitted, so a reader can follow its predictions. Each core's is in `explorer/data/datasheets`.
"""

import tomllib
from functools import cache
from importlib.resources import files
from typing import NamedTuple

from explorer.model.program.counts import KINDS
from explorer.platform.chips import Chip
from explorer.pricing.prices import METRICS, SET_UP, Prices, kind_of, stored_prices
from hqcpy.errors import RequestError

DATASHEET = "datasheet"
"""The value of --prices that asks for the data sheet."""


class DatasheetRow(NamedTuple):
    """The price of one kind of operation, and the instructions that make it up."""

    operation: str
    cycles: int
    instructions: str
    only_in: str | None = None  # This names a rule or a step in which the operation needs other instructions.


@cache
def datasheet_rows(core: str) -> tuple[DatasheetRow, ...]:
    """Return the rows of a core's data sheet, or none if it has no data sheet."""
    file = files("explorer") / "data" / "datasheets" / f"{core.lower()}.toml"
    if not file.is_file():
        return ()
    return tuple(DatasheetRow(**row) for row in tomllib.loads(file.read_text("utf-8"))["prices"])


def require_datasheet(chip: Chip) -> tuple[DatasheetRow, ...]:
    """Return the rows of the data sheet of a chip's core, or refuse a chip that has none."""
    if rows := datasheet_rows(chip.core):
        return rows
    raise RequestError(f"there is no data sheet for the core {chip.core}; give --prices a sheet of your own")


def datasheet_cycles(rows: tuple[DatasheetRow, ...], group: str) -> dict[str, int]:
    """Return the cycles of each kind of operation in one group of prices."""
    usual = {row.operation: row.cycles for row in rows if row.only_in is None}
    return usual | {row.operation: row.cycles for row in rows if row.only_in == kind_of(group)}


def datasheet_prices(chip: Chip) -> Prices:
    """Return the chip's stored prices of flash and stack, with the cycles of its data sheet."""
    return _with_datasheet(stored_prices(chip.prices), require_datasheet(chip))


@cache
def _with_datasheet(stored: Prices, rows: tuple[DatasheetRow, ...]) -> Prices:
    tables = {group: table.copy() for group, table in stored.tables.items()}
    for group, table in tables.items():
        cycles = datasheet_cycles(rows, group)
        table[METRICS["cycles"]] = 0 if group.startswith(SET_UP) else [cycles[kind] for kind in KINDS]
    return Prices(tables)
