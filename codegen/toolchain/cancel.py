"""Runs threads and other programs in such a way that they stop soon after Ctrl-C.

Python interrupts only the main thread. When that leaves a `workers` block, it sets a flag, and each worker thread
stops at its next call of `checkpoint`.
"""

import os
import subprocess
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from subprocess import DEVNULL, PIPE

from hqcpy import RequestError

_POLL_SECONDS = 0.2  # While a program runs, the flag is looked at this often.

_worker = threading.local()


def checkpoint() -> None:
    """Raise `CancelledError` in a worker whose results are no longer wanted. Long work calls this now and then."""
    if hasattr(_worker, "abandoned") and _worker.abandoned.is_set():
        raise CancelledError


@contextmanager
def workers(count: int) -> Iterator[ThreadPoolExecutor]:
    """Give a pool of threads. Whatever work is unfinished when the `with` block ends is cancelled."""
    abandoned = threading.Event()
    pool = ThreadPoolExecutor(count, initializer=lambda: setattr(_worker, "abandoned", abandoned))
    try:
        yield pool
    finally:
        abandoned.set()
        pool.shutdown(cancel_futures=True)


def run_program(
    command: Sequence[str], seconds: int | None, *, folder: str | None = None, variables: Mapping[str, str] = {}
) -> subprocess.CompletedProcess[str]:
    """Run a program to its end, with `variables` added to its environment, and return its status and output.

    Raise `RequestError` if it cannot be started, or takes more than `seconds`.
    """
    start = time.monotonic()
    environment = {**os.environ, **variables}
    try:
        process = subprocess.Popen(
            command, cwd=folder, env=environment, stdin=DEVNULL, stdout=PIPE, stderr=PIPE, errors="replace"
        )
    except OSError as error:
        raise RequestError(f"cannot run {command[0]}: {error.strerror}") from None
    with process:
        try:
            while seconds is None or time.monotonic() < start + seconds:
                checkpoint()
                with suppress(subprocess.TimeoutExpired):
                    out, err = process.communicate(timeout=_POLL_SECONDS)
                    return subprocess.CompletedProcess(command, process.returncode, out, err)
            raise RequestError(f"{command[0]} gave no answer in {seconds} s")
        finally:
            process.kill()
