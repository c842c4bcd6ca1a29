"""The inner loops of the simulator, compiled by numba. Importing this module imports numba.

Decryption sees the codeword plus the error x r2 + y r1 + e, whatever h is, so a trial needs no dense product. The code
is linear, so the error alone is decoded, as if the zero codeword had been sent. Each block is decoded by a Hadamard
transform. Entry a of the block's spectrum is the score of codeword a: the bits that agree with it, less those that do
not. Its complement has the opposite score. So a block is right if entry 0 exceeds the size of every other entry.

Indices are unsigned where it matters, which spares numba its test for negative ones.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

from explorer.platform.cache import numba_cache

F = TypeVar("F", bound=Callable[..., Any])
Bytes = NDArray[np.uint8]
Spectra = NDArray[np.int16]
Words = NDArray[np.uint32]

_RM_BITS = 128  # A Reed-Muller codeword has so many bits, and a block holds several copies of it.
_LANES = 16  # Blocks are decoded side by side in vectors, so their number is padded to a multiple of this.


def _compiled(function: F) -> F:
    with numba_cache():
        return cast(F, numba.njit(function, cache=True, nogil=True, error_model="numpy"))


@_compiled
def sample(words: Words, n: int, w: int, wr: int) -> None:
    """Turn each row of random words into the positions of x, y, r1, r2 and e, as `samplers.by_scaling` does."""
    taken = np.zeros(n, np.uint8)
    for trial in range(len(words)):
        start = 0
        for weight in (w, w, wr, wr, wr):
            positions = words[trial, start : start + weight]
            for i in range(weight):
                positions[i] = i + (np.int64(positions[i]) * (n - i) >> 32)
            # A position that repeats a later one is replaced with its own index, which no later one can equal.
            for i in range(weight - 1, -1, -1):
                if taken[positions[np.uint32(i)]]:
                    positions[i] = i
                taken[positions[np.uint32(i)]] = 1
            for i in range(weight):
                taken[positions[i]] = 0
            start += weight


@_compiled
def _add_product(error: Bytes, a: Words, b: Words) -> None:
    """Add the unreduced product of two lists of positions to `error`, which has a byte for each coefficient."""
    # Terms of a are taken four at a time, so that each load from b serves all four.
    unrolled = len(a) & -4
    for i in range(0, unrolled, 4):
        a0, a1, a2, a3 = a[i], a[i + 1], a[i + 2], a[i + 3]
        for j in range(len(b)):
            term = b[j]
            error[a0 + term] ^= 1
            error[a1 + term] ^= 1
            error[a2 + term] ^= 1
            error[a3 + term] ^= 1
    for i in range(unrolled, len(a)):
        for j in range(len(b)):
            error[a[i] + b[j]] ^= 1


@_compiled
def _vote(low: Bytes, high: Bytes, n1: int, copies: int, votes: Spectra) -> None:
    """For each code bit, count the right copies less the wrong ones. The reduced error is `low` ^ `high`."""
    for block in range(n1):
        for j in range(_RM_BITS):
            votes[np.uint64(_RM_BITS * block + j)] = copies
        for copy in range(copies):
            for j in range(_RM_BITS):
                at = np.uint64(_RM_BITS * (copies * block + copy) + j)
                votes[np.uint64(_RM_BITS * block + j)] -= 2 * (low[at] ^ high[at])


@_compiled
def _butterflies(source: Spectra, target: Spectra) -> None:
    """Do one layer of the Hadamard transform, on the lowest bit of the index, and move that bit to the top.

    Seven layers take votes indexed by [block, bit] to scores indexed by [codeword, block].
    """
    half = len(source) // 2
    sums, differences = target[:half], target[half:]
    for i in range(half):
        even, odd = source[np.uint64(2 * i)], source[np.uint64(2 * i + 1)]
        sums[i], differences[i] = even + odd, even - odd


@_compiled
def _best_rival_scores(spectra: Spectra, peaks: Spectra) -> None:
    """Write to `peaks` each block's best score, among all codewords but the sent one and its complement."""
    for block in range(len(peaks)):
        peaks[block] = 0
    for a in range(1, _RM_BITS):
        for block in range(len(peaks)):
            peaks[block] = max(peaks[block], np.int16(abs(spectra[np.uint64(a * len(peaks) + block)])))


@_compiled
def _loses_tie(spectrum: Spectra, message: Bytes, symbol_of: Bytes) -> bool:
    """Return whether the sent codeword loses when it shares the best score.

    The decoder picks the byte with the smallest low seven bits, so only here does it matter which byte was sent.
    """
    sent = 0
    for i in range(len(message)):
        sent ^= symbol_of[i, message[i]]
    low_bits = sent & (_RM_BITS - 1)
    for smaller in range(low_bits):
        if abs(spectrum[smaller ^ low_bits]) == spectrum[0]:
            return True
    # If all 256 codewords tie, the byte 0 wins.
    return bool(spectrum[0] == 0 and sent != 0)


@_compiled
def decrypt(
    positions: Words, messages: Bytes, symbols: Bytes, n: int, copies: int, w: int, wr: int
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Return each trial's weight of the truncated error, and its number of bytes that Reed-Muller gets wrong.

    `symbols[block, i, value]` is what message byte i adds to that byte of the Reed-Solomon codeword.
    """
    trials = len(positions)
    n1 = len(symbols)
    lanes = -(-n1 // _LANES) * _LANES
    weights = np.zeros(trials, np.int64)
    wrong = np.zeros(trials, np.int64)
    error = np.zeros(2 * n, np.uint8)
    peaks = np.zeros(lanes, np.int16)
    votes = np.zeros(_RM_BITS * lanes, np.int16)
    spectra = np.zeros(_RM_BITS * lanes, np.int16)
    for trial in range(trials):
        key = positions[trial, : 2 * w]  # This holds x and y.
        noise = positions[trial, 2 * w :]  # This holds r1, r2 and e.
        for i in range(len(error)):
            error[i] = 0
        for i in range(2 * wr, 3 * wr):
            error[noise[i]] = 1
        _add_product(error, key[:w], noise[wr : 2 * wr])
        _add_product(error, key[w:], noise[:wr])
        _vote(error[:n], error[n:], n1, copies, votes)
        # The seven layers of the transform go back and forth between the two arrays.
        for _ in range(3):
            _butterflies(votes, spectra)
            _butterflies(spectra, votes)
        _butterflies(votes, spectra)
        _best_rival_scores(spectra, peaks)
        for block in range(n1):
            score = spectra[block]
            rival = peaks[block]
            weights[trial] += (_RM_BITS * copies - score) // 2
            if score < rival or (score == rival and _loses_tie(spectra[block::lanes], messages[trial], symbols[block])):
                wrong[trial] += 1
    return weights, wrong
