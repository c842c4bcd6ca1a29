"""Timing calls against each other on a machine that is busy with other things too."""

import platform
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from codegen.run.host.driver import Driver
from codegen.run.host.library import LibraryCall

SAMPLE_CYCLES = 400_000_000  # about what one timing, or one round of the timing test, may take

_QUANTILE = 0.1  # interruptions and neighbours only add time
_TURN = 150_000  # cycles besides a call: choosing the path, and the warm-up
_THRESHOLD, _REPEATS = 6, 4  # so many standard deviations, so many times in a row
_PAIRS = 100, 10_000  # at least and at most


def processor_name() -> str:
    found = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text(errors="replace"))
    return found[1] if found else platform.machine()


def cycles_of(calls: Sequence[LibraryCall], budget: int = SAMPLE_CYCLES) -> list[int]:
    """Time-stamp cycles of each call: the lowest decile of rounds in which all take turns, in one process."""
    with Driver() as driver:
        first = driver.time(calls, 1)
        rounds = min(budget // (2 * int(first.sum()) + _TURN * len(calls)), 10**5)
        samples = np.vstack([first, driver.time(calls, max(rounds, 9))]) if first.max() < budget else first
    return [round(cycles) for cycles in np.quantile(samples, _QUANTILE, axis=0, method="lower").tolist()]


def difference_in_time(driver: Driver, first: LibraryCall, second: LibraryCall) -> int:
    """The cycles by which two calls differ, or zero if there is no difference that is found again and again.

    They run in pairs, in random order. A sign test on the pairs is proof against drift and interruptions.
    """
    rng, signs = np.random.default_rng(0), set()
    pairs = int(np.clip(SAMPLE_CYCLES // (2 * int(driver.time([first], 1)[0, 0])), *_PAIRS))
    for _ in range(_REPEATS):
        swapped = rng.random(pairs) < 0.5
        cycles = driver.contrast(first, second, np.column_stack([swapped, ~swapped])).reshape(pairs, 2).astype(int)
        differences = np.where(swapped, -1, 1) * (cycles[:, 1] - cycles[:, 0])
        z = int(np.sign(differences).sum()) / (int(np.count_nonzero(differences)) or 1) ** 0.5
        signs.add(z > 0)
        if abs(z) < _THRESHOLD or len(signs) > 1:
            return 0
    return max(1, round(abs(float(np.median(differences)))))
