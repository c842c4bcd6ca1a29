"""What a core tells the machine about itself. Its timing is compiled into the hook."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from codegen.run.emulator.instructions import Decoded, Flow


@dataclass(frozen=True)
class Core:
    emulator: Callable[[], Any]  # a Unicorn with no memory
    registers: Mapping[str, int]  # Unicorn's number of each, in the order of the core's own numbers; with sp and pc
    places: Sequence[str]  # all that can hold a secret, beginning with those registers
    pipeline: np.typing.NDArray[np.void]  # its state on entry

    size: Callable[[int], int]  # of an instruction, from its first halfword
    decode: Callable[[bytes], tuple[Decoded, Flow]]
    disassemble: Callable[[bytes, int], Iterator[Any]]  # Capstone's instructions, up to the first bytes that are none

    arguments: Sequence[str]  # the registers that take them; the first takes the result too
    link: str
    preserved: Sequence[str]  # by a callee, besides sp
    stack_alignment: int
    code_mark: int = 0  # set in every pointer to code
    status: tuple[int, int] | None = None  # Unicorn's number of a status register, and its value on entry

    def on_entry(self, words: Sequence[int], stack: range, global_pointer: int | None) -> tuple[dict[str, int], bytes]:
        """The registers that a caller sets, with marks in those to be preserved, and the bytes from sp up."""
        words = [word & 0xFFFFFFFF for word in words]
        stacked = np.array(words[len(self.arguments) :], "<u4").tobytes()
        registers = {name: 0xC0DE0000 + n for n, name in enumerate(self.preserved)} | dict(zip(self.arguments, words))
        if global_pointer is not None and "gp" in registers:
            registers["gp"] = global_pointer
        return registers | {"sp": (stack.stop - len(stacked)) & -self.stack_alignment}, stacked

    def bits(self, *places: str) -> int:
        return sum(1 << self.places.index(place) for place in places)
