"""The extendable-output function that expands seeds."""

from Crypto.Hash import SHAKE256


class XOF:
    """The stream SHAKE256(data). A read throws away what is left of its last `unit` bytes."""

    def __init__(self, data: bytes, unit: int = 1) -> None:
        self._shake = SHAKE256.new(data)
        self._unit = unit

    def read(self, length: int) -> bytes:
        return self._shake.read(length + -length % self._unit)[:length]
