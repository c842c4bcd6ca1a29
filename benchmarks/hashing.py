"""This module records the hashes that an operation of the reference computes, so that they can be timed alone."""

import hashlib
from collections.abc import Callable
from functools import partial
from typing import Any
from unittest.mock import patch

from Crypto.Hash import SHAKE256

from hqcpy import constructions


def hashes_of(operation: Callable[[], object]) -> Callable[[], object]:
    """Run the operation, and return a function that repeats only its hashing, in hashlib.

    That hashes each distinct input once, and reads each SHAKE stream as far as the operation read it.
    """
    lengths: dict[tuple[str, bytes], int] = {}  # This maps a hash function and its input to the bytes of output.
    new_stream = SHAKE256.new

    class Recorded:
        """A stand-in for both a hash of hashlib's and a SHAKE stream, which notes its use in `lengths`."""

        def __init__(self, name: str, data: bytes) -> None:
            self._key = (name, data)
            self._stream = new_stream(data)
            self._bytes_read = 0

        def read(self, length: int) -> bytes:
            self._bytes_read += length
            lengths[self._key] = max(lengths.get(self._key, 0), self._bytes_read)
            return self._stream.read(length)

        def digest(self, length: int = 0) -> bytes:
            lengths[self._key] = length
            return _digest(*self._key, length)

    recorders: dict[str, Any] = {name: partial(Recorded, name) for name in ("sha3_256", "sha3_512", "shake_256")}
    with patch.multiple(constructions, **recorders), patch.object(SHAKE256, "new", recorders["shake_256"]):
        operation()
    return lambda: [_digest(name, data, length) for (name, data), length in lengths.items()]


def _digest(name: str, data: bytes, length: int) -> bytes:
    if name == "shake_256":
        return hashlib.shake_256(data).digest(length)
    digest: bytes = getattr(hashlib, name)(data).digest()
    return digest
