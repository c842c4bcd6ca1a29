"""Rows as text. Every format says of what kind its figures are, in a caption or in columns."""

import csv
import html
import io
import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from explorer.tables.escapes import for_csv, for_latex, for_markdown, one_line

Row = Mapping[str, Any]
"""Its values are numbers, text, or None where there is no figure."""

_LAYOUTS: dict[str, tuple[str, Callable[[str], str]]] = {
    "table": ("simple", one_line),
    "markdown": ("pipe", for_markdown),
    "latex": ("latex_raw", for_latex),
}
FOR_READING = (*_LAYOUTS, "html")
FOR_PROGRAMS = ("json", "csv")
_SIGNED = ("error", "change")


def for_programs(rows: Sequence[Row], style: str) -> str:
    def safe(value: object) -> object:
        return for_csv(value) if isinstance(value, str) else value

    if style == "json":
        return json.dumps(rows, indent=2) + "\n"
    text = io.StringIO()
    lines = [rows[0], *([row.get(name) for name in rows[0]] for row in rows)]
    csv.writer(text, lineterminator="\n").writerows(map(safe, line) for line in lines)
    return text.getvalue()


def for_reading(rows: Sequence[Row], caption: str, style: str, kind: str = "modelled") -> str:
    """A column of `cycles` is headed by their `kind`, unless each row gives its own."""
    from tabulate import tabulate

    names = list(rows[0])
    headings = [kind if name == "cycles" and "kind" not in names else _heading(name) for name in names]
    sides = ["left" if any(isinstance(row.get(name), str) for row in rows) else "right" for name in names]
    if style == "html":
        return _html(headings, sides, _cells(rows, str), caption)
    layout, escape = _LAYOUTS[style]
    cells = _cells(rows, escape)
    lines = tabulate(cells, list(map(escape, headings)), layout, colalign=sides, disable_numparse=True).splitlines()
    if style == "table":  # a long plan in the last column should not stretch the rule
        lines[1] = lines[1][: len(lines[0].rstrip())]
    above = [f"% {one_line(line)}" if style == "latex" else escape(line) for line in caption.splitlines()]
    return "\n".join([*above, *[""] * bool(above), *lines]) + "\n"


def _heading(name: str) -> str:
    words = {"ram": "RAM", "percent": "%"}
    return " ".join(words.get(word, word) for word in name.split("_"))


def _cells(rows: Sequence[Row], escape: Callable[[str], str]) -> list[Sequence[str]]:
    return list(zip(*(_column(name, [row.get(name) for row in rows], escape) for name in rows[0])))


def _column(name: str, values: Sequence[object], escape: Callable[[str], str]) -> list[str]:
    """Fractions that were rounded all get the same places, and others four digits."""
    sign = "+" if any(word in _SIGNED for word in name.split("_")) else "z"
    fractions = [value for value in values if isinstance(value, float)]
    enough = (d for d in (1, 2, 3) if name.endswith("percent") or all(round(x, d) == x for x in fractions))
    places = next(enough, None)

    def cell(value: object) -> str:
        if isinstance(value, float):
            return format(value, sign + (f",.{places or 1}f" if places or abs(value) >= 1000 else ".4g"))
        if isinstance(value, int) and not isinstance(value, bool):
            return f"{value:+,}" if value and sign == "+" else f"{value:,}"
        return "" if value is None else escape(str(value))

    return list(map(cell, values))


def _html(headings: Sequence[str], sides: Sequence[str], cells: Sequence[Sequence[str]], caption: str) -> str:
    def line(tag: str, texts: Sequence[str]) -> str:
        inner = (f'<{tag} style="text-align:{side}">{html.escape(text)}</{tag}>' for text, side in zip(texts, sides))
        return f"<tr>{''.join(inner)}</tr>\n"

    return html_table(caption, line("th", headings), "".join(line("td", row) for row in cells))


def html_table(caption: str, head: str, body: str) -> str:
    """`caption` is text and the others are HTML. The classes keep Jupyter from reading a $ as mathematics."""
    return (
        f'<div class="tex2jax_ignore mathjax_ignore">\n{html_note(caption)}'
        f'<table style="margin-left:0">\n<thead>{head}</thead>\n<tbody>\n{body}</tbody>\n</table>\n</div>\n'
    )


def html_note(text: str) -> str:
    return f"<p><small>{'<br>'.join(map(html.escape, text.splitlines()))}</small></p>\n" if text else ""
