"""Keeps builds on disk, so that nothing is compiled twice. The cache can be deleted at any time."""

import os
from collections.abc import Callable
from hashlib import sha256
from pathlib import Path

from platformdirs import user_cache_path

from hqcpy import RequestError
from hqcpy.files import write_atomically

DIGEST_BYTES = 32  # A cached file ends in a SHA-256 digest.


def cache_folder(name: str) -> Path:
    """Return a folder within the cache, and create it if necessary. HQC_CACHE_DIR can move the cache elsewhere."""
    root = os.environ.get("HQC_CACHE_DIR") or user_cache_path("hqc-toolkit", appauthor=False)
    folder = Path(root).absolute() / name
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise RequestError(f"cannot make the cache {folder}: {error.strerror}; set HQC_CACHE_DIR") from None
    return folder


def cached_build(key: object, build: Callable[[], bytes]) -> Path:
    """Return the file that holds the build for this key. `build` is called only if the file is missing or damaged.

    To show damage, the file ends in the digest of the build. A loader ignores those extra bytes.
    """
    file = cache_folder("builds") / f"{sha256(repr(key).encode()).hexdigest()}.bin"
    stored = file.read_bytes() if file.is_file() else b""
    if sha256(stored[:-DIGEST_BYTES]).digest() != stored[-DIGEST_BYTES:]:
        built = build()
        write_atomically(file, built + sha256(built).digest())
    return file
