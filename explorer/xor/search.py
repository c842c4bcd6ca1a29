"""From a bit matrix to a short XOR program."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from explorer.xor.matrices import Matrix
from explorer.xor.program import Walk, XorProgram
from explorer.xor.reading import read_matrix
from hqcpy.errors import require_int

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
    return search(
        *read_matrix(matrix), require_int("registers", registers, 4, 64), require_int("effort", effort, 1, 10_000)
    )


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
