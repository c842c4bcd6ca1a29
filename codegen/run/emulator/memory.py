"""The layout of the emulated address space: the image where it was linked, and a stack and arguments where they fit."""

from collections.abc import Mapping

import numpy as np

from codegen.run.calls import Argument, Buffer
from codegen.run.emulator.jit import integer_fields
from codegen.toolchain.image import Image, spans
from hqcpy import RequestError

WORD_BYTES = 4
PAGE_BYTES = 1 << 12
ADDRESS_MASK = 0xFFFFFFFF

REGION = integer_fields("number", "start", "end", "writable", "secret_addresses")
"""A region is memory that a call may use. The stack comes first, then the buffers, the sections and the devices."""
STACK_REGION = 0
FIRST_BUFFER_REGION = 1

_MAX_AREAS = 256  # Unicorn's table of mappings has a fixed size.
_GAP_BYTES = 1 << 12  # A gap lies between any two arguments, so that an overrun does not land in a neighbour.

# These three move up if the image is in their way.
_STACK = range(0x20040000, 0x200A0000)  # This is SRAM3 of the STM32L4R5.
_ARGUMENTS = range(0x30000000, 0x34000000)
_CALLER = range(0x1FFF0000, 0x1FFF0000 + PAGE_BYTES)  # The called function returns to this page.


class Memory:
    """It says where everything lies, and holds no contents. The emulator and the RTL simulator share this layout."""

    def __init__(self, image: Image) -> None:
        self._sections = image.sections
        self.areas = spans((section.place for section in image.sections), PAGE_BYTES)  # These must be mapped.
        if (areas := len(self.areas)) > _MAX_AREAS:
            raise RequestError(f"the image lies in {areas} separate areas of memory, and the limit is {_MAX_AREAS}")
        self.stack = self._claim(_STACK)
        self._arguments = self._claim(_ARGUMENTS)
        self.exit = self._claim(_CALLER).start
        self.random_source = self.exit + PAGE_BYTES // 2  # No code lies here, so the emulator stops at a call of it.
        self._device_pages: list[range] = []
        self.buffer_ranges: dict[str, range] = {}
        self.regions = np.zeros(0, REGION)

    def add_device_page(self, address: int) -> None:
        """Let calls read and write the page at an address. It may lie within the image."""
        if address % PAGE_BYTES or not 0 <= address <= ADDRESS_MASK:
            raise ValueError(f"no page starts at {address:#x}")
        if address == self.exit or any(address in used for used in (self.stack, self._arguments, *self._device_pages)):
            raise ValueError(f"the page at {address:#x} is in use")
        self._device_pages.append(range(address, address + PAGE_BYTES))

    def place(self, buffers: Mapping[str, Buffer]) -> None:
        """Give an address to each buffer of a call, and list the regions that the call may use."""
        self.buffer_ranges = {}
        regions = [(self.stack, True, False)]
        free = self._arguments.start + _GAP_BYTES
        for label, buffer in buffers.items():
            _check_secret_ranges(label, buffer)
            start = free + buffer.alignment + buffer.misalignment
            addresses = range(start, start + len(buffer.data))
            self.buffer_ranges[label] = addresses
            regions.append((addresses, isinstance(buffer.data, bytearray), buffer.secret_addresses))
            free = (addresses.stop + 2 * _GAP_BYTES) & -_GAP_BYTES
        regions += [(section.place, section.writable, False) for section in self._sections]
        regions += [(page, True, False) for page in self._device_pages]
        rows = [
            (number, addresses.start, addresses.stop, writable, secret_addresses)
            for number, (addresses, writable, secret_addresses) in enumerate(regions)
        ]
        self.regions = np.array(rows, REGION)

    def words(self, arguments: Mapping[str, Argument]) -> list[int]:
        """Return the word that is passed for each argument, once the buffers are placed."""
        return [
            argument if isinstance(argument, int) else self.buffer_ranges[label].start
            for label, argument in arguments.items()
        ]

    def region_of(self, addresses: range) -> int | None:
        """Return the number of the region that holds all these addresses, or None if there is none."""
        for region in self.regions:
            if region["start"] <= addresses.start and addresses.stop <= region["end"]:
                return int(region["number"])
        return None

    def holds_code(self, area: range) -> bool:
        return self.exit in area or any(section.is_code and section.place.start in area for section in self._sections)

    def describe(self, address: int) -> str:
        """Return a phrase that says where an address lies, by the buffer that it is in or near if there is one."""
        for label, addresses in self.buffer_ranges.items():
            if addresses.start - _GAP_BYTES <= address < addresses.stop + _GAP_BYTES:
                return f"at byte {address - addresses.start} of {label}, which has {len(addresses)}"
        return f"at {address:#x}"

    def _claim(self, preferred: range) -> range:
        """Add an area of the preferred size, at the first address from the preferred one on that touches no other."""
        start = preferred.start
        size = len(preferred)
        for taken in sorted(self.areas, key=lambda area: area.start):
            if taken.start - size - _GAP_BYTES < start < taken.stop + _GAP_BYTES:
                start = taken.stop + _GAP_BYTES
        if start + size - 1 > ADDRESS_MASK:
            raise RequestError("the image leaves no room for a stack and arguments")
        self.areas.append(range(start, start + size))
        return self.areas[-1]


def _check_secret_ranges(label: str, buffer: Buffer) -> None:
    for part in buffer.secret:
        if part.step != 1 or not 0 <= part.start <= part.stop <= len(buffer.data):
            raise ValueError(f"the secret {part} is no range within the {len(buffer.data)} bytes of {label}")
