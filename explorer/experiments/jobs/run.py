"""Running the tasks of a job."""

import json
import pickle
from collections.abc import Callable, Generator, Mapping, Sequence
from concurrent.futures import BrokenExecutor, Executor, Future, as_completed
from contextlib import closing
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from tqdm import tqdm

from explorer.experiments.jobs.journal import Journal, digest
from explorer.experiments.jobs.pools import Cluster, pool, worker_count
from explorer.experiments.jobs.version import code_version
from hqcpy.errors import RequestError, quoted

MAX_TASKS = 100_000


class Task(NamedTuple):
    inputs: object  # all that the result depends on, as JSON
    work: Callable[[], object]  # gives JSON
    size: int = 1  # in the job's unit


class Job(NamedTuple):
    name: str
    unit: str
    tasks: Sequence[Task]
    packages: tuple[str, ...]  # the code that the results depend on
    threads: bool = False  # the tasks run outside the interpreter, so threads do


class Refusal(NamedTuple):
    """In place of the result of a task that raised `RequestError`. The cause may pass, so it is not kept."""

    message: str


def run(
    job: Job,
    *,
    keep: str | Path | None = None,
    executor: Executor | Cluster | None = None,
    jobs: int | None = None,
    progress: bool = True,
) -> list[Any]:
    """The result of each task, in order. Those in the file `keep` are reused, and new ones are added as they come."""
    if not isinstance(keep, str | PathLike | None):
        raise RequestError(f"keep must be the path of a file, not {quoted(keep)}")
    workers, keys = worker_count(executor, jobs), [digest([job.name, task.inputs]) for task in job.tasks]
    tasks = dict(zip(keys, job.tasks))
    journal = None if keep is None else Journal(Path(keep).expanduser(), code_version(job.packages))
    results = journal.resume(tasks) if journal else {}
    if parcels := {key: _pack(task) for key, task in tasks.items() if key not in results}:
        total, done = (sum(tasks[key].size for key in each) for each in (tasks, results))
        style: dict[str, Any] = {"unit": job.unit, "unit_scale": total > 9999, "leave": False, "disable": not progress}
        try:
            with (
                pool(executor, min(workers, len(parcels)), threads=job.threads) as chosen,
                closing(_as_they_finish(chosen, parcels, job.packages)) as finished,
                tqdm(desc=job.name, total=total, initial=done, **style) as bar,
            ):
                for key, result in finished:
                    if journal and not isinstance(result, Refusal):
                        journal.add(key, result)
                    results[key] = result
                    bar.update(tasks[key].size)
        except (BrokenExecutor, KeyboardInterrupt) as stop:
            kept = f"Finished work is in {keep}: repeat the call to resume."
            stop.add_note(kept if journal else "With keep=FILE, finished work is kept and the call can be resumed.")
            raise
    return [results[key] for key in keys]


def _pack(task: Task) -> bytes:
    """cloudpickle takes what was defined in a notebook along, and as bytes it suits every executor."""
    import cloudpickle

    try:
        return bytes(cloudpickle.dumps(task.work))
    except Exception as error:
        raise RequestError(f"the task, or something that it refers to, cannot be sent to a worker: {error}") from error


def _as_they_finish(
    executor: Executor, parcels: Mapping[str, bytes], packages: tuple[str, ...]
) -> Generator[tuple[str, Any], None, None]:
    """After an error, the results that have arrived come first."""
    pending: dict[Future[str | Refusal], str] = {}

    def collect(future: Future[str | Refusal]) -> tuple[str, Any]:
        answer = future.result()
        return pending.pop(future), answer if isinstance(answer, Refusal) else json.loads(answer)

    try:
        for key, parcel in parcels.items():
            pending[executor.submit(_perform, parcel, packages, code_version(packages))] = key
        yield from map(collect, as_completed(pending))
    except (Exception, KeyboardInterrupt):
        arrived = [each for each in pending if each.done() and not each.cancelled() and not each.exception()]
        yield from map(collect, arrived)
        raise
    finally:
        for future in pending:
            future.cancel()


def _perform(parcel: bytes, packages: tuple[str, ...], version: str) -> str | Refusal:
    """Runs in a worker. A result travels as JSON, so it is the same whether it is fresh or was kept."""
    if code_version(packages) != version:
        raise RequestError(
            f"a worker has version {code_version(packages)} of the toolkit, and the caller {version}; "
            "install the same on both, or restart Python if its files have changed"
        )
    work = pickle.loads(parcel)
    try:
        return json.dumps(work())
    except RequestError as error:
        return Refusal(str(error))
