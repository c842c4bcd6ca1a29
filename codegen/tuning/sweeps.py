"""`sweep`: `tune` over many requests, as one long job."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from concurrent.futures import Executor
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from codegen.toolchain.compiler import Compiler
from codegen.toolchain.processor import processor_of
from codegen.tuning.commands import MAX_TOP, tune
from explorer import Request
from explorer.experiments.jobs.pools import Cluster
from explorer.experiments.jobs.run import MAX_TASKS, Job, Refusal, Task, run
from explorer.model.rule import fingerprint
from explorer.planning.frames import subject
from explorer.tables.results import results
from hqcpy import CheckFailed, RequestError
from hqcpy.errors import quoted, require_int

if TYPE_CHECKING:
    import pandas as pd


def sweep(
    requests: Iterable[Request],
    *,
    top: int = 1,
    cc: str | None = None,
    cflags: str = "",
    keep: str | Path | None = None,
    executor: Executor | Cluster | None = None,
    jobs: int | None = None,
    progress: bool = True,
) -> pd.DataFrame:
    """The rows of `tune` for each request, indexed by its position, beside what it asked for.

    A request that cannot be met has one row, with the reason in the column `refused`. The work runs on all cores, on
    `jobs` of them, or on an `executor`. With the file `keep`, a repeated call goes on where the last one stopped.
    """
    listed, top = _listed(requests), require_int("top", top, 1, MAX_TOP)
    compiler = Compiler(cc, cflags)
    for processor in {processor_of(request.target_chip) for request in listed}:
        compiler.probe(processor)
    tasks = [
        Task(
            [_inputs(each), top, compiler.description],
            partial(_tune, _parcel(each), top, cc, cflags, compiler.description),
        )
        for each in listed
    ]
    job = Job("sweep", "request", tasks, ("hqcpy", "explorer", "codegen"))
    return _frame(listed, run(job, keep=keep, executor=executor, jobs=jobs, progress=progress))


def _listed(requests: Iterable[Request]) -> list[Request]:
    listed = list(islice(requests, MAX_TASKS + 1)) if isinstance(requests, Iterable) else [requests]
    if strays := [each for each in listed if not isinstance(each, Request)]:
        raise RequestError(f"a sweep takes requests, such as Request(level=1), not {quoted(strays[0])}")
    if not 1 <= len(listed) <= MAX_TASKS:
        raise RequestError(f"a sweep takes from 1 to {MAX_TASKS:,} requests")
    return listed


def _parcel(request: Request) -> dict[str, Any]:
    """The arguments that remake the request in a worker, which may not see our files."""
    return request.plain_options | {"extra_rules": request.own_rules, "prices": request.prices and request.price_table}


def _inputs(request: Request) -> dict[str, object]:
    """Rules and prices count by what they hold, not by their names."""
    prices = request.prices and request.price_table.to_json()
    return request.plain_options | {"rules": [fingerprint(rule) for rule in request.own_rules], "prices": prices}


def _tune(parcel: dict[str, Any], top: int, cc: str | None, cflags: str, compiler: str) -> dict[str, object]:
    """Runs in a worker. Rules compare by identity, so plans go home as text."""
    request = Request(**parcel)
    try:
        table = tune(request, top=top, cc=cc, cflags=cflags, jobs=1, progress=False)
    except CheckFailed as failure:
        raise CheckFailed(f"{request}: {failure}") from None
    if table.attrs["compiler"] != compiler:
        raise RequestError(f"a worker builds with {table.attrs['compiler']}, and the caller with {compiler}")
    rows = table.assign(plan=table["plan"].map(str)).reset_index().to_dict("records")
    return {"rows": rows, "kind": table.attrs["kind"], "compiler": compiler}


def _frame(requests: Sequence[Request], answers: Sequence[Any]) -> pd.DataFrame:
    """What all requests share is in `attrs`, and the rest is in columns, as n and the weight always are."""
    if not (built := [answer for answer in answers if not isinstance(answer, Refusal)]):
        raise RequestError(f"no request can be met. The first, {requests[0]}: {answers[0].message}")
    asked = [_asked(request) for request in requests]
    names = dict.fromkeys(name for each in asked for name, value in each.items() if value is not None)
    shared = {name: asked[0][name] for name in names if len({each.get(name) for each in asked}) == 1}
    shown = [name for name in names if name in ("n", "weight") or name not in shared]
    rows = [
        {"request": position} | {name: asked[position].get(name) for name in shown} | row
        for position, (request, answer) in enumerate(zip(requests, answers))
        for row in _rows(request, answer)
    ]
    table = results(rows, **shared, kind=built[0]["kind"], compiler=built[0]["compiler"]).set_index("request")
    return table[sorted(table.columns, key=lambda name: name == "refused")]


def _asked(request: Request) -> dict[str, object]:
    """Limits are numbers here, so that they can be plotted."""
    limits = {f"max_{name}": limit for name, limit in request.limits._asdict().items()}
    choices = {"family": request.family, "multiply_secrets": request.multiply_secrets or None}
    return subject(request) | {"limits": None} | limits | choices


def _rows(request: Request, answer: Any) -> list[dict[str, object]]:
    """Plans get the caller's own rules. Its files are not read again, as they may have changed in the meantime."""
    if isinstance(answer, Refusal):
        return [{"refused": answer.message}]
    parcel = _parcel(request)
    del parcel["plan"]
    return [row | {"plan": Request(**parcel, plan=row["plan"]).given_plan} for row in answer["rows"]]
