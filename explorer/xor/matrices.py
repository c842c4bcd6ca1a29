"""Matrices over GF(2), as tuples of rows. Bit j of a row is its entry in column j."""

from collections.abc import Sequence

Matrix = tuple[int, ...]


def apply(matrix: Matrix, vector: int) -> int:
    return sum(((row & vector).bit_count() & 1) << i for i, row in enumerate(matrix))


def from_columns(columns: Sequence[int], height: int) -> Matrix:
    return tuple(sum((column >> i & 1) << j for j, column in enumerate(columns)) for i in range(height))


def solve(matrix: Matrix, width: int, image: int) -> int:
    """A vector that the matrix maps to `image`."""
    pivots: dict[int, tuple[int, int]] = {}  # by leading bit: a sum of columns, and which they are
    for j, column in enumerate((*from_columns(matrix, width), image)):
        vector = 1 << j
        while column.bit_length() in pivots:
            pivot, its_vector = pivots[column.bit_length()]
            column, vector = column ^ pivot, vector ^ its_vector
        if column:
            pivots[column.bit_length()] = column, vector
    if column:
        raise ValueError("the matrix maps nothing there")
    return vector ^ 1 << width
