"""Prices as tables for a reader: a core's data sheet, and how a prediction follows from it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from explorer.model.plan import Plan
from explorer.planning.frames import subject
from explorer.planning.request import Request
from explorer.platform.chips import find_chip
from explorer.pricing.corrections import CORRECTION, Charge, charges
from explorer.pricing.datasheets import datasheet_rows, require_datasheet
from explorer.tables.results import results

if TYPE_CHECKING:
    import pandas as pd


def datasheet(*, target: str | None = None, chip: str | None = None) -> pd.DataFrame:
    """Return the prices of `prices="datasheet"`: the cycles of each operation, and the instructions that take them.

    >>> datasheet(target="m4f").loc["turn"].to_dict()
    {'cycles': 3, 'instructions': 'SUBS (1) and a taken BNE (2)'}
    """
    found = find_chip(chip, target)
    rows = []
    for row in require_datasheet(found):
        operation = f"{row.operation} in {row.only_in}" if row.only_in else row.operation
        rows.append({"operation": operation, "cycles": row.cycles, "instructions": row.instructions})
    return results(rows, core=found.core, kind="predicted").set_index("operation")


def pricing_table(plans: Sequence[Plan], request: Request) -> pd.DataFrame:
    """Return the operations and the corrections that add up to a plan's cycles, and their changes in a second plan."""
    sheet = datasheet_rows(request.target_chip.core)
    by_plan = [{_key(charge): charge for charge in charges(plan, request.price_table, sheet)} for plan in plans]
    keys = list(dict.fromkeys(key for found in by_plan for key in found))
    rows: list[dict[str, object]] = []
    for key in sorted(keys, key=lambda key: key[2] is None):  # The rows that have a price come first.
        item, source, price = key
        in_each = [found.get(key, Charge(item, source, 0, price, 0)) for found in by_plan]
        counts = _columns("count", [charge.times or 0 for charge in in_each])
        row: dict[str, object] = {"item": item, "source": source, "price": price}
        row |= dict.fromkeys(counts) if price is None else counts
        rows.append(row | _columns("cycles", [charge.cycles for charge in in_each]))
    totals = [request.predict(plan).cycles for plan in plans]
    rows.append({"item": "(total)", "source": "", **_columns("cycles", totals)})
    return results(rows, **subject(request), kind="predicted").set_index("item")


def _key(charge: Charge) -> tuple[str, str, float | None]:
    return charge.item, charge.source, charge.price


def _columns(name: str, figures: Sequence[int]) -> dict[str, int]:
    """Return a column with the first plan's figure, and one with its change if there is a second plan."""
    first, *second = figures
    return {name: first} | {f"{name}_change": figure - first for figure in second}


def pricing_caption(pricing: pd.DataFrame) -> str:
    """Return a caption that says how much of the first plan's prediction is corrections."""
    corrections = pricing.loc[pricing["source"] == CORRECTION, "cycles"]
    if corrections.empty:
        return "The same cycles, as counts times prices."
    return (
        f"The same cycles, as counts times prices ({pricing['cycles'].iloc[-1] - corrections.sum():,}) and corrections "
        f"({corrections.sum():+,}).\nThe corrections are fitted, and each is named after what mostly causes it."
    )
