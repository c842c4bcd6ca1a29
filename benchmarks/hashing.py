"""The hashes that an operation of the reference needs, to be repeated alone in hashlib."""

import hashlib
from collections.abc import Callable
from functools import partial
from typing import Any
from unittest.mock import patch

from Crypto.Hash import SHAKE256

from hqcpy import constructions


def hashes_of(operation: Callable[[], object]) -> Callable[[], object]:
    """Each distinct input is hashed once, and a stream is read as far as the operation read it."""
    lengths: dict[tuple[str, bytes], int] = {}
    new_stream = SHAKE256.new

    class Recorded:
        def __init__(self, name: str, data: bytes) -> None:
            self._key, self._stream, self._read = (name, data), new_stream(data), 0

        def read(self, length: int) -> bytes:
            self._read += length
            lengths[self._key] = max(lengths.get(self._key, 0), self._read)
            return self._stream.read(length)

        def digest(self, length: int = 0) -> bytes:
            lengths[self._key] = length
            return _digest(*self._key, length)

    recorders: dict[str, Any] = {name: partial(Recorded, name) for name in ("sha3_256", "sha3_512", "shake_256")}
    with patch.multiple(constructions, **recorders), patch.object(SHAKE256, "new", recorders["shake_256"]):
        operation()
    return lambda: [_digest(name, data, length) for (name, data), length in lengths.items()]


def _digest(name: str, data: bytes, length: int) -> bytes:
    return hashlib.shake_256(data).digest(length) if name == "shake_256" else getattr(hashlib, name)(data).digest()
