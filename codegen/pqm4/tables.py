"""All of pqm4's figures, ours or anyone's, go into one shape of table: a row for each implementation's operation."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import TYPE_CHECKING

from codegen.pqm4.protocol import Samples

if TYPE_CHECKING:
    import pandas as pd

Figures = dict[str, int | float]
Implementation = tuple[str, str]  # The scheme's name comes first, as in ("hqc-1-v5.1", "m4fspeed").
Results = dict[Implementation, dict[str, Figures]]  # The inner key is an operation, or else WHOLE.

WHOLE = ""  # This key stands in place of an operation for the SIZES, which belong to the whole implementation.
NAMES = ("scheme", "implementation", "operation")
TIMES = ("cycles", "min", "max", "executions", "hashing_percent")
SIZES = ("text", "data", "bss", "flash")


def summarise(samples: Samples, *, has_cycles: bool) -> Figures:
    """Return one operation's figures as pqm4 computes them: the truncated mean of cycles, and the largest stack.

    Times are left out unless the platform `has_cycles`.
    """
    figures: Figures = {}
    if has_cycles and ("speed", "cycles") in samples:
        cycles = [line.cycles() for line in samples["speed", "cycles"]]
        figures["cycles"] = sum(cycles) // len(cycles)
        figures["min"] = min(cycles)
        figures["max"] = max(cycles)
        figures["executions"] = len(cycles)
    if has_cycles and ("hashing", "cycles") in samples:
        pairs = zip(samples["hashing", "hash cycles"], samples["hashing", "cycles"])
        shares = [hashing.figure() / total.cycles() for hashing, total in pairs]
        figures["hashing_percent"] = round(100 * fmean(shares), 1)
    if ("stack", "stack usage") in samples:
        figures["stack"] = max(line.figure() for line in samples["stack", "stack usage"])
    return figures


def frame(rows: Sequence[Mapping[str, object]], **provenance: object) -> pd.DataFrame:
    """Return the rows as a frame, with <NA> for unknown figures. The `provenance` of all rows goes into `attrs`."""
    import pandas as pd  # pandas is slow to import.

    types = dict.fromkeys((*TIMES, "stack", *SIZES), "Int64") | {"hashing_percent": "Float64"}
    table = pd.DataFrame(list(rows), columns=[*NAMES, *types], dtype=object).astype(types).set_index(list(NAMES))
    table.attrs.update(provenance)
    return table
