"""Bit matrices as users give them: rows of numbers, or a text file."""

import re
from collections.abc import Iterable, Mapping, Set
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from explorer.xor.matrices import Matrix
from hqcpy.errors import RequestError, quoted
from hqcpy.files import read_text

MAX_SIDE = 128

Rows = list[tuple[str, list[object]]]
"""Each with the words that say where it stands."""


def read_matrix(source: Iterable[Iterable[int]] | str | Path) -> tuple[Matrix, int]:
    """The matrix and its width."""
    rows = _from_file(Path(source)) if isinstance(source, str | Path) else _from_rows(source)
    if not rows or not (width := len(rows[0][1])):
        raise RequestError("the matrix is empty")
    if max(width, len(rows)) > MAX_SIDE:
        raise RequestError(f"the matrix is {len(rows)} by {width}, and the limit is {MAX_SIDE} by {MAX_SIDE}")
    for where, row in rows:
        if stray := [entry for entry in row if not np.isscalar(entry) or entry not in (0, 1)]:
            raise RequestError(f"{where} has the entry {quoted(stray[0])}; a bit matrix has only 0 and 1")
        if len(row) != width:
            raise RequestError(f"{where} has {len(row)} entries, but the first row has {width}")
    return tuple(sum(1 << j for j, entry in enumerate(row) if entry) for _, row in rows), width


def _from_rows(matrix: Any) -> Rows:
    def ordered(items: Any) -> list[Any]:
        if not isinstance(items, Iterable) or isinstance(items, Set | Mapping):
            raise RequestError("a matrix must be rows of 0 and 1, in order")
        return list(items)

    rows = ordered(np.asarray(matrix) if hasattr(matrix, "__array__") else matrix)
    return [(f"row {number}", ordered(row)) for number, row in enumerate(rows, 1)]


def _from_file(path: Path) -> Rows:
    """A row ends with its line or its bracket. A comment starts with '# ': a spreadsheet's '#N/A' is an entry."""
    rows: Rows = []
    for number, line in enumerate(read_text(path, 1 << 20).splitlines(), 1):
        for text in re.split(r"[\]}]\s*[,;]?", re.sub(r"#+(\s.*|$)|[\[{\"'\ufeff]", "", line)):
            separator = next((mark for mark in ";\t," if mark in text.strip()), None)
            cells = [cell.strip() for cell in text.rstrip(" \t,;").split(separator)]
            if len(cells) == 1 and cells[0].isdecimal():
                cells = list(cells[0])
            if any(cells):
                rows.append((f"{path}, line {number}", [_bit(cell) for cell in cells]))
    return rows


def _bit(cell: str) -> object:
    """Any spelling of 0 or 1, or else the text itself."""
    with suppress(ValueError):
        if not re.fullmatch(r"\d\d+", cell) and (value := float(cell.replace(",", "."))) in (0, 1):
            return int(value)
    return cell
