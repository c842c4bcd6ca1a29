"""The figures that others have published. data/published.csv is the one place that holds them."""

from __future__ import annotations

import csv
from collections.abc import Callable
from importlib.resources import files
from typing import TYPE_CHECKING

from explorer.tables.results import results
from hqcpy.errors import choose

if TYPE_CHECKING:
    import pandas as pd

_NUMBERS: dict[str, Callable[[str], float]] = dict.fromkeys(("n", "cycles", "stack", "words"), int)
_NUMBERS["saving_percent"] = float


def published(core: str = "Cortex-M4") -> pd.DataFrame:
    """Published figures, each with its `source`: for the Cortex-M4 of a NUCLEO-L4R5ZI, or for the CV32E40P.

    A row gives `cycles`, and perhaps bytes of `stack`, or else a `saving_percent`. Its `operation` is mul, keygen,
    encaps, decaps or leaf; a threshold gives the least `words` at which a rule is used. `record` marks
    the best that a work reached.

    >>> published().query("record and operation == 'mul' and n == 17669")["cycles"].tolist()
    [3141544, 1753860]
    """
    _format, *lines = (files("explorer") / "data" / "published.csv").read_text("utf-8").splitlines()
    by_core: dict[str, list[dict[str, str]]] = {}
    for row in csv.DictReader(lines):
        by_core.setdefault(row.pop("core") or "Cortex-M4", []).append(row)
    rows = [
        row | {name: read(row[name]) if row[name] else None for name, read in _NUMBERS.items()}
        for row in choose("core", core, by_core)
    ]
    return results([row | {"record": bool(row["record"])} for row in rows], kind="published")
