"""This module lifts Thumb-2 instructions to operations on words, for the proofs.

It reads the text that Capstone prints, and knows the integer instructions that our back end and C compilers use. The
FP registers are only a place to keep words. The location GE has a byte of ones for each GE flag that is set.
"""

import re
from functools import lru_cache
from itertools import islice
from typing import Any, NamedTuple

import capstone

from codegen.run.lifted import ALWAYS, TOP_BIT, Lifted, Lifter, Operand, UnknownInstructionError, is_temporary
from codegen.targets.thumb.model.decode import mnemonics
from explorer.model.problem import WORD_BITS, WORD_BYTES, WORD_MASK

_THUMB_BIT = 1
_IT_OPCODE = 0xBF
_IT_MASK_BITS = 0xF  # If these are all zero, the instruction is a hint, such as NOP.
_PC_READS_AHEAD_BYTES = 4
_CACHED_TOKENS = 1 << 12
_BYTE_MASK = 0xFF
_HALF_MASK = 0xFFFF
_BYTE_TOP_BITS = 0x80808080
_FLAG_BITS = {"N": 31, "Z": 30, "C": 29, "V": 28}
_FIRST_GE_BIT = 16
_ALL_FLAGS = "apsr_nzcvqg, "

_ALIASES = {"sb": "r9", "sl": "r10", "fp": "r11", "ip": "r12"}
_CONDITIONS = ("eq", "ne", "hs", "lo", "mi", "pl", "vs", "vc", "hi", "ls", "ge", "lt", "gt", "le")
"""The conditions come in pairs, of which the second is the opposite of the first."""

_SHIFTS = {"lsl": "shl", "lsr": "shr", "asr": "sar", "ror": "ror"}
_LOGIC = {"and": "and_", "bic": "and_", "tst": "and_", "orr": "or_", "orn": "or_", "eor": "xor", "teq": "xor"}
_INVERTS_OPERAND = mnemonics("bic orn mvn")
_ADDITIONS = mnemonics("add addw adc cmn")
_SUBTRACTIONS = mnemonics("sub subw sbc cmp rsb")
_COMPARISONS = mnemonics("cmp cmn tst teq")
_MAY_SET_FLAGS = mnemonics("and bic orr orn eor mov mvn add adc sub sbc rsb mul lsl lsr asr ror")
_ACCESS_BYTES = {"": WORD_BYTES, "d": WORD_BYTES, "h": 2, "sh": 2, "b": 1, "sb": 1}
_EXTENDED_BITS = {"b": 8, "h": 16}
_LIST_ACCESSES = mnemonics("ldm stm ldmdb stmdb vldmia vstmia vldmdb vstmdb")
_STACK_ACCESSES = {"push": "stmdb", "vpush": "stmdb", "pop": "ldm", "vpop": "ldm"}


class _Text(NamedTuple):
    """An instruction as Capstone prints it."""

    address: int
    size: int
    mnemonic: str
    op_str: str


def _new_disassembler() -> Any:
    return capstone.Cs(capstone.CS_ARCH_ARM, capstone.CS_MODE_THUMB | capstone.CS_MODE_MCLASS)


_DISASSEMBLER = _new_disassembler()  # It is slow to make. It must never read an IT, which it would remember.


def lift(code: bytes, address: int) -> Lifted:
    """Return the meaning of the instruction with which the code begins. An IT takes along those that it governs."""
    halfword = int.from_bytes(code[:2], "little")
    if halfword >> 8 == _IT_OPCODE and halfword & _IT_MASK_BITS:
        return _lift_it_block(code, address)
    for instruction in map(_Text._make, _DISASSEMBLER.disasm_lite(code, address, count=1)):
        lifter = _ThumbLifter()
        lifter.instruction(instruction)
        return Lifted(tuple(lifter.ops), instruction.size)
    raise UnknownInstructionError


def _lift_it_block(code: bytes, address: int) -> Lifted:
    instructions = map(_Text._make, _new_disassembler().disasm_lite(code, address))
    first = next(instructions, None)
    if first is None:
        raise UnknownInstructionError
    lifter = _ThumbLifter()
    count = len(first.mnemonic) - 1
    governed = list(islice(instructions, count))
    if len(governed) < count or first.op_str not in _CONDITIONS:
        raise UnknownInstructionError
    opposite = _CONDITIONS[_CONDITIONS.index(first.op_str) ^ 1]
    for letter, instruction in zip(first.mnemonic[1:], governed):
        lifter.governed(instruction, first.op_str if letter == "t" else opposite)
    if any(op.name == "jump" for op in lifter.ops[:-1]):
        raise UnknownInstructionError
    return Lifted(tuple(lifter.ops), first.size + sum(instruction.size for instruction in governed), 1 + count)


def _operands(text: str) -> list[Any]:
    """Return the registers, constants and shifts in the text. A double register counts as its two halves.

    >>> _operands("ip, d1, [r0, r1, lsl #2]")
    ['r12', 's2', 's3', 'r0', 'r1', 'lsl', 2]
    """
    return [operand for token in re.findall(r"[#\w-]+", text) for operand in _operands_of_token(token)]


@lru_cache(_CACHED_TOKENS)
def _operands_of_token(token: str) -> tuple[Operand, ...]:
    if re.fullmatch(r"#?-?(0x[0-9a-f]+|\d+)", token):
        return (int(token.removeprefix("#"), 0) & WORD_MASK,)
    if re.fullmatch(r"d(\d|1[0-5])", token):
        first = 2 * int(token[1:])
        return f"s{first}", f"s{first + 1}"
    if re.fullmatch(r"[rs]\d+|sp|lr|pc", token) or token in _ALIASES or token in _SHIFTS:
        return (_ALIASES.get(token, token),)
    raise UnknownInstructionError


def _is_rotated(constant: int) -> bool:
    """Return whether an immediate is encoded as a rotated byte. The others are one byte, or repeat their halfword."""
    return constant > _BYTE_MASK and constant >> 16 != constant & 0xFFFF


class _ThumbLifter(Lifter):
    def __init__(self) -> None:
        super().__init__()
        self._when: Operand = ALWAYS
        self._sets_flags = False
        self._target: Operand | None = None  # The current instruction ends with a jump to this address.

    def instruction(self, instruction: _Text) -> None:
        self._lift(instruction, instruction.mnemonic)
        self._finish()

    def governed(self, instruction: _Text, condition: str) -> None:
        """Lift an instruction of an IT block. Each location that it writes gets its old word back if it is skipped."""
        stem = instruction.mnemonic.removesuffix(".w")
        if not stem.endswith(condition):
            raise UnknownInstructionError
        self._when = self.compute("move", self._condition(condition))
        start = len(self.ops)
        self._lift(instruction, stem.removesuffix(condition))
        body = self.ops[start:]
        del self.ops[start:]

        written = dict.fromkeys(result for op in body for result in op.results if not is_temporary(result))
        old = {location: self.compute("move", location) for location in written}
        self.ops += body
        mask = self.compute("sub", 0, self._when)
        for location in written:
            self.compute("select", mask, location, old[location], into=location)
        self._finish()

    def _finish(self) -> None:
        if self._target is not None:
            self.emit("jump", (), self._when, self._target)
        self._target = None

    def _lift(self, instruction: _Text, mnemonic: str) -> None:
        name = mnemonic.removesuffix(".w")
        self._sets_flags = name in _COMPARISONS
        if name.endswith("s") and name[:-1] in _MAY_SET_FLAGS:
            name = name[:-1]
            self._sets_flags = True
        text = instruction.op_str
        if name == "msr" and text.startswith(_ALL_FLAGS):
            self._set_flags(*_operands(text.removeprefix(_ALL_FLAGS)))
            return
        operands = _operands(text)
        pc = instruction.address + _PC_READS_AHEAD_BYTES

        if name in _STACK_ACCESSES:
            self._access_list(_STACK_ACCESSES[name], "sp", operands, writes_back=True)
        elif name in _LIST_ACCESSES:
            self._access_list(name, operands[0], operands[1:], writes_back="!" in text)
        elif access := re.fullmatch("v?(ldr|str)(|d|s?[bh])", name):
            self._access(access[1] == "ldr", access[2], text, pc, is_fp=name.startswith("v"))
        elif operands[:1] == ["pc"]:
            raise UnknownInstructionError
        elif name == "adr":
            self.compute("move", (pc & -WORD_BYTES) + operands[1], into=operands[0])
        elif name in ("addw", "subw") and operands[1] == "pc":
            self.compute(name[:-1], pc & -WORD_BYTES, operands[2], into=operands[0])
        elif "pc" in operands:
            raise UnknownInstructionError
        elif name in ("b", "bl", "bx", "blx", "cbz", "cbnz") or (name[0] == "b" and name[1:] in _CONDITIONS):
            self._branch(name, operands, instruction.address + instruction.size)
        else:
            self._data(name, operands)

    def _set_flags(self, source: str) -> None:
        if source in ("sp", "pc"):
            raise UnknownInstructionError
        for flag, bit in _FLAG_BITS.items():
            self.compute("and_", self.compute("shr", source, bit), 1, into=flag)
        for byte in range(WORD_BYTES):
            bit_in_all = self.sign_extend(self.compute("shr", source, _FIRST_GE_BIT + byte), 1)
            self.compute("select", _BYTE_MASK << 8 * byte, bit_in_all, "GE", into="GE")

    def _condition(self, condition: str) -> Operand:
        """Return a word that is 1 if the condition holds, and else 0."""
        index = _CONDITIONS.index(condition)
        if index % 2:
            return self._negate(self._condition(_CONDITIONS[index - 1]))
        match condition:
            case "hi":
                return self.compute("and_", "C", self._condition("ne"))
            case "ge":
                return self._negate(self.compute("xor", "N", "V"))
            case "gt":
                return self.compute("and_", self._condition("ge"), self._condition("ne"))
        return {"eq": "Z", "hs": "C", "mi": "N", "vs": "V"}[condition]

    def _negate(self, bit: Operand) -> str:
        return self.compute("xor", bit, 1)

    def _branch(self, name: str, operands: list[Any], next_address: int) -> None:
        target = operands[-1]
        if isinstance(target, str):
            self._target = self.compute("move", target)
        elif name == "blx":  # It would switch to Arm code.
            raise UnknownInstructionError
        else:
            self._target = target | _THUMB_BIT

        if name in ("bl", "blx"):
            self.compute("move", next_address | _THUMB_BIT, into="lr")
        elif name not in ("b", "bx") and self._when != ALWAYS:
            raise UnknownInstructionError
        elif name == "cbz":
            self._when = self.compute("equal", operands[0], 0)
        elif name == "cbnz":
            self._when = self._negate(self.compute("equal", operands[0], 0))
        elif name[1:] in _CONDITIONS:
            self._when = self._condition(name[1:])

    def _access(self, is_load: bool, suffix: str, text: str, pc: int, *, is_fp: bool) -> None:
        """Lift a load or a store of one or two registers."""
        listed, inside, after = map(_operands, re.split(r"[\[\]]", text))
        base, *index = inside
        size = _ACCESS_BYTES[suffix]
        writes_back = text.endswith("!")
        if (writes_back or after) and base in (*listed, "pc"):
            raise UnknownInstructionError
        if "pc" in index or ("pc" in listed and suffix):
            raise UnknownInstructionError

        address: Operand = pc & -WORD_BYTES if base == "pc" else base
        if index:
            address = self.compute("add", address, self._shifted(index))
        elif len(listed) > 1:
            address = self.compute("move", address)  # The first word that is loaded may replace the base.
        if is_fp or len(listed) > 1:
            self.emit("aligned", (), self._when, address)
        if writes_back:
            self.compute("move", address, into=base)
        self._transfer(is_load, listed, address, size)
        if suffix.startswith("s"):
            self.sign_extend(listed[0], 8 * size, into=listed[0])
        if after:
            self.compute("add", base, after[0], into=base)

    def _access_list(self, name: str, base: str, listed: list[str], *, writes_back: bool) -> None:
        """Lift a load or a store of a list. sp moves down before it and up after it, so no access lies below sp."""
        if base == "pc" or (writes_back and base in listed):
            raise UnknownInstructionError
        size = WORD_BYTES * len(listed)
        descends = name.endswith("db")
        address = self.compute("add", base, -size if descends else 0)
        self.emit("aligned", (), self._when, address)
        if writes_back and descends:
            self.compute("move", address, into=base)
        self._transfer("ldm" in name, listed, address, WORD_BYTES)
        if writes_back and not descends:
            self.compute("add", address, size, into=base)

    def _transfer(self, is_load: bool, registers: list[str], first_address: Operand, size: int) -> None:
        for position, register in enumerate(registers):
            address = self.offset(first_address, WORD_BYTES * position)
            if is_load and register == "pc":
                self._target = self.compute("load", self._when, address, size)
            elif is_load:
                self.compute("load", self._when, address, size, into=register)
            elif register == "pc":
                raise UnknownInstructionError
            else:
                self.emit("store", (), self._when, address, size, register)

    def _data(self, name: str, operands: list[Any]) -> None:
        """Lift an instruction that neither branches nor accesses memory."""
        if name in _SHIFTS:
            *_, source, amount = operands
            self._logic("mov", operands[0], 0, [source, name, amount])
        elif name in ("mov", "movw", "mvn"):
            self._logic(name, operands[0], 0, operands[1:])
        elif name in _LOGIC or name in _ADDITIONS or name in _SUBTRACTIONS:
            if name in _COMPARISONS:
                operands = [self.temporary(), *operands]
            elif len(operands) == 2:
                operands = [operands[0], *operands]
            target, first, *second = operands
            if name in _LOGIC:
                self._logic(name, target, first, second)
            else:
                self._arithmetic(name, target, first, self._shifted(second))
        elif extension := re.fullmatch("([su])xt(a?)([bh])", name):
            self._extend(operands, _EXTENDED_BITS[extension[3]], signed=extension[1] == "s", adds=bool(extension[2]))
        elif name in ("mul", "mla", "mls", "umull", "umlal", "umaal"):
            self._multiply(name, operands)
        else:
            self._other(name, operands)

    def _shifted(self, operand: list[Any], *, sets_carry: bool = False) -> Operand:
        """Return the value of a last operand: a constant, a register, or a register with a shift and its amount."""
        match operand:
            case [value]:
                if sets_carry and isinstance(value, int) and _is_rotated(value):
                    self.compute("move", value >> TOP_BIT, into="C")
                return value  # type: ignore[no-any-return]
            case [value, shift, amount] if shift in _SHIFTS:
                if isinstance(amount, str):
                    amount = self.compute("and_", amount, _BYTE_MASK)
                if sets_carry:
                    self._set_shift_carry(value, _SHIFTS[shift], amount)
                return self.compute(_SHIFTS[shift], value, amount)
        raise UnknownInstructionError

    def _set_shift_carry(self, value: Operand, shift: str, amount: Operand) -> None:
        """Put the last bit that is shifted out into C, which a shift by zero leaves alone."""
        almost = self.compute(shift, value, self.compute("sub", amount, 1))
        bit = self.compute("shr", almost, TOP_BIT) if shift == "shl" else self.compute("and_", almost, 1)
        is_zero = self.compute("sub", 0, self.compute("equal", amount, 0))
        self.compute("select", is_zero, "C", bit, into="C")

    def _set_sign_and_zero(self, result: str) -> None:
        if self._sets_flags:
            self.compute("shr", result, TOP_BIT, into="N")
            self.compute("equal", result, 0, into="Z")

    def _logic(self, name: str, target: str, first: Operand, operand: list[Any]) -> None:
        second = self._shifted(operand, sets_carry=self._sets_flags)
        if name in _INVERTS_OPERAND:
            second = self.compute("xor", second, WORD_MASK)
        if name in _LOGIC:
            self.compute(_LOGIC[name], first, second, into=target)
        else:
            self.compute("move", second, into=target)
        self._set_sign_and_zero(target)

    def _arithmetic(self, name: str, target: str, x: Operand, y: Operand) -> None:
        if name == "rsb":
            x, y = y, x
        subtracts = name in _SUBTRACTIONS
        operation = "sub" if subtracts else "add"
        takes_carry = name in ("adc", "sbc")
        if not self._sets_flags and not takes_carry:
            self.compute(operation, x, y, into=target)
            return

        # In a subtraction, `carry` is the borrow, which is the opposite of C.
        partial = self.compute(operation, x, y)
        result = partial
        carry = self.compute("below", x, y) if subtracts else self.compute("below", partial, x)
        if takes_carry:
            carry_in = self._negate("C") if subtracts else "C"
            result = self.compute(operation, partial, carry_in)
            second_carry = self.compute("below", partial if subtracts else result, carry_in)
            carry = self.compute("or_", carry, second_carry)
        if self._sets_flags:
            self.compute("move", self._negate(carry) if subtracts else carry, into="C")
            other_change = self.compute("xor", y, x if subtracts else result)
            overflow = self.compute("and_", self.compute("xor", x, result), other_change)
            self.compute("shr", overflow, TOP_BIT, into="V")
        self._set_sign_and_zero(result)
        self.compute("move", result, into=target)

    def _extend(self, operands: list[Any], bits: int, *, signed: bool, adds: bool) -> None:
        target, *rest = operands
        addend = rest.pop(0) if adds else 0
        source = self._shifted(rest)
        value = self.sign_extend(source, bits) if signed else self.compute("and_", source, (1 << bits) - 1)
        self.compute("move", self.compute("add", addend, value) if adds else value, into=target)

    def _multiply(self, name: str, operands: list[Any]) -> None:
        match name, operands:
            case "mul", [target, x, y]:
                self.emit("multiply_accumulate", (target, self.temporary()), 0, 0, x, y)
                self._set_sign_and_zero(target)
            case "mla", [target, x, y, addend]:
                self.emit("multiply_accumulate", (target, self.temporary()), addend, 0, x, y)
            case "mls", [target, x, y, minuend]:
                product = self.temporary()
                self.emit("multiply_accumulate", (product, self.temporary()), 0, 0, x, y)
                self.compute("sub", minuend, product, into=target)
            case "umull", [low, high, x, y] if low != high:
                self.emit("multiply_accumulate", (low, high), 0, 0, x, y)
            case "umlal", [low, high, x, y] if low != high:
                self.emit("multiply_accumulate", (low, high), low, high, x, y)
            case "umaal", [low, high, x, y] if low != high:
                self.emit("multiply_add_twice", (low, high), low, high, x, y)
            case _:
                raise UnknownInstructionError

    def _other(self, name: str, operands: list[Any]) -> None:
        match name, operands:
            case "nop", []:
                pass
            case "movt", [target, half]:
                self.compute("or_", self.compute("and_", target, 0xFFFF), half << 16, into=target)
            case "ubfx", [target, source, start, width] if start + width <= WORD_BITS:
                self.compute("and_", self.compute("shr", source, start), (1 << width) - 1, into=target)
            case "sbfx", [target, source, start, width] if start + width <= WORD_BITS:
                self.sign_extend(self.compute("shr", source, start), width, into=target)
            case "bfc", [target, start, width]:
                self.compute("and_", target, ~((1 << width) - 1 << start), into=target)
            case "bfi", [target, source, start, width]:
                moved = self.compute("shl", source, start)
                self.compute("select", (1 << width) - 1 << start, moved, target, into=target)
            case "clz", [target, source]:
                self.compute("leading_zeros", source, into=target)
            case "udiv", [target, x, y]:
                self.note_division(self._when, x, y)
                self.compute("divide", x, y, into=target)
            case "uadd8", [target, x, y]:
                self._add_bytes(target, x, y)
            case "uqsub16", [target, x, y]:
                self._subtract_halves(target, x, y)
            case "pkhbt" | "pkhtb", [target, first, *second]:
                kept = _HALF_MASK if name == "pkhbt" else _HALF_MASK << 16
                self.compute("select", kept, first, self._shifted(second), into=target)
            case "uxtb16", [target, *source]:
                self.compute("and_", self._shifted(source), _BYTE_MASK << 16 | _BYTE_MASK, into=target)
            case "smulbb" | "smlabb", [target, x, y, *addend]:  # SMLABB may also set the flag Q, which nothing reads.
                x, y = (self.sign_extend(factor, 16) for factor in (x, y))
                self.emit("multiply_accumulate", (target, self.temporary()), addend[0] if addend else 0, 0, x, y)
            case "sel", [target, if_set, if_clear]:
                self.compute("select", "GE", if_set, if_clear, into=target)
            case "vmov" | "vmov.f32", [target, str(source)]:
                self.compute("move", source, into=target)
            case "vmov", [first, second, str(first_source), str(second_source)] if first != second:
                self.emit("timed", (), ALWAYS, self._when)  # It takes two cycles, but only one if it is skipped.
                self.compute("move", first_source, into=first)
                self.compute("move", second_source, into=second)
            case _:
                raise UnknownInstructionError

    def _add_bytes(self, target: str, x: str, y: str) -> None:
        """Add each pair of bytes, and set its GE flag if it carries."""
        low_sum = self.compute(
            "add", self.compute("and_", x, ~_BYTE_TOP_BITS), self.compute("and_", y, ~_BYTE_TOP_BITS)
        )
        differing = self.compute("xor", x, y)
        carries = self.compute("and_", self.compute("select", differing, low_sum, x), _BYTE_TOP_BITS)
        self.compute("sub", self.compute("shl", carries, 1), self.compute("shr", carries, 7), into="GE")
        self.compute("xor", low_sum, self.compute("and_", differing, _BYTE_TOP_BITS), into=target)

    def _subtract_halves(self, target: str, x: str, y: str) -> None:
        """Subtract each pair of halfwords. A difference below zero becomes zero."""
        halves = []
        for shift in (0, 16):
            first, second = (self.compute("and_", self.compute("shr", word, shift), _HALF_MASK) for word in (x, y))
            difference = self.compute("sub", first, second)
            halves.append(self.compute("select", self.compute("sar", difference, TOP_BIT), 0, difference))
        self.compute("xor", halves[0], self.compute("shl", halves[1], 16), into=target)
