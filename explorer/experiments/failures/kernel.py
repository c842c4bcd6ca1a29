"""The inner loops of the simulator. Importing this module imports numba.

Decryption sees the codeword plus the error x r2 + y r1 + e, whatever h is, so a trial needs no dense product.
Indices are unsigned, which spares numba its test for negative ones.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

F = TypeVar("F", bound=Callable[..., Any])
Bytes = NDArray[np.uint8]
Spectra = NDArray[np.int16]
Words = NDArray[np.uint32]

_LANES = 16  # blocks are decoded side by side, in a multiple of this


def _compiled(function: F) -> F:
    return cast(F, numba.njit(function, cache=True, nogil=True, error_model="numpy"))


@_compiled
def sample(words: Words, n: int, w: int, wr: int) -> None:
    """Turn each row of random words into the positions of x, y, r1, r2 and e, as `samplers.by_scaling` does."""
    held = np.zeros(n, np.uint8)
    for trial in range(len(words)):
        start = 0
        for weight in (w, w, wr, wr, wr):
            positions = words[trial, start : start + weight]
            for i in range(weight):
                positions[i] = i + (np.int64(positions[i]) * (n - i) >> 32)
            for i in range(weight - 1, -1, -1):
                if held[positions[np.uint32(i)]]:
                    positions[i] = i
                held[positions[np.uint32(i)]] = 1
            for i in range(weight):
                held[positions[i]] = 0
            start += weight


@_compiled
def _add_product(error: Bytes, a: Words, b: Words) -> None:
    """One byte a coefficient, not yet reduced. Four terms of a share each load from b."""
    whole = len(a) & -4
    for i in range(0, whole, 4):
        a0, a1, a2, a3 = a[i], a[i + 1], a[i + 2], a[i + 3]
        for j in range(len(b)):
            term = b[j]
            error[a0 + term] ^= 1
            error[a1 + term] ^= 1
            error[a2 + term] ^= 1
            error[a3 + term] ^= 1
    for i in range(whole, len(a)):
        for j in range(len(b)):
            error[a[i] + b[j]] ^= 1


@_compiled
def _vote(low: Bytes, high: Bytes, n1: int, copies: int, votes: Spectra) -> None:
    """Reduce the error, and for each code bit take the copies that are right less those that are wrong."""
    for block in range(n1):
        for j in range(128):
            votes[np.uint64(128 * block + j)] = copies
        for copy in range(copies):
            for j in range(128):
                at = np.uint64(128 * (copies * block + copy) + j)
                votes[np.uint64(128 * block + j)] -= 2 * (low[at] ^ high[at])


@_compiled
def _butterflies(source: Spectra, target: Spectra) -> None:
    """Transform the lowest bit of the index, and make it the highest. Seven turns take [block, j] to [a, block]."""
    half = len(source) // 2
    sums, differences = target[:half], target[half:]
    for i in range(half):
        even, odd = source[np.uint64(2 * i)], source[np.uint64(2 * i + 1)]
        sums[i], differences[i] = even + odd, even - odd


@_compiled
def _rivals(spectra: Spectra, peaks: Spectra) -> None:
    """For each block, the score of the best codeword but the sent one and its complement."""
    for block in range(len(peaks)):
        peaks[block] = 0
    for a in range(1, 128):
        for block in range(len(peaks)):
            peaks[block] = max(peaks[block], np.int16(abs(spectra[np.uint64(a * len(peaks) + block)])))


@_compiled
def _loses_tie(spectrum: Spectra, message: Bytes, symbol_of: Bytes) -> bool:
    """Ties go to the smallest low seven bits, so here alone it matters which byte was sent."""
    sent = 0
    for i in range(len(message)):
        sent ^= symbol_of[i, message[i]]
    for smaller in range(sent & 127):
        if abs(spectrum[smaller ^ (sent & 127)]) == spectrum[0]:
            return True
    return bool(spectrum[0] == 0 and sent)  # if all 256 codewords tie, the byte 0 wins


@_compiled
def decrypt(
    positions: Words, messages: Bytes, symbols: Bytes, n: int, copies: int, w: int, wr: int
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """For each trial, the weight of the truncated error and the number of bytes that Reed-Muller decodes wrongly.

    `symbols[block, i, value]` is what message byte i adds to that byte of the Reed-Solomon codeword.
    """
    trials, n1 = len(positions), len(symbols)
    lanes = -(-n1 // _LANES) * _LANES
    weights, wrong = np.zeros(trials, np.int64), np.zeros(trials, np.int64)
    error, peaks = np.zeros(2 * n, np.uint8), np.zeros(lanes, np.int16)
    votes, spectra = np.zeros(128 * lanes, np.int16), np.zeros(128 * lanes, np.int16)
    for trial in range(trials):
        key, noise = positions[trial, : 2 * w], positions[trial, 2 * w :]
        for i in range(len(error)):
            error[i] = 0
        for i in range(2 * wr, 3 * wr):
            error[noise[i]] = 1
        _add_product(error, key[:w], noise[wr : 2 * wr])
        _add_product(error, key[w:], noise[:wr])
        _vote(error[:n], error[n:], n1, copies, votes)
        for _ in range(3):
            _butterflies(votes, spectra)
            _butterflies(spectra, votes)
        _butterflies(votes, spectra)
        _rivals(spectra, peaks)
        for block in range(n1):
            score, rival = spectra[block], peaks[block]
            weights[trial] += (128 * copies - score) // 2
            if score < rival or (score == rival and _loses_tie(spectra[block::lanes], messages[trial], symbols[block])):
                wrong[trial] += 1
    return weights, wrong
