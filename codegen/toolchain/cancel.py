"""Working in threads and programs that stop soon after Ctrl-C."""

import os
import subprocess
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from subprocess import DEVNULL, PIPE

from hqcpy import RequestError

_worker = threading.local()


def checkpoint() -> None:
    """Long work calls this now and then. It raises in a worker whose results are no longer wanted."""
    if hasattr(_worker, "abandoned") and _worker.abandoned.is_set():
        raise CancelledError


@contextmanager
def workers(count: int) -> Iterator[ThreadPoolExecutor]:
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
    """To its end, with `variables` added to the environment. Raises `RequestError` if it takes longer or cannot run."""
    start, environment = time.monotonic(), {**os.environ, **variables}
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
                    out, err = process.communicate(timeout=0.2)
                    return subprocess.CompletedProcess(command, process.returncode, out, err)
            raise RequestError(f"{command[0]} gave no answer in {seconds} s")
        finally:
            process.kill()
