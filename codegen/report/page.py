"""The report as one HTML page that loads nothing else."""

from __future__ import annotations

import io
import os
from base64 import b64encode
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from codegen.backend.render import render
from codegen.report.study import Section
from codegen.targets import cycle_model_of
from explorer import Request, export
from hqcpy import RequestError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MARK = '<meta name="generator" content="hqc report, format 1">'
_MOST_OPEN_ROWS = 10
_PICTURES = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}


def claim_page(path: Path) -> None:
    """Only an earlier report may be replaced."""
    if path.is_dir():
        raise RequestError(f"{path} is a folder; give the name of the page, such as {path / 'report.html'}")
    if not (path.parent.is_dir() and os.access(path.parent, os.W_OK)):
        raise RequestError(f"cannot write {path}: {path.parent} is not a folder that can be written")
    if path.exists() or path.is_symlink():
        if path.is_file() and not path.is_symlink():
            with path.open("rb") as file:
                if _MARK.encode() in file.read(400):
                    return
        raise RequestError(f"{path} exists and is no report of hqc's; move it away, or choose another --out")


def picture(figure: Figure, suffix: str) -> bytes:
    """The same figure gives the same bytes."""
    import matplotlib

    with matplotlib.rc_context({"svg.hashsalt": "hqc", "pdf.fonttype": 42}):
        figure.savefig(file := io.BytesIO(), format=suffix, metadata=_PICTURES[suffix])
    return file.getvalue()


def page(request: Request, sections: Sequence[Section], notes: Sequence[str], facts: Mapping[str, str]) -> bytes:
    shown = [
        section._asdict()
        | {
            "table": export(section.table, "html"),
            "rows": len(section.table),
            "open": not section.plot or len(section.table) <= _MOST_OPEN_ROWS,
            "plot": section.plot and b64encode(picture(section.plot(), "svg")).decode(),
        }
        for section in sections
    ]
    model = cycle_model_of(request.target_chip)
    assert model
    about = {"request": str(request), "core": model.description, "notes": notes, "facts": facts}
    return render("report/page.html.j2", mark=_MARK, sections=shown, **about)
