"""The deterministic random sources behind the known-answer files."""

from collections.abc import Callable

from Crypto.Cipher import AES
from Crypto.Util.strxor import strxor

from hqcpy.revisions import Revision
from hqcpy.xof import XOF

SEED_BYTES = 48


class CounterDRBG:
    """NIST's AES-256 CTR generator. Its state moves on after each request, so their boundaries matter."""

    def __init__(self, seed: bytes) -> None:
        self._key, self._counter = bytes(32), 0
        self._update(seed)

    def read(self, length: int) -> bytes:
        data = self._blocks(-(-length // 16))[:length]
        self._update(bytes(SEED_BYTES))
        return data

    def _blocks(self, count: int) -> bytes:
        counters = b"".join(((self._counter + i + 1) % 2**128).to_bytes(16, "big") for i in range(count))
        self._counter += count
        return AES.new(self._key, AES.MODE_ECB).encrypt(counters)

    def _update(self, data: bytes) -> None:
        state = strxor(self._blocks(3), data)
        self._key, self._counter = state[:32], int.from_bytes(state[32:], "big")


def generator(revision: Revision, seed: bytes) -> Callable[[int], bytes]:
    """Return the revision's random source, as a function that gives the next so many bytes."""
    if revision.kat_suffix is None:
        return CounterDRBG(seed).read
    return XOF(seed + revision.kat_suffix).read
