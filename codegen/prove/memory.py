"""The memory of a proof: buffers of abstract words, which are reached only through pointers.

A pointer is a buffer and a known offset. The address of the buffer stays unknown, so a proof holds wherever the caller
puts its buffers, as long as they are aligned and do not overlap.
"""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from explorer.model.problem import WORD_BYTES, WORD_MASK


@dataclass(eq=False)
class Region:
    """A buffer. Each of its words is an int, a `Pointer` or a value of the domain."""

    name: str
    words: list[Any] = field(repr=False)
    writable: bool = True
    alignment: int = WORD_BYTES

    @property
    def size(self) -> int:
        """Its length in bytes."""
        return WORD_BYTES * len(self.words)

    @property
    def start(self) -> "Pointer":
        return Pointer(self, 0)


class Pointer(NamedTuple):
    region: Region
    offset: int  # It counts bytes, modulo 2^32.

    @property
    def is_within(self) -> bool:
        """Whether it points into its buffer or just past it. As in C, it then is not null and has not wrapped."""
        return self.offset <= self.region.size


def on_pointers(name: str, *operands: Any) -> Pointer | int | None:
    """Return the result of an operation on a pointer, or None if that depends on where its buffer lies."""
    match name, operands:
        case "add", (Pointer(region, offset), int(step)) | (int(step), Pointer(region, offset)):
            return Pointer(region, offset + step & WORD_MASK)
        case "sub", (Pointer(region, offset), int(step)):
            return Pointer(region, offset - step & WORD_MASK)
        case "and_", (Pointer(region, offset), int(mask)) | (int(mask), Pointer(region, offset)):
            if mask < region.alignment:
                return offset & mask
            if mask ^ WORD_MASK < region.alignment:
                return Pointer(region, offset & mask)
        case "or_", (Pointer(region, offset), int(bits)) | (int(bits), Pointer(region, offset)):
            if bits < region.alignment:
                return Pointer(region, offset | bits)
        case "shl", (Pointer(region, offset), int(amount)) if WORD_MASK >> amount < region.alignment:
            return offset << amount & WORD_MASK
        case "equal", (Pointer() as pointer, int(0)) | (int(0), Pointer() as pointer) if pointer.is_within:
            return 0
        case _, (Pointer() as x, Pointer() as y) if x.region is y.region:
            return _on_one_buffer(name, x, y)
    return None


def _on_one_buffer(name: str, x: Pointer, y: Pointer) -> int | None:
    if name == "sub":
        return x.offset - y.offset & WORD_MASK
    if name == "equal":
        return int(x.offset == y.offset)
    if name == "below" and x.is_within and y.is_within:
        return int(x.offset < y.offset)
    return None
