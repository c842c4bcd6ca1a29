"""A frame as text, with the kind and the provenance of its figures."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from typing import TYPE_CHECKING, Any

from explorer.tables.text import FOR_PROGRAMS, FOR_READING, Row, for_programs, for_reading
from hqcpy.errors import RequestError, choose
from hqcpy.version import VERSION

if TYPE_CHECKING:
    import pandas as pd

_SUBJECT = {
    "level": "HQC-{}",
    "revision": "revision {}",
    "n": "n = {}",
    "weight": "weight {}",
    "target": "target {}",
    "leakage": "class {}",
}


def export(table: pd.DataFrame, style: str = "table", *, caption: str | None = None) -> str:
    """A frame as `table`, `csv`, `json`, `markdown`, `latex` or `html`.

    Its `attrs` hold the kind of its figures and where they come from. CSV and JSON give them as further columns, and
    the others as a caption, which LaTeX has in comments. Text stays text in all of them, whatever it holds.

    >>> from explorer import Request, explore
    >>> export(explore(Request(n=64, plan="KA2(R16)")), "csv").splitlines()[0]
    'rank,predicted,ram,flash,plan,level,revision,n,weight,target,leakage,kind'
    """
    style = choose("format", style, {name: name for name in (*FOR_READING, *FOR_PROGRAMS)})
    if not (rows := _rows(table)):
        raise RequestError("the table has no rows, so there is nothing to export")
    if style in FOR_READING:
        text = provenance(table.attrs) if caption is None else caption
        return for_reading(rows, text, style, table.attrs.get("kind", "cycles"))
    shared = {str(name): _plain(value) for name, value in table.attrs.items() if name not in rows[0]}
    return for_programs([{**row, **shared} for row in rows], style)


def provenance(attrs: Mapping[Hashable, Any]) -> str:
    """Two lines: what the figures are of, and how they were obtained."""
    known = {str(name): value for name, value in attrs.items() if value is not None}
    if not known:
        return ""
    if "level" not in known:
        known.pop("revision", None)
    subject = ", ".join(form.format(known.pop(name)) for name, form in _SUBJECT.items() if name in known)
    facts = [f"{known.pop('kind')} figures".capitalize()] if "kind" in known else []
    facts += [f"built by {value}" if name == "compiler" else f"{name}: {value}" for name, value in known.items()]
    return f"{subject}\n{'; '.join([*facts, f'hqc-toolkit {VERSION}'])}.".lstrip()


def _rows(table: pd.DataFrame) -> list[Row]:
    """An index that has a name, or holds more than row numbers, becomes the first columns."""
    numbered = table.index.names == [None] and table.index.dtype.kind == "i"
    flat = table.reset_index(drop=numbered, allow_duplicates=True)
    names = [" ".join(map(str, name)).strip() if isinstance(name, tuple) else str(name) for name in flat.columns]
    if twice := [name for name in names if names.count(name) > 1]:
        raise RequestError(f"the table has two columns named {twice[0]!r}")
    values = flat.astype(object).where(flat.notna(), None).to_numpy()
    return [dict(zip(names, map(_plain, row))) for row in values]


def _plain(value: Any) -> object:
    value = value.item() if getattr(value, "shape", None) == () else value  # a number of NumPy's
    return value if value is None or isinstance(value, int | float) else str(value)
