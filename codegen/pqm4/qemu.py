"""Running an image on QEMU's mps2-an386."""

import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from codegen.pqm4.firmware import Firmware
from codegen.pqm4.listen import POLL_SECONDS, Read
from codegen.pqm4.platforms import QEMU
from codegen.pqm4.tools import scratch_folder, started
from hqcpy import RequestError

# With -icount, the timer ticks about once an instruction, and interrupts come at the same places in every run.
_OPTIONS = f"-M {QEMU.name} -display none -monitor none -nic none -no-reboot -icount shift=5"


def find_qemu() -> str:
    if not (found := shutil.which("qemu-system-arm")):
        raise RequestError("qemu-system-arm was not found; install QEMU, or use --on model")
    return str(Path(found).absolute())


@contextmanager
def on_qemu(program: str, firmware: Firmware) -> Iterator[Read]:
    command = [program, *_OPTIONS.split(), "-serial", "file:serial.txt", "-kernel", "image.bin"]
    with scratch_folder() as scratch:
        (scratch / "image.bin").write_bytes(firmware.binary)
        with (scratch / "serial.txt").open("w+b", buffering=0) as serial, started(command, scratch, scratch) as qemu:

            def read() -> bytes | None:
                time.sleep(POLL_SECONDS)
                finished = qemu.finished()
                return serial.read() or (None if finished else b"")

            yield read
