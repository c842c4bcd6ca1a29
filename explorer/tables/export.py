"""Exporting a pandas frame as text that says of what kind its figures are, and where they come from."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from typing import TYPE_CHECKING, Any

from explorer.tables.text import FOR_PROGRAMS, FOR_READING, Row, for_programs, for_reading
from hqcpy.errors import RequestError, choose
from hqcpy.version import VERSION

if TYPE_CHECKING:
    import pandas as pd

# These attributes say what the figures are of. They make up the first line of a caption, in this order.
_SUBJECT_FORMATS = {
    "level": "HQC-{}",
    "revision": "revision {}",
    "n": "n = {}",
    "weight": "weight {}",
    "product": "{}",
    "target": "target {}",
    "leakage": "class {}",
}


def export(table: pd.DataFrame, style: str = "table", *, caption: str | None = None) -> str:
    """Return a frame as `table`, `csv`, `json`, `markdown`, `latex` or `html`.

    The frame's `attrs` hold the kind of its figures and where they come from. CSV and JSON give them as further
    columns. The other formats give them as a caption, which in LaTeX is a comment. Text is escaped in every format.

    LaTeX has the rules of booktabs, and fits the pages of LNCS: long text wraps, and a frame that is too wide or too
    long is split into several tabulars.

    >>> from explorer import Request, explore
    >>> export(explore(Request(n=64, plan="KA2(R16)")), "csv").splitlines()[0]
    'rank,predicted,ram,flash,plan,family,top_rule,leaf,depth,level,revision,n,weight,target,leakage,kind'
    """
    style = choose("format", style, {name: name for name in (*FOR_READING, *FOR_PROGRAMS)})
    rows = _rows(table)
    if not rows:
        raise RequestError("the table has no rows, so there is nothing to export")
    if style in FOR_READING:
        if caption is None:
            caption = provenance(table.attrs)
        return for_reading(rows, caption, style, table.attrs.get("kind", "cycles"), keys=table.index.nlevels)
    shared = {str(name): _plain(value) for name, value in table.attrs.items() if name not in rows[0]}
    return for_programs([{**row, **shared} for row in rows], style)


def provenance(attrs: Mapping[Hashable, Any]) -> str:
    """Return a caption of two lines: what the figures are of, and how they were obtained."""
    remaining = {str(name): value for name, value in attrs.items() if value is not None}
    if not remaining:
        return ""
    if "level" not in remaining:
        remaining.pop("revision", None)  # A revision means nothing without a level of HQC.

    subject = []
    for name, template in _SUBJECT_FORMATS.items():
        if name in remaining:
            subject.append(template.format(remaining.pop(name)))

    facts = []
    if "kind" in remaining:
        facts.append(f"{remaining.pop('kind')} figures".capitalize())
    for name, value in remaining.items():
        facts.append(f"built by {value}" if name == "compiler" else f"{name}: {value}")
    facts.append(f"hqc-toolkit {VERSION}")
    return f"{', '.join(subject)}\n{'; '.join(facts)}.".lstrip()


def _rows(table: pd.DataFrame) -> list[Row]:
    """Return a frame's rows. An index that has a name, or holds more than row numbers, becomes the first columns."""
    only_row_numbers = table.index.names == [None] and table.index.dtype.kind == "i"
    flat = table.reset_index(drop=only_row_numbers, allow_duplicates=True)
    names = [_column_name(label) for label in flat.columns]
    for name in names:
        if names.count(name) > 1:
            raise RequestError(f"the table has two columns named {name!r}")
    values = flat.astype(object).where(flat.notna(), None).to_numpy()
    return [dict(zip(names, map(_plain, row))) for row in values]


def _column_name(label: Hashable) -> str:
    """Return a column's label as text. The label is a tuple if the columns have several levels."""
    if isinstance(label, tuple):
        return " ".join(map(str, label)).strip()
    return str(label)


def _plain(value: Any) -> object:
    """Return a value as None, a Python number or text."""
    is_numpy_scalar = getattr(value, "shape", None) == ()
    if is_numpy_scalar:
        value = value.item()
    if value is None or isinstance(value, int | float):
        return value
    return str(value)
