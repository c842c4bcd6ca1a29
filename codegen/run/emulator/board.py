"""Running an image under the cycle model, with the three registers of templates/pqm4/platforms/model.c."""

from collections.abc import Iterator
from concurrent.futures import wait
from contextlib import contextmanager
from queue import SimpleQueue

from codegen.run.emulator.core import Core
from codegen.run.emulator.emulator import Emulator
from codegen.run.firmware import ENTRY, POLL_SECONDS, Firmware, Read
from codegen.run.platforms import MODEL
from codegen.toolchain.cancel import workers
from codegen.toolchain.image import Image

_REGISTERS = MODEL.ram.start + MODEL.stack_bytes  # The registers are the first page of static data.
_CYCLES_LOW = 4
_NO_LIMIT = 1 << 62  # The listener decides when it has waited long enough.


class _Board(Emulator):
    def __init__(self, firmware: Firmware, core: Core) -> None:
        super().__init__(Image(firmware.elf), core)
        self.sent = SimpleQueue[int]()
        self._latched = 0
        self.map_registers(_REGISTERS, self._read, self._write)

    def _read(self, offset: int) -> int:
        """A read of the low word latches the count, so that the high word belongs to the same moment."""
        if offset != _CYCLES_LOW:
            return self._latched >> 32
        self._latched = self.cycles
        return self._latched & 0xFFFFFFFF

    def _write(self, _offset: int, value: int) -> None:
        self.sent.put(value)


@contextmanager
def boot(firmware: Firmware, core: Core) -> Iterator[Read]:
    """Run the image in a thread of its own, since Ctrl-C would be lost in the emulator's calls to Python."""
    board = _Board(firmware, core)
    with workers(1) as pool:
        run = pool.submit(board.call, ENTRY, {}, _NO_LIMIT)

        def read() -> bytes | None:
            done, _ = wait([run], POLL_SECONDS)
            if done and board.sent.empty():
                run.result()
                return None
            return bytes(board.sent.get() for _ in range(board.sent.qsize()))

        yield read
