"""`tune` and `generate`: from a request to checked code."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from codegen.check import Measurement
from codegen.emit.output import claim, write
from codegen.emit.product import source_names
from codegen.toolchain.compiler import Compiler
from codegen.tuning.races import PathBench, around_winners, first_that_fits, to_race
from codegen.tuning.trials import Bench
from codegen.tuning.tuned import plans_by_path, stored_plan
from explorer import Request
from explorer.planning.frames import footprint, frame
from explorer.pricing.cost import Prediction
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
    """Build, check and time the `top` predicted plans, and rank them by their cycles. `out` gets the winner.

    For x86 that is done on each path that this machine has, from the best path down.
    """
    compiler, top = Compiler(cc, cflags), require_int("top", top, 1, MAX_TOP)
    bench = Bench(request, prefix, compiler, jobs, progress)
    if out is not None:
        claim(Path(out), source_names(request, prefix))
    if request.priced_path:
        paths = {
            str(each.path): PathBench(each, prefix, compiler, jobs, progress) for each in to_race(request, compiler)
        }
        ranked = {path: own.best_that_fit(top) for path, own in paths.items()}
        if out is not None:
            winners = {path: trials[0].prediction.plan for path, trials in ranked.items()}
            write(first_that_fits(around_winners(winners, request), request, prefix, compiler)[0], Path(out))
        trials = [trial for own in ranked.values() for trial in own]
    else:
        trials = bench.best_that_fit(top)
        if out is not None:
            write(trials[0].folder, Path(out))
    return tuned_frame(request, [(trial.prediction, trial.measurement) for trial in trials])


def tuned_frame(request: Request, results: Sequence[tuple[Prediction, Measurement]]) -> pd.DataFrame:
    rows = [
        {
            **({"path": [*measured.paths][-1]} if measured.paths else {}),
            "predicted": prediction.cycles,
            "cycles": measured.cycles["mul"],
            "error_percent": round(100 * (prediction.cycles / measured.cycles["mul"] - 1), 1),
            **footprint(measured, request),
            "plan": prediction.plan,
        }
        for prediction, measured in results
    ]
    first = results[0][1]
    table = frame(rows, request, kind=first.kind, compiler=first.compiler, **{"host": first.host} if first.host else {})
    table.attrs.pop("path", None)  # it is a column
    return table


def generate(
    request: Request, out: str | Path, *, prefix: str = "hqc", cc: str | None = None, cflags: str = ""
) -> Measurement:
    """Write a checked kernel to `out`: the stored tuned plan if it fits the request, else the best predicted."""
    compiler = Compiler(cc, cflags)
    bench = Bench(request, prefix, compiler, jobs=1, progress=False)
    claim(Path(out), source_names(request, prefix))
    if request.priced_path:
        folder, measurement = first_that_fits(plans_by_path(request), request, prefix, compiler)
        write(folder, Path(out))
        return measurement
    plan = None if request.plan else stored_plan(request)
    stored = request.predict(plan) if plan else None
    trial = bench.run(stored) if stored and request.limits.allow(stored) else None
    if not (trial and request.limits.allow(trial.measurement)):
        (trial,) = bench.best_that_fit(1)
    write(trial.folder, Path(out))
    return trial.measurement
