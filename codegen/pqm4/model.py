"""Running an image under the cycle model, with the three registers of templates/pqm4/platforms/model.c."""

import ctypes
from collections.abc import Iterator
from concurrent.futures import wait
from contextlib import contextmanager
from queue import SimpleQueue

import numpy as np

from codegen.pqm4.firmware import ENTRY, Firmware
from codegen.pqm4.listen import POLL_SECONDS, Read
from codegen.pqm4.platforms import MODEL
from codegen.run.emulator.machine import Machine
from codegen.targets.thumb.model.pipeline import PIPELINE
from codegen.toolchain.cancel import workers
from codegen.toolchain.image import Image

_REGISTERS, _PAGE = MODEL.ram.start + MODEL.stack_bytes, 1 << 12  # the first page of static data
_CYCLES_LOW = 4
_NO_LIMIT = 1 << 62  # the listener decides when it has waited long enough


class _Board(Machine):
    def __init__(self, firmware: Firmware) -> None:
        super().__init__(Image(firmware.elf))
        self.sent, self._latched = SimpleQueue[int](), 0
        self._uc.mem_unmap(_REGISTERS, _PAGE)
        self._uc.mmio_map(_REGISTERS, _PAGE, self._read, None, self._write, None)

    def _read(self, _uc: object, offset: int, _size: int, _data: None) -> int:
        if offset != _CYCLES_LOW:
            return self._latched >> 32
        pipeline = ctypes.string_at(int(self._state[0]["pipeline"]), PIPELINE.itemsize)
        self._latched = int(np.frombuffer(pipeline, PIPELINE)[0]["cycles"])
        return self._latched & 0xFFFFFFFF

    def _write(self, _uc: object, _offset: int, _size: int, value: int, _data: None) -> None:
        self.sent.put(value)


@contextmanager
def on_model(firmware: Firmware) -> Iterator[Read]:
    """In a thread of its own: Ctrl-C would be lost in the calls that the emulator makes to Python."""
    board = _Board(firmware)
    with workers(1) as pool:
        run = pool.submit(board.call, ENTRY, {}, _NO_LIMIT)

        def read() -> bytes | None:
            done, _ = wait([run], POLL_SECONDS)
            if done and board.sent.empty():
                run.result()
                return None
            return bytes(board.sent.get() for _ in range(board.sent.qsize()))

        yield read
