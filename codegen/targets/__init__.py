"""How each target's code is printed and built. Its prices are data of `explorer`."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from codegen.backend import c
from codegen.backend.listing import Listing
from codegen.targets.riscv.backend import function as rv32
from codegen.targets.thumb.backend import function as m4
from codegen.targets.x86 import backend as x86
from codegen.toolchain.processor import HOST, M4, M4F, RV32, Processor
from explorer.model.program.code import Function


class Assembly(NamedTuple):
    macros: str  # the template with its guards, sections and public entries
    entry_bytes: int  # of stack, for the core registers that such an entry saves


THUMB, RISCV = Assembly("thumb.j2", 40), Assembly("riscv.j2", 64)


@dataclass(frozen=True)
class Target:
    compile: Callable[[Function, str], Listing]
    suffix: str  # of its source file, and of the template that lays it out
    processor: Processor  # that it is built for, to be checked and timed
    places: tuple[str, ...] = ("model",)  # where it can run, with the default first
    assembly: Assembly | None = None

    @property
    def fpu(self) -> bool:
        return self.processor.fpu


TARGETS = {
    "m4f": Target(partial(m4.compile_function, spare_registers=32), ".S", M4F, assembly=THUMB),
    "m4": Target(partial(m4.compile_function, spare_registers=0), ".S", M4, assembly=THUMB),
    "c": Target(c.compile_function, ".c", M4, ("model", "host")),
    "rv32": Target(rv32.compile_function, ".S", RV32, ("model", "rtl"), RISCV),
    "x86": Target(x86.compile_function, ".c", HOST, ("host",)),
}
