"""Where tasks run."""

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


@runtime_checkable
class Cluster(Protocol):
    """A Dask client."""

    def get_executor(self, *, pure: bool) -> Executor: ...


def worker_count(executor: Executor | Cluster | None, jobs: int | None) -> int:
    """Of our own pool: `jobs`, or one for each core that this process may use."""
    from loky import cpu_count

    if not isinstance(executor, Executor | Cluster | None):
        raise RequestError(f"executor must be a concurrent.futures.Executor or a Dask client, not {quoted(executor)}")
    if executor is not None and jobs is not None:
        raise RequestError("give either an executor or a number of jobs: an executor has its own workers")
    return int(cpu_count()) if jobs is None else require_int("jobs", jobs, 1, MAX_JOBS)


@contextmanager
def pool(executor: Executor | Cluster | None, workers: int, *, threads: bool) -> Iterator[Executor]:
    """The user's executor, which is left running; or else our own, which is stopped without a wait for its tasks."""
    if executor is not None:
        yield executor if isinstance(executor, Executor) else executor.get_executor(pure=False)
    elif threads:
        own = ThreadPoolExecutor(workers)
        try:
            yield own
        finally:
            own.shutdown(wait=False, cancel_futures=True)
    else:
        from loky import ProcessPoolExecutor  # its workers are fresh interpreters that do not run __main__ again

        processes = ProcessPoolExecutor(workers, initializer=_serve, initargs=(os.getpid(),))
        try:
            yield processes
        finally:
            processes.shutdown(kill_workers=True)


def _serve(parent: int) -> None:
    """A worker leaves Ctrl-C to its parent, and does not outlive a parent that is killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    tqdm.set_lock(threading.RLock())  # its own is a semaphore, which a stopped worker would leak
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if os.name == "posix":
        threading.Thread(target=watch, daemon=True).start()
