"""This module reads pqm4's benchmarks.csv, as pqm4 writes it or as a spreadsheet program saves it.

The file has several parts, for speed, memory, hashing and size. Each starts with a title and a header row.
"""

import csv
import io
import re
from collections import defaultdict
from itertools import zip_longest
from pathlib import Path

from codegen.pqm4.protocol import MAX_LOG_BYTES
from codegen.pqm4.tables import SIZES, WHOLE, Results
from hqcpy import RequestError
from hqcpy.errors import quoted
from hqcpy.files import read_text

# A column's heading is an operation and a unit. These tables give our names for both.
_OPERATIONS = {
    "key generation": "keygen",
    "encapsulation": "encaps",
    "decapsulation": "decaps",
    "sign": "sign",
    "verify": "verify",
}
_FIGURES = {
    "[cycles] (mean)": "cycles",
    "[cycles] (min)": "min",
    "[cycles] (max)": "max",
    "[bytes]": "stack",
    "[%]": "hashing_percent",
}
_SIZE_HEADINGS = (".text [bytes]", ".data [bytes]", ".bss [bytes]", "total [bytes]")
_NAME_HEADINGS = {"scheme", "implementation"}
_DELIMITERS = ",;\t|"
# A heading with a unit, or with the name of an operation or a section, is meant for figures and not for remarks.
_MEANT_FOR_FIGURES = re.compile(rf"\[|^({'|'.join(_OPERATIONS)}|\.text|\.data|\.bss)\b")
_NUMBER = re.compile(r"[0-9][0-9,.'\u2019 ]*%?")
_MIN_FIGURES_IN_ROW = 3  # Every part has a figure for each of three operations, or more. A title has fewer numbers.


def _figure_columns() -> dict[str, tuple[str, str]]:
    """Return the operation and the figure that each known heading stands for."""
    columns = {heading: (WHOLE, size) for heading, size in zip(_SIZE_HEADINGS, SIZES)}
    for title, operation in _OPERATIONS.items():
        for unit, figure in _FIGURES.items():
            columns[f"{title} {unit}"] = (operation, figure)
    return columns


_COLUMNS = _figure_columns()


def read_csv(path: Path) -> Results:
    """Return the figures in the file. Each header row says what its columns hold, so the titles do not matter."""
    text = read_text(path, MAX_LOG_BYTES)
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=_guess_delimiter(text), skipinitialspace=True)
    headings: list[str] = []
    table: Results = defaultdict(lambda: defaultdict(dict))
    try:
        for row in reader:
            cells = [" ".join(cell.split()) for cell in row]
            lowered = [cell.lower() for cell in cells]
            if _NAME_HEADINGS.issubset(lowered) or _COLUMNS.keys() & lowered:
                headings = lowered
                _check_headings(headings)
            elif headings:
                _read_row(dict(zip_longest(headings, cells, fillvalue="")), table)
            elif sum(1 for cell in cells if _NUMBER.fullmatch(cell)) >= _MIN_FIGURES_IN_ROW:
                raise ValueError("these figures have no header row above them")
    except (ValueError, csv.Error) as error:
        raise RequestError(f"{path}: line {reader.line_num}: {error}") from None
    return table


def _check_headings(headings: list[str]) -> None:
    """Refuse a header row under which figures would be lost."""
    if missing := _NAME_HEADINGS.difference(headings):
        raise ValueError(f"the header row has no column {min(missing)!r}")
    for heading in headings:
        if heading not in _COLUMNS and _MEANT_FOR_FIGURES.search(heading):
            raise ValueError(f"unknown column {quoted(heading)}")
        if (heading in _COLUMNS or heading in _NAME_HEADINGS) and headings.count(heading) > 1:
            raise ValueError(f"the header row has the column {quoted(heading)} twice")
    if not _COLUMNS.keys() & headings:
        raise ValueError("the header row has no column of figures")


def _guess_delimiter(text: str) -> str:
    """Return the delimiter that is most frequent in the first header row."""
    for line in text.splitlines():
        if "implementation" in line.lower() and "[" in line:
            return max(_DELIMITERS, key=line.count)
    return ","


def _read_row(row: dict[str, str], table: Results) -> None:
    """Add a row's figures to the table. A column with no unit holds someone's remarks, and is skipped."""
    cells = {heading: cell for heading, cell in row.items() if heading in _COLUMNS or heading in _NAME_HEADINGS}
    filled = [cell for cell in cells.values() if cell]
    if len(filled) < 2:
        return  # The row is blank, or the title of the next part.
    if empty := [heading for heading, cell in cells.items() if not cell]:
        raise ValueError(f"there is no value for {empty[0]}")

    scheme, executions = _split_executions(cells.pop("scheme"))
    implementation = cells.pop("implementation")
    for heading, cell in cells.items():
        operation, figure = _COLUMNS[heading]
        figures = table[scheme, implementation][operation]
        value = _percent(cell) if "%" in heading else _whole_number(cell)
        if figures.setdefault(figure, value) != value:
            raise ValueError(f"{quoted(scheme)}, {quoted(implementation)} has had another value for {heading}")
        if executions is not None:
            figures["executions"] = executions


def _split_executions(cell: str) -> tuple[str, int | None]:
    """Return the scheme's name, and the number of executions if the cell gives one.

    >>> _split_executions("hqc-128 (10 executions)")
    ('hqc-128', 10)
    """
    if match := re.search(r" ?\(([0-9]{1,9}) executions\)$", cell):
        return cell[: match.start()], int(match[1])
    return cell, None


def _whole_number(cell: str) -> int:
    """Return the number in a cell. No count has a fraction, so a mark between groups of three digits is a separator.

    >>> [_whole_number(cell) for cell in ("1,234,567", "1.234", "1234.00")]
    [1234567, 1234, 1234]
    """
    if re.fullmatch(r"[0-9]{1,3}([,.'\u2019\s])[0-9]{3}(\1[0-9]{3}){0,4}", cell):
        return int(re.sub("[^0-9]", "", cell))
    if match := re.fullmatch("([0-9]{1,18})(?:[.,]00?)?", cell):
        return int(match[1])
    raise ValueError(f"expected a whole number of up to 18 digits, written in full, not {quoted(cell)}")


def _percent(cell: str) -> float:
    if not re.fullmatch("[0-9]{1,3}(?:[.,][0-9]{1,20})? ?%?", cell):
        raise ValueError(f"expected a percentage, not {quoted(cell)}")
    return float(cell.rstrip(" %").replace(",", "."))
