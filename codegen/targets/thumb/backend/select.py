"""Choosing the instructions for a block: free shifts, bit fields, immediates and address windows.

UMAAL gives x + carry + x * (2^s - 1) in two words, in place and in one cycle. That is `slide`, and with s = 0 or 32
it is `divert`. `select` is SEL, whose mask waits in the GE flags and takes no register.
"""

from codegen.backend.allocation.ops import Op
from codegen.backend.assembly.select import Selection
from explorer.model.problem import WORD_BITS, WORD_BYTES
from explorer.model.program.code import Block
from explorer.model.program.operations import ZERO, Instruction, Variable

_WINDOW = 1 << 12  # the reach of an offset in a load or a store, in bytes
_SHIFTS = {"shl": "lsl", "shr": "lsr", "ror": "ror"}


def is_immediate(value: int) -> bool:
    """Whether Thumb-2 has this constant as an operand: a shifted byte, or a byte in a repeating pattern."""
    lowest = value & -value or 1
    patterns = [(value & 0xFF) * 0x01010101, (value & 0xFF) * 0x00010001, (value & 0xFF00) * 0x00010001]
    return value // lowest < 0x100 or value in patterns


def only_mask(block: Block) -> Variable | None:
    """The variable that steers every `select` of the block, if there is one and the block leaves it alone."""
    gets = {each.outs[0]: each.variable for each in block.instructions if each.op == "get"}
    masks = {gets.get(each.args[2]) for each in block.instructions if each.op == "select"}
    return masks.pop() if len(masks) == 1 and masks.isdisjoint(block.words) else None


class ThumbSelection(Selection):
    """If the block is `steered`, the GE flags hold its only mask already."""

    def __init__(self, block: Block, *, steered: bool = False) -> None:
        self._steered = steered
        self._flag_users: list[Op] = []  # the last op that set the GE flags, and those that have read them since
        super().__init__(block)

    def constant(self, value: int) -> int:
        if value >> 16 and is_immediate(value):
            return self._once("immediate", (), value)
        low = self._once("constant", (), value & 0xFFFF)
        return self._once("top", (low,), value >> 16, tied=1) if value >> 16 else low

    def steer(self, mask: int) -> None:
        """Put a mask into the GE flags."""
        if not self._flag_users or self._flag_users[0].args != (mask,):
            self._flag_users = [Op("steer", (self._fresh(),), (mask,), anchor=True, after=self._flag_users)]
            self._ops += self._flag_users

    def _indexed(self, pointer: Variable, index: int) -> int:
        base = self.variable(pointer)
        return self._once("plus", (base, self.word(index)), 0, detail="lsl #2") if index else base

    def _advance(self, pointer: int, offset: int) -> int:
        while offset:
            dropped = 0 if offset < _WINDOW else offset.bit_length() - 8
            pointer = self._once("add", (pointer,), offset >> dropped << dropped)
            offset %= 1 << dropped
        return pointer

    def _select(self, instruction: Instruction) -> None:
        name, outs, raw, imm, variable, *_ = instruction
        args = tuple(map(self.word, raw[:2] if name == "select" else raw))
        if variable:
            if name != "get":
                self._access(instruction, variable, args)
        elif name in ("xor", "and", "or", "without") and ZERO not in raw:
            plain, other = raw[::-1] if name != "without" and self._makers[raw[0]].op in _SHIFTS else raw
            shift = self._makers[other]
            detail = f"{_SHIFTS[shift.op]} #{shift.imm}" if shift.op in _SHIFTS else ""
            args = self.word(plain), self.word(shift.args[0] if detail else other)
            self._ops.append(Op(name, outs, args, detail=detail, anchor=name == "and"))
        elif name == "mask":
            self._ops.append(self._mask(outs, raw[0], imm))
        elif name == "increment":
            self._ops.append(Op("add", outs, args, 1))
        elif name == "select":
            if not self._steered:
                self.steer(self.word(raw[2]))
            self._ops.append(Op(name, outs, args, anchor=True, after=self._flag_users[:1]))
            self._flag_users.append(self._ops[-1])
        elif name in ("slide", "divert"):
            self._ops.append(Op("carry", outs, args, tied=2, anchor=True))
        elif name == "amount":
            self._ops.append(Op("ones", outs, (self.constant(1), self._once("mask", args, WORD_BITS - 1))))
        elif name != "constant":
            self._ops.append(Op(name, outs, args, imm, tied=2 * (name == "mac"), anchor=name in ("mul", "mac")))

    def _mask(self, outs: tuple[int, ...], value: int, mask: int) -> Op:
        maker = self._makers[value]
        source, shift = (maker.args[0], maker.imm) if maker.op == "shr" else (value, 0)
        if mask and not mask & (mask + 1) and shift + mask.bit_length() <= 32:
            return Op("field", outs, (self.word(source),), shift, f"#{mask.bit_length()}")
        if is_immediate(mask):
            return Op("mask", outs, (self.word(value),), mask)
        return Op("and", outs, (self.word(value), self.constant(mask)))

    def _access(self, instruction: Instruction, pointer: Variable, args: tuple[int, ...]) -> None:
        name, offset, index = instruction.op, WORD_BYTES * instruction.imm, ZERO
        if name == "lookup" and self._lookups[pointer, instruction.args] > 1:  # they share one address
            name, index, args = "load", instruction.args[0], ()
        near = 0 if name == "lookup" else offset % _WINDOW
        base = self._advance(self._indexed(pointer, index), offset - near)
        self._add_access(instruction, pointer, Op(name, instruction.outs, (*args, base), near, anchor=name != "load"))
