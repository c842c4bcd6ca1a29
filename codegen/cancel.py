"""Working in threads that stop soon after Ctrl-C."""

import threading
from collections.abc import Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager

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
