"""What goes into a call on the machine, and what comes out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from hqcpy import CheckFailed


class Leak(CheckFailed):
    """A secret has reached something that an observer of time can see."""


@dataclass(frozen=True)
class Buffer:
    """An argument that is passed by address. Only a bytearray may be written, and it is copied back."""

    data: bytes | bytearray
    secret: Sequence[range] = ()  # of its bytes, on entry
    alignment: int = 4  # and no more than that, so 1 gives an odd address
    secret_addresses: bool = False  # whether a secret may choose among its bytes


Argument = int | bytes | bytearray | Buffer
"""Plain bytes stand for a public `Buffer`."""


def buffers_among(arguments: Mapping[str, Argument]) -> dict[str, Buffer]:
    return {k: v if isinstance(v, Buffer) else Buffer(v) for k, v in arguments.items() if not isinstance(v, int)}


@dataclass(frozen=True)
class Residue:
    """What is still secret on return."""

    registers: list[str]  # such as r3, s0 and the flag Z
    stack: list[range]  # of bytes, counted from the caller's stack pointer, and so negative
    buffers: dict[str, list[range]]  # of bytes, for every buffer


@dataclass
class FunctionProfile:
    """Without its callees."""

    calls: int = 0
    cycles: int = 0
    stack: int = 0


@dataclass(frozen=True)
class Run:
    cycles: int
    stack: int  # bytes
    trace: int  # a digest of the addresses of all instructions and accesses, except those that may be secret
    profile: dict[str, FunctionProfile]
    result: int  # unsigned
    residue: Residue
