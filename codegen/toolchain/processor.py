"""What a compiler must be told of each processor."""

from typing import NamedTuple


class Processor(NamedTuple):
    name: str
    built_in: tuple[str, ...]  # the flags for the built-in Clang, which names processors in its own way
    triple: str  # for any other Clang
    flags: tuple[str, ...]  # for that, and for GCC
    fpu: bool = False


M4 = Processor(
    "Cortex-M4",
    ("-target", "thumb-freestanding-eabi", "-mcpu=cortex_m4"),
    "thumbv7em-none-eabi",
    ("-mcpu=cortex-m4", "-mthumb", "-mfloat-abi=soft"),
)
M4F = Processor(
    "Cortex-M4",
    ("-target", "thumb-freestanding-eabihf", "-mcpu=cortex_m4+vfp4d16sp"),
    "thumbv7em-none-eabi",
    ("-mcpu=cortex-m4", "-mthumb", "-mfloat-abi=hard", "-mfpu=fpv4-sp-d16"),
    fpu=True,
)
RV32 = Processor(
    "RV32IMC",
    ("-target", "riscv32-freestanding-none", "-mcpu=generic_rv32+m+c"),
    "riscv32-unknown-elf",
    ("-march=rv32imc", "-mabi=ilp32"),
)
HOST = Processor("this machine", ("-mcpu=baseline",), "", ())
