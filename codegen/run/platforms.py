"""The systems that a firmware image can be linked for. Each has a C file of its name in templates/pqm4/platforms/."""

from dataclasses import dataclass

KIB = 1 << 10
MIB = 1 << 20
BAUD = 38400  # The firmware and the host both set the serial line to this speed.
_MAX_STACK_BYTES = 64 * KIB


@dataclass(frozen=True)
class Platform:
    """A board, real or emulated, with the address ranges of its memories."""

    name: str
    kind: str  # Its figures are labelled with this word.
    flash: range
    ram: range
    flasher: str = ""  # This is the program with which a board is usually flashed.
    openocd_target: str = ""  # OpenOCD's script for the chip has this name.
    core: str = "Cortex-M4"
    has_cycles: bool = True  # QEMU's timer counts instructions at best.

    @property
    def stack_bytes(self) -> int:
        """The size of the stack, which leaves at least three quarters of the RAM for keys and the workspace."""
        return min(len(self.ram) // 4, _MAX_STACK_BYTES)


def _address_range(start: int, size: int) -> range:
    return range(start, start + size)


# The model counts every address from 0x20040000 up as SRAM3, and that is all the RAM that the L4R5's image uses.
MODEL = Platform("model", "modelled", _address_range(0x08000000, 16 * MIB), _address_range(0x21000000, 32 * MIB))
QEMU = Platform(
    "mps2-an386", "emulated", _address_range(0, 4 * MIB), _address_range(0x20000000, 4 * MIB), has_cycles=False
)
_NUCLEO = Platform(
    "nucleo-l4r5zi",
    "measured",
    _address_range(0x08000000, 2 * MIB),
    _address_range(0x20040000, 384 * KIB),
    "openocd",
    "stm32l4x",
)
_DISCOVERY = Platform(
    "stm32f4discovery",
    "measured",
    _address_range(0x08000000, 1 * MIB),
    _address_range(0x20000000, 128 * KIB),
    "st-flash",
    "stm32f4x",
)

BOARDS = {board.name: board for board in (_NUCLEO, _DISCOVERY)}
PLATFORMS = {platform.name: platform for platform in (MODEL, QEMU)} | BOARDS
