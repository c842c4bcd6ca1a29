"""Fixed-weight samplers: each draws `weight` distinct positions below n from an XOF."""

import struct
from collections.abc import Callable, Iterator
from typing import Literal

from hqcpy.xof import XOF

Sampler = Callable[[XOF, int, int], list[int]]


def by_remainder(xof: XOF, n: int, weight: int) -> list[int]:
    """Sample as round 4 does: position i is i + (R mod (n - i)), for a random word R."""
    return _repair([i + r % (n - i) for i, r in enumerate(_words(xof, weight))])


def by_scaling(xof: XOF, n: int, weight: int) -> list[int]:
    """Sample as encryption does in v5: position i is i + floor(R (n - i) / 2^32), for a random word R."""
    return _repair([i + (r * (n - i) >> 32) for i, r in enumerate(_words(xof, weight))])


def by_rejection_big_endian(xof: XOF, n: int, weight: int) -> list[int]:
    """Sample a key as v5.0 does: candidates come in blocks, and the rest of the last block is lost."""
    return _reject(_candidates(xof, weight, "big"), n, weight)


def by_rejection_little_endian(xof: XOF, n: int, weight: int) -> list[int]:
    """Sample a key as the revisions after v5.0 do: candidates are read one by one."""
    return _reject(_candidates(xof, 1, "little"), n, weight)


def _words(xof: XOF, count: int) -> tuple[int, ...]:
    return struct.unpack(f"<{count}I", xof.read(4 * count))


def _repair(positions: list[int]) -> list[int]:
    """Make the positions distinct. One that recurs later becomes its own index, which is below all later ones."""
    later: set[int] = set()
    for i in reversed(range(len(positions))):
        if positions[i] in later:
            positions[i] = i
        later.add(positions[i])
    return positions


def _candidates(xof: XOF, per_block: int, order: Literal["big", "little"]) -> Iterator[int]:
    while True:
        block = xof.read(3 * per_block)
        for i in range(0, len(block), 3):
            yield int.from_bytes(block[i : i + 3], order)


def _reject(candidates: Iterator[int], n: int, weight: int) -> list[int]:
    threshold = (1 << 24) // n * n
    positions: dict[int, None] = {}  # The keys serve as a set that keeps its order.
    while len(positions) < weight:
        candidate = next(candidates)
        if candidate < threshold:
            positions[candidate % n] = None
    return list(positions)
