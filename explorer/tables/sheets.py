"""Reading tables as people save them from a spreadsheet.

The delimiter may be a comma, a semicolon, a tab or a bar. There may be titles above the headings and remarks beside the
columns, and numbers may have grouped digits or a decimal comma.
"""

import csv
import io
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from hqcpy.errors import RequestError, quoted
from hqcpy.files import read_text

FORMAT = 1
MAX_BYTES = 4 << 20

_DELIMITERS = ",;\t|"
_STATED_FORMAT = re.compile(r"\bformat (\d{1,9})", re.IGNORECASE)
_UNIT_IN_HEADING = re.compile(r" ?[(\[](each|mean|words|bits)[)\]]$")
# The same separator stands between all groups of three digits, and the decimal mark differs from it.
_GROUPED_NUMBER = re.compile(
    r"(?P<whole>[1-9][0-9]{0,2}(?P<separator>[,.'\u2019\s])[0-9]{3}(?:(?P=separator)[0-9]{3})*)"
    r"(?P<fraction>(?!(?P=separator))[.,][0-9]+)?"
)

_Line = tuple[int, list[str]]
"""The number of a line in the file, and its cells."""


class SheetRow(NamedTuple):
    """A row of a sheet, with the file and line that it comes from."""

    place: str
    cells: Mapping[str, str]  # The keys are headings, and empty cells are left out.

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Turn a `ValueError` in the block into a `RequestError` that names this row's file and line."""
        try:
            yield
        except ValueError as error:
            raise RequestError(f"{self.place}: {error}") from None

    def required(self, heading: str) -> str:
        """Return the cell under a heading, or raise `ValueError` if it is empty."""
        if heading not in self.cells:
            raise ValueError(f"there is no value for {heading}")
        return self.cells[heading]


def read_sheet(path: Path, required: Sequence[str], optional: Sequence[str]) -> list[SheetRow]:
    """Read a file, which may be a pipe, and return its rows as `parse_sheet` does."""
    return parse_sheet(path, read_text(path, MAX_BYTES), required, optional)


def parse_sheet(path: Path, text: str, required: Sequence[str], optional: Sequence[str]) -> list[SheetRow]:
    """Return the rows below the first line that has all the `required` headings.

    The delimiter is the first with which there is such a line. Columns that are neither required nor `optional` are
    taken for remarks, and ignored. Messages name the text by its `path`.
    """
    for delimiter in _DELIMITERS:
        for number, cells in _lines(path, text, delimiter, strict=False):
            _check_format(path, number, cells)
            headings = [_UNIT_IN_HEADING.sub("", cell.lower()) for cell in cells]
            if set(required) <= set(headings):
                # Bad quoting counts as an error only now, when the delimiter is known to be the right one.
                below = (line for line in _lines(path, text, delimiter, strict=True) if line[0] > number)
                known = [heading if heading in (*required, *optional) else "" for heading in headings]
                return _rows(path, known, below, delimiter)
    raise RequestError(f"{path} has no row of headings with {' and '.join(required)}")


def _lines(path: Path, text: str, delimiter: str, *, strict: bool) -> Iterator[_Line]:
    """Yield each line as cells, in which every run of white space is one space."""
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True, strict=strict)
    try:
        for row in reader:
            yield reader.line_num, [" ".join(cell.split()) for cell in row]
    except csv.Error as error:
        raise RequestError(f"{path}, line {reader.line_num}: {error}") from None


def _check_format(path: Path, number: int, cells: Sequence[str]) -> None:
    """Refuse a line that states another format than the one that this version reads."""
    stated = _STATED_FORMAT.search(" ".join(cells))
    if stated and int(stated[1]) != FORMAT:
        raise RequestError(f"{path}, line {number}: it has format {stated[1]}; this version reads {FORMAT}")


def _rows(path: Path, headings: Sequence[str], lines: Iterator[_Line], delimiter: str) -> list[SheetRow]:
    """Return the lines that hold data. A column of remarks has the empty string for its heading."""
    for heading in headings:
        if heading and headings.count(heading) > 1:
            raise RequestError(f"{path} has the column {heading} twice")
    rows = []
    for number, cells in lines:
        where = f"{path}, line {number}"
        values = {heading: cell for heading, cell in zip(headings, cells) if heading and cell}
        repeats_headings = all(heading == cell.lower() for heading, cell in values.items())
        if not values or repeats_headings or cells[0].startswith("# "):
            continue
        if any(cells[len(headings) :]):
            raise RequestError(f"{where}: there are more cells than headings; quote a cell with a comma")
        if delimiter == ",":
            _check_unsplit_cycles(where, headings, cells)
        rows.append(SheetRow(where, values))
    if not rows:
        raise RequestError(f"{path} has headings but no rows")
    return rows


def _check_unsplit_cycles(where: str, headings: Sequence[str], cells: Sequence[str]) -> None:
    """Refuse cycles such as 1,5 whose comma may have pushed the last digits into a column of remarks."""
    for (heading, cell), (next_heading, next_cell) in pairwise(zip(headings, cells)):
        if heading == "cycles" and not next_heading and cell.isdecimal() and next_cell.isdecimal():
            raise RequestError(f"{where}: {cell},{next_cell} may be one number; save it with semicolons")


def ungrouped(cell: str) -> str:
    """Remove the separators between groups of three digits. Use it only where 1.234 cannot mean a fraction.

    >>> ungrouped("1.234.567,5")
    '1234567,5'
    """
    match = _GROUPED_NUMBER.fullmatch(cell)
    if not match:
        return cell
    return match["whole"].replace(match["separator"], "") + (match["fraction"] or "")


def decimal(cell: str) -> float:
    """Parse a number that is not negative. It may have a decimal point or comma, and an exponent."""
    if not re.fullmatch(r"\+?([0-9]{1,18}([.,][0-9]{0,20})?|[.,][0-9]{1,20})([eE][+-]?[0-9]{1,2})?", cell):
        raise ValueError(f"expected a number from 0 up, not {quoted(cell)}")
    return float(cell.replace(",", "."))


def whole(cell: str) -> int:
    """Parse a whole number. It may have grouped digits, and the .0 or .00 that a spreadsheet adds."""
    if match := re.fullmatch("([0-9]{1,18})(?:[.,]00?)?", ungrouped(cell)):
        return int(match[1])
    raise ValueError(f"expected a whole number of up to 18 digits, written in full, not {quoted(cell)}")
