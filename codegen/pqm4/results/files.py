"""This module reads the files under pqm4's benchmarks/ folder.

Each holds the output of one program, or of one of its iterations, and is named by the time at which it was written:
benchmarks/speed/crypto_kem/SCHEME/IMPLEMENTATION/240131120000.
"""

import re
from collections import defaultdict
from itertools import chain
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
_OPERATION_LABELS = ("keypair", "encaps", "decaps", "sign", "verify")
_FIGURE_LABELS = {f"{name} {figure}:" for name in _OPERATION_LABELS for figure in chain(*FIGURES.values())}

LabelledValues = dict[str, list[Line]]
"""These are the lines that hold a file's values, by the label before them, such as "encaps cycles:"."""


def read_files(root: Path, *, has_cycles: bool) -> Results:
    """Return the figures in one result file, or in all result files below a folder."""
    samples: dict[Implementation, dict[str, Samples]] = defaultdict(lambda: defaultdict(lambda: defaultdict(list)))
    sizes: dict[Implementation, Figures] = {}
    for path in _result_files(root):
        implementation = _implementation_of(path)
        try:
            values = _labelled_values(lines_of(read_text(path, MAX_LOG_BYTES)))
            if _SIZE_LABELS.keys() & values.keys():
                sizes[implementation] = _sizes(values)  # The files are sorted by time, so the newest one counts.
            for operation, new_samples in _samples(values).items():
                summarise(new_samples, has_cycles=has_cycles)  # This finds a bad value while its file is known.
                for key, lines in new_samples.items():
                    samples[implementation][operation][key] += lines
        except CheckFailed as failure:
            raise RequestError(f"{path}: {failure}") from None

    results: Results = {}
    for implementation in sorted({*samples, *sizes}):
        results[implementation] = {
            operation: summarise(all_samples, has_cycles=has_cycles)
            for operation, all_samples in samples[implementation].items()
        }
        if implementation in sizes:
            results[implementation][WHOLE] = sizes[implementation]
    return results


def _is_in_pqm4_layout(path: Path) -> bool:
    return path.parent.parent.parent.name in _OPERATIONS


def _implementation_of(path: Path) -> Implementation:
    """Return the names that a file's folders give. A file from elsewhere lends its own name to the scheme."""
    if _is_in_pqm4_layout(path):
        return path.parent.parent.name, path.parent.name
    return path.stem, ""


def _result_files(root: Path) -> list[Path]:
    """Return `root` if it is a file, or else the files below it that pqm4's scripts or its Makefile have written."""
    if not root.is_dir():
        return [root.absolute()]
    found = []
    for count, path in enumerate(root.absolute().rglob("*")):
        if count > _MAX_FILES:
            raise RequestError(f"{root} has more than the limit of {_MAX_FILES:,} files")
        if _is_in_pqm4_layout(path) and re.match("[0-9]{12}|frommake", path.name) and path.is_file():
            found.append(path)
    return sorted(found)


def _labelled_values(lines: list[Line]) -> LabelledValues:
    """Return the values of a file. Refuse one that reports a failure, has no figures, or is cut short."""
    values = defaultdict(list)
    for label, value in zip(lines, [*lines[1:], None]):
        reject_failure(label)
        if label.text in _FIGURE_LABELS or label.text in _SIZE_LABELS:  # Forks of pqm4 print further figures.
            if value is None:
                raise label.error(f"the file is cut short after {quoted(label.text)}")
            values[label.text].append(value)
    if not values:
        raise CheckFailed("it holds no figures")

    is_kem = any("decaps" in label for label in values)
    last_value = max(value_lines[-1].number for value_lines in values.values())
    closing_lines = [line.text for line in lines if line.number > last_value]
    if is_kem and KemScheme.agreement not in closing_lines:
        raise lines[-1].error(f"the file is cut short before {KemScheme.agreement!r}")
    return values


def _required(values: LabelledValues, label: str) -> list[Line]:
    if label not in values:
        raise CheckFailed(f"{label!r} is missing")
    return values[label]


def _sizes(values: LabelledValues) -> Figures:
    return {name: _required(values, label)[-1].figure() for label, name in _SIZE_LABELS.items()}


def _samples(values: LabelledValues) -> dict[str, Samples]:
    """Return the samples of each operation. A file is one program's, and must have all its figures equally often."""
    if values.keys() <= _SIZE_LABELS.keys():
        return {}
    labels = " ".join(values)
    program = _program_of(labels)
    primitive = "crypto_sign" if "sign" in labels else "crypto_kem"

    samples: dict[str, Samples] = {}
    counts = set()
    for operation in _OPERATIONS[primitive]:
        label = operation.replace("keygen", "keypair")
        samples[operation] = {}
        for figure in FIGURES[program]:
            lines = _required(values, f"{label} {figure}:")
            samples[operation][program, figure] = lines
            counts.add(len(lines))
    if len(counts) > 1:
        raise CheckFailed("an iteration is not whole")
    return samples


def _program_of(labels: str) -> str:
    if "hash cycles" in labels:
        return "hashing"
    if "stack usage" in labels:
        return "stack"
    return "speed"
