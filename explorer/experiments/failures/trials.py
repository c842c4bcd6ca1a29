"""Cutting a simulation into pieces, and running one. Each piece has its own random stream, whoever runs it."""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from hqcpy import HQC, Parameters

_STEPS_A_BATCH = 1 << 24  # about 5 ms
_FEWEST_BATCHES, _MOST_BATCHES = 16, 512  # in a piece


def batch_size(of: Parameters) -> int:
    return max(1, _STEPS_A_BATCH // (2 * of.w * of.wr + of.n + 32 * (of.w + of.wr) + 2048))


def piece_sizes(of: Parameters, trials: int) -> Iterator[int]:
    """They grow, so that a short run has work for all cores and a long one keeps a small file.

    A longer run starts with the same pieces, so it can reuse those of a shorter one.
    """
    batches = _FEWEST_BATCHES
    while trials:
        yield (size := min(trials, batches * batch_size(of)))
        trials, batches = trials - size, min(batches + 1, _MOST_BATCHES)


@lru_cache(maxsize=4)
def symbol_table(of: Parameters, revision: str) -> NDArray[np.uint8]:
    """[block, i, value] is that byte of the Reed-Solomon codeword of the message that has only `value`, at i."""
    code = HQC(of, revision).pke.reed_solomon
    times = np.array([[code.field.multiply(a, b) for b in range(256)] for a in range(256)], np.uint8)
    units = [list(code.encode(unit.tobytes())) for unit in np.eye(of.k, dtype=np.uint8)]
    return np.ascontiguousarray(times[np.transpose(units)])


def run_piece(of: Parameters, revision: str, seed: int, index: int, trials: int) -> list[list[list[int]]]:
    """Two histograms, of error weights and of wrong bytes, each as its values and their counts."""
    from explorer.experiments.failures import kernel

    stream = np.random.PCG64(np.random.SeedSequence(seed, spawn_key=(index,)))
    drawn, outcomes = 2 * of.w + 3 * of.wr, []
    for start in range(0, trials, batch_size(of)):
        count = min(batch_size(of), trials - start)
        raw = stream.random_raw((count, -(-(4 * drawn + of.k) // 8))).astype("<u8", copy=False)
        positions, messages = raw.view("<u4"), raw.view(np.uint8)[:, 4 * drawn :][:, : of.k].copy()
        kernel.sample(positions, of.n, of.w, of.wr)
        outcomes.append(kernel.decrypt(positions, messages, symbol_table(of, revision), of.n, of.copies, of.w, of.wr))
    return [np.array(np.unique(each, return_counts=True)).tolist() for each in np.hstack(outcomes)]
