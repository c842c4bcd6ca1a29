"""`simulate` and `failure_model`: how often decryption fails."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from concurrent.futures import Executor
from dataclasses import asdict
from functools import partial
from itertools import islice
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING

from explorer.experiments.failures.trials import piece_sizes, run_piece
from explorer.experiments.jobs.pools import Cluster
from explorer.experiments.jobs.run import MAX_TASKS, Job, Task, run
from hqcpy import HQC, Parameters, RequestError
from hqcpy.errors import quoted, require_int

if TYPE_CHECKING:
    import pandas as pd

    from explorer.experiments.failures.frames import Simulation

MAX_COPIES = 255  # scores have 16 bits
MAX_TERMS = 1 << 24  # of a product, w * wr


def simulate(
    scheme: HQC | Parameters,
    trials: int = 100_000,
    *,
    seed: int = 0,
    confidence: float = 0.95,
    keep: str | Path | None = None,
    executor: Executor | Cluster | None = None,
    jobs: int | None = None,
    progress: bool = True,
) -> Simulation:
    """Decrypt `trials` ciphertexts, each under a new key, and count what goes wrong.

    The counts depend on the scheme, `trials` and `seed` alone. The work runs on all cores, on `jobs` of them, or on
    an `executor`. With the file `keep`, a repeated call goes on where the last one stopped.

    >>> toy = Parameters(n=1283, n1=10, k=4, copies=1, w=17, wr=19)
    >>> rates = simulate(toy, 20_000, progress=False).rates
    >>> rates.loc["decryption", ["low", "high", "binomial"]].round(2).tolist()
    [0.02, 0.03, 0.06]
    """
    kem = _checked(scheme)
    of, seed = kem.parameters, require_int("seed", seed, 0, (1 << 128) - 1)
    if not (isinstance(confidence, Real) and 0 < float(confidence) < 1):
        raise RequestError(f"confidence must lie between 0 and 1, as 0.95 does, not {quoted(confidence)}")
    if of.w * of.wr > MAX_TERMS:
        raise RequestError(f"w * wr is {of.w * of.wr:,}; the limit for simulating is {MAX_TERMS:,}")
    most = sum(islice(piece_sizes(of, 1 << 62), MAX_TASKS))
    tasks = [
        Task([asdict(of), kem.revision, seed, i, size], partial(run_piece, of, kem.revision, seed, i, size), size)
        for i, size in enumerate(piece_sizes(of, require_int("trials", _whole(trials), 1, most)))
    ]
    job = Job("simulate", "trial", tasks, ("hqcpy", "explorer.experiments.failures"), threads=True)
    weights, wrong = Counter[int](), Counter[int]()
    for piece in run(job, keep=keep, executor=executor, jobs=jobs, progress=progress):
        for total, (values, counts) in zip((weights, wrong), piece):
            total.update(dict(zip(values, counts)))

    from explorer.experiments.failures.frames import simulation_frames  # slow to import

    return simulation_frames(kem, weights, wrong, seed, float(confidence))


def failure_model(schemes: HQC | Parameters | Iterable[HQC | Parameters]) -> pd.DataFrame:
    """The binomial model alone, with a row for each parameter set.

    >>> failure_model(HQC(1, "v5.0"))[["bit", "log2_byte", "log2_decryption"]].round(2).values.tolist()
    [[0.34, -10.79, -132.89]]
    """
    from explorer.experiments.failures.frames import model_frame  # slow to import

    several = schemes if isinstance(schemes, Iterable) and not isinstance(schemes, str) else [schemes]
    return model_frame([_checked(each).parameters for each in several])


def _checked(scheme: object) -> HQC:
    """The revision matters only where two codewords tie, through the bytes of the Reed-Solomon code."""
    if not isinstance(scheme, HQC | Parameters):
        raise RequestError(f'give a scheme such as HQC(1, "v5.1"), or its Parameters, not {quoted(scheme)}')
    of, revision = (scheme.parameters, scheme.revision) if isinstance(scheme, HQC) else (scheme, "v5.1")
    require_int("copies, for failure rates,", of.copies, 1, MAX_COPIES)
    plain = Parameters(**{name: int(value) for name, value in asdict(of).items()})  # NumPy's ints are no JSON
    return HQC(getattr(scheme, "level", None) or plain, revision)


def _whole(number: object) -> object:
    """1e6 is a way to write a million."""
    return int(number) if isinstance(number, float) and number.is_integer() else number
