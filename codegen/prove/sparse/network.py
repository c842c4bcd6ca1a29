"""Whether a network of comparators sorts.

By the 0-1 principle, it sorts all inputs if it sorts all inputs of zeros and ones (Knuth, Theorem 5.3.4Z). Those are
too many to try, but few states can be reached once some comparators have run. So this keeps the reachable states of
each group of wires that comparators have joined, and pairs the states of two groups when a comparator joins them. A
network that merges sorted halves of k wires needs (k + 1)^2 states.
"""

from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np

from codegen.prove.verdict import NotProved

_MAX_STATE_BITS = 1 << 29

_Bits = np.typing.NDArray[np.uint8]


def sorts(comparators: Iterable[tuple[int, int]], order: Sequence[int]) -> bool:
    """Return whether the wires 0, 1, ... always end ascending in the given order.

    A comparator (i, j) leaves the lesser value on wire i, and the greater on wire j.

    >>> sorts([(0, 1), (1, 2), (0, 1)], [0, 1, 2]), sorts([(0, 1), (1, 2)], [0, 1, 2])
    (True, False)
    """
    # Bit s of a wire is its value in state s of its group. The unused bits of the last byte are the state of all zeros,
    # which can always be reached.
    wires = {wire: np.packbits([0, 1]) for wire in order}
    groups = {wire: [wire] for wire in order}
    for low, high in comparators:
        if groups[low] is not groups[high]:
            joined = _join(wires, groups[low], groups[high])
            groups.update(dict.fromkeys(joined, joined))
        wires[low], wires[high] = wires[low] & wires[high], wires[low] | wires[high]
    return all(groups[low] is groups[high] and not (wires[low] & ~wires[high]).any() for low, high in pairwise(order))


def _join(wires: dict[int, _Bits], first: list[int], second: list[int]) -> list[int]:
    """Give the wires of two groups every pair of their states."""
    first_states = _distinct_states([wires[wire] for wire in first])
    second_states = _distinct_states([wires[wire] for wire in second])
    if len(first_states) * len(second_states) * (len(first) + len(second)) > _MAX_STATE_BITS:
        raise NotProved("its network has too many states to follow")
    for wire, bits in zip(first, first_states.T):
        wires[wire] = np.packbits(np.repeat(bits, len(second_states)))
    for wire, bits in zip(second, second_states.T):
        wires[wire] = np.packbits(np.tile(bits, len(first_states)))
    return first + second


def _distinct_states(wires: list[_Bits]) -> _Bits:
    """Return a row of bits for each state."""
    states = {state.tobytes() for state in np.unpackbits(np.array(wires), axis=1).T}
    return np.frombuffer(b"".join(states), np.uint8).reshape(-1, len(wires))
