"""What every place to run is. There are two ways to run code, and a place may offer both.

A `CallingPlace` calls a folder's functions one at a time, and checks each call. A `BootingPlace` starts a whole
firmware image, such as that of pqm4's programs, and listens to what it prints.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import NamedTuple

from codegen.check.measurement import Measurement
from codegen.emit.folder import Folder
from codegen.run.firmware import Firmware, Read
from codegen.run.platforms import Platform
from codegen.toolchain.compiler import Compiler
from codegen.toolchain.processor import processor_of
from explorer.platform.chips import Chip, Processor
from explorer.platform.leakage import Channel, Leakage
from hqcpy import RequestError


class Place(ABC):
    """A value of `--on`."""

    name: str

    @abstractmethod
    def accepts(self, chip: Chip, *, linked: bool = False) -> bool:
        """Return whether code for the chip can run here. It is `linked` if the user brings the image."""


class CallingPlace(Place):
    """A place that gives figures only for code that has passed its checks."""

    is_repeatable = True  # The same code always takes the same cycles here.

    @abstractmethod
    def observes(self, leakage: Leakage) -> frozenset[Channel]:
        """Return the channels in which this place looks for leaks, when it holds code to that class."""

    @abstractmethod
    def check(self, folder: Folder, compiler: Compiler, *, thorough: bool = False) -> Measurement:
        """Build, check and time a folder. A `thorough` check may add steps that are too slow for a search."""

    @abstractmethod
    def flash(self, folder: Folder, compiler: Compiler) -> int:
        """Build a folder and return its size, without running it. `check` will find the build in the cache."""

    def check_image(self, folder: Folder, elf: Path) -> Measurement:
        """Check and time the folder's functions inside an image that the user has linked."""
        raise RequestError(f"--elf checks an image in the emulator; for the {self.name}, give your compiler with --cc")

    def processor(self, chip: Chip) -> Processor:
        """Return what the chip's code is built for, to run here."""
        return processor_of(chip)

    def variants(self, chip: Chip, compiler: Compiler) -> Sequence[str]:
        """Return those of the chip's variants that can run here."""
        return chip.variant_names

    def compare(self, folders: Sequence[Folder], compiler: Compiler, variant: str) -> list[Measurement]:
        """Check some folders on one variant, and time them so that their figures can be compared."""
        return [self.check(folder, compiler) for folder in folders]


class BoardOptions(NamedTuple):
    """The options that say how to reach a real board."""

    board: str | None = None
    port: str | None = None
    flasher: str | None = None


class Launcher(NamedTuple):
    """The platform to link an image for, and the way to run it. The image runs while the context is open."""

    platform: Platform
    start: Callable[[Firmware], AbstractContextManager[Read]]


class BootingPlace(Place):
    """A place that runs whole images. It looks for no leaks."""

    takes_board_options = False

    @abstractmethod
    def launcher(self, chip: Chip, options: BoardOptions) -> Launcher:
        """Find the tools that this place needs. Raises `RequestError` if one is missing."""
