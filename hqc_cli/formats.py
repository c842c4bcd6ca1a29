"""Results as text. Every format says of what kind its figures are, in a caption or in columns."""

from __future__ import annotations

import csv
import io
import json
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from tabulate import tabulate

if TYPE_CHECKING:
    import pandas as pd

    from codegen import Measurement

Row = Mapping[str, Any]

_HEADINGS = {"cycles": "modelled", "error_percent": "error %", "ram": "RAM"}
_LAYOUTS = {"table": "simple", "markdown": "pipe", "latex": "latex"}


def show_frame(table: pd.DataFrame, caption: str, style: str) -> str:
    records = table.reset_index().to_dict("records")
    rows = [{str(name): value for name, value in row.items()} | {"plan": str(row["plan"])} for row in records]
    if style in _LAYOUTS:
        return _for_reading(rows, caption, style)
    return _for_programs([row | {str(name): value for name, value in table.attrs.items()} for row in rows], style)


def show_record(record: Row, style: str) -> str:
    if style == "json":
        return json.dumps(record, indent=2) + "\n"
    return _for_reading([record], "", style) if style in _LAYOUTS else _for_programs([record], style)


def show_measurement(measured: Measurement, style: str, *, profile: bool) -> str:
    manifest = measured.manifest
    figures = {
        "cycles": measured.cycles["mul"],
        "ram": measured.ram,
        "flash": measured.flash,
        "loop": measured.loop,
        "plan": manifest.plan,
    }
    record = {
        "kind": measured.kind,
        "compiler": measured.compiler,
        "n": manifest.n,
        "weight": manifest.weight,
        "target": manifest.target,
        **figures,
    }
    if style not in _LAYOUTS:
        return show_record(
            record | {"cycles": measured.cycles, "profile": measured.profile} if style == "json" else record, style
        )
    ring = f"n = {manifest.n}" + f", weight {manifest.weight}" * bool(manifest.weight)
    caption = f"{ring}, target {manifest.target}, class {manifest.leakage}: all checks passed"
    text = _for_reading([figures], f"{caption}\nModelled cycles; bytes as built by {measured.compiler}.", style)
    if profile:
        functions = [{"function": name, **own} for name, own in measured.profile.items()]
        text += "\n" + _for_reading(functions, "By function, without callees:", style)
    return text


def _for_programs(rows: Sequence[Row], style: str) -> str:
    if style == "json":
        return json.dumps(rows, indent=2) + "\n"
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]), lineterminator="\n")
    writer.writeheader()
    writer.writerows({name: _not_a_formula(value) for name, value in row.items()} for row in rows)
    return text.getvalue()


def _not_a_formula(value: object) -> object:
    return f"'{value}" if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")) else value


def _for_reading(rows: Sequence[Row], caption: str, style: str) -> str:
    def cell(value: object) -> str:
        if isinstance(value, int | float):
            return f"{value:,}" if isinstance(value, int) else f"{value:+.1f}"
        return _plain(str(value), style)

    headings = [_HEADINGS.get(name, name) for name in rows[0]]
    sides = ["left" if isinstance(value, str) else "right" for value in rows[0].values()]
    cells = [[cell(value) for value in row.values()] for row in rows]
    lines = tabulate(cells, headings, _LAYOUTS[style], colalign=sides, disable_numparse=True).splitlines()
    if style == "table":  # a long plan in the last column should not stretch the rule
        lines[1] = lines[1][: len(lines[0].rstrip())]
    above = [f"% {line}" if style == "latex" else _plain(line, style) for line in caption.splitlines()]
    return "\n".join([*above, *[""] * bool(above), *lines]) + "\n"


def _plain(text: str, style: str) -> str:
    """tabulate escapes LaTeX itself."""
    text = "".join(c if c.isprintable() else " " for c in text)
    return "".join(f"\\{c}" if c in "\\`*_[]<>|&" else c for c in text) if style == "markdown" else text
