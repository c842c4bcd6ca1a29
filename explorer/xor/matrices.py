"""Matrices over GF(2), as tuples of rows. Bit j of a row is its entry in column j."""

from collections.abc import Sequence

Matrix = tuple[int, ...]


def apply(matrix: Matrix, vector: int) -> int:
    """Return matrix * vector. Bit j of a vector is its entry j."""
    return sum(((row & vector).bit_count() & 1) << i for i, row in enumerate(matrix))


def from_columns(columns: Sequence[int], height: int) -> Matrix:
    """Return the matrix with the given columns. Given the rows of a matrix instead, this returns its columns."""

    def row(i: int) -> int:
        return sum(((column >> i) & 1) << j for j, column in enumerate(columns))

    return tuple(row(i) for i in range(height))


def solve(matrix: Matrix, width: int, image: int) -> int:
    """Return a vector that the matrix maps to `image`, by Gaussian elimination. Raise `ValueError` if there is none."""
    # For each bit length, a pivot is a sum of columns of that length, with the vector that selects these columns.
    pivots: dict[int, tuple[int, int]] = {}

    def reduced(column: int, vector: int) -> tuple[int, int]:
        while column.bit_length() in pivots:
            pivot, pivot_vector = pivots[column.bit_length()]
            column ^= pivot
            vector ^= pivot_vector
        return column, vector

    for j, column in enumerate(from_columns(matrix, width)):
        remainder, vector = reduced(column, 1 << j)
        if remainder:
            pivots[remainder.bit_length()] = remainder, vector
    remainder, solution = reduced(image, 0)
    if remainder:
        raise ValueError("the matrix maps nothing there")
    return solution
