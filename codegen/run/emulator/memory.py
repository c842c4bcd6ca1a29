"""A machine's address space: the image where it was linked, and a stack and arguments where there is room."""

from collections.abc import Mapping

import numpy as np

from codegen.run.calls import Argument, Buffer
from codegen.toolchain.image import Image, spans
from hqcpy import RequestError

_FIELDS = "start end writable secret_addresses shadow all_secret"
REGION = np.dtype([(name, np.int64) for name in _FIELDS.split()])
"""Memory that a call may use. `shadow` is the address of an array with a 1 for each of its secret bytes."""
STACK_REGION = 0

_PAGE = 1 << 12
_MOST_AREAS = 256  # Unicorn's table of mappings is of fixed size
_GAP = 1 << 12  # between arguments, so that an overrun does not land in a neighbour


class Memory:
    """It says where things lie. The machine puts them there."""

    def __init__(self, image: Image) -> None:
        self._sections = image.sections
        self.areas = spans((section.place for section in image.sections), _PAGE)
        if (areas := len(self.areas)) > _MOST_AREAS:
            raise RequestError(f"the image lies in {areas} separate areas of memory, and the limit is {_MOST_AREAS}")
        self.stack = self._claim(0x20040000, 384 << 10)  # SRAM3 of the STM32L4R5
        self._arguments = self._claim(0x30000000, 64 << 20)
        self.exit = self._claim(0x1FFF0000, _PAGE).start  # a page of the caller's code
        self.places: dict[str, range] = {}  # of the buffers of the present call
        self.regions = np.zeros(0, REGION)
        self._shadows: list[np.typing.NDArray[np.uint8]] = []

    def place(self, buffers: Mapping[str, Buffer]) -> None:
        """Lay out the regions of a call: the stack, the buffers, and the image's sections."""
        self.places, free = {}, self._arguments.start + _GAP
        for label, buffer in buffers.items():
            self.places[label] = place = range(free + buffer.alignment, free + buffer.alignment + len(buffer.data))
            free = (place.stop + 2 * _GAP) & -_GAP
        regions = [(self.stack, True, False)]
        regions += [(self.places[k], isinstance(b.data, bytearray), b.secret_addresses) for k, b in buffers.items()]
        regions += [(section.place, section.writable, False) for section in self._sections]
        self._shadows = [np.zeros(len(place), np.uint8) for place, _, _ in regions]
        for (label, buffer), shadow in zip(buffers.items(), self._shadows[1:]):
            for part in buffer.secret:
                if part.step != 1 or not 0 <= part.start <= part.stop <= len(shadow):
                    raise ValueError(f"the secret {part} is no stretch of the {len(shadow)} bytes of {label}")
                shadow[part.start : part.stop] = 1
        rows = [
            (place.start, place.stop, *rights, shadow.ctypes.data, False)
            for (place, *rights), shadow in zip(regions, self._shadows)
        ]
        self.regions = np.array(rows, REGION)

    def words(self, arguments: Mapping[str, Argument]) -> list[int]:
        """What is passed for each, once the buffers are placed."""
        return [each if isinstance(each, int) else self.places[label].start for label, each in arguments.items()]

    def holds_code(self, area: range) -> bool:
        return self.exit in area or any(section.is_code and section.place.start in area for section in self._sections)

    def secrets_on_stack(self, sp: int) -> list[range]:
        return _ranges_of_ones(self._shadows[STACK_REGION], self.stack.start - sp)

    def secrets_in_buffers(self) -> dict[str, list[range]]:
        return {label: _ranges_of_ones(shadow, 0) for label, shadow in zip(self.places, self._shadows[1:])}

    def describe(self, address: int) -> str:
        for label, place in self.places.items():
            if place.start - _GAP <= address < place.stop + _GAP:
                return f"at byte {address - place.start} of {label}, which has {len(place)}"
        return f"at {address:#x}"

    def _claim(self, start: int, size: int) -> range:
        """The first room from `start` on that touches nothing else."""
        for taken in sorted(self.areas, key=lambda taken: taken.start):
            if taken.start - size - _GAP < start < taken.stop + _GAP:
                start = taken.stop + _GAP
        if start + size > 1 << 32:
            raise RequestError("the image leaves no room for a stack and arguments")
        self.areas.append(range(start, start + size))
        return self.areas[-1]


def _ranges_of_ones(shadow: np.typing.NDArray[np.uint8], origin: int) -> list[range]:
    edges = (np.flatnonzero(np.diff(shadow.view(bool), prepend=False, append=False)) + origin).tolist()
    return [range(start, stop) for start, stop in zip(edges[::2], edges[1::2])]
