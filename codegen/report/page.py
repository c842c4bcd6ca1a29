"""This module renders a report as one HTML page, with its pictures embedded so that it loads nothing else."""

from __future__ import annotations

import os
from base64 import b64encode
from collections.abc import Mapping, Sequence
from pathlib import Path

from codegen.backend.render import render
from codegen.report.study import Section
from codegen.targets import cycle_model_of
from explorer import Request, export
from hqcpy import RequestError

_MARK = '<meta name="generator" content="hqc report, format 1">'
_MARK_WITHIN_BYTES = 400  # The template puts the mark near the top of the page.
_PIXELS_PER_INCH = 135  # At this size, the text of a figure is about as large as that of the page.
_MAX_OPEN_ROWS = 10  # A longer table starts out folded, if a plot shows its figures.


def claim_page(path: Path) -> None:
    """Raise `RequestError` unless a page may be written to `path`. Only an earlier report may be replaced."""
    if path.is_dir():
        raise RequestError(f"{path} is a folder; give the name of the page, such as {path / 'report.html'}")
    if not (path.parent.is_dir() and os.access(path.parent, os.W_OK)):
        raise RequestError(f"cannot write {path}: {path.parent} is not a folder that can be written")
    if path.is_symlink() or (path.exists() and not _is_report(path)):
        raise RequestError(f"{path} exists and is no report of hqc's; move it away, or choose another --out")


def _is_report(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return _MARK.encode() in file.read(_MARK_WITHIN_BYTES)


def page(request: Request, sections: Sequence[Section], notes: Sequence[str], facts: Mapping[str, str]) -> bytes:
    """Return the page. The `notes` stand out at its top, and the `facts` close it as its provenance."""
    model = cycle_model_of(request.target_chip)
    assert model
    return render(
        "report/page.html.j2",
        mark=_MARK,
        request=str(request),
        core=model.description,
        notes=notes,
        sections=[_template_fields(section) for section in sections],
        facts=facts,
    )


def _template_fields(section: Section) -> dict[str, object]:
    """Return a section as the template wants it, with its table as HTML and its plot as SVG in base64."""
    from explorer.views.figure import picture

    fields = section._asdict()
    fields["table"] = export(section.table, "html")
    fields["rows"] = len(section.table)
    fields["open"] = section.plot is None or len(section.table) <= _MAX_OPEN_ROWS
    if section.plot:
        figure = section.plot()
        fields["plot"] = b64encode(picture(figure, "svg")).decode()
        fields["width"] = round(_PIXELS_PER_INCH * figure.get_figwidth())
    return fields
