"""Building a folder, checking it and timing it. No figure leaves this package unless every check has passed."""

from codegen.check.checker import MAX_CYCLES
from codegen.check.folder import MAX_FLASH, check, measure
from codegen.check.host import race
from codegen.check.measurement import Measurement

__all__ = ["MAX_CYCLES", "MAX_FLASH", "Measurement", "check", "measure", "race"]
