"""What the hook needs to know of an RV32IMC instruction. Every other encoding is illegal.

Capstone cannot tell this: it leaves out the operands that its aliases and the compressed forms imply.
"""

from codegen.run.emulator.instructions import ALU, BRANCH, DIVIDE, ILLEGAL, LOAD, NOP, STORE, TRAP, Decoded, Flow

PLACES = [
    *("zero", "ra", "sp", "gp", "tp", "t0", "t1", "t2", "s0", "s1"),
    *(f"a{n}" for n in range(8)),
    *(f"s{n}" for n in range(2, 12)),
    *("t3", "t4", "t5", "t6", "pc"),
]
ZERO, RA, SP = range(3)
CONDITIONAL = 8  # `Decoded.conditional` is this plus the branch's funct3
_PC = 1 << PLACES.index("pc")
_MULH_CYCLES = 5

_Meaning = tuple[Decoded, Flow]


def decode(code: bytes) -> _Meaning:
    word = int.from_bytes(code, "little")
    d, f = (_full(word) if len(code) == 4 else _compressed(word)) or (Decoded(kind=ILLEGAL, jumps=True), Flow())
    d.size, d.sets_sp = len(code), (d.computed | d.loaded) >> SP & 1
    if d.kind == BRANCH and d.offset <= 0 and not d.calls and (d.conditional or not d.read):
        d.back = d.size - d.offset
    return d, f


def _full(word: int) -> _Meaning | None:
    rd, funct3, rs1, rs2, funct7 = word >> 7 & 31, word >> 12 & 7, word >> 15 & 31, word >> 20 & 31, word >> 25
    match word & 127, funct3, funct7:
        case (0x37 | 0x17, _, _):  # lui, auipc
            return _compute(rd)
        case (0x13, 0 | 2 | 3 | 4 | 6 | 7, _) | (0x13, 1 | 5, 0) | (0x13, 5, 32):
            return _compute(rd, rs1)
        case (0x33, 4, 0) | (0x33, 0, 32):  # xor, sub
            return _compute(rd, rs1, rs2, cancels=rs1 == rs2)
        case (0x33, _, 0) | (0x33, 5, 32) | (0x33, 0, 1):
            return _compute(rd, rs1, rs2)
        case (0x33, 1 | 2 | 3, 1):
            return _compute(rd, rs1, rs2, extra=_MULH_CYCLES - 1)
        case (0x33, _, 1):
            d, f = _compute(rd, rs1, rs2)
            d.kind, d.base, d.index, d.signed, f.timed = DIVIDE, rs1, rs2, funct3 % 2 == 0, f.sources
            return d, f
        case (0x03, 0 | 1 | 2 | 4 | 5, _):
            return _load(rd, rs1, _signed(word >> 20, 12), 1 << funct3 % 4)
        case (0x23, 0 | 1 | 2, _):
            return _store(rs2, rs1, _signed(funct7 << 5 | rd, 12), 1 << funct3)
        case (0x63, 0 | 1 | 4 | 5 | 6 | 7, _):
            return _branch(funct3, rs1, rs2, _signed(_gather(word, 31, "12 10:5 - - - - - - - - - - - - - 4:1 11"), 13))
        case (0x6F, _, _):
            return _jump(rd, offset=_signed(_gather(word, 31, "20 10:1 11 19:12"), 21))
        case (0x67, 0, _):
            return _jump(rd, through=rs1)
        case (0x0F, 0, _):  # fence
            return Decoded(kind=NOP), Flow()
        case (0x73, _, _) if word in (0x00000073, 0x00100073):  # ecall, ebreak
            return Decoded(kind=TRAP, jumps=True), Flow()
    return None


def _compressed(half: int) -> _Meaning | None:
    rd, rs2, high = half >> 7 & 31, half >> 2 & 31, half >> 12 & 1
    first, second = 8 + rd % 8, 8 + rs2 % 8  # the three-bit fields
    match half & 3, half >> 13:
        case (0, 0) if half >> 5:  # addi4spn
            return _compute(second, SP)
        case (0, 2 | 6):
            return (_store if half >> 15 else _load)(second, first, _gather(half, 12, "5:3 - - - 2 6"), 4)
        case (1, 0):  # addi
            return _compute(rd, rd)
        case (1, 1 | 5):
            return _jump(ZERO if half >> 15 else RA, offset=_signed(_gather(half, 12, "11 4 9:8 10 6 7 3:1 5"), 12))
        case (1, 2):  # li
            return _compute(rd)
        case (1, 3) if high or rs2:  # addi16sp, lui
            return _compute(SP, SP) if rd == SP else _compute(rd)
        case (1, 4) if rd >> 3 == 2 or (rd >> 3 < 2 and not high):  # andi, srli, srai
            return _compute(first, first)
        case (1, 4) if not high:  # sub, xor, or, and
            return _compute(first, first, second, cancels=first == second and rs2 >> 3 < 2)
        case (1, 6 | 7):
            return _branch(half >> 13 & 1, first, ZERO, _signed(_gather(half, 12, "8 4:3 - - - 7:6 2:1 5"), 9))
        case (2, 0) if not high:  # slli
            return _compute(rd, rd)
        case (2, 2) if rd:
            return _load(rd, SP, _gather(half, 12, "5 - - - - - 4:2 7:6"), 4)
        case (2, 4) if rs2:  # add, mv
            return _compute(rd, rd if high else ZERO, rs2)
        case (2, 4) if rd:
            return _jump(RA if high else ZERO, through=rd)
        case (2, 4) if high:  # ebreak
            return Decoded(kind=TRAP, jumps=True), Flow()
        case (2, 6):
            return _store(rs2, SP, _gather(half, 12, "5:2 7:6"), 4)
    return None


def _gather(word: int, top: int, layout: str) -> int:
    """An immediate whose bits lie from bit `top` down, as the specification draws them. `-` is a bit to skip."""
    value = 0
    for part in layout.split():
        high, _, low = part.partition(":")
        width = int(high) - int(low) + 1 if low else 1
        top -= width
        if part != "-":
            value |= (word >> top + 1) % (1 << width) << int(low or high)
    return value


def _signed(value: int, bits: int) -> int:
    return value - (value >> bits - 1 << bits)


def _bits(*registers: int) -> int:
    """Without x0, which never waits and never holds a secret."""
    return sum({1 << register for register in registers if register})


def _compute(rd: int, *sources: int, cancels: bool = False, extra: int = 0) -> _Meaning:
    read = _bits(*sources)
    d = Decoded(kind=ALU, extra=extra, read=read, computed=1 << rd)
    return d, Flow(sources=0 if cancels else read, targets=_bits(rd))


def _load(rd: int, base: int, offset: int, width: int) -> _Meaning:
    read = _bits(base)
    d = Decoded(kind=LOAD, base=base, offset=offset, width=width, addressing=read, read=read, loaded=1 << rd)
    return d, Flow(moved=_bits(rd))


def _store(source: int, base: int, offset: int, width: int) -> _Meaning:
    d = Decoded(kind=STORE, base=base, offset=offset, width=width, addressing=_bits(base), read=_bits(base, source))
    return d, Flow(moved=1 << source)


def _branch(funct3: int, rs1: int, rs2: int, offset: int) -> _Meaning:
    d = Decoded(kind=BRANCH, base=rs1, index=rs2, offset=offset, read=_bits(rs1, rs2), jumps=True)
    d.conditional = CONDITIONAL + funct3
    return d, Flow(sources=d.read, targets=_PC)


def _jump(rd: int, *, offset: int = 0, through: int = ZERO) -> _Meaning:
    d = Decoded(kind=BRANCH, offset=offset, read=_bits(through), computed=1 << rd, jumps=True, early=True)
    d.calls = rd != ZERO
    return d, Flow(sources=d.read, targets=_PC, side_targets=_bits(rd))
