"""The part of choosing instructions that knows no processor: values, addresses, and the order of accesses."""

from abc import ABC, abstractmethod
from collections import Counter, defaultdict

from codegen.backend.allocation.ops import Op
from explorer.model.problem import WORD_BYTES
from explorer.model.program.code import Address, Block
from explorer.model.program.operations import ZERO, Instruction, Variable


class Selection(ABC):
    """The ops of one block. `variables` has the value with which each variable enters it."""

    def __init__(self, block: Block) -> None:
        self.variables: dict[Variable, int] = {}
        self._ops: list[Op] = []
        self._known: dict[tuple[str, tuple[int, ...], int], int] = {}
        self._makers = {value: instruction for instruction in block.instructions for value in instruction.outs}
        self._values = max(self._makers, default=ZERO)
        self._accesses: dict[str | None, list[tuple[Instruction, Op]]] = defaultdict(list)
        self._lookups = Counter((each.variable, each.args) for each in block.instructions if each.op == "lookup")
        for instruction in block.instructions:
            self._select(instruction)

    @abstractmethod
    def constant(self, value: int) -> int: ...

    @abstractmethod
    def _select(self, instruction: Instruction) -> None: ...

    @abstractmethod
    def _indexed(self, pointer: Variable, index: int) -> int:
        """The pointer plus `index` words, which is a value of the block."""

    @abstractmethod
    def _advance(self, pointer: int, offset: int) -> int:
        """The pointer plus so many bytes."""

    def ops(self, wanted: set[int]) -> list[Op]:
        """Those that are needed: a shift that was folded into all its users is not."""
        live, kept = set(wanted), []
        for op in reversed(self._ops):
            if op.name in ("load", "store", "steer") or not live.isdisjoint(op.outs):
                live.update(op.args)
                kept.append(op)
        return kept[::-1]

    def variable(self, variable: Variable) -> int:
        if variable not in self.variables:
            self.variables[variable] = self._fresh()
        return self.variables[variable]

    def word(self, value: int) -> int:
        if value == ZERO:
            return self.constant(0)
        maker = self._makers[value]
        if maker.op == "constant":
            return self.constant(maker.imm)
        return self.variable(maker.variable) if maker.op == "get" and maker.variable else value

    def address(self, address: Address) -> int:
        return self._advance(self._indexed(address.pointer, address.moved_by), WORD_BYTES * address.offset)

    def _add_access(self, instruction: Instruction, pointer: Variable, op: Op) -> None:
        earlier = self._accesses[pointer.buffer]
        op.after = [other for was, other in earlier if "store" in (op.name, was.op) and instruction.may_overlap(was)]
        earlier.append((instruction, op))
        self._ops.append(op)

    def _once(self, name: str, args: tuple[int, ...], imm: int, tied: int = 0, detail: str = "") -> int:
        if (name, args, imm) not in self._known:
            self._known[name, args, imm] = self._fresh()
            self._ops.append(Op(name, (self._known[name, args, imm],), args, imm, detail, tied))
        return self._known[name, args, imm]

    def _fresh(self) -> int:
        self._values += 1
        return self._values
