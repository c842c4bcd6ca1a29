"""Measure the failure simulator's trials a second on one core, by CPU time: python -m benchmarks.simulate"""

import time

import pandas as pd

from explorer import simulate
from hqcpy import HQC

TRIALS_BY_LEVEL = {1: 500_000, 3: 200_000, 5: 100_000}


def trials_a_second(kem: HQC, trials: int) -> int:
    """Return the rate of a whole call of `simulate`."""
    simulate(kem, 1, progress=False)  # This call pays for the imports and the compilation.
    start = time.process_time()
    simulate(kem, trials, jobs=1, progress=False)
    return round(trials / (time.process_time() - start))


def main() -> None:
    kems = {HQC(level, "v5.1"): trials for level, trials in TRIALS_BY_LEVEL.items()}
    rows = [(str(kem), "measured", trials_a_second(kem, trials)) for kem, trials in kems.items()]
    print(pd.DataFrame(rows, columns=["Scheme", "Kind", "Trials a second"]).to_markdown(index=False, intfmt=","))


if __name__ == "__main__":
    main()
