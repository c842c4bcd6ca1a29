"""From a bit matrix to a short XOR program."""

import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from explorer.xor.matrices import Matrix
from explorer.xor.program import Walk, XorProgram
from hqcpy.errors import RequestError, quoted, require_int
from hqcpy.files import read_text

MAX_SIDE = 128
_OTHER_REGISTERS = 2  # a row's sum, and a pointer
_LARGEST_GROUP = 16
_CONCAVITIES = (0.5, 0.25)  # a row counts as this power of its distance, so finishing one beats nearing many


def xor_program(matrix: Iterable[Iterable[int]] | str | Path, *, registers: int = 14, effort: int = 200) -> XorProgram:
    """A checked program for y ^= matrix * x, with few instructions on a processor with so many `registers`.

    `matrix` is rows of 0 and 1, or a text file of them. `effort` is the width of the beam; time grows with it.

    >>> print(xor_program([[1, 1, 0], [1, 1, 1]]), end="")
    x[0] ^= x[1];
    y[0] ^= x[0];
    x[0] ^= x[2];
    y[1] ^= x[0];
    """
    rows = _read(Path(matrix)) if isinstance(matrix, str | Path) else _listed(matrix)
    if not rows or not (width := len(next(iter(rows.values())))):
        raise RequestError("the matrix is empty")
    if max(width, len(rows)) > MAX_SIDE:
        raise RequestError(f"the matrix is {len(rows)} by {width}, and the limit is {MAX_SIDE} by {MAX_SIDE}")
    for where, row in rows.items():
        if len(row) != width:
            raise RequestError(f"{where} has {len(row)} entries, but the first row has {width}")
        if stray := [entry for entry in row if not np.isscalar(entry) or entry not in (0, 1)]:
            raise RequestError(f"{where} has the entry {quoted(stray[0])}; a bit matrix has only 0 and 1")
    packed = tuple(sum(1 << j for j, entry in enumerate(row) if entry) for row in rows.values())
    return search(packed, width, require_int("registers", registers, 4, 64), require_int("effort", effort, 1, 10_000))


def search(matrix: Matrix, width: int, registers: int, effort: int) -> XorProgram:
    """Try the fewest groups of columns that fit the registers, and one more."""
    fewest = -(-width // min(registers - _OTHER_REGISTERS, _LARGEST_GROUP))
    partitions = [np.array_split(range(width), groups) for groups in range(fewest, min(width, fewest + 1) + 1)]
    walks = [tuple(_walk(matrix, tuple(part.tolist()), effort) for part in parts) for parts in partitions]
    return min((XorProgram(matrix, width, each) for each in walks), key=lambda program: program.instructions)


def _walk(matrix: Matrix, columns: tuple[int, ...], effort: int) -> Walk:
    from explorer.xor import beam  # numba is slow to import

    width = len(columns)
    parts = {row >> columns[0] & (1 << width) - 1 for row in matrix}
    rows = np.array(sorted(part for part in parts if part.bit_count() > 1), np.int64)
    if not len(rows):
        return Walk(columns, ())
    distances = np.maximum(np.bitwise_count(np.arange(1 << width)) - 1.0, 0)
    salts = np.array([pow(0x9E3779B97F4A7C15, r + 1, 1 << 46) for r in range(len(rows))])
    found = [beam.search(rows, (distances**power * 4096).round(), salts, width, effort) for power in _CONCAVITIES]
    searched = [[divmod(step, width) for step in steps.tolist()] for steps in found if steps[0] >= 0]
    steps = min([*searched, _row_by_row(rows.tolist())], key=len)
    return Walk(columns, tuple((columns[i], columns[j]) for i, j in steps))


def _row_by_row(rows: list[int]) -> list[tuple[int, int]]:
    """Always finish the nearest row. Unlike the beam search, this cannot get stuck."""
    steps = []
    while rows := [row for row in rows if row.bit_count() > 1]:
        nearest = min(rows, key=int.bit_count)
        i, *others = (bit for bit in range(nearest.bit_length()) if nearest >> bit & 1)
        steps += [(i, j) for j in others]
        rows = [row ^ nearest ^ 1 << i if row >> i & 1 else row for row in rows]
    return steps


def _listed(matrix: Iterable[Iterable[int]]) -> dict[str, list[object]]:
    try:
        return {f"row {number}": list(row) for number, row in enumerate(matrix, 1)}
    except TypeError:
        raise RequestError("a matrix must be rows of 0 and 1") from None


def _read(path: Path) -> dict[str, list[object]]:
    """A row on each line. Spaces, commas, semicolons, brackets, quotes and # comments do not matter."""
    lines = [re.sub(r"#.*|[\s,;|\[\]()\"'\ufeff]", "", line) for line in read_text(path, 1 << 20).splitlines()]
    bits: dict[str, object] = {"0": 0, "1": 1}
    return {f"{path}, line {number}": [bits.get(c, c) for c in line] for number, line in enumerate(lines, 1) if line}
