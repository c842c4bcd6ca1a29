"""pqm4's benchmarks.csv, as it writes it or as a spreadsheet saves it."""

import csv
import io
import re
from collections import defaultdict
from itertools import zip_longest
from pathlib import Path

from codegen.pqm4.protocol import MAX_LOG_BYTES
from codegen.pqm4.tables import NAMES, SIZES, WHOLE, Results
from hqcpy import RequestError
from hqcpy.errors import quoted
from hqcpy.files import read_text

_OPERATIONS = {"key generation": "keygen", "encapsulation": "encaps", "decapsulation": "decaps"}
_OPERATIONS |= {"sign": "sign", "verify": "verify"}
_FIGURES = {"[cycles] (mean)": "cycles", "[cycles] (min)": "min", "[cycles] (max)": "max"}
_FIGURES |= {"[bytes]": "stack", "[%]": "hashing_percent"}
_COLUMNS = {
    f"{heading} {unit}": (operation, figure)
    for heading, operation in _OPERATIONS.items()
    for unit, figure in _FIGURES.items()
} | {f"{heading} [bytes]": (WHOLE, size) for heading, size in zip((".text", ".data", ".bss", "total"), SIZES)}


def read_csv(path: Path) -> Results:
    """Each header says what its columns hold, so the titles of the parts do not matter."""
    text, headings = read_text(path, MAX_LOG_BYTES), list[str]()
    header = next((line for line in text.splitlines() if "implementation" in line.lower() and "[" in line), "")
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=max(",;\t|", key=header.count), skipinitialspace=True)
    table: Results = defaultdict(lambda: defaultdict(dict))
    try:
        for row in reader:
            cells = [" ".join(cell.split()) for cell in row]
            if {"scheme", "implementation"} <= {cell.lower() for cell in cells}:
                headings = [cell.lower() for cell in cells]
                if unknown := [heading for heading in headings if "[" in heading and heading not in _COLUMNS]:
                    raise ValueError(f"unknown column {quoted(unknown[0])}")
            elif headings:
                _read_row(dict(zip_longest(headings, cells, fillvalue="")), table)
    except (ValueError, csv.Error) as error:
        raise RequestError(f"{path}: line {reader.line_num}: {error}") from None
    return table


def _read_row(row: dict[str, str], table: Results) -> None:
    """A column with no unit is someone's remarks, and a row with one cell of ours is a title."""
    ours = {heading: cell for heading, cell in row.items() if heading in _COLUMNS or heading in NAMES[:2]}
    if sum(map(bool, ours.values())) < 2:
        return
    if empty := [heading for heading, cell in ours.items() if not cell]:
        raise ValueError(f"there is no value for {empty[0]}")
    scheme, executions = re.split(r" ?\(([0-9]{1,9}) executions\)$|$", ours.pop("scheme"), maxsplit=1)[:2]
    implementation = ours.pop("implementation")
    for heading, cell in ours.items():
        operation, figure = _COLUMNS[heading]
        figures, value = table[scheme, implementation][operation], _percent(cell) if "%" in heading else _whole(cell)
        if figures.setdefault(figure, value) != value:
            raise ValueError(f"{quoted(scheme)}, {quoted(implementation)} has had another value for {heading}")
        if executions:
            figures["executions"] = int(executions)


def _whole(cell: str) -> int:
    """No figure has a fraction, so a mark between groups of three digits can only be a separator."""
    if re.fullmatch(r"[0-9]{1,3}([,.'\u2019\s])[0-9]{3}(\1[0-9]{3}){0,4}", cell):
        return int(re.sub("[^0-9]", "", cell))
    if match := re.fullmatch("([0-9]{1,18})(?:[.,]00?)?", cell):
        return int(match[1])
    raise ValueError(f"expected a whole number of up to 18 digits, written in full, not {quoted(cell)}")


def _percent(cell: str) -> float:
    if not re.fullmatch("[0-9]{1,3}(?:[.,][0-9]{1,20})? ?%?", cell):
        raise ValueError(f"expected a percentage, not {quoted(cell)}")
    return float(cell.rstrip(" %").replace(",", "."))
