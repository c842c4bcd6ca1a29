"""Trying plans: emit, build, check and time them, and hold them to the limits as built."""

import os
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

from tqdm import tqdm

from codegen.check import MAX_CYCLES, MAX_FLASH, Measurement, check
from codegen.emit.kernels import Listings
from codegen.emit.manifest import check_prefix
from codegen.emit.product import Folder, emit
from codegen.targets import TARGETS
from codegen.toolchain.cancel import workers
from codegen.toolchain.compiler import Compiler
from explorer import Request
from explorer.planning.ranking import best, closest
from explorer.pricing.cost import Prediction
from hqcpy import CheckFailed, RequestError
from hqcpy.errors import require_int

_NEAR_TIE = 1.01
_MOST_MISSES = 8  # plans that fitted in prediction alone, before the search turns to the leanest

T = TypeVar("T")


class Trial(NamedTuple):
    prediction: Prediction
    folder: Folder
    measurement: Measurement


def require_buildable(cycles: int, flash: int) -> None:
    for what, figure, limit in (("cycles", cycles, MAX_CYCLES), ("bytes", flash, MAX_FLASH)):
        if figure > limit:
            raise RequestError(f"the plan would take about {figure:,} {what}; the limit for building is {limit:,}")


class Bench:
    def __init__(self, request: Request, prefix: str, compiler: Compiler, jobs: int | None, progress: bool) -> None:
        self._request, self._prefix, self._progress = request, check_prefix(prefix), progress
        self._jobs = (os.cpu_count() or 1) if jobs is None else require_int("jobs", jobs, 1, 256)
        self._compiler = compiler
        self._compiler.probe(TARGETS[request.target].processor)
        self._listings: Listings = {}

    def run(self, prediction: Prediction) -> Trial:
        folder = self._emit(prediction)
        try:
            return Trial(prediction, folder, check(folder, self._compiler))
        except CheckFailed as failure:
            raise CheckFailed(f"{failure} (plan {prediction.plan})") from None

    def _emit(self, prediction: Prediction) -> Folder:
        require_buildable(prediction.cycles, prediction.flash)
        return emit(prediction.plan, self._request, self._prefix, self._listings)

    def best_that_fit(self, count: int) -> list[Trial]:
        """Up to `count` of the best predicted plans that keep the limits when built, the fastest first."""
        limits = margins = self._request.limits
        trials, fitting = dict[Prediction, Trial](), list[Trial]()
        while len(fitting) < count and len(trials) - len(fitting) < _MOST_MISSES:
            ranked = best(self._request.candidates(margins), margins)
            batch = [each for each in ranked[:count] if each not in trials][: count - len(fitting)]
            if not batch:
                break
            for trial in self._run_all(batch):
                trials[trial.prediction] = trial
                if limits.allow(trial.measurement):
                    fitting.append(trial)
                else:
                    margins = margins.corrected(trial.prediction, trial.measurement, limits)
        if not fitting:
            candidates = self._request.candidates(margins)
            leanest = closest(candidates, limits)
            if leanest.cycles > MAX_CYCLES and not limits.allow(leanest):
                raise limits.refusal(leanest, leanest.cycles, "predicted")
            # Predictions cannot tell near ties apart, so the fastest of those is built too.
            near = (each for _, each in candidates if limits.usage(each) <= _NEAR_TIE * limits.usage(leanest))
            lean = [trials.get(each) or self.run(each) for each in dict.fromkeys([next(near), leanest])]
            fitting.append(min(lean, key=lambda trial: limits.usage(trial.measurement)))
            if not limits.allow(built := fitting[0].measurement):
                raise limits.refusal(built, built.cycles["mul"], "as built")
        return sorted(fitting, key=lambda trial: trial.measurement.cycles["mul"])

    def _run_all(self, batch: Sequence[Prediction]) -> list[Trial]:
        return self._each(self.run, batch, "build, check, time")

    def _each(self, work: Callable[[Prediction], T], batch: Sequence[Prediction], label: str) -> list[T]:
        """Threads do: the compiler and the emulator run outside the interpreter."""
        with workers(self._jobs) as pool:
            done, quiet = pool.map(work, batch), not self._progress or len(batch) == 1
            return list(tqdm(done, label, len(batch), leave=False, unit="plan", disable=quiet))
