"""Running an image under the cycle model, with the three registers of templates/pqm4/platforms/model.c."""

from collections.abc import Iterator
from concurrent.futures import wait
from contextlib import contextmanager
from queue import SimpleQueue

from codegen.pqm4.firmware import ENTRY, Firmware
from codegen.pqm4.listen import POLL_SECONDS, Read
from codegen.pqm4.platforms import MODEL
from codegen.run.emulator.machine import Machine
from codegen.toolchain.cancel import workers
from codegen.toolchain.image import Image

_REGISTERS = MODEL.ram.start + MODEL.stack_bytes  # The registers are the first page of static data.
_CYCLES_LOW = 4
_NO_LIMIT = 1 << 62  # the listener decides when it has waited long enough


class _Board(Machine):
    def __init__(self, firmware: Firmware) -> None:
        super().__init__(Image(firmware.elf))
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
