"""XOR programs that are scheduled for a processor with few registers.

A program adds matrix * x to y. It takes the columns of the matrix in groups whose entries of x fit the registers.
For each group it does a walk: a sequence of steps that each add one register to another, in place. Whenever a register
holds the sum that some row needs of these columns, the register is added to that row's entry of y.

So no input or intermediate value is ever spilled, and an entry of y is loaded and stored at most once for each group.
`explorer.xor.search.xor_program` shows an example.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol, Self, TypeVar

from explorer.xor.matrices import Matrix
from hqcpy import CheckFailed, RequestError


class Addable(Protocol):
    def __xor__(self, other: Self, /) -> Self: ...


T = TypeVar("T", bound=Addable)


class Walk(NamedTuple):
    """A group of columns, and the steps within it. The step (i, j) is x[i] ^= x[j]."""

    columns: tuple[int, ...]
    steps: tuple[tuple[int, int], ...]


class Addition(NamedTuple):
    """The statement y[target] ^= x[source] if `to_row` is set, and otherwise x[target] ^= x[source]."""

    to_row: bool
    target: int
    source: int


@dataclass(frozen=True)
class XorProgram:
    """A program that adds matrix * x to y, and overwrites x. The constructor raises `CheckFailed` for a wrong one.

    >>> from explorer import xor_program
    >>> program = xor_program([[1, 1, 0], [1, 1, 1]])
    >>> isinstance(program, XorProgram), program([0b001, 0b010, 0b100], [0, 0]) == [0b011, 0b111]
    (True, True)
    """

    matrix: Matrix
    width: int
    walks: tuple[Walk, ...]

    def __post_init__(self) -> None:
        unit_vectors = [1 << j for j in range(self.width)]
        if tuple(self(unit_vectors, [0] * len(self.matrix))) != self.matrix:
            raise CheckFailed("the XOR program does not compute its matrix")

    def __call__(self, x: Sequence[T], y: Sequence[T], walks: Sequence[Walk] | None = None) -> list[T]:
        """Return y + matrix * x. The entries may be ints, arrays or anything else that has ^.

        If some of the program's `walks` are given, only their columns are added.
        """
        x, y = list(x), list(y)
        if (len(x), len(y)) != (self.width, len(self.matrix)):
            raise RequestError(
                f"x and y must have {self.width} and {len(self.matrix)} entries, not {len(x)} and {len(y)}"
            )
        for to_row, target, source in self.additions(walks):
            side = y if to_row else x
            side[target] = side[target] ^ x[source]
        return y

    def __str__(self) -> str:
        lines = []
        for to_row, target, source in self.additions():
            vector = "y" if to_row else "x"
            lines.append(f"{vector}[{target}] ^= x[{source}];\n")
        return "".join(lines)

    def additions(self, walks: Sequence[Walk] | None = None) -> Iterator[Addition]:
        """Yield the statements of the whole program, or of the given walks."""
        for walk in self.walks if walks is None else walks:
            yield from self._additions_of(walk)

    def _additions_of(self, walk: Walk) -> Iterator[Addition]:
        # A sum of the original entries of x is written as a mask of their columns.
        contents = {j: 1 << j for j in walk.columns}
        group_mask = sum(1 << j for j in walk.columns)
        rows_waiting_for: dict[int, list[int]] = {}
        for i, row in enumerate(self.matrix):
            rows_waiting_for.setdefault(row & group_mask, []).append(i)
        for j in walk.columns:
            for i in rows_waiting_for.pop(contents[j], ()):
                yield Addition(to_row=True, target=i, source=j)
        for target, source in walk.steps:
            contents[target] ^= contents[source]
            yield Addition(to_row=False, target=target, source=source)
            for i in rows_waiting_for.pop(contents[target], ()):
                yield Addition(to_row=True, target=i, source=target)

    @property
    def xors(self) -> int:
        """The number of XORs."""
        return len(list(self.additions()))

    @property
    def instructions(self) -> int:
        """The number of XORs, plus a load for each entry of x, plus a load and a store for each addition to y."""
        additions_to_y = [addition for addition in self.additions() if addition.to_row]
        return self.xors + self.width + 2 * len(additions_to_y)
