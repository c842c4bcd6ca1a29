"""Writing rows as text: aligned tables, Markdown, LaTeX and HTML for people, and JSON and CSV for programs."""

import csv
import html
import io
import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from explorer.tables.escapes import for_csv, for_markdown, one_line
from explorer.tables.latex import latex_table

Row = Mapping[str, Any]
"""A row maps the name of each column to a number, to text, or to None where there is no figure."""

# Each of these styles has a layout, by tabulate's name for it, and a function that escapes its text.
_LAYOUTS: dict[str, tuple[str, Callable[[str], str]]] = {
    "table": ("simple", one_line),
    "markdown": ("pipe", for_markdown),
}
FOR_READING = (*_LAYOUTS, "latex", "html")
FOR_PROGRAMS = ("json", "csv")

_SIGNED_WORDS = ("error", "change")  # A column with one of these words in its name shows plus signs.
_HEADING_WORDS = {"ram": "RAM", "percent": "%"}
_MAX_DECIMALS = 3


def for_programs(rows: Sequence[Row], style: str) -> str:
    """Return the rows as JSON or as CSV. The columns of CSV are those of the first row."""
    if style == "json":
        return json.dumps(rows, indent=2) + "\n"
    names = list(rows[0])
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(_csv_cell, names))
    for row in rows:
        writer.writerow(_csv_cell(row.get(name)) for name in names)
    return text.getvalue()


def _csv_cell(value: object) -> object:
    return for_csv(value) if isinstance(value, str) else value


def for_reading(rows: Sequence[Row], caption: str, style: str, kind: str = "modelled", *, keys: int = 1) -> str:
    """Return the rows as a table below a caption. A column `cycles` is headed by `kind`, unless rows give their own.

    The first `keys` columns identify a row, so LaTeX repeats them if it must split the table.
    """
    from tabulate import tabulate

    names = list(rows[0])
    headings = [kind if name == "cycles" and "kind" not in names else _heading(name) for name in names]
    alignments = [_alignment(rows, name) for name in names]
    if style == "html":
        return _html(headings, alignments, _cells(rows, str), caption)
    if style == "latex":
        return latex_table(headings, alignments, _cells(rows, str), caption, keys)

    layout, escape = _LAYOUTS[style]
    headings = [escape(heading) for heading in headings]
    lines = tabulate(_cells(rows, escape), headings, layout, colalign=alignments, disable_numparse=True).splitlines()
    if style == "table":
        # The line under the headings ends where they do, however long a plan in the last column is.
        lines[1] = lines[1][: len(lines[0].rstrip())]

    caption_lines = [escape(line) for line in caption.splitlines()]
    if caption_lines:
        lines = [*caption_lines, "", *lines]
    return "\n".join(lines) + "\n"


def _heading(name: str) -> str:
    return " ".join(_HEADING_WORDS.get(word, word) for word in name.split("_"))


def _alignment(rows: Sequence[Row], name: str) -> str:
    has_text = any(isinstance(row.get(name), str) for row in rows)
    return "left" if has_text else "right"


def _cells(rows: Sequence[Row], escape: Callable[[str], str]) -> list[Sequence[str]]:
    """Return the text of each cell, row by row. It is made by columns, because their numbers share a format."""
    columns = []
    for name in rows[0]:
        columns.append(_column(name, [row.get(name) for row in rows], escape))
    return list(zip(*columns))


def _column(name: str, values: Sequence[object], escape: Callable[[str], str]) -> list[str]:
    signed = any(word in _SIGNED_WORDS for word in name.split("_"))
    decimals = _shared_decimals(name, values)
    texts = []
    for value in values:
        if value is None:
            texts.append("")
        elif isinstance(value, float):
            texts.append(_float_text(value, decimals, signed=signed))
        elif isinstance(value, int) and not isinstance(value, bool):
            texts.append(f"{value:+,}" if signed and value != 0 else f"{value:,}")
        else:
            texts.append(escape(str(value)))
    return texts


def _shared_decimals(name: str, values: Sequence[object]) -> int | None:
    """Return the decimal places to which a column's floats were rounded, or None if they were not."""
    if name.endswith("percent"):
        return 1
    floats = [value for value in values if isinstance(value, float)]
    for decimals in range(1, _MAX_DECIMALS + 1):
        if all(round(value, decimals) == value for value in floats):
            return decimals
    return None


def _float_text(value: float, decimals: int | None, *, signed: bool) -> str:
    """Format a float. With no `decimals` it gets four significant digits, or one place if it is 1,000 or more."""
    sign = "+" if signed else "z"  # The option z prints a negative zero without its sign.
    if decimals is not None:
        return f"{value:{sign},.{decimals}f}"
    if abs(value) >= 1000:
        return f"{value:{sign},.1f}"
    return f"{value:{sign}.4g}"


def _html(headings: Sequence[str], alignments: Sequence[str], cells: Sequence[Sequence[str]], caption: str) -> str:
    def table_row(tag: str, texts: Sequence[str]) -> str:
        elements = [
            f'<{tag} style="text-align:{alignment}">{html.escape(text)}</{tag}>'
            for text, alignment in zip(texts, alignments)
        ]
        return f"<tr>{''.join(elements)}</tr>\n"

    return html_table(caption, table_row("th", headings), "".join(table_row("td", row) for row in cells))


def html_table(caption: str, head: str, body: str) -> str:
    """Return a table below its caption. The caption is plain text, and `head` and `body` are rows in HTML."""
    # The two classes keep Jupyter from reading a $ as the start of mathematics.
    return (
        f'<div class="tex2jax_ignore mathjax_ignore">\n{html_note(caption)}'
        f'<table style="margin-left:0">\n<thead>{head}</thead>\n<tbody>\n{body}</tbody>\n</table>\n</div>\n'
    )


def html_note(text: str) -> str:
    """Return plain text as a paragraph in small print, or nothing if the text is empty."""
    if not text:
        return ""
    lines = "<br>".join(map(html.escape, text.splitlines()))
    return f"<p><small>{lines}</small></p>\n"
