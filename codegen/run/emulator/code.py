"""The instructions of an image, in tables that compiled code can read. They are decoded as they are first reached.

An instruction may start at any halfword, so each halfword of code has a slot in the tables. A span is a run of
adjacent code, whose slots are adjacent too: if one starts at 0x8000 with slot 1, the instruction at 0x8006 has slot 4.
A slot whose `size` is 0 has not been decoded.
"""

from collections.abc import Callable
from dataclasses import astuple
from functools import lru_cache

import numpy as np

from codegen.run.calls import FunctionProfile
from codegen.run.emulator.core import Core
from codegen.run.emulator.instructions import DECODED, FLOW, Decoded, Flow
from codegen.run.emulator.jit import integer_fields
from codegen.toolchain.image import Image, Symbol, spans

SLOT_BYTES = 2
NOP_SLOT = 0
"""This slot holds a NOP, and stands for every address outside the code."""

SPAN = integer_fields("start", "end", "slot")
TALLY = integer_fields("runs", "cycles", "pushed")
"""A call counts for each slot how often it ran, the cycles that it took, and the most stack that it claimed at once."""

_MAX_INSTRUCTION_BYTES = 4
_MAX_IT_BLOCK_BYTES = 2 + 4 * _MAX_INSTRUCTION_BYTES  # An IT takes two bytes, and governs up to four instructions.


@lru_cache(maxsize=1 << 16)
def _decode_to_rows(decode: Callable[[bytes], tuple[Decoded, Flow]], code: bytes) -> tuple[tuple[int, ...], ...]:
    """Return an instruction's row for each of the two tables. Decoding is slow, and most encodings recur."""
    return tuple(tuple(vars(record).values()) for record in decode(code))


class DecodedCode:
    """The tables `spans`, `decoded` and `flows` of one image."""

    def __init__(self, image: Image, core: Core) -> None:
        self._image = image
        self._core = core
        sections = [section for section in image.sections if section.is_code]
        self._first_slots: dict[range, int] = {}
        slot_count = NOP_SLOT + 1
        for span in spans((section.place for section in sections), _MAX_INSTRUCTION_BYTES):
            self._first_slots[span] = slot_count
            slot_count += len(span) // SLOT_BYTES
        slot_count += _MAX_IT_BLOCK_BYTES  # With this padding, reading on from the last instruction stays in bounds.

        self.spans = np.array([(span.start, span.stop, slot) for span, slot in self._first_slots.items()], SPAN)
        self.decoded = np.zeros(slot_count, DECODED)
        self.decoded[NOP_SLOT] = astuple(Decoded())
        self.flows = np.zeros(slot_count, FLOW)
        self._bytes = bytearray(SLOT_BYTES * slot_count)
        for section in sections:
            start = SLOT_BYTES * self._slot(section.place.start) + section.place.start % SLOT_BYTES
            self._bytes[start : start + len(section.data)] = section.data

    def decode_from(self, pc: int) -> None:
        """Decode from an address up to the next jump, or up to code that is already decoded."""
        while (slot := self._slot(pc)) != NOP_SLOT:
            instruction = self.decoded[slot]  # This is a view, so it shows the row that is stored below.
            if instruction["size"]:
                return
            self.decoded[slot], self.flows[slot] = _decode_to_rows(self._core.decode, self._encoding(slot))
            if instruction["jumps"]:
                return
            pc += int(instruction["size"])

    def text(self, pc: int, last_it: int) -> str:
        """Return an instruction as assembly, with its condition if the IT at `last_it` governs it."""
        start = last_it if 0 < pc - last_it < _MAX_IT_BLOCK_BYTES else pc
        for instruction in self._core.disassemble(self._read(self._slot(start), _MAX_IT_BLOCK_BYTES), start):
            if instruction.address == pc:
                return f"{instruction.mnemonic} {instruction.op_str}".strip()
        return f".inst 0x{self._encoding(self._slot(pc))[::-1].hex()}"

    def largest_loop(self) -> int:
        """Return the size in bytes of the largest loop in the code that has run."""
        return max((self._largest_loop_in(function) for function in self._image.functions), default=0)

    def profile(self, tally: np.typing.NDArray[np.void]) -> dict[str, FunctionProfile]:
        """Sum a call's tally by function, with the most cycles first. A function ends where the next one starts."""
        profile: dict[str, FunctionProfile] = {}
        starts = [self._slot(function.address) for function in self._image.functions]
        for function, start, end in zip(self._image.functions, starts, [*starts[1:], len(tally)]):
            rows = tally[start:end]
            if cycles := int(rows["cycles"].sum()):
                entry = profile.setdefault(function.name, FunctionProfile())
                entry.calls += int(rows["runs"][0])
                entry.cycles += cycles
                entry.stack += int(rows["pushed"].sum())
        return dict(sorted(profile.items(), key=lambda item: -item[1].cycles))

    def _largest_loop_in(self, function: Symbol) -> int:
        """A function with no loop and no call counts whole, as the body of its caller's loop."""
        rows = self.decoded[self._slot(function.address) :][: function.size // SLOT_BYTES]
        has_run = rows["size"].any()
        if has_run and not rows["calls"].any() and not rows["back"].any():
            return function.size
        ends = SLOT_BYTES * np.arange(len(rows)) + rows["size"]
        stays_inside = rows["back"] <= ends  # A branch that goes further back leaves the function, and is no loop.
        return int(rows["back"][stays_inside].max(initial=0))

    def _encoding(self, slot: int) -> bytes:
        first_halfword = int.from_bytes(self._read(slot, SLOT_BYTES), "little")
        return self._read(slot, self._core.instruction_size(first_halfword))

    def _read(self, slot: int, length: int) -> bytes:
        start = SLOT_BYTES * slot
        return bytes(self._bytes[start : start + length])

    def _slot(self, address: int) -> int:
        for span, first_slot in self._first_slots.items():
            if address in span:
                return first_slot + (address - span.start) // SLOT_BYTES
        return NOP_SLOT
