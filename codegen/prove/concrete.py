"""Running a function on known inputs, in Unicorn and with no observer, for proofs that end in many tests.

This is several times faster than the emulator, but it has no limit on instructions and no guard on memory. So it is
only for code that an abstract run has shown to end, and to stay within its buffers.
"""

from collections.abc import Mapping

import unicorn

from codegen.prove.verdict import Binary, NotProved
from codegen.run.calls import Buffer
from codegen.run.emulator.memory import Memory
from codegen.toolchain.cancel import checkpoint

_ALIGNMENT = 8
_DATA_RIGHTS = unicorn.UC_PROT_READ | unicorn.UC_PROT_WRITE  # Unicorn checks every store to executable memory.


class ConcreteCall:
    """A function whose arguments are buffers of the given sizes. They start as zeros, and last from call to call."""

    def __init__(self, binary: Binary, name: str, sizes: Mapping[str, int]) -> None:
        self._binary = binary
        self._entry = self._pc = binary.address_of(name)
        self._memory = Memory(binary.image)
        self._memory.place({label: Buffer(bytes(size), alignment=_ALIGNMENT) for label, size in sizes.items()})
        self._uc = binary.core.make_unicorn()
        for area in self._memory.areas:
            self._uc.mem_map(
                area.start, len(area), unicorn.UC_PROT_ALL if self._memory.holds_code(area) else _DATA_RIGHTS
            )
        for section in binary.image.sections:
            self._uc.mem_write(section.place.start, section.data)

    def write(self, label: str, data: bytes, offset: int = 0) -> None:
        self._uc.mem_write(self._memory.buffer_ranges[label].start + offset, data)

    def read(self, label: str) -> bytes:
        addresses = self._memory.buffer_ranges[label]
        return bytes(self._uc.mem_read(addresses.start, len(addresses)))

    def begin(self) -> None:
        """Set the registers as a caller would."""
        core = self._binary.core
        pointers = [addresses.start for addresses in self._memory.buffer_ranges.values()]
        registers, _ = core.on_entry(pointers, self._memory.stack, self._binary.image.global_pointer)
        registers[core.link] = self._memory.exit | core.code_pointer_bits
        for name, value in registers.items():
            self._uc.reg_write(core.registers[name], value)
        if core.status:
            self._uc.reg_write(*core.status)
        self._pc = self._entry

    def run(self, until: int | None = None) -> None:
        """Go on until the function returns, or until it first reaches an address."""
        checkpoint()
        core = self._binary.core
        stop = self._memory.exit
        if until is not None:
            stop = until
            self._uc.ctl_remove_cache(stop, stop + 1)  # Unicorn would not stop in code that it has translated before.
        try:
            self._uc.emu_start(self._pc | core.code_pointer_bits, stop)
        except unicorn.UcError as error:
            raise NotProved(f"Unicorn does not follow the abstract run: {error}") from None
        self._pc = self._uc.reg_read(core.registers["pc"])
        if self._pc != stop:
            raise NotProved(
                f"Unicorn does not follow the abstract run: it stops at {self._binary.image.describe(self._pc)}"
            )
