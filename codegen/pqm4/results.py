"""Reading what pqm4 stores: the files under benchmarks/, and benchmarks.csv."""

from __future__ import annotations

import csv
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from codegen.pqm4.protocol import FIGURES, MAX_LOG_BYTES, Line, Samples, lines_of, reject_failure
from codegen.pqm4.tables import NAMES, SIZES, TIMES, Figures, frame, summarise
from hqcpy import CheckFailed, RequestError
from hqcpy.errors import choose, quoted
from hqcpy.files import read_text

if TYPE_CHECKING:
    import pandas as pd

_Implementation = tuple[str, str]
_Table = dict[_Implementation, dict[str, Figures]]  # by operation; the sizes stand under _WHOLE

_KINDS = {kind: kind for kind in ("measured", "published", "emulated")}
_MAX_FILES = 100_000
_WHOLE = ""
_OPERATIONS = {"crypto_kem": ("keygen", "encaps", "decaps"), "crypto_sign": ("keygen", "sign", "verify")}
_SIZE_LABELS = dict(zip((".text bytes:", ".data bytes:", ".bss bytes:", ".total bytes:"), SIZES))

_CSV_OPERATIONS = {"key generation": "keygen", "encapsulation": "encaps", "decapsulation": "decaps"}
_CSV_OPERATIONS |= {"sign": "sign", "verify": "verify"}
_CSV_FIGURES = {"[cycles] (mean)": "cycles", "[cycles] (min)": "min", "[cycles] (max)": "max"}
_CSV_FIGURES |= {"[bytes]": "stack", "[%]": "hashing_percent"}
_CSV_COLUMNS = {
    f"{heading} {unit}": (operation, figure)
    for heading, operation in _CSV_OPERATIONS.items()
    for unit, figure in _CSV_FIGURES.items()
} | {f"{heading} [bytes]": (_WHOLE, size) for heading, size in zip((".text", ".data", ".bss", "total"), SIZES)}


def read_results(path: str | Path, *, kind: str) -> pd.DataFrame:
    """pqm4's benchmarks.csv, its benchmarks/ folder, or any folder or file in that, as one table.

    The files do not say where they ran, so `kind` does: "measured" on a board, "published", or "emulated" by QEMU,
    whose times are left out.
    """
    path, kind = Path(path), choose("kind of figures", kind, _KINDS)
    is_csv = not path.is_dir() and path.suffix.lower() in (".csv", ".tsv")
    table = _read_csv(path) if is_csv else _read_files(path, kind)
    rows = [
        dict(zip(NAMES, (*implementation, operation)))
        | {name: value for name, value in figures.items() if kind != "emulated" or name not in TIMES}
        | operations.get(_WHOLE, {})
        for implementation, operations in table.items()
        for operation, figures in operations.items()
        if operation != _WHOLE or len(operations) == 1
    ]
    if not rows:
        raise RequestError(f"{path} holds no results of pqm4")
    return frame(rows, kind=kind)


def _read_files(root: Path, kind: str) -> _Table:
    samples: dict[_Implementation, dict[str, Samples]] = defaultdict(lambda: defaultdict(lambda: defaultdict(list)))
    sizes: dict[_Implementation, Figures] = {}
    for path in _result_files(root):
        implementation = (path.parent.parent.name, path.parent.name) if _is_in_place(path) else (path.stem, "")
        try:
            values = _labelled(lines_of(read_text(path, MAX_LOG_BYTES)))
            if _SIZE_LABELS.keys() & values.keys():  # the newest counts, and the names are times
                sizes[implementation] = {
                    name: _take(values, label)[-1].figure() for label, name in _SIZE_LABELS.items()
                }
            for operation, own in _samples(values).items():
                summarise(own, kind)  # while a bad value's file is known
                for key, lines in own.items():
                    samples[implementation][operation][key] += lines
        except CheckFailed as failure:
            raise RequestError(f"{path}: {failure}") from None
    return {
        implementation: {operation: summarise(own, kind) for operation, own in samples[implementation].items()}
        | ({_WHOLE: sizes[implementation]} if implementation in sizes else {})
        for implementation in sorted({*samples, *sizes})
    }


def _is_in_place(path: Path) -> bool:
    return path.parent.parent.parent.name in _OPERATIONS


def _result_files(root: Path) -> list[Path]:
    """Those named by their time, and those that pqm4's Makefile writes."""
    if not root.is_dir():
        return [root.absolute()]
    found = []
    for count, path in enumerate(root.absolute().rglob("*")):
        if count > _MAX_FILES:
            raise RequestError(f"{root} has more than the limit of {_MAX_FILES:,} files")
        if _is_in_place(path) and re.match("[0-9]{12}|frommake", path.name) and path.is_file():
            found.append(path)
    return sorted(found)


def _labelled(lines: list[Line]) -> dict[str, list[Line]]:
    values = defaultdict(list)
    for label, value in zip(lines, [*lines[1:], None]):
        reject_failure(label)
        if label.text.endswith((" cycles:", " usage:", " bytes:")):
            if not value:
                raise label.error(f"the file is cut short after {quoted(label.text)}")
            values[label.text].append(value)
    if not values:
        raise CheckFailed("it holds no figures")
    if "keypair cycles:" in values or "keypair stack usage:" in values:
        last = max(line.number for each in values.values() for line in each)
        if "decaps" in " ".join(values) and not any(line.text == "OK KEYS" and line.number > last for line in lines):
            raise lines[-1].error("the file is cut short before 'OK KEYS'")
    return values


def _take(values: dict[str, list[Line]], label: str) -> list[Line]:
    if label not in values:
        raise CheckFailed(f"{label!r} is missing")
    return values[label]


def _samples(values: dict[str, list[Line]]) -> dict[str, Samples]:
    """A file is one program's, and has all its figures equally often."""
    if values.keys() <= _SIZE_LABELS.keys():
        return {}
    labels = " ".join(values)
    program = "hashing" if "hash cycles" in labels else "stack" if "stack usage" in labels else "speed"
    samples = {
        operation: {
            (program, figure): _take(values, f"{operation.replace('keygen', 'keypair')} {figure}:")
            for figure in FIGURES[program]
        }
        for operation in _OPERATIONS["crypto_sign" if "sign" in labels else "crypto_kem"]
    }
    if len({len(lines) for own in samples.values() for lines in own.values()}) > 1:
        raise CheckFailed("an iteration is not whole")
    return samples


def _read_csv(path: Path) -> _Table:
    """Each header says what its columns hold, so the titles of the parts do not matter."""
    table: _Table = defaultdict(lambda: defaultdict(dict))
    headings: list[str] = []
    for number, cells in _csv_rows(path):
        if [cell.lower() for cell in cells[:2]] == ["scheme", "implementation"]:
            headings = [" ".join(cell.lower().split()) for cell in cells[2:]]
            if unknown := [heading for heading in headings if heading not in _CSV_COLUMNS]:
                raise RequestError(f"{path}: line {number}: unknown column {quoted(unknown[0])}")
        elif headings and len(cells) > 1:
            try:
                _read_row(cells, headings, table)
            except ValueError as error:
                raise RequestError(f"{path}: line {number}: {error}") from None
    return table


def _csv_rows(path: Path) -> Iterator[tuple[int, list[str]]]:
    """Without empty cells at either end. A spreadsheet may have saved them with another separator."""
    text = read_text(path, MAX_LOG_BYTES)
    header = re.search(r'scheme[" ]*([,;\t|])[" ]*implementation', text, re.IGNORECASE)
    reader = csv.reader(text.splitlines(), delimiter=header[1] if header else ",", skipinitialspace=True)
    try:
        for row in reader:
            filled = [index for index, cell in enumerate(row) if cell.strip()] or [0]
            yield reader.line_num, [cell.strip() for cell in row[filled[0] : filled[-1] + 1]]
    except csv.Error as error:
        raise RequestError(f"{path}: line {reader.line_num}: {error}") from None


def _read_row(cells: list[str], headings: list[str], table: _Table) -> None:
    if len(cells) != 2 + len(headings):
        raise ValueError(f"expected {2 + len(headings)} cells, not {len(cells)}")
    scheme, executions = re.split(r" *\(([0-9]{1,9}) executions\)$|$", cells[0], maxsplit=1)[:2]
    for heading, cell in zip(headings, cells[2:]):
        operation, figure = _CSV_COLUMNS[heading]
        figures, value = table[scheme, cells[1]][operation], _percent(cell) if "%" in heading else _whole(cell)
        if figures.setdefault(figure, value) != value:
            raise ValueError(f"{quoted(scheme)}, {quoted(cells[1])} has had another value for {heading}")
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
