"""Calling a function of an image on the RTL."""

import re
import struct
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from codegen.hardware.build import BENCH, simulator_program
from codegen.run.calls import Argument, buffers_among
from codegen.run.emulator.memory import Memory
from codegen.targets import default_chip_for
from codegen.targets.riscv.model.core import CV32E40P
from codegen.toolchain.cancel import run_program
from codegen.toolchain.compiler import Compiler
from codegen.toolchain.image import Image
from codegen.toolchain.processor import processor_of
from hqcpy import CheckFailed, RequestError

DEVICES = 0xFFFF0000  # as in bus.sv
_CALLER_CYCLES = 3  # of boot.S, between its two stores: one of them, and the jump
_BOOT_CYCLES = 64  # at most
_CAUSES = {2: "an illegal instruction", 3: "ebreak", 11: "ecall"}


class Outcome(NamedTuple):
    cycles: int
    result: int  # a0, unsigned


class Simulator:
    """A CV32E40P with memory that answers in one cycle. It checks nothing, and each call starts from a reset.

    `devices` are SystemVerilog files. The nth has the 4 KiB from 0xFFFF0000 + 4096 n on.
    """

    def __init__(self, image: Image, devices: Sequence[str | Path] = ()) -> None:
        processor = processor_of(default_chip_for(image))
        if image.architecture != CV32E40P.architecture:
            raise RequestError(f"the RTL is of an RV32 core, and the image is built for {processor.name}")
        if any(section.place.stop > DEVICES for section in image.sections):
            raise RequestError(f"the image reaches beyond {DEVICES:#x}, where the simulated devices lie")
        self._image, self._program = image, simulator_program(devices)
        boot = Image(Compiler().build({"boot.S": (BENCH / "boot.S").read_bytes()}, "trap", processor))
        (self._boot,) = (section.data for section in boot.sections)

    def call(self, name: str, arguments: Mapping[str, Argument], limit: int) -> Outcome:
        """As the emulator's, with everything at the same address.

        Raises `CheckFailed` on a trap, on an access to an empty slot, or after `limit` cycles.
        """
        if not (entry := self._image.function(name)):
            raise CheckFailed(f"there is no function {name}")
        memory, buffers = Memory(self._image), buffers_among(arguments)
        memory.place(buffers)
        registers, stacked = CV32E40P.on_entry(memory.words(arguments), memory.stack, self._image.global_pointer)
        block = struct.pack("<32I", entry.address, *(registers.get(each, 0) for each in CV32E40P.taint_locations[1:32]))
        contents = [(section.place.start, section.data) for section in self._image.sections]
        contents += [(memory.buffer_ranges[label].start, bytes(buffer.data)) for label, buffer in buffers.items()]
        contents += [(registers["sp"], stacked), (memory.exit, self._boot + block)]

        with tempfile.TemporaryDirectory(prefix="hqc-rtl-", ignore_cleanup_errors=True) as scratch:
            Path(scratch, "before.hex").write_text(_to_hex(contents), "ascii")
            options = [f"+boot={memory.exit}", f"+limit={limit + _BOOT_CYCLES}"]
            done = run_program([str(self._program), *options], None, folder=scratch)
            if done.returncode or not (line := re.search(r"^outcome: +(\w+) (\d+) (\d+)$", done.stdout, re.M)):
                said = (done.stdout + done.stderr).strip()[:300]
                raise CheckFailed(f"the simulator stops in {name}, with status {done.returncode}: {said}")
            outcome, first, second = line[1], int(line[2]), int(line[3])
            if outcome != "returned":
                raise self._failure(outcome, first, second, limit)
            words = _from_hex(Path(scratch, "after.hex").read_text("ascii"))
        for label, buffer in buffers.items():
            if isinstance(buffer.data, bytearray):
                buffer.data[:] = bytes(words[at // 4] >> 8 * (at % 4) & 255 for at in memory.buffer_ranges[label])
        return Outcome(first - _CALLER_CYCLES, second)

    def _failure(self, outcome: str, pc: int, detail: int, limit: int) -> CheckFailed:
        problem = {
            "trapped": f"traps on {_CAUSES.get(detail, f'cause {detail}')}",
            "hung": f"is still running after {limit:,} cycles; it seems to loop",
            "missed": f"follows an access at {detail:#x}, where there is no device",
        }[outcome]
        return CheckFailed(f"on the RTL, {self._image.describe(pc)} {problem}")


def _to_hex(contents: list[tuple[int, bytes]]) -> str:
    """For $readmemh. Neighbours may share a word."""
    words: dict[int, int] = {}
    for start, data in contents:
        padded = bytes(start % 4) + data + bytes(-(start + len(data)) % 4)
        for number, (word,) in enumerate(struct.iter_unpack("<I", padded), start // 4):
            words[number] = words.get(number, 0) | word
    return "".join(f"@{number:x} {word:x}\n" for number, word in words.items())


def _from_hex(text: str) -> dict[int, int]:
    words, number = {}, 0
    for item in text.split():
        if item.startswith("@"):
            number = int(item[1:], 16)
        else:
            words[number], number = int(item, 16), number + 1
    return words
