"""The option --prices: from what the user gives to the table that a search uses."""

import re
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path

from explorer.model.rule import Rule
from explorer.platform.chips import Chip
from explorer.pricing.borrowing import with_borrowed_prices
from explorer.pricing.datasheets import DATASHEET, datasheet_prices
from explorer.pricing.price_sheets import PriceSheet, parse_price_list, parse_price_sheet, with_sheet
from explorer.pricing.prices import Prices, stored_prices
from explorer.tables.sheets import MAX_BYTES
from hqcpy.errors import RequestError, quoted
from hqcpy.files import read_text

PricesOption = Prices | Mapping[str, float] | str | Path | None
"""A whole table, the cycles of some operations, a file with either, or "datasheet". None is the stored table."""

_CHOICES = f"a sheet, a price table or {DATASHEET}, or prices such as multiply=8,load=2"
_PRICE_LIST = re.compile(r"\s*\w+\s*=")  # This begins a text such as "multiply=8,load=2".


def normalised(option: object) -> PricesOption:
    """Return the option in a form that cannot change, and that can be read any number of times."""
    if isinstance(option, str) and option.lower() == DATASHEET:
        return DATASHEET
    if isinstance(option, str) and _PRICE_LIST.match(option) and not _is_file_name(option):
        return parse_price_list(option)
    if isinstance(option, str | Path):
        contents = _read(Path(option))
        return option if Path(option).is_file() else contents  # A pipe can be read only once.
    if isinstance(option, Mapping):
        return PriceSheet(option) or None
    if option is None or isinstance(option, Prices):
        return option
    raise RequestError(
        f"prices must be {DATASHEET!r}, a file, a dict such as {{'load': 2}} or Prices, not {quoted(option)}"
    )


def table_for(option: PricesOption, chip: Chip, own_rules: tuple[Rule, ...]) -> Prices:
    """Return the table that a `normalised` option stands for, with prices for the user's rules."""
    if option == DATASHEET:
        return with_borrowed_prices(datasheet_prices(chip), own_rules)
    if isinstance(option, str | Path):
        option = _read(Path(option))
    if isinstance(option, Prices):
        # A table of the user's says itself what other rules pay: its general prices.
        return with_borrowed_prices(option, own_rules, copies_only=True)
    table = stored_prices(chip.prices)
    if option:
        table = with_sheet(table, PriceSheet(option))
    return with_borrowed_prices(table, own_rules)


def _is_file_name(text: str) -> bool:
    try:
        return Path(text).exists()
    except OSError:  # A long list of prices exceeds the length of a name.
        return False


def _read(path: Path) -> Prices | PriceSheet:
    try:
        text = read_text(path, MAX_BYTES)
    except RequestError as error:
        raise RequestError(f"{error}; --prices takes {_CHOICES}") from None
    return _parse(path, text)


@lru_cache(maxsize=16)
def _parse(path: Path, text: str) -> Prices | PriceSheet:
    """Parse a file. Searches are cached by the identity of their prices, so the same text gives the same object."""
    if not text.lstrip().startswith("{"):
        return parse_price_sheet(path, text)
    try:
        return Prices.from_json(text)
    except RequestError as error:
        raise RequestError(f"{path}: {error}") from None
