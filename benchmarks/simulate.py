"""Trials a second of the failure simulator on one core, by CPU time: python -m benchmarks.simulate"""

import time

import pandas as pd

from explorer import simulate
from hqcpy import HQC

TRIALS = {1: 500_000, 3: 200_000, 5: 100_000}


def trials_a_second(kem: HQC, trials: int) -> int:
    """Of the whole call, once imports and compilation are done."""
    simulate(kem, 1, progress=False)
    start = time.process_time()
    simulate(kem, trials, jobs=1, progress=False)
    return round(trials / (time.process_time() - start))


def main() -> None:
    kems = {HQC(level, "v5.1"): trials for level, trials in TRIALS.items()}
    rows = [(str(kem), "measured", trials_a_second(kem, trials)) for kem, trials in kems.items()]
    print(pd.DataFrame(rows, columns=["Scheme", "Kind", "Trials a second"]).to_markdown(index=False, intfmt=","))


if __name__ == "__main__":
    main()
