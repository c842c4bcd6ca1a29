"""Turn plans into C and Cortex-M4 assembly; build, check and time them."""

from codegen.check import Measurement, measure
from codegen.commands import generate, tune
from codegen.external import external
from codegen.kem.generate import generate_kem

__all__ = ["Measurement", "external", "generate", "generate_kem", "measure", "tune"]
