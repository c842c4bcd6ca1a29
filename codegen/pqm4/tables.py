"""The one shape of pqm4's figures, ours or anyone's: a row for each operation of each implementation."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import TYPE_CHECKING

from codegen.pqm4.protocol import Samples

if TYPE_CHECKING:
    import pandas as pd

Figures = dict[str, int | float]
Implementation = tuple[str, str]  # the scheme's name, and its own
Results = dict[Implementation, dict[str, Figures]]  # by operation, with the sizes under WHOLE

WHOLE = ""
NAMES = ("scheme", "implementation", "operation")
TIMES = ("cycles", "min", "max", "executions", "hashing_percent")
SIZES = ("text", "data", "bss", "flash")  # of the whole implementation


def summarise(samples: Samples, kind: str) -> Figures:
    """As pqm4 does: the truncated mean of cycles, and the largest stack. An emulator's times are left out."""
    figures: Figures = {}
    if kind != "emulated" and (cycles := [line.cycles() for line in samples.get(("speed", "cycles"), [])]):
        figures |= dict(zip(TIMES, (sum(cycles) // len(cycles), min(cycles), max(cycles), len(cycles))))
    if kind != "emulated" and (totals := samples.get(("hashing", "cycles"))):
        shares = [part.figure() / total.cycles() for part, total in zip(samples["hashing", "hash cycles"], totals)]
        figures["hashing_percent"] = round(100 * fmean(shares), 1)
    if stacks := samples.get(("stack", "stack usage")):
        figures["stack"] = max(line.figure() for line in stacks)
    return figures


def frame(rows: Sequence[Mapping[str, object]], **provenance: object) -> pd.DataFrame:
    """A figure that is not known is missing. What all rows share, such as their kind, is in `attrs`."""
    import pandas as pd  # slow to import

    types = dict.fromkeys((*TIMES, "stack", *SIZES), "Int64") | {"hashing_percent": "Float64"}
    table = pd.DataFrame(list(rows), columns=[*NAMES, *types], dtype=object).astype(types).set_index(list(NAMES))
    table.attrs.update(provenance)
    return table
