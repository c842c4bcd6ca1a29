"""An emulator that chooses its core by the image."""

from codegen.run.emulator.emulator import Emulator
from codegen.targets.riscv.model.core import CV32E40P
from codegen.targets.thumb.model.core import CORTEX_M4
from codegen.toolchain.image import Image
from codegen.toolchain.processor import M4, RV32

_CORES = {M4.name: CORTEX_M4, RV32.name: CV32E40P}


class Machine(Emulator):
    """An emulator of the core that the image is built for: a Cortex-M4 with its FPU on, or a CV32E40P."""

    def __init__(self, image: Image, *, declassify: str = "") -> None:
        super().__init__(image, _CORES[image.processor], declassify=declassify)
