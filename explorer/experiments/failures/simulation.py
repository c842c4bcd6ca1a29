"""The two ways to ask how often decryption fails: `simulate` samples the rate, and `failure_model` computes it."""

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

MAX_COPIES = 255  # A codeword's score reaches 128 times the copies, and must fit in a signed 16-bit integer.
MAX_TERMS = 1 << 24  # This bounds the w * wr terms of a sparse product, and so the time that one trial takes.

_UNBOUNDED_TRIALS = 1 << 62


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
    params = kem.parameters
    seed = require_int("seed", seed, 0, (1 << 128) - 1)
    if not (isinstance(confidence, Real) and 0 < float(confidence) < 1):
        raise RequestError(f"confidence must lie between 0 and 1, as 0.95 does, not {quoted(confidence)}")
    if params.w * params.wr > MAX_TERMS:
        raise RequestError(f"w * wr is {params.w * params.wr:,}; the limit for simulating is {MAX_TERMS:,}")
    max_trials = sum(islice(piece_sizes(params, _UNBOUNDED_TRIALS), MAX_TASKS))
    trials = require_int("trials", _int_if_whole(trials), 1, max_trials)

    weights = Counter[int]()
    wrong_bytes = Counter[int]()
    for piece in run(_job(kem, trials, seed), keep=keep, executor=executor, jobs=jobs, progress=progress):
        for histogram, (values, counts) in zip((weights, wrong_bytes), piece):
            histogram.update(dict(zip(values, counts)))

    from explorer.experiments.failures.frames import simulation_frames  # pandas and scipy are slow to import.

    return simulation_frames(kem, weights, wrong_bytes, seed, float(confidence))


def _job(kem: HQC, trials: int, seed: int) -> Job:
    """Return a job with a task for each piece of a simulation. The kernels release the GIL, so it runs on threads."""
    tasks = []
    for index, size in enumerate(piece_sizes(kem.parameters, trials)):
        inputs = [asdict(kem.parameters), kem.revision, seed, index, size]
        tasks.append(Task(inputs, partial(run_piece, kem.parameters, kem.revision, seed, index, size), size))
    return Job("simulate", "trial", tasks, ("hqcpy", "explorer.experiments.failures"), threads=True)


def failure_model(schemes: HQC | Parameters | Iterable[HQC | Parameters]) -> pd.DataFrame:
    """Return the rates of the binomial model, without simulating. There is a row for each parameter set.

    >>> failure_model(HQC(1, "v5.0"))[["bit", "log2_byte", "log2_decryption"]].round(2).values.tolist()
    [[0.34, -10.79, -132.89]]
    """
    from explorer.experiments.failures.frames import model_frame  # pandas and scipy are slow to import.

    if isinstance(schemes, Iterable) and not isinstance(schemes, str):
        return model_frame([_checked(scheme).parameters for scheme in schemes])
    return model_frame([_checked(schemes).parameters])


def _checked(scheme: object) -> HQC:
    """Return a scheme as an `HQC`, or refuse it if its failure rates cannot be computed."""
    if isinstance(scheme, HQC):
        level = scheme.level
        params = scheme.parameters
        revision = scheme.revision
    elif isinstance(scheme, Parameters):
        level = None
        params = scheme
        revision = "v5.1"  # It matters only where two codewords tie, through the bytes of the Reed-Solomon code.
    else:
        raise RequestError(f'give a scheme such as HQC(1, "v5.1"), or its Parameters, not {quoted(scheme)}')
    require_int("copies, for failure rates,", params.copies, 1, MAX_COPIES)
    # The parameters become part of each task's inputs, and JSON cannot hold NumPy's integers.
    plain = Parameters(**{name: int(value) for name, value in asdict(params).items()})
    return HQC(level or plain, revision)


def _int_if_whole(number: object) -> object:
    """Turn a float such as 1e6 into an integer, and leave any other value as it is."""
    if isinstance(number, float) and number.is_integer():
        return int(number)
    return number
