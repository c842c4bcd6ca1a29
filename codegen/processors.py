"""The processors of the built-in chips, for calling `Compiler.build` by hand as the manual's examples do."""

from codegen.toolchain.processor import HOST, processor_of
from explorer.platform.chips import Processor, default_chip

M4 = processor_of(default_chip("m4"))
M4F = processor_of(default_chip("m4f"))
RV32 = processor_of(default_chip("rv32"))

__all__ = ["HOST", "M4", "M4F", "RV32", "Processor"]
