"""A whole firmware image, which starts from reset and reports through a serial line."""

import io
from collections.abc import Callable
from dataclasses import dataclass

from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile

from codegen.run.platforms import Platform

ENTRY = "reset"
POLL_SECONDS = 0.02

Read = Callable[[], bytes | None]
"""It waits a moment and returns what has arrived on the serial line, or None once nothing more can."""


@dataclass(frozen=True)
class Firmware:
    platform: Platform
    elf: bytes

    @property
    def binary(self) -> bytes:
        """The contents of flash, from its start."""
        contents = bytearray()
        for section in ELFFile(io.BytesIO(self.elf)).iter_sections("SHT_PROGBITS"):
            if section["sh_flags"] & SH_FLAGS.SHF_ALLOC:
                gap = section["sh_addr"] - self.platform.flash.start - len(contents)
                contents += bytes(gap) + section.data()
        return bytes(contents)
