"""Tables as people save them from a spreadsheet."""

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


class SheetRow(NamedTuple):
    place: str
    cells: Mapping[str, str]  # those that are not empty, by their heading

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Name the line in whatever goes wrong."""
        try:
            yield
        except ValueError as error:
            raise RequestError(f"{self.place}: {error}") from None

    def required(self, heading: str) -> str:
        if heading not in self.cells:
            raise ValueError(f"there is no value for {heading}")
        return self.cells[heading]


def read_sheet(path: Path, required: Sequence[str], optional: Sequence[str]) -> list[SheetRow]:
    """The rows below the first that has all the `required` headings. Other columns are someone's remarks."""
    text = read_text(path, MAX_BYTES)
    for delimiter in ",;\t|":
        for number, cells in _lines(path, text, delimiter, strict=False):
            if (stated := re.search(r"\bformat (\d+)", " ".join(cells), re.IGNORECASE)) and int(stated[1]) != FORMAT:
                raise RequestError(f"{path}, line {number}: it has format {stated[1]}; this version reads {FORMAT}")
            headings = [re.sub(r" ?[(\[](each|mean|words|bits)[)\]]$", "", cell.lower()) for cell in cells]
            if set(required) <= set(headings):
                below = (line for line in _lines(path, text, delimiter, strict=True) if line[0] > number)
                known = [each if each in (*required, *optional) else "" for each in headings]
                return _rows(path, known, below, commas=delimiter == ",")
    raise RequestError(f"{path} has no row of headings with {' and '.join(required)}")


def _lines(path: Path, text: str, delimiter: str, *, strict: bool) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True, strict=strict)
    try:
        for row in reader:
            yield reader.line_num, [" ".join(cell.split()) for cell in row]
    except csv.Error as error:
        raise RequestError(f"{path}, line {reader.line_num}: {error}") from None


def _rows(
    path: Path, headings: Sequence[str], lines: Iterator[tuple[int, list[str]]], *, commas: bool
) -> list[SheetRow]:
    if twice := [heading for heading in headings if heading and headings.count(heading) > 1]:
        raise RequestError(f"{path} has the column {twice[0]} twice")
    rows = []
    for number, cells in lines:
        own = {heading: cell for heading, cell in zip(headings, cells) if heading and cell}
        if all(heading == cell.lower() for heading, cell in own.items()) or cells[0].startswith("# "):
            continue  # blank, the headings again, or a comment
        if any(cells[len(headings) :]):
            raise RequestError(f"{path}, line {number}: there are more cells than headings; quote a cell with a comma")
        for (heading, cell), (beside, remark) in pairwise(zip(headings, cells)) if commas else ():
            if heading == "cycles" and not beside and cell.isdecimal() and remark.isdecimal():
                raise RequestError(f"{path}, line {number}: {cell},{remark} may be one number; save it with semicolons")
        rows.append(SheetRow(f"{path}, line {number}", own))
    if not rows:
        raise RequestError(f"{path} has headings but no rows")
    return rows


def ungrouped(cell: str) -> str:
    """A number of which it is known that a mark between groups of three digits is no decimal mark, without those."""
    match = re.fullmatch(r"([1-9][0-9]{0,2}([,.'\u2019\s])[0-9]{3}(?:\2[0-9]{3})*)((?!\2)[.,][0-9]+)?", cell)
    return re.sub("[^0-9]", "", match[1]) + (match[3] or "") if match else cell


def decimal(cell: str) -> float:
    """Not negative, with a decimal point or comma."""
    if not re.fullmatch(r"\+?([0-9]{1,18}([.,][0-9]{0,20})?|[.,][0-9]{1,20})([eE][+-]?[0-9]{1,2})?", cell):
        raise ValueError(f"expected a number from 0 up, not {quoted(cell)}")
    return float(cell.replace(",", "."))


def whole(cell: str) -> int:
    if match := re.fullmatch("([0-9]{1,18})(?:[.,]00?)?", ungrouped(cell)):
        return int(match[1])
    raise ValueError(f"expected a whole number of up to 18 digits, written in full, not {quoted(cell)}")
