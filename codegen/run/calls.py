"""What goes into a call of generated code, and what comes out of it, wherever it runs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from hqcpy import CheckFailed


class Leak(CheckFailed):
    """A secret has reached something that an attacker can observe, such as a branch or an address."""


@dataclass(frozen=True)
class Buffer:
    """An argument that is passed by address. Only a bytearray may be written, and it is copied back after the call."""

    data: bytes | bytearray
    secret: Sequence[range] = ()  # These bytes are secret on entry.
    alignment: int = 4  # The address is aligned to this and to nothing larger, so 1 gives an odd address.
    secret_addresses: bool = False  # If this is set, a secret may choose which of the bytes are accessed.


Argument = int | bytes | bytearray | Buffer
"""Plain bytes stand for a public `Buffer`."""


def buffers_among(arguments: Mapping[str, Argument]) -> dict[str, Buffer]:
    """Return the arguments that are passed by address, each as a `Buffer`."""
    buffers = {}
    for label, argument in arguments.items():
        if isinstance(argument, Buffer):
            buffers[label] = argument
        elif not isinstance(argument, int):
            buffers[label] = Buffer(argument)
    return buffers


@dataclass(frozen=True)
class Residue:
    """What is still secret when a call returns."""

    registers: list[str]  # Flags count too, so this may hold r3, s0 and Z.
    stack: list[range]  # These bytes are counted from the caller's stack pointer, so their offsets are negative.
    buffers: dict[str, list[range]]  # Every buffer has an entry, which lists its secret bytes.


@dataclass
class FunctionProfile:
    """What one function has used during a call, not counting its callees."""

    calls: int = 0
    cycles: int = 0
    stack: int = 0


@dataclass(frozen=True)
class Run:
    """The outcome of a call. Where nothing records a trace or tracks taint, `trace` is 0 and `residue` is empty."""

    cycles: int
    stack: int  # The stack was this many bytes deep at most.
    trace: int  # This is a digest of the addresses of all instructions and accesses, except those that may be secret.
    profile: dict[str, FunctionProfile]
    result: int  # The returned word is read as unsigned.
    residue: Residue
    reports: Mapping[str, object] = field(default_factory=dict)  # Each observer's report is here under its name.
