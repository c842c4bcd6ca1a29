"""Where builds are kept. The folder can be deleted at any time."""

import os
from collections.abc import Callable
from hashlib import sha256
from pathlib import Path

from platformdirs import user_cache_path

from hqcpy import RequestError
from hqcpy.files import write_atomically

DIGEST_BYTES = 32


def cache_folder(name: str) -> Path:
    folder = Path(os.environ.get("HQC_CACHE_DIR") or user_cache_path("hqc-toolkit", appauthor=False)).absolute() / name
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise RequestError(f"cannot make the cache {folder}: {error.strerror}; set HQC_CACHE_DIR") from None
    return folder


def cached_build(key: object, build: Callable[[], bytes]) -> Path:
    """A file with what `build` gave for that key. It ends in its own digest, which a loader ignores."""
    file = cache_folder("builds") / f"{sha256(repr(key).encode()).hexdigest()}.bin"
    stored = file.read_bytes() if file.is_file() else b""
    if sha256(stored[:-DIGEST_BYTES]).digest() != stored[-DIGEST_BYTES:]:
        built = build()
        write_atomically(file, built + sha256(built).digest())
    return file
