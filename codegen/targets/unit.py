"""Compiled functions on their way into source files. `codegen.emit` makes them, and a target lays them out."""

from collections.abc import Callable
from typing import NamedTuple

from codegen.backend.listing import Listing
from explorer.model.lower import Part
from explorer.model.program.code import SORT, Block, Function, Invoke, walk
from explorer.model.program.operations import Instruction
from explorer.model.program.routines import ForeignCode


class Entry(NamedTuple):
    """A public function that C can call. It passes its arguments on to `root`, but takes work as a `void *`."""

    name: str
    root: str
    parameters: list[str]
    arguments: list[str]
    saved_fp_registers: int = 0
    stack_bytes: int | None = None  # This is None where the C compiler decides the frames.


class Unit(NamedTuple):
    """The functions of one source file, which serve one ISA variant."""

    functions: dict[Part, Function]
    listings: dict[Function, Listing]  # A function of the user's own C or assembly has none.
    entries: dict[str, Entry]

    @property
    def instructions(self) -> list[Instruction]:
        return [instruction for function in self.listings for instruction in instructions_of(function)]

    @property
    def sorts(self) -> bool:
        """Whether any of the functions calls the sort."""
        return any(SORT in function.with_callees() for function in self.listings)

    def foreign(self, prefix: str) -> dict[str, ForeignCode]:
        """Return the user's own code that the functions call, by the name under which they call it."""
        return {
            f"{prefix}_{function.name}": function.foreign for function in self.functions.values() if function.foreign
        }

    def context(self, prefix: str) -> dict[str, object]:
        """Return what a template needs to lay the unit out."""
        return {
            "functions": list(self.listings.values()),
            "entries": list(self.entries.values()),
            "operations": {instruction.op for instruction in self.instructions},
            "sorts": self.sorts,
            "foreign": list(self.foreign(prefix)),
        }


class Kernels(NamedTuple):
    """All the products of a folder, compiled for each variant of a chip."""

    units: dict[str, Unit]  # A variant that only runs the code of a fallback has no unit.
    callers: dict[str, dict[str, list[str]]]  # For each entry and each unit with it, these variants run that code.

    @property
    def entries(self) -> dict[str, Entry]:
        """The entries of the plainest variant, which has them all."""
        return next(iter(self.units.values())).entries

    @property
    def operations(self) -> set[str]:
        """The names of all the operations that the code uses."""
        return {instruction.op for unit in self.units.values() for instruction in unit.instructions}


def instructions_of(function: Function) -> list[Instruction]:
    blocks = [statement for statement in walk(function.body) if isinstance(statement, Block)]
    return [instruction for block in blocks for instruction in block.instructions]


def deepest_chain(root: Function, frame: Callable[[Function], int]) -> int:
    """Return the bytes of stack along the deepest chain of calls, given the frame of each function."""
    depths: dict[Function, int] = {}
    for function in root.with_callees():  # Each function comes after its callees.
        callees = [depths[call.function] for call in walk(function.body) if isinstance(call, Invoke)]
        depths[function] = frame(function) + max(callees, default=0)
    return depths[root]
