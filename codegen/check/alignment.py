"""The alignments at which a function's byte buffers are tried, since code may take another way for each.

A placement gives each buffer its distance from an aligned address, in the order of the arguments. Trying every
combination would take too long, so each buffer meets each distance once, while its neighbours have other distances:

>>> placements(word_bytes=4, thorough=True)
[(1, 2, 3, 1), (0, 0, 0, 0), (0, 1, 2, 3), (1, 2, 3, 0), (2, 3, 0, 1), (3, 0, 1, 2)]
"""

from collections.abc import Mapping
from dataclasses import replace

from codegen.run.calls import Buffer

Placement = tuple[int, ...]

_MAX_BUFFERS = 4  # No function takes more byte buffers than this.
_WIDEST_VECTOR_BYTES = 64
_WIDEST_WORD_BYTES = 8

MISALIGNED: Placement = (1, 2, 3, 1)
ALIGNED: Placement = (0,) * _MAX_BUFFERS


def placements(*, word_bytes: int, thorough: bool) -> list[Placement]:
    """Return the placements for a machine whose words have this size. A check that is not `thorough` tries one."""
    if not thorough:
        return [MISALIGNED]
    rotations = [tuple((first + index) % word_bytes for index in range(_MAX_BUFFERS)) for first in range(word_bytes)]
    return [MISALIGNED, ALIGNED, *rotations]


def placed(buffers: Mapping[str, Buffer], placement: Placement) -> dict[str, Buffer]:
    """Return the buffers at their distances. One at distance 0 is aligned for the widest vectors too."""
    moved = {}
    for (label, buffer), distance in zip(buffers.items(), placement[: len(buffers)], strict=True):
        alignment = _WIDEST_WORD_BYTES if distance else _WIDEST_VECTOR_BYTES
        moved[label] = replace(buffer, alignment=alignment, misalignment=distance)
    return moved
