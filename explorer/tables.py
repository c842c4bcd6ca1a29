"""Results as pandas frames."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from explorer.limits import Footprint
from explorer.request import Request

if TYPE_CHECKING:
    import pandas as pd


def footprint(of: Footprint, request: Request) -> dict[str, int]:
    """The columns for memory. The largest loop is shown if it is bounded."""
    return {"ram": of.ram, "flash": of.flash} | ({"loop": of.loop} if request.limits.loop else {})


def frame(rows: Sequence[Mapping[str, object]], request: Request, **provenance: object) -> pd.DataFrame:
    """Rows ranked from 1. What they all share, such as the kind of their figures, is in `attrs`."""
    import pandas as pd  # slow to import

    table = pd.DataFrame(list(rows), index=pd.RangeIndex(1, len(rows) + 1, name="rank"))
    table.attrs.update(
        level=request.level,
        revision=request.revision,
        n=request.problem.n,
        weight=request.weight,
        target=request.target,
        leakage=request.leakage,
        **provenance,
    )
    return table
