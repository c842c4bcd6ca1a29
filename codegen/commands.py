"""`tune` and `generate`: from a request to checked code."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from codegen.check import Measurement
from codegen.emit import source_names
from codegen.output import claim, write
from codegen.trials import Bench
from codegen.tuned import plans_by_path, stored_plan
from explorer import Request
from explorer.cost import Prediction
from explorer.tables import footprint, frame
from hqcpy.errors import require_int

if TYPE_CHECKING:
    import pandas as pd

MAX_TOP = 100


def tune(
    request: Request,
    *,
    top: int = 5,
    out: str | Path | None = None,
    prefix: str = "hqc",
    cc: str | None = None,
    cflags: str = "",
    jobs: int | None = None,
    progress: bool = True,
) -> pd.DataFrame:
    """Build, check and time the `top` predicted plans, and rank them by modelled cycles. `out` gets the winner."""
    bench = Bench(request, prefix, cc, cflags, jobs, progress)
    if out is not None:
        claim(Path(out), source_names(request, prefix))
    trials = bench.best_that_fit(require_int("top", top, 1, MAX_TOP))
    if out is not None:
        write(trials[0].folder, Path(out))
    return tuned_frame(request, [(trial.prediction, trial.measurement) for trial in trials])


def tuned_frame(request: Request, results: Sequence[tuple[Prediction, Measurement]]) -> pd.DataFrame:
    rows = [
        {
            "predicted": prediction.cycles,
            "cycles": measured.cycles["mul"],
            "error_percent": round(100 * (prediction.cycles / measured.cycles["mul"] - 1), 1),
            **footprint(measured, request),
            "plan": prediction.plan,
        }
        for prediction, measured in results
    ]
    return frame(rows, request, kind=results[0][1].kind, compiler=results[0][1].compiler)


def generate(
    request: Request, out: str | Path, *, prefix: str = "hqc", cc: str | None = None, cflags: str = ""
) -> Measurement:
    """Write a checked kernel to `out`: the stored tuned plan if it fits the request, else the best predicted."""
    bench = Bench(request, prefix, cc, cflags, jobs=1, progress=False)
    claim(Path(out), source_names(request, prefix))
    if request.priced_path:
        folder, measurement = bench.run_paths(plans_by_path(request))
        write(folder, Path(out))
        return measurement
    plan = None if request.plan else stored_plan(request)
    stored = request.predict(plan) if plan else None
    trial = bench.run(stored) if stored and request.limits.allow(stored) else None
    if not (trial and request.limits.allow(trial.measurement)):
        (trial,) = bench.best_that_fit(1)
    write(trial.folder, Path(out))
    return trial.measurement
