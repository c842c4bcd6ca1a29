"""`--on qemu`: QEMU's mps2-an386. It shows that an image works, but gives no cycles."""

import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from codegen.places.place import BoardOptions, BootingPlace, Launcher
from codegen.run.firmware import POLL_SECONDS, Firmware, Read
from codegen.run.platforms import QEMU
from codegen.run.tools import scratch_folder, started
from explorer.platform.chips import Chip
from hqcpy import RequestError

# With -icount, the timer ticks about once an instruction, and interrupts come at the same points in every run.
_OPTIONS = f"-M {QEMU.name} -display none -monitor none -nic none -no-reboot -icount shift=5"


class Qemu(BootingPlace):
    name = "qemu"

    def accepts(self, chip: Chip, *, linked: bool = False) -> bool:
        return chip.core == QEMU.core

    def launcher(self, chip: Chip, options: BoardOptions) -> Launcher:
        return Launcher(QEMU, partial(on_qemu, find_qemu()))


def find_qemu() -> str:
    """Return the absolute path of QEMU, since it is started from another folder."""
    if not (found := shutil.which("qemu-system-arm")):
        raise RequestError("qemu-system-arm was not found; install QEMU, or use --on model")
    return str(Path(found).absolute())


@contextmanager
def on_qemu(program: str, firmware: Firmware) -> Iterator[Read]:
    """Boot the firmware, and give a function that reads its serial output. QEMU writes that to a file."""
    command = [program, *_OPTIONS.split(), "-serial", "file:serial.txt", "-kernel", "image.bin"]
    with scratch_folder() as scratch:
        (scratch / "image.bin").write_bytes(firmware.binary)
        with (scratch / "serial.txt").open("w+b", buffering=0) as serial, started(command, scratch, scratch) as qemu:

            def read() -> bytes | None:
                time.sleep(POLL_SECONDS)
                finished = qemu.finished()  # This is asked first, so that QEMU's last output is not missed.
                output = serial.read()
                if finished and not output:
                    return None
                return output

            yield read
