"""A CV32E40P with no FPU and none of its own extensions, under the ilp32 calling convention."""

from collections.abc import Iterator
from typing import Any

import capstone
import numpy as np
import unicorn
from unicorn import riscv_const as riscv

from codegen.run.emulator.core import Core
from codegen.targets.riscv.model.decode import PLACES, decode
from codegen.targets.riscv.model.pipeline import PIPELINE, PIPELINE_AT_ENTRY


def _emulator() -> Any:
    uc = unicorn.Uc(unicorn.UC_ARCH_RISCV, unicorn.UC_MODE_RISCV32)
    uc.ctl_set_cpu_model(riscv.UC_CPU_RISCV32_SIFIVE_E31)  # RV32IMAC; the hook refuses what is not RV32IMC
    return uc


def disassemble(code: bytes, address: int) -> Iterator[Any]:
    yield from capstone.Cs(capstone.CS_ARCH_RISCV, capstone.CS_MODE_RISCV32 | capstone.CS_MODE_RISCVC).disasm(
        code, address
    )


CV32E40P = Core(
    emulator=_emulator,
    registers={name: getattr(riscv, f"UC_RISCV_REG_{name.upper()}") for name in PLACES},
    places=PLACES,
    pipeline=np.array([PIPELINE_AT_ENTRY], PIPELINE),
    size=lambda halfword: 4 if halfword & 3 == 3 else 2,
    decode=decode,
    disassemble=disassemble,
    arguments=[f"a{n}" for n in range(8)],
    link="ra",
    preserved=["gp", "tp", *(f"s{n}" for n in range(12))],
    stack_alignment=16,
)
