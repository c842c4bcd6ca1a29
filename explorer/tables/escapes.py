"""Keeping text as text, whatever a user has put into it."""

import re
import unicodedata

_LATEX = {c: f"\\{c}" for c in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "^": r"\^{}",
    "~": r"\textasciitilde{}",
    "<": r"\ensuremath{<}",
    ">": r"\ensuremath{>}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "`": r"\`{}",
}


def one_line(text: str) -> str:
    return "".join(c if c.isprintable() else " " for c in text)


def for_markdown(text: str) -> str:
    """Neither inline marks nor, at the start, those of a heading, a list or a rule."""
    inline = re.sub(r"[\\`*_\[\]<>|&~$]", r"\\\g<0>", one_line(text).lstrip())
    return re.sub(r"^(\d+(?=[.)](?: |$))|(?=[#=+-]))", r"\1\\", inline)


def for_latex(text: str) -> str:
    """A letter that pdfLaTeX has no glyph for is given by its code point."""

    def letter(c: str) -> str:
        latin = c.isascii() or c == "ß" or (ord(c) < 0x100 and unicodedata.normalize("NFD", c)[0].isascii())
        return _LATEX.get(c, c) if latin else f"(U+{ord(c):04X})"

    escaped = "".join(map(letter, one_line(text).lstrip()))
    return re.sub(r"^(?=[\[*])|(?<=-)(?=-)", "{}", escaped)  # \\ would take [ or * for its own; -- is a dash


def for_csv(text: str) -> str:
    """A spreadsheet takes a cell for a formula unless an apostrophe comes first."""
    text = one_line(text)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
