"""XOR programs that are laid out for a processor with few registers.

The columns are taken in groups that fit the registers. Within a group, the registers walk: each step adds one to
another, in place. Whenever a register holds what some row needs of these columns, it is added to that row's sum.
So no input or intermediate is ever spilled, and a sum is fetched and put back once for each group.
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
    columns: tuple[int, ...]
    steps: tuple[tuple[int, int], ...]  # x[i] ^= x[j], for two of these columns


class Addition(NamedTuple):
    to_row: bool  # y[target] ^= x[source]; otherwise x[target] ^= x[source]
    target: int
    source: int


@dataclass(frozen=True)
class XorProgram:
    """Adds matrix * x to y, and overwrites x. It cannot be made unless it is right."""

    matrix: Matrix
    width: int
    walks: tuple[Walk, ...]

    def __post_init__(self) -> None:
        if tuple(self([1 << j for j in range(self.width)], [0] * len(self.matrix))) != self.matrix:
            raise CheckFailed("the XOR program does not compute its matrix")

    def __call__(self, x: Sequence[T], y: Sequence[T], walks: Sequence[Walk] | None = None) -> list[T]:
        """y + matrix * x, for ints, arrays or anything else with ^. With `walks`, the share of their columns."""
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
        return "".join(f"{'xy'[to_row]}[{target}] ^= x[{source}];\n" for to_row, target, source in self.additions())

    def additions(self, walks: Sequence[Walk] | None = None) -> Iterator[Addition]:
        for columns, steps in self.walks if walks is None else walks:
            held, mask = {j: 1 << j for j in columns}, sum(1 << j for j in columns)
            waiting: dict[int, list[int]] = {}
            for i, row in enumerate(self.matrix):
                waiting.setdefault(row & mask, []).append(i)
            for j in columns:
                yield from (Addition(True, i, j) for i in waiting.pop(held[j], ()))
            for target, source in steps:
                held[target] ^= held[source]
                yield Addition(False, target, source)
                yield from (Addition(True, i, target) for i in waiting.pop(held[target], ()))

    @property
    def xors(self) -> int:
        return sum(1 for _ in self.additions())

    @property
    def instructions(self) -> int:
        """With a load for each x, and a fetch and a store around each addition to y."""
        return self.width + sum(3 if addition.to_row else 1 for addition in self.additions())
