"""The folders on this machine that hold what is slow to make again. They can be deleted at any time.

Every cache of the toolkit lies under one root, which HQC_CACHE_DIR can move. A cache only saves time, so one that
cannot be written gives way to a temporary folder, with a warning.
"""

import logging
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from threading import RLock

from platformdirs import user_cache_path

# The built-in compiler and numba write to the cache themselves, and fail obscurely if it fills up under them.
_MIN_FREE_BYTES = 64 << 20

_LOCK = RLock()


def cache_folder(name: str) -> Path:
    """Return a folder within the cache that can be written, and create it if necessary."""
    root = Path(os.environ.get("HQC_CACHE_DIR") or user_cache_path("hqc-toolkit", appauthor=False)).absolute()
    folder = root / name
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        _warn_once(root, f"cannot be written ({error.strerror})")
        return temporary_folder(name)
    if shutil.disk_usage(folder).free < _MIN_FREE_BYTES:
        _warn_once(root, "is on a disk that is full, or nearly so")
        return temporary_folder(name)
    return folder


def temporary_folder(name: str) -> Path:
    """Return a folder for what must not be kept. It is removed when this process ends."""
    with _LOCK:
        folder = Path(_temporary_root(os.getpid()).name, name)
    folder.mkdir(parents=True, exist_ok=True)
    return folder


@contextmanager
def numba_cache() -> Iterator[None]:
    """Send the functions that get `cache=True` within the block to our cache, unless NUMBA_CACHE_DIR names another.

    numba chooses a function's folder when it is decorated. So the user's own functions are not affected.
    """
    from numba import config  # numba is slow to import.

    with _LOCK:
        chosen = config.CACHE_DIR
        config.CACHE_DIR = chosen or str(cache_folder("numba"))
        try:
            yield
        finally:
            config.CACHE_DIR = chosen


@cache
def _temporary_root(process: int) -> tempfile.TemporaryDirectory[str]:
    """Return the temporary folder of a process. A forked child gets its own, since its parent may end first."""
    return tempfile.TemporaryDirectory(prefix="hqc-cache-", ignore_cleanup_errors=True)


@cache
def _warn_once(root: Path, problem: str) -> None:
    logging.getLogger("explorer").warning("The cache %s %s, so nothing is kept; set HQC_CACHE_DIR", root, problem)
