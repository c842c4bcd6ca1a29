"""The search for a short XOR program that multiplies by a bit matrix.

It splits the columns into groups that fit the registers, and finds the shortest walk that it can for each group.
`explorer.xor.program` explains walks.
"""

from collections.abc import Iterable
from math import ceil
from pathlib import Path

import numpy as np

from explorer.xor.matrices import Matrix
from explorer.xor.program import Walk, XorProgram
from explorer.xor.reading import read_matrix
from hqcpy.errors import require_int

_OTHER_REGISTERS = 2  # Beside a group of columns, the registers hold an entry of y and a pointer.
_MAX_GROUP_COLUMNS = 16  # The beam search has a table of costs with 2^columns entries.

# A row's distance is the number of steps that it needs by itself, and its cost is a power of that. With an exponent
# below 1, finishing one row beats getting nearer to many. The search runs once for each exponent.
_COST_EXPONENTS = (0.5, 0.25)
_COST_SCALE = 4096  # Costs are scaled and rounded to whole numbers, so that their sums have no rounding errors.

# The salts of the beam search's hash are powers of 2^64 / the golden ratio. A salt times a row fits an int64.
_SALT_BASE = 0x9E3779B97F4A7C15
_SALT_MODULUS = 1 << 46


def xor_program(matrix: Iterable[Iterable[int]] | str | Path, *, registers: int = 14, effort: int = 200) -> XorProgram:
    """Return a checked program for y ^= matrix * x, with few instructions on a processor with that many `registers`.

    `matrix` is rows of 0 and 1, or a text file of them. `effort` is the width of the beam search, whose time
    grows with it.

    >>> print(xor_program([[1, 1, 0], [1, 1, 1]]), end="")
    x[0] ^= x[1];
    y[0] ^= x[0];
    x[0] ^= x[2];
    y[1] ^= x[0];
    """
    rows, width = read_matrix(matrix)
    registers = require_int("registers", registers, 4, 64)
    effort = require_int("effort", effort, 1, 10_000)
    return search(rows, width, registers, effort)


def search(matrix: Matrix, width: int, registers: int, effort: int) -> XorProgram:
    """Return the shorter of two programs: with the fewest groups of columns that fit the registers, or one more."""
    max_columns = min(registers - _OTHER_REGISTERS, _MAX_GROUP_COLUMNS)
    min_groups = ceil(width / max_columns)
    max_groups = min(min_groups + 1, width)
    programs = []
    for group_count in range(min_groups, max_groups + 1):
        groups = np.array_split(range(width), group_count)
        walks = tuple(_walk(matrix, tuple(group.tolist()), effort) for group in groups)
        programs.append(XorProgram(matrix, width, walks))
    return min(programs, key=lambda program: program.instructions)


def _walk(matrix: Matrix, columns: tuple[int, ...], effort: int) -> Walk:
    """Return a short walk for a group of consecutive columns."""
    from explorer.xor import beam  # This import is late because numba is slow to import.

    width = len(columns)
    mask = (1 << width) - 1
    parts = {(row >> columns[0]) & mask for row in matrix}
    # A row that needs at most one of these columns takes no step.
    rows = np.array(sorted(part for part in parts if part.bit_count() > 1), np.int64)
    if not len(rows):
        return Walk(columns, ())
    distances = np.maximum(np.bitwise_count(np.arange(1 << width)) - 1.0, 0)
    salts = np.array([pow(_SALT_BASE, r + 1, _SALT_MODULUS) for r in range(len(rows))])
    candidates = []
    for exponent in _COST_EXPONENTS:
        costs = (distances**exponent * _COST_SCALE).round()
        found = beam.search(rows, costs, salts, width, effort).tolist()
        if found[0] >= 0:
            candidates.append([divmod(step, width) for step in found])
    candidates.append(_row_by_row(rows.tolist()))
    shortest = min(candidates, key=len)
    return Walk(columns, tuple((columns[i], columns[j]) for i, j in shortest))


def _row_by_row(rows: list[int]) -> list[tuple[int, int]]:
    """Return steps that always finish the nearest row next. Unlike the beam search, this cannot get stuck."""
    steps = []
    while rows := [row for row in rows if row.bit_count() > 1]:
        nearest = min(rows, key=int.bit_count)
        i, *others = (bit for bit in range(nearest.bit_length()) if (nearest >> bit) & 1)
        steps += [(i, j) for j in others]
        # Register i now includes the others, which flips their bits in every row that uses it.
        flipped = nearest ^ (1 << i)
        rows = [row ^ flipped if (row >> i) & 1 else row for row in rows]
    return steps
