"""Cutting a simulation into pieces, and running one.

A piece is one task of the job. It has a random stream of its own, so its counts do not depend on the worker that runs
it. Within a piece, trials are drawn and decoded in batches, which keeps the arrays small.
"""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from hqcpy import HQC, Parameters

_STEPS_PER_BATCH = 1 << 24  # So many steps take about 5 ms.
_STEPS_PER_UNIT_OF_WEIGHT = 32  # This is a rough cost of sampling positions.
_OVERHEAD_STEPS_PER_TRIAL = 2048
_MIN_BATCHES_PER_PIECE = 16
_MAX_BATCHES_PER_PIECE = 512


def batch_size(params: Parameters) -> int:
    """Return the number of trials in a batch, from a rough count of the steps that one trial takes."""
    product_terms = 2 * params.w * params.wr
    sampling = _STEPS_PER_UNIT_OF_WEIGHT * (params.w + params.wr)
    return max(1, _STEPS_PER_BATCH // (product_terms + params.n + sampling + _OVERHEAD_STEPS_PER_TRIAL))


def piece_sizes(params: Parameters, trials: int) -> Iterator[int]:
    """Yield the number of trials in each piece.

    Pieces grow, so that a short run has work for all cores and a long one keeps a small file. A longer run starts with
    the same pieces, so it can reuse those of a shorter one.
    """
    batches = _MIN_BATCHES_PER_PIECE
    while trials:
        size = min(trials, batches * batch_size(params))
        yield size
        trials -= size
        batches = min(batches + 1, _MAX_BATCHES_PER_PIECE)


@lru_cache(maxsize=4)
def symbol_table(params: Parameters, revision: str) -> NDArray[np.uint8]:
    """Return the Reed-Solomon encoder as a table.

    Entry [block, i, value] is byte `block` of the codeword of the message that has `value` at i, and zeros elsewhere.
    """
    code = HQC(params, revision).pke.reed_solomon
    field_products = np.array([[code.field.multiply(a, b) for b in range(256)] for a in range(256)], np.uint8)
    generator_rows = [list(code.encode(unit.tobytes())) for unit in np.eye(params.k, dtype=np.uint8)]
    return np.ascontiguousarray(field_products[np.transpose(generator_rows)])


def run_piece(params: Parameters, revision: str, seed: int, index: int, trials: int) -> list[list[list[int]]]:
    """Run a piece, and return its histograms of error weights and of wrong bytes, each as [values, counts]."""
    from explorer.experiments.failures import kernel  # numba is slow to import.

    stream = np.random.PCG64(np.random.SeedSequence(seed, spawn_key=(index,)))
    # A trial takes 32 random bits for each position of x, y, r1, r2 and e, and then k bytes for its message.
    position_bytes = 4 * (2 * params.w + 3 * params.wr)
    draws_per_trial = -(-(position_bytes + params.k) // 8)
    symbols = symbol_table(params, revision)
    outcomes = []
    for start in range(0, trials, batch_size(params)):
        count = min(batch_size(params), trials - start)
        raw = stream.random_raw((count, draws_per_trial)).astype("<u8", copy=False)
        positions = raw.view("<u4")
        messages = raw.view(np.uint8)[:, position_bytes : position_bytes + params.k].copy()
        kernel.sample(positions, params.n, params.w, params.wr)
        outcomes.append(kernel.decrypt(positions, messages, symbols, params.n, params.copies, params.w, params.wr))
    weights, wrong_bytes = np.hstack(outcomes)
    return [_histogram(weights), _histogram(wrong_bytes)]


def _histogram(samples: NDArray[np.int64]) -> list[list[int]]:
    values, counts = np.unique(samples, return_counts=True)
    return [values.tolist(), counts.tolist()]
