"""The files under pqm4's benchmarks/, each with the output of one program or one of its iterations."""

import re
from collections import defaultdict
from pathlib import Path

from codegen.pqm4.protocol import FIGURES, MAX_LOG_BYTES, Line, Samples, lines_of, reject_failure
from codegen.pqm4.schemes import KemScheme
from codegen.pqm4.tables import SIZES, WHOLE, Figures, Implementation, Results, summarise
from hqcpy import CheckFailed, RequestError
from hqcpy.errors import quoted
from hqcpy.files import read_text

_MAX_FILES = 100_000
_OPERATIONS = {"crypto_kem": ("keygen", "encaps", "decaps"), "crypto_sign": ("keygen", "sign", "verify")}
_SIZE_LABELS = dict(zip((".text bytes:", ".data bytes:", ".bss bytes:", ".total bytes:"), SIZES))


def read_files(root: Path, kind: str) -> Results:
    samples: dict[Implementation, dict[str, Samples]] = defaultdict(lambda: defaultdict(lambda: defaultdict(list)))
    sizes: dict[Implementation, Figures] = {}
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
        | ({WHOLE: sizes[implementation]} if implementation in sizes else {})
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
    last = max(each[-1].number for each in values.values())
    if "decaps" in " ".join(values) and not any(
        line.text == KemScheme.agreement for line in lines if line.number > last
    ):
        raise lines[-1].error(f"the file is cut short before {KemScheme.agreement!r}")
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
