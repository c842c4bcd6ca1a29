"""The beam search for one walk, compiled by numba.

A state is the rows that are still wanted, in the coordinates of what the registers hold. The step x[i] ^= x[j]
flips bit j of every row with bit i, and a row is done when one bit is left.
"""

from typing import Any, cast

import numba
import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.int64]


def _search(rows: Array, costs: NDArray[np.float64], salts: Array, width: int, beam: int) -> Array:
    """The steps as i * width + j, or a lone -1. `costs` has the promise of every possible row: lower is better."""
    longest, moves = len(rows) * width, width * width
    states, trail = rows.reshape(1, -1).copy(), np.zeros((longest, beam), np.int64)
    for depth in range(longest):
        scores = np.full(len(states) * moves, np.inf)
        for s in range(len(states)):
            total, change = 0.0, np.zeros((width, width))
            for row in states[s]:
                total += costs[row]
                for i in range(width):
                    if row >> i & 1:
                        for j in range(width):
                            change[i, j] += costs[row ^ 1 << j] - costs[row]
            for i in range(width):
                for j in range(width):
                    if i != j:
                        scores[s * moves + i * width + j] = total + change[i, j]
        successors, kept, seen = np.zeros((beam, len(rows)), np.int64), 0, {-1}
        for choice in np.argsort(scores, kind="mergesort"):
            if kept == beam or scores[choice] == np.inf:
                break
            i, j, digest = choice % moves // width, choice % width, 0
            for r, row in enumerate(states[choice // moves]):
                moved = row ^ (row >> i & 1) << j
                successors[kept, r] = moved if moved & (moved - 1) else 0
                digest ^= successors[kept, r] * salts[r] >> 8
            if digest not in seen:
                seen.add(digest)
                trail[depth, kept] = choice
                if not successors[kept].any():
                    steps = np.zeros(depth + 1, np.int64)
                    for back in range(depth, -1, -1):
                        kept, steps[back] = divmod(trail[back, kept], moves)
                    return steps
                kept += 1
        states = successors[:kept]
    return np.full(1, -1, np.int64)


search = cast(Any, numba.njit(cache=True, nogil=True)(_search))
