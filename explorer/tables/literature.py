"""Reading the figures that others have published. Only the files data/published*.csv hold them."""

from __future__ import annotations

import csv
from collections.abc import Callable
from importlib.resources import files
from typing import TYPE_CHECKING

from explorer.tables.results import results
from hqcpy.errors import choose

if TYPE_CHECKING:
    import pandas as pd

_NUMERIC_COLUMNS: dict[str, Callable[[str], float]] = {
    "n": int,
    "cycles": int,
    "stack": int,
    "words": int,
    "saving_percent": float,
}


def published(core: str = "Cortex-M4") -> pd.DataFrame:
    """Return published figures, each with its `source`, for the Cortex-M4 of a NUCLEO-L4R5ZI or for the CV32E40P.

    A row gives `cycles`, and perhaps bytes of `stack`, or else a `saving_percent`. Its `operation` is mul, keygen,
    encaps, decaps or leaf; a threshold gives the least `words` at which a rule is used. `record` marks
    the best that a work reached.

    >>> published().query("record and operation == 'mul' and n == 17669")["cycles"].tolist()
    [3141544, 1753860]
    """
    by_core: dict[str, list[dict[str, str]]] = {}
    for row in published_rows("published.csv"):
        by_core.setdefault(row.pop("core") or "Cortex-M4", []).append(row)
    return results([_typed(row) for row in choose("core", core, by_core)], kind="published")


def published_rows(name: str) -> list[dict[str, str]]:
    """Return the rows of one of those files. Its first line names its format, and its second the columns."""
    _format_line, *lines = (files("explorer") / "data" / name).read_text("utf-8").splitlines()
    return list(csv.DictReader(lines))


def _typed(cells: dict[str, str]) -> dict[str, object]:
    """Return a row with its numbers parsed. An empty cell in a numeric column becomes None."""
    row: dict[str, object] = dict(cells)
    for name, parse in _NUMERIC_COLUMNS.items():
        row[name] = parse(cells[name]) if cells[name] else None
    row["record"] = bool(cells["record"])
    return row
