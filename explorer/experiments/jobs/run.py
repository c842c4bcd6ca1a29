"""Running the tasks of a job in parallel, with a progress bar, and keeping each result as soon as it arrives."""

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

_MAX_TOTAL_IN_FULL = 9999  # The progress bar shortens larger counts, as in 12.3k.


class Task(NamedTuple):
    """An independent piece of a job. JSON must be able to hold its `inputs`, and the result that its `work` returns."""

    inputs: object  # These must include all that the result depends on, because kept results are looked up by them.
    work: Callable[[], object]
    size: int = 1  # The task advances the progress bar by so many of the job's units.


class Job(NamedTuple):
    """A list of tasks, with the name and the unit that its progress bar shows."""

    name: str
    unit: str
    tasks: Sequence[Task]
    packages: tuple[str, ...]  # A kept result is used only while the code of these packages is unchanged.
    threads: bool = False  # Set this if the tasks release the GIL, so that threads can take the place of processes.


class Refusal(NamedTuple):
    """What stands for the result of a task that raised `RequestError`. It is not kept, since the cause may pass."""

    message: str


def run(
    job: Job,
    *,
    keep: str | Path | None = None,
    executor: Executor | Cluster | None = None,
    jobs: int | None = None,
    progress: bool = True,
) -> list[Any]:
    """Return the result of each task, in order. Results in the file `keep` are reused, and new ones are added to it."""
    if not isinstance(keep, str | PathLike | None):
        raise RequestError(f"keep must be the path of a file, not {quoted(keep)}")
    workers = worker_count(executor, jobs)
    keys = [digest([job.name, task.inputs]) for task in job.tasks]
    tasks = dict(zip(keys, job.tasks))

    journal = None
    results: dict[str, Any] = {}
    if keep is not None:
        journal = Journal(Path(keep).expanduser(), code_version(job.packages))
        results = journal.resume(tasks)

    pickled_tasks = {key: _pickled(task) for key, task in tasks.items() if key not in results}
    if not pickled_tasks:
        return [results[key] for key in keys]

    total = sum(task.size for task in tasks.values())
    done = sum(tasks[key].size for key in results)
    try:
        with (
            pool(executor, min(workers, len(pickled_tasks)), threads=job.threads) as chosen,
            closing(_as_they_finish(chosen, pickled_tasks, job.packages)) as finished,
            tqdm(
                desc=job.name,
                total=total,
                initial=done,
                unit=job.unit,
                unit_scale=total > _MAX_TOTAL_IN_FULL,
                leave=False,
                disable=not progress,
            ) as bar,
        ):
            for key, result in finished:
                if journal and not isinstance(result, Refusal):
                    journal.add(key, result)
                results[key] = result
                bar.update(tasks[key].size)
    except (BrokenExecutor, KeyboardInterrupt) as interruption:
        if journal:
            interruption.add_note(f"Finished work is in {keep}: repeat the call to resume.")
        else:
            interruption.add_note("With keep=FILE, finished work is kept and the call can be resumed.")
        raise
    return [results[key] for key in keys]


def _pickled(task: Task) -> bytes:
    """Return a task's work as bytes, which every executor can send. cloudpickle includes what a notebook defined."""
    import cloudpickle

    try:
        return bytes(cloudpickle.dumps(task.work))
    except Exception as error:
        raise RequestError(f"the task, or something that it refers to, cannot be sent to a worker: {error}") from error


def _as_they_finish(
    executor: Executor, pickled_tasks: Mapping[str, bytes], packages: tuple[str, ...]
) -> Generator[tuple[str, Any], None, None]:
    """Submit the tasks, and yield each key with its result as it arrives.

    After an error or an interruption, the results that have already arrived are still yielded, so that they are kept.
    """
    pending: dict[Future[str | Refusal], str] = {}

    def collect(future: Future[str | Refusal]) -> tuple[str, Any]:
        answer = future.result()
        key = pending.pop(future)
        if isinstance(answer, Refusal):
            return key, answer
        return key, json.loads(answer)

    try:
        for key, pickled_task in pickled_tasks.items():
            pending[executor.submit(_perform, pickled_task, packages, code_version(packages))] = key
        yield from map(collect, as_completed(pending))
    except (Exception, KeyboardInterrupt):
        arrived = [future for future in pending if future.done() and not future.cancelled() and not future.exception()]
        yield from map(collect, arrived)
        raise
    finally:
        for future in pending:
            future.cancel()


def _perform(pickled_task: bytes, packages: tuple[str, ...], version: str) -> str | Refusal:
    """Run a task in a worker. The result travels as JSON, so it is the same whether it is fresh or was kept."""
    if code_version(packages) != version:
        raise RequestError(
            f"a worker has version {code_version(packages)} of the toolkit, and the caller {version}; "
            "install the same on both, or restart Python if its files have changed"
        )
    work = pickle.loads(pickled_task)
    try:
        return json.dumps(work())
    except RequestError as error:
        return Refusal(str(error))
