"""The beam search for the steps of one walk, compiled by numba.

A state lists the rows that are still wanted, each as the set of registers whose present contents sum to it. The step
x[i] ^= x[j] flips bit j of every row that has bit i. A row is done when one bit is left, since that register then
holds it, and from then on it is zero in the state.

For example, the row 0b111 wants x[0] ^ x[1] ^ x[2]. The step x[0] ^= x[1] turns it into 0b101, and the step
x[0] ^= x[2] into 0b001.
"""

from typing import TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

from explorer.platform.cache import numba_cache

Array = NDArray[np.int64]
Costs = NDArray[np.float64]

_Function = TypeVar("_Function")


def _compiled(function: _Function) -> _Function:
    with numba_cache():
        return cast(_Function, numba.njit(cache=True, nogil=True)(function))


@_compiled
def search(rows: Array, costs: Costs, salts: Array, width: int, beam: int) -> Array:
    """Return steps that finish all rows, each as i * width + j. If the search gets stuck, return a single -1.

    At each depth, the search keeps the `beam` states whose rows have the lowest total in `costs`, which is indexed by
    the row. `salts` has a pseudorandom factor for each row, for the hash that recognises equal states.
    """
    max_depth = len(rows) * width
    step_count = width * width
    states = rows.reshape(1, -1).copy()
    # Each state that is kept came from a candidate, whose number is its parent state * step_count + its step.
    origins = np.zeros((max_depth, beam), np.int64)
    for depth in range(max_depth):
        scores = _scores(states, costs, width)
        successors = np.zeros((beam, len(rows)), np.int64)
        kept = 0
        seen = {-1}  # No hash is negative. Numba needs a first element to infer the type of a set.
        for candidate in np.argsort(scores, kind="mergesort"):
            if kept == beam or scores[candidate] == np.inf:
                break
            parent, step = divmod(candidate, step_count)
            i, j = divmod(step, width)
            digest = 0
            for r, row in enumerate(states[parent]):
                moved = row ^ (((row >> i) & 1) << j)
                has_several_bits = moved & (moved - 1)
                successors[kept, r] = moved if has_several_bits else 0
                digest ^= (successors[kept, r] * salts[r]) >> 8
            if digest not in seen:
                seen.add(digest)
                origins[depth, kept] = candidate
                if not successors[kept].any():
                    return _steps_to(origins, depth, kept, step_count)
                kept += 1
        states = successors[:kept]
    return np.full(1, -1, np.int64)


@_compiled
def _scores(states: Array, costs: Costs, width: int) -> Costs:
    """Return the total cost of the rows after each step from each state. A step with i = j costs infinity."""
    scores = np.full(len(states) * width * width, np.inf)
    for s in range(len(states)):
        total = 0.0
        change = np.zeros((width, width))
        for row in states[s]:
            total += costs[row]
            for i in range(width):
                if (row >> i) & 1:
                    for j in range(width):
                        change[i, j] += costs[row ^ (1 << j)] - costs[row]
        for i in range(width):
            for j in range(width):
                if i != j:
                    scores[(s * width + i) * width + j] = total + change[i, j]
    return scores


@_compiled
def _steps_to(origins: Array, depth: int, state: int, step_count: int) -> Array:
    """Return the steps that led to a state at the given depth, by following its parents back."""
    steps = np.zeros(depth + 1, np.int64)
    for earlier in range(depth, -1, -1):
        state, steps[earlier] = divmod(origins[earlier, state], step_count)
    return steps
