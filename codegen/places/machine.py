"""An emulator for an image that comes with no folder, and so with no word on its chip."""

from codegen.run.emulator.emulator import Emulator
from codegen.targets import cycle_model_of, default_chip_for
from codegen.toolchain.image import Image


class Machine(Emulator):
    """An emulator of the default core for the image's instruction set: a Cortex-M4 with its FPU on, or a CV32E40P."""

    def __init__(self, image: Image, *, declassify: str = "") -> None:
        model = cycle_model_of(default_chip_for(image))
        assert model
        super().__init__(image, model.load(), declassify=declassify)
