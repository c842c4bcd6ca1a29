"""Reading a bit matrix as a user gives it: as rows of numbers, or as a text file.

A file may come from a spreadsheet, from NumPy or from C source, so its brackets, quotes and separators vary.
"""

import re
from collections.abc import Iterable, Mapping, Set
from pathlib import Path
from typing import Any

import numpy as np

from explorer.xor.matrices import Matrix
from hqcpy.errors import RequestError, quoted
from hqcpy.files import read_text

MAX_SIDE = 128
_MAX_FILE_BYTES = 1 << 20

# A comment's "#" is followed by a space or the end of the line, so that a spreadsheet's "#N/A" counts as an entry.
_COMMENT = r"#+(\s.*|$)"
_IGNORED_CHARACTER = r"[\[{\"'\ufeff]"
_END_OF_ROW = r"[\]}]\s*[,;]?"
_SEPARATORS = ";\t,"  # The comma comes last, because beside another separator it is a decimal comma.

Rows = list[tuple[str, list[object]]]
"""Each row is its location for error messages, such as "row 3", and its entries."""


def read_matrix(source: Iterable[Iterable[int]] | str | Path) -> tuple[Matrix, int]:
    """Return the matrix and its width. `source` is either rows of 0 and 1, or the path of a text file."""
    rows = _from_file(Path(source)) if isinstance(source, str | Path) else _from_rows(source)
    width = len(rows[0][1]) if rows else 0
    if not width:
        raise RequestError("the matrix is empty")
    if max(width, len(rows)) > MAX_SIDE:
        raise RequestError(f"the matrix is {len(rows)} by {width}, and the limit is {MAX_SIDE} by {MAX_SIDE}")
    matrix = []
    for location, entries in rows:
        for entry in entries:
            if not np.isscalar(entry) or entry not in (0, 1):
                raise RequestError(f"{location} has the entry {quoted(entry)}; a bit matrix has only 0 and 1")
        if len(entries) != width:
            raise RequestError(f"{location} has {len(entries)} entries, but the first row has {width}")
        matrix.append(sum(1 << j for j, entry in enumerate(entries) if entry))
    return tuple(matrix), width


def _from_rows(matrix: Any) -> Rows:
    """Return the rows of nested sequences, or of anything that converts to an array."""

    def ordered(items: Any) -> list[Any]:
        if not isinstance(items, Iterable) or isinstance(items, Set | Mapping):
            raise RequestError("a matrix must be rows of 0 and 1, in order")
        return list(items)

    rows = ordered(np.asarray(matrix) if hasattr(matrix, "__array__") else matrix)
    return [(f"row {number}", ordered(row)) for number, row in enumerate(rows, 1)]


def _from_file(path: Path) -> Rows:
    """Return the rows of a text file. A row ends with its line, or with a closing bracket."""
    rows: Rows = []
    for number, line in enumerate(read_text(path, _MAX_FILE_BYTES).splitlines(), 1):
        content = re.sub(f"{_COMMENT}|{_IGNORED_CHARACTER}", "", line)
        for text in re.split(_END_OF_ROW, content):
            cells = _cells(text)
            if any(cells):
                rows.append((f"{path}, line {number}", [_bit(cell) for cell in cells]))
    return rows


def _cells(row: str) -> list[str]:
    """Split the text of a row at its separator, or else at spaces. A single run of digits has one cell for each."""
    separator = next((character for character in _SEPARATORS if character in row.strip()), None)
    cells = [cell.strip() for cell in row.rstrip(" " + _SEPARATORS).split(separator)]
    if len(cells) == 1 and cells[0].isdecimal():
        return list(cells[0])
    return cells


def _bit(cell: str) -> object:
    """Return 0 or 1 if the cell spells one of them, as "1.0e+00" does. Otherwise return its text, to be refused."""
    if re.fullmatch(r"\d\d+", cell):  # A cell such as "01" may be two entries that lack a separator.
        return cell
    try:
        value = float(cell.replace(",", "."))
    except ValueError:
        return cell
    return int(value) if value in (0, 1) else cell
