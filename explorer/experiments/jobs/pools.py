"""Choosing where tasks run: on the user's executor, or on a pool of threads or processes that is made for the job."""

import os
import signal
import threading
import time
from collections.abc import Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Protocol, runtime_checkable

from tqdm import tqdm

from hqcpy.errors import RequestError, quoted, require_int

MAX_JOBS = 256

_PARENT_POLL_SECONDS = 0.5


@runtime_checkable
class Cluster(Protocol):
    """The part of a Dask client that jobs use. Describing it here spares the toolkit a dependency on Dask."""

    def get_executor(self, *, pure: bool) -> Executor: ...


def worker_count(executor: Executor | Cluster | None, jobs: int | None) -> int:
    """Check the two options, and return the size for a new pool: `jobs`, or else the number of usable cores."""
    from loky import cpu_count

    if not isinstance(executor, Executor | Cluster | None):
        raise RequestError(f"executor must be a concurrent.futures.Executor or a Dask client, not {quoted(executor)}")
    if executor is not None and jobs is not None:
        raise RequestError("give either an executor or a number of jobs: an executor has its own workers")
    if jobs is None:
        return int(cpu_count())
    return require_int("jobs", jobs, 1, MAX_JOBS)


@contextmanager
def pool(executor: Executor | Cluster | None, workers: int, *, threads: bool) -> Iterator[Executor]:
    """Provide the user's executor, which is left running, or else a new pool, which is shut down without waiting."""
    if isinstance(executor, Executor):
        yield executor
    elif executor is not None:
        yield executor.get_executor(pure=False)
    elif threads:
        thread_pool = ThreadPoolExecutor(workers)
        try:
            yield thread_pool
        finally:
            thread_pool.shutdown(wait=False, cancel_futures=True)
    else:
        # loky's workers are fresh interpreters that do not run __main__ again, so a user's script needs no guard.
        from loky import ProcessPoolExecutor

        process_pool = ProcessPoolExecutor(workers, initializer=_set_up_worker, initargs=(os.getpid(),))
        try:
            yield process_pool
        finally:
            process_pool.shutdown(kill_workers=True)


def _set_up_worker(parent: int) -> None:
    """Make a worker leave Ctrl-C to its parent, and exit if the parent is killed."""

    def exit_with_parent() -> None:
        while os.getppid() == parent:
            time.sleep(_PARENT_POLL_SECONDS)
        os._exit(1)

    tqdm.set_lock(threading.RLock())  # tqdm's default lock is a semaphore, which a killed worker would leak.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if os.name == "posix":
        threading.Thread(target=exit_with_parent, daemon=True).start()
