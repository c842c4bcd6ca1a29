"""Laying a table out in LaTeX so that it fits the pages of LNCS. The result needs no package but booktabs.

TeX cannot break a tabular, so that is done here, from estimates of the text's width that err on the wide side. Long
text wraps in its cell. Columns that still do not fit go on in a further tabular, which repeats the key columns, and so
do rows that do not fit on one page. All lengths are in points.
"""

import math
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from explorer.tables.escapes import for_latex, one_line, printable_in_latex

_TEXT_WIDTH = 347  # This is 122 mm.
_MAX_LINES = 42  # A page holds 49 lines of this size, and the rules and a caption need some.
_FONT_POINTS = 9
_COLUMN_GAP = 8
# Text wraps into about so many lines if it must, but in a column that is neither narrower nor wider than these.
_WRAPPED_LINES = 6
_MIN_WRAPPED_WIDTH = 90
_MAX_WRAPPED_WIDTH = 160
_LINE_FILL = 0.75  # Wrapped lines are taken to be so full.

# No character of Computer Modern at 9 points is wider than this, in ems.
_EMS = {
    **dict.fromkeys(" ilfj.,:;!'[]|", 0.35),
    **dict.fromkeys("rstI()-", 0.41),
    **dict.fromkeys("0123456789acegoz/*$", 0.52),
    **dict.fromkeys("bdhknpquvxyJS", 0.58),
    **dict.fromkeys("wABCEFLPRTZ", 0.78),
    **dict.fromkeys("mDGHKNOQUVXY+=<>&%#@_", 0.86),
}
_WIDEST_EMS = 1.06

# A document that has not loaded booktabs gets plain rules.
_WITHOUT_BOOKTABS = r"\ifdefined\toprule\else\let\toprule\hline\let\midrule\hline\let\bottomrule\hline\fi"


class _Column(NamedTuple):
    heading: str
    alignment: str  # This is "left" or "right".
    cells: Sequence[str]

    @property
    def full_width(self) -> int:
        """The width at which nothing wraps."""
        return max(map(text_width, [self.heading, *self.cells]))

    @property
    def least_width(self) -> int:
        """The width at which the heading wraps between its words, and only long cells wrap."""
        unwrapped = max(map(text_width, [*self.heading.split(), *self.cells]))
        wrapped = min(max(unwrapped // _WRAPPED_LINES, _MIN_WRAPPED_WIDTH), _MAX_WRAPPED_WIDTH)
        return min(unwrapped, wrapped)


def text_width(text: str, points: float = _FONT_POINTS) -> int:
    """Return a width that plain text does not exceed in LaTeX's usual font."""
    return math.ceil(points * sum(_EMS.get(char, _WIDEST_EMS) for char in printable_in_latex(text)))


def latex_table(
    headings: Sequence[str], alignments: Sequence[str], cells: Sequence[Sequence[str]], caption: str, keys: int
) -> str:
    """Return rows of plain text as LaTeX, with the caption as a comment. The first `keys` columns identify a row."""
    columns = list(map(_Column, headings, alignments, zip(*cells)))
    tabulars = [tabular for panel in _panels(columns, keys) for tabular in _tabulars(panel)]
    lines = [f"% {one_line(line)}" for line in caption.splitlines()]
    lines += [
        rf"\begingroup\small\setlength{{\tabcolsep}}{{{_COLUMN_GAP // 2}pt}}",
        _WITHOUT_BOOKTABS,
        "\n\\par\\medskip\n".join(tabulars),
        r"\par\endgroup",
    ]
    return "\n".join(lines) + "\n"


def _least_width(columns: Sequence[_Column]) -> int:
    return sum(column.least_width for column in columns) + _COLUMN_GAP * (len(columns) - 1)


def _panels(columns: list[_Column], keys: int) -> list[list[_Column]]:
    """Share the columns out among panels that fit the page's width.

    Each begins with the keys. If those are too wide or do not tell the rows apart, the rows are numbered instead.
    """
    if _least_width(columns) <= _TEXT_WIDTH:
        return [columns]
    rows = len(columns[0].cells)
    are_distinct = len(set(zip(*(column.cells for column in columns[:keys])))) == rows
    leave_room = _least_width(columns[:keys]) + _COLUMN_GAP + _MAX_WRAPPED_WIDTH <= _TEXT_WIDTH
    if not (are_distinct and leave_room):
        columns = [_Column("row", "right", [str(row + 1) for row in range(rows)]), *columns]
        keys = 1
    panels = [columns[:keys]]
    for column in columns[keys:]:
        if _least_width([*panels[-1], column]) > _TEXT_WIDTH:
            panels.append(columns[:keys])
        panels[-1].append(column)
    return panels


def _widths(panel: Sequence[_Column]) -> list[int]:
    """Return the width of each column. The spare room goes first to long cells, and then to headings."""
    widths = [column.least_width for column in panel]
    spare = _TEXT_WIDTH - _least_width(panel)
    for_cells = [max(map(text_width, column.cells)) for column in panel]
    for wanted in (for_cells, [column.full_width for column in panel]):
        lacking = sorted((want - width, i) for i, (want, width) in enumerate(zip(wanted, widths)) if want > width)
        for served, (lack, i) in enumerate(lacking):
            extra = min(lack, spare // (len(lacking) - served))
            widths[i] += extra
            spare -= extra
    return widths


def _tabulars(panel: Sequence[_Column]) -> Iterator[str]:
    """Yield a tabular for each page that the panel's rows fill."""
    widths = _widths(panel)
    letters = "".join(column.alignment[0] for column in panel)
    headings = [column.heading for column in panel]

    def row_text(texts: Sequence[str], anchor: str) -> str:
        cells = [_cell(text, width, column.alignment, anchor) for text, width, column in zip(texts, widths, panel)]
        return " & ".join(cells) + r" \\"

    def height(texts: Sequence[str]) -> int:
        return max(map(_line_count, texts, widths))

    pages: list[list[str]] = []
    free_lines = 0
    for texts in zip(*(column.cells for column in panel)):
        if height(texts) > free_lines:
            pages.append([])
            free_lines = _MAX_LINES - height(headings)
        pages[-1].append(row_text(texts, "t"))
        free_lines -= height(texts)
    for rows in pages:
        head = [r"\noindent", rf"\begin{{tabular}}{{@{{}}{letters}@{{}}}}", r"\toprule", row_text(headings, "b")]
        yield "\n".join([*head, r"\midrule", *rows, r"\bottomrule", r"\end{tabular}"])


def _line_count(text: str, width: int) -> int:
    if text_width(text) <= width:
        return 1
    return math.ceil(text_width(text) / (_LINE_FILL * width))


def _cell(text: str, width: int, alignment: str, anchor: str) -> str:
    """Return a cell, which wraps if it may be too wide. Its top or bottom line, by `anchor`, is level with the row."""
    if text_width(text) <= width:
        return for_latex(text)
    ragged = r"\raggedright" if alignment == "left" else r"\raggedleft"
    words = [r"\allowbreak{}".join(map(for_latex, _pieces(word, width))) for word in one_line(text).split()]
    return rf"\parbox[{anchor}]{{{width}pt}}{{{ragged}\strut {' '.join(words)}\strut}}"


def _pieces(word: str, width: int) -> list[str]:
    """Cut a word that is too wide after its commas, slashes and opening brackets, or failing that, anywhere."""
    if text_width(word) <= width:
        return [word]
    pieces: list[str] = []
    for piece in re.split(r"(?<=[,/(])", word):
        pieces += [piece] if text_width(piece) <= width else piece
    return pieces
