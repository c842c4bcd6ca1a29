"""The instructions of an image, decoded as they are reached, in tables with a slot for each halfword."""

from collections.abc import Callable
from dataclasses import astuple
from functools import lru_cache
from itertools import accumulate

import numpy as np

from codegen.run.calls import FunctionProfile
from codegen.run.emulator.core import Core
from codegen.run.emulator.instructions import DECODED, FLOW, Decoded, Flow
from codegen.toolchain.image import Image, spans

SPAN = np.dtype([(name, np.int64) for name in ("start", "end", "slot")])
TALLY = np.dtype([(name, np.int64) for name in ("runs", "cycles", "pushed")])
NOP_SLOT = 0

_IT_BYTES = 18  # of the longest IT block


@lru_cache(maxsize=1 << 16)
def _rows(decode: Callable[[bytes], tuple[Decoded, Flow]], code: bytes) -> tuple[tuple[int, ...], ...]:
    return tuple(tuple(vars(record).values()) for record in decode(code))


class DecodedCode:
    def __init__(self, image: Image, core: Core) -> None:
        self._image, self._core = image, core
        sections = [section for section in image.sections if section.is_code]
        self._spans = spans((section.place for section in sections), 4)
        *self._slots, count = accumulate((len(span) // 2 for span in self._spans), initial=NOP_SLOT + 1)
        self.spans = np.array([(span.start, span.stop, slot) for span, slot in zip(self._spans, self._slots)], SPAN)
        self.decoded, self.flows = np.zeros(count + _IT_BYTES, DECODED), np.zeros(count + _IT_BYTES, FLOW)
        self.decoded[NOP_SLOT] = astuple(Decoded())
        self._bytes = bytearray(2 * len(self.decoded))
        for section in sections:
            at = 2 * self._slot(section.place.start) + section.place.start % 2
            self._bytes[at : at + len(section.data)] = section.data

    def decode_from(self, pc: int) -> None:
        """Up to the next jump."""
        while (slot := self._slot(pc)) and not (entry := self.decoded[slot])["size"]:
            self.decoded[slot], self.flows[slot] = _rows(self._core.decode, self._instruction(slot))
            if entry["jumps"]:
                break
            pc += int(entry["size"])

    def text(self, pc: int, last_it: int) -> str:
        """The instruction as assembly, with its condition if the IT at `last_it` governs it."""
        start = last_it if 0 < pc - last_it < _IT_BYTES else pc
        for instruction in self._core.disassemble(bytes(self._bytes[2 * self._slot(start) :][:_IT_BYTES]), start):
            if instruction.address == pc:
                return f"{instruction.mnemonic} {instruction.op_str}".strip()
        code = self._instruction(self._slot(pc))
        return f".inst 0x{code[::-1].hex()}"

    def largest_loop(self) -> int:
        """In bytes, of the code that has run. A function with no loop and no call counts as its caller's loop."""
        largest = 0
        for function in self._image.functions:
            own = self.decoded[self._slot(function.address) :][: function.size // 2]
            loops = own["back"][own["back"] <= 2 * np.arange(len(own)) + own["size"]]  # others leave the function
            straight = own["size"].any() and not own["calls"].any() and not own["back"].any()
            largest = max(largest, function.size if straight else int(loops.max(initial=0)))
        return largest

    def profile(self, tally: np.typing.NDArray[np.void]) -> dict[str, FunctionProfile]:
        profile: dict[str, FunctionProfile] = {}
        starts = [self._slot(function.address) for function in self._image.functions]
        for function, start, end in zip(self._image.functions, starts, [*starts[1:], len(tally)]):
            own = tally[start:end]
            if cycles := int(own["cycles"].sum()):
                entry = profile.setdefault(function.name, FunctionProfile())
                entry.calls += int(own["runs"][0])
                entry.cycles += cycles
                entry.stack += int(own["pushed"].sum())
        return dict(sorted(profile.items(), key=lambda item: -item[1].cycles))

    def _instruction(self, slot: int) -> bytes:
        size = self._core.instruction_size(int.from_bytes(self._bytes[2 * slot : 2 * slot + 2], "little"))
        return bytes(self._bytes[2 * slot : 2 * slot + size])

    def _slot(self, address: int) -> int:
        for span, slot in zip(self._spans, self._slots):
            if address in span:
                return slot + (address - span.start) // 2
        return NOP_SLOT
