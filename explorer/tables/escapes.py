"""Escaping text for each output format, so that nothing a user has written is read as markup or as a formula."""

import re
import unicodedata

_LATEX_ESCAPES = {char: f"\\{char}" for char in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "^": r"\^{}",
    "~": r"\textasciitilde{}",
    "<": r"\ensuremath{<}",
    ">": r"\ensuremath{>}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "`": r"\`{}",
}
_LATIN_1_END = 0x100


def one_line(text: str) -> str:
    """Replace line breaks and all other unprintable characters with spaces."""
    return "".join(char if char.isprintable() else " " for char in text)


def for_markdown(text: str) -> str:
    """Escape inline markup, and a beginning that would make the line a heading, a list item or a rule."""
    escaped = re.sub(r"[\\`*_\[\]<>|&~$]", r"\\\g<0>", one_line(text).lstrip())
    # The backslash goes after the number of "1." or "1)", and before any of # = + -.
    return re.sub(r"^(\d+(?=[.)](?: |$))|(?=[#=+-]))", r"\1\\", escaped)


def for_latex(text: str) -> str:
    """Escape LaTeX's special characters."""
    escaped = "".join(_LATEX_ESCAPES.get(char, char) for char in printable_in_latex(text).lstrip())
    # Without an empty group, a leading [ or * would join the \\ of the row above, and -- would become a dash.
    return re.sub(r"^(?=[\[*])|(?<=-)(?=-)", "{}", escaped)


def printable_in_latex(text: str) -> str:
    """Return text on one line, with its code point in place of any character that pdfLaTeX has no glyph for."""
    return "".join(map(_latex_character, one_line(text)))


def _latex_character(char: str) -> str:
    is_accented_letter = ord(char) < _LATIN_1_END and unicodedata.normalize("NFD", char)[0].isascii()
    if char.isascii() or is_accented_letter or char == "ß":
        return char
    return f"(U+{ord(char):04X})"


def for_csv(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would take for a formula."""
    text = one_line(text)
    if text.lstrip().startswith(("=", "+", "-", "@")):
        return f"'{text}"
    return text
