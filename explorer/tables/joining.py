"""Keeping the kind and the provenance of figures when frames are joined.

A frame's `attrs` hold what is true of all its rows, and pandas drops them all as soon as two frames differ in one.
Here, a fact that the frames share stays in `attrs`, and any other becomes a column.
"""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd


def keep_through_concat(whole: pd.DataFrame, parts: Sequence[pd.DataFrame]) -> None:
    """Give the frame that stacks the rows of some parts the facts of those parts."""
    import pandas as pd

    parts = [part for part in parts if len(part)]
    for name in _facts(parts):
        if _agree(name, parts):
            whole.attrs[name] = parts[0].attrs[name]
            continue
        values: list[object] = []
        for part in parts:
            if name in part.columns:
                values += part[name].tolist()
            else:
                values += [part.attrs.get(name)] * len(part)
        if any(value is not None for value in values):
            whole[name] = pd.Series(values).convert_dtypes().array


def keep_through_merge(whole: pd.DataFrame, left: pd.DataFrame, right: pd.DataFrame) -> None:
    """Give the frame that sets two others side by side their facts.

    A fact that is not true of both, such as the prices of one side, gets a column for each side that has it. A user's
    own frame has no facts, and so contradicts none.
    """
    described = [side for side in (left, right) if side.attrs]
    for name in _facts(described):
        if _agree(name, described):
            whole.attrs[name] = described[0].attrs[name]
            continue
        for suffix, side in (("x", left), ("y", right)):
            if name in side.attrs and f"{name}_{suffix}" not in whole.columns:
                whole[f"{name}_{suffix}"] = [side.attrs[name]] * len(whole)


def _facts(tables: Sequence[pd.DataFrame]) -> list[Hashable]:
    return list(dict.fromkeys(name for table in tables for name in table.attrs))


def _agree(name: Hashable, tables: Sequence[pd.DataFrame]) -> bool:
    """Return whether all the tables have a fact, and with the same value."""
    return all(name in table.attrs and table.attrs[name] == tables[0].attrs[name] for table in tables)
