"""Keeps builds on disk, so that nothing is compiled twice."""

from collections.abc import Callable
from hashlib import sha256
from pathlib import Path

from hqcpy import RequestError
from hqcpy.files import write_atomically

DIGEST_BYTES = 32  # A cached file ends in a SHA-256 digest.


def cached_build(folder: Path, key: object, build: Callable[[], bytes]) -> Path:
    """Return the file that holds the build for this key. `build` is called only if the file is missing or damaged.

    To show damage, the file ends in the digest of the build. A loader ignores those extra bytes.
    """
    file = folder / f"{sha256(repr(key).encode()).hexdigest()}.bin"
    stored = file.read_bytes() if file.is_file() else b""
    if sha256(stored[:-DIGEST_BYTES]).digest() != stored[-DIGEST_BYTES:]:
        built = build()
        try:
            write_atomically(file, built + sha256(built).digest())
        except OSError as error:
            raise RequestError(f"cannot write to the cache {folder}: {error.strerror}; set HQC_CACHE_DIR") from None
    return file
