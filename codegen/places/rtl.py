"""`--on rtl`: the CV32E40P under Verilator. It only times, so each call is first checked in the emulator."""

from codegen.check.replay import Timer
from codegen.places.model import EmulatedPlace
from codegen.targets import cycle_model_of, target_of
from codegen.targets.riscv.target import CV32E40P_MODEL
from codegen.toolchain.image import Image
from explorer.platform.chips import Chip


class Rtl(EmulatedPlace):
    def accepts(self, chip: Chip, *, linked: bool = False) -> bool:
        if linked and target_of(chip).is_portable:
            return True  # The user may have linked it for RV32. The simulator refuses any other image.
        return super().accepts(chip) and cycle_model_of(chip) is CV32E40P_MODEL

    def timer(self, image: Image) -> Timer:
        from codegen.hardware.simulator import Simulator  # It imports the emulator's core, and so numba.

        return Timer("simulated", "the RTL", Simulator(image))
