"""Making the frames that the toolkit returns, without importing pandas before one is needed."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd


def results(rows: Sequence[Mapping[str, object]], **provenance: object) -> pd.DataFrame:
    """Return the rows as a frame, with what they all share, such as the kind of their figures, in its `attrs`."""
    from explorer.tables.frame import Results  # pandas is slow to import.
    from explorer.tables.plan_column import PlanDtype

    table = Results(list(rows))
    # pandas turns a column of integers into floats if it has gaps. Its nullable type keeps them whole.
    for name in table.columns[table.isna().any()]:
        if all(type(row.get(name)) in (int, type(None)) for row in rows):
            table[name] = table[name].astype("Int64")
    if "plan" in table.columns and table["plan"].dtype == object:
        table["plan"] = table["plan"].astype(PlanDtype())
    table.attrs.update(provenance.items())
    return table
