"""Choosing the instructions for a block, with no free shifts, no conditional moves and 12 bits of immediate.

An op has the name of its instruction, but for those that the allocator knows.
"""

from codegen.backend.allocation.ops import Op
from codegen.backend.assembly.select import Selection
from explorer.model.problem import WORD_BITS, WORD_BYTES, WORD_MASK
from explorer.model.program.code import Block
from explorer.model.program.operations import ZERO, Instruction, Variable

REACH = 1 << 11  # an immediate lies from -REACH to REACH - 1
_PLAIN = {"xor": "xor", "or": "or", "and": "and", "plus": "add", "minus": "sub", "shl": "slli", "shr": "srli"}
_PLAIN |= {"sink": "srl", "not": "not"}


def _split(value: int) -> tuple[int, int]:
    """A multiple of 2 REACH, and the immediate that is left."""
    near = (value + REACH) % (2 * REACH) - REACH
    return (value - near) & WORD_MASK, near


class RiscVSelection(Selection):
    def __init__(self, block: Block) -> None:
        self._results: dict[int, int] = {}  # for the values of the block, those of the ops
        super().__init__(block)

    def word(self, value: int) -> int:
        return self._results.get(value) or super().word(value)

    def constant(self, value: int) -> int:
        far, near = _split(value)
        return self._advance(self._once("lui", (), far), near) if far else self._once("li", (), near)

    def _indexed(self, pointer: Variable, index: int) -> int:
        base = self.variable(pointer)
        return self._once("add", (base, self._once("slli", (self.word(index),), 2)), 0) if index else base

    def _advance(self, pointer: int, offset: int) -> int:
        far, near = _split(offset)
        pointer = self._once("add", (pointer, self.constant(far)), 0) if far else pointer
        return self._once("addi", (pointer,), near) if near else pointer

    def _select(self, instruction: Instruction) -> None:
        name, outs, raw, imm, pointer, *_ = instruction
        if pointer and name != "get":
            far, near = _split(WORD_BYTES * imm)
            base = self._advance(self._indexed(pointer, raw[0] if name == "lookup" else ZERO), far)
            args = (self.word(raw[0]), base) if name == "store" else (base,)
            access = Op("store" if name == "store" else "load", outs, args, near, anchor=name != "load")
            self._add_access(instruction, pointer, access)
        elif name not in ("get", "constant"):
            self._results.update(zip(outs, self._expand(name, raw, imm)))

    def _expand(self, name: str, raw: tuple[int, ...], imm: int) -> tuple[int, ...]:
        op, (x, *rest) = self._op, map(self.word, raw)

        def with_carry(low: int) -> int:
            return low if raw[1] == ZERO else op("or", low, rest[0])

        match name:
            case "amount":  # a shift ignores the other bits
                return (x,)
            case "increment":
                return (op("addi", x, imm=1),)
            case "without":
                return (op("and", x, self._once("not", (rest[0],), 0)),)
            case "mask":
                far, near = _split(imm)
                return (op("and", x, self.constant(imm)) if far else op("andi", x, imm=near),)
            case "ror":
                return (op("or", op("srli", x, imm=imm), op("slli", x, imm=WORD_BITS - imm)),)
            case "spread":
                top = WORD_BITS - 1
                return (op("srai", op("slli", x, imm=top - imm) if imm < top else x, imm=top),)
            case "below":
                return (op("neg", op("sltu", x, *rest)),)
            case "select":
                other, mask = rest
                return (op("xor", other, op("and", op("xor", x, other), mask, anchor=True)),)
            case "divert":
                high = op("and", x, rest[1], anchor=True)
                return with_carry(op("xor", x, high)), high
            case "slide":  # no shift goes by 32, so the high word takes two
                low = with_carry(op("sll", x, rest[1], anchor=True))
                return low, op("srl", op("srli", x, imm=1), self._once("not", (rest[1],), 0))
            case "mul":
                return self._product(x, *rest)
            case "mac":
                low, high = self._product(*rest[1:])
                total = op("add", x, low)
                return total, op("add", op("add", rest[0], high), op("sltu", total, low))
        return (op(_PLAIN[name], x, *rest, imm=imm, anchor=name == "and"),)

    def _product(self, x: int, y: int) -> tuple[int, int]:
        """The high word takes five cycles, but it is dropped where nothing needs it."""
        return self._op("mul", x, y, anchor=True), self._op("mulhu", x, y, anchor=True)

    def _op(self, name: str, *args: int, imm: int = 0, anchor: bool = False) -> int:
        self._ops.append(Op(name, (self._fresh(),), args, imm, anchor=anchor))
        return self._ops[-1].outs[0]
