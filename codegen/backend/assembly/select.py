"""This module is the part of instruction selection that is the same on every processor.

It numbers values, forms addresses, and keeps accesses to memory in order. An `Instruction` is an operation of the
lowered block, and an `Op` is a machine instruction that was selected for it.
"""

from abc import ABC, abstractmethod
from collections import Counter, defaultdict

from codegen.backend.allocation.ops import Op
from explorer.model.problem import WORD_BYTES
from explorer.model.program.code import Address, Block
from explorer.model.program.operations import ZERO, Instruction, Variable

WORD_SHIFT = WORD_BYTES.bit_length() - 1
"""A left shift by this many bits turns an index of words into an offset in bytes."""

_ALWAYS_NEEDED = ("load", "store", "set_ge")
"""These ops stay even if nothing uses their results. The last one sets flags of the Cortex-M4."""


class Selection(ABC):
    """The ops of one block. `variables` maps each variable that it reads to the value with which that enters."""

    def __init__(self, block: Block) -> None:
        self.variables: dict[Variable, int] = {}
        self._ops: list[Op] = []
        self._shared_results: dict[tuple[str, tuple[int, ...], int], int] = {}
        self._producers = {value: instruction for instruction in block.instructions for value in instruction.outs}
        self._last_value = max(self._producers, default=ZERO)
        self._accesses_by_buffer: dict[str | None, list[tuple[Instruction, Op]]] = defaultdict(list)
        lookups = [instruction for instruction in block.instructions if instruction.op == "lookup"]
        self._lookups_by_index = Counter((lookup.variable, lookup.args) for lookup in lookups)
        for instruction in block.instructions:
            self._select(instruction)

    @abstractmethod
    def constant(self, value: int) -> int:
        """Return a value that holds this constant."""

    @abstractmethod
    def _select(self, instruction: Instruction) -> None:
        """Add the ops for one instruction."""

    @abstractmethod
    def _add_index(self, pointer: Variable, index: int) -> int:
        """Return a value that holds the pointer plus `index` words. The index is a value of the block, or `ZERO`."""

    @abstractmethod
    def _add_offset(self, pointer: int, offset: int) -> int:
        """Return a value that holds the value `pointer` plus a constant number of bytes."""

    def needed_ops(self, results: set[int]) -> list[Op]:
        """Return the ops without dead code, such as a shift that was folded into all its users."""
        live = set(results)
        needed = []
        for op in reversed(self._ops):
            if op.name in _ALWAYS_NEEDED or not live.isdisjoint(op.outs):
                live.update(op.args)
                needed.append(op)
        return needed[::-1]

    def variable(self, variable: Variable) -> int:
        """Return the value with which the variable enters the block."""
        if variable not in self.variables:
            self.variables[variable] = self._new_value()
        return self.variables[variable]

    def word(self, value: int) -> int:
        """Return the value that stands in the ops for this value of the block."""
        if value == ZERO:
            return self.constant(0)
        producer = self._producers[value]
        if producer.op == "constant":
            return self.constant(producer.imm)
        if producer.op == "get" and producer.variable:
            return self.variable(producer.variable)
        return value

    def address(self, address: Address) -> int:
        """Return a value that holds the address."""
        return self._add_offset(self._add_index(address.pointer, address.moved_by), WORD_BYTES * address.offset)

    def _add_access(self, instruction: Instruction, pointer: Variable, op: Op) -> None:
        """Add an access to memory. It stays behind each earlier one that may overlap it, unless both only read."""
        accesses = self._accesses_by_buffer[pointer.buffer]
        for earlier, earlier_op in accesses:
            if "store" in (op.name, earlier.op) and instruction.may_overlap(earlier):
                op.after.append(earlier_op)
        accesses.append((instruction, op))
        self._ops.append(op)

    def _shared(self, name: str, args: tuple[int, ...], imm: int = 0, *, tied: int = 0, detail: str = "") -> int:
        """Return the result of an op, which is added only the first time that it is asked for."""
        key = (name, args, imm)
        if key not in self._shared_results:
            result = self._new_value()
            self._shared_results[key] = result
            self._ops.append(Op(name, (result,), args, imm, detail, tied))
        return self._shared_results[key]

    def _new_value(self) -> int:
        self._last_value += 1
        return self._last_value
