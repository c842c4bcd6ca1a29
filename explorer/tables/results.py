"""Making the frames that the toolkit returns, without importing pandas before one is needed."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd


def results(rows: Sequence[Mapping[str, object]], **provenance: object) -> pd.DataFrame:
    """What all rows share, such as the kind of their figures, is in `attrs`. Whole numbers stay whole beside gaps."""
    from explorer.tables.frame import Results  # pandas is slow to import

    table = Results(list(rows))
    for name in table.columns[table.isna().any()]:
        if all(type(row.get(name)) in (int, type(None)) for row in rows):
            table[name] = table[name].astype("Int64")
    table.attrs.update(provenance.items())
    return table
