"""`--on serial`: a real board, flashed with the user's OpenOCD or st-flash, and read through its serial port."""

import shutil
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import serial

from codegen.places.place import BoardOptions, BootingPlace, Launcher
from codegen.run.firmware import POLL_SECONDS, Firmware, Read
from codegen.run.platforms import BAUD, BOARDS, Platform
from codegen.run.tools import scratch_folder, started
from codegen.toolchain.compiler import split_command
from explorer.platform.chips import Chip
from hqcpy import RequestError
from hqcpy.errors import choose, quoted

_FLASHERS = ("openocd", "st-flash")
_FLASHER_EXIT_SECONDS = 10  # A flasher that still runs when the image is done gets this long to end.
_READ_BYTES = 4096


class SerialBoard(BootingPlace):
    name = "serial"
    takes_board_options = True

    def accepts(self, chip: Chip, *, linked: bool = False) -> bool:
        return any(board.core == chip.core for board in BOARDS.values())

    def launcher(self, chip: Chip, options: BoardOptions) -> Launcher:
        if not (options.board and options.port):
            raise RequestError(f"--on serial needs --port and --board ({' or '.join(BOARDS)}), or else --log")
        board = choose("board", options.board, BOARDS)
        flasher = find_flasher(board.flasher if options.flasher is None else options.flasher)
        return Launcher(board, partial(on_board, flasher, options.port))


def find_flasher(command: str) -> list[str]:
    """Return the flasher's path, followed by any options that `command` gives it."""
    program, *options = split_command("the flasher", command)
    if not Path(program).name.lower().startswith(_FLASHERS):
        raise RequestError(
            f"the flasher must be {' or '.join(_FLASHERS)}, not {quoted(command, 200)}; "
            "for another, use 'hqc export firmware' and --log"
        )
    if not (found := shutil.which(program)):
        raise RequestError(f"the flasher {quoted(program, 200)} was not found; install it, or give it with --flasher")
    return [found, *options]


def _flash_command(flasher: Sequence[str], board: Platform, image: Path) -> list[str]:
    """Return the command that writes the image to the board's flash and resets the board."""
    address = f"{board.flash.start:#010x}"
    if Path(flasher[0]).name.lower().startswith("st-flash"):
        return [*flasher, "--reset", "write", str(image), address]
    command = list(flasher)
    user_gave_scripts = any(option.startswith(("-f", "--file")) for option in flasher[1:])
    if not user_gave_scripts:
        command += ["-f", "interface/stlink.cfg", "-f", f"target/{board.openocd_target}.cfg"]
    return [*command, "-c", f"program {{{image.as_posix()}}} {address} verify reset exit"]


@contextmanager
def on_board(flasher: Sequence[str], port: str, firmware: Firmware) -> Iterator[Read]:
    """Flash the firmware, and give a function that reads its serial output.

    The port is opened first and read all along, since the image starts before the flasher has ended.
    """
    with scratch_folder() as scratch, _open_port(port) as line:
        image = scratch / "image.bin"
        image.write_bytes(firmware.binary)
        with started(_flash_command(flasher, firmware.platform, image), scratch) as tool:

            def read() -> bytes:
                tool.finished()  # This raises if the flasher has failed.
                try:
                    return line.read(_READ_BYTES)
                except OSError as error:
                    raise RequestError(f"lost the port {port}: {error}") from None

            yield read
            deadline = time.monotonic() + _FLASHER_EXIT_SECONDS
            while not tool.finished():
                if time.monotonic() > deadline:
                    raise RequestError(f"{flasher[0]} does not end, so the image may not have been written")
                time.sleep(POLL_SECONDS)


def _open_port(port: str) -> serial.Serial:
    try:
        return serial.Serial(port, BAUD, timeout=POLL_SECONDS, exclusive=True)
    except (OSError, ValueError) as error:
        raise RequestError(f"cannot open {quoted(port, 200)} as a serial port: {error}") from None
