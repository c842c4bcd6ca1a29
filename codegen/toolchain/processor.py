"""What a compiler is told of the processor that it builds for."""

from explorer.platform.chips import Chip, Processor

HOST = Processor("this machine", built_in=("-mcpu=baseline",), triple="", flags=())


def processor_of(chip: Chip) -> Processor:
    """Return the processor for which a chip's code is built, to be checked and timed."""
    return chip.compiler or HOST
