"""The fields of RV32IMC instructions, under the names that the RISC-V specification gives them."""

from enum import IntEnum

FIRST_COMPRESSED_REGISTER = 8  # A three-bit field names one of x8 to x15.


class Opcode(IntEnum):
    LOAD = 0x03
    MISC_MEM = 0x0F
    OP_IMM = 0x13
    AUIPC = 0x17
    STORE = 0x23
    OP = 0x33
    LUI = 0x37
    BRANCH = 0x63
    JALR = 0x67
    JAL = 0x6F
    SYSTEM = 0x73


class Funct7(IntEnum):
    BASE = 0
    MULDIV = 1
    ALTERNATE = 32  # This turns ADD into SUB, and a logical right shift into an arithmetic one.


def field(word: int, high: int, low: int) -> int:
    """Return the bits of the word from `high` down to `low`."""
    return (word >> low) & ((1 << (high - low + 1)) - 1)


def immediate(word: int, top: int, layout: str) -> int:
    """Return an immediate whose bits lie from bit `top` of the word down, in the order that the specification draws.

    In this example, bits 2 and 1 of the word are bits 5 and 4 of the immediate, and bit 0 stays where it is.

    >>> bin(immediate(0b101, top=2, layout="5:4 0"))
    '0b100001'
    """
    value = 0
    for part in layout.split():
        positions = [int(position) for position in part.split(":")]
        width = positions[0] - positions[-1] + 1
        value |= field(word, top, top - width + 1) << positions[-1]
        top -= width
    return value


def sign_extended(value: int, bits: int) -> int:
    """Return the value read as a two's complement number of this many bits."""
    if value >> (bits - 1):
        return value - (1 << bits)
    return value
