"""The CV32E40P as the emulator sees it: with no FPU or custom extensions, under the ilp32 calling convention."""

from collections.abc import Iterator
from typing import Any

import capstone
import unicorn
from unicorn import riscv_const as riscv

from codegen.run.emulator.core import Core
from codegen.targets.riscv.model.decode import PLACES, decode
from codegen.targets.riscv.model.semantics import lift
from codegen.targets.riscv.model.timing import CYCLE_MODEL


def _make_unicorn() -> Any:
    uc = unicorn.Uc(unicorn.UC_ARCH_RISCV, unicorn.UC_MODE_RISCV32)
    uc.ctl_set_cpu_model(riscv.UC_CPU_RISCV32_SIFIVE_E31)  # This is RV32IMAC, but `decode` refuses the atomics.
    return uc


def _instruction_size(first_halfword: int) -> int:
    """An instruction is compressed unless both of its lowest bits are set."""
    return 4 if first_halfword & 0b11 == 0b11 else 2


def disassemble(code: bytes, address: int) -> Iterator[Any]:
    """Yield Capstone's instructions, up to the first bytes that are no instruction."""
    disassembler = capstone.Cs(capstone.CS_ARCH_RISCV, capstone.CS_MODE_RISCV32 | capstone.CS_MODE_RISCVC)
    yield from disassembler.disasm(code, address)


CV32E40P = Core(
    architecture="EM_RISCV",
    instruction_set="RV32IMC",
    make_unicorn=_make_unicorn,
    registers={name: getattr(riscv, f"UC_RISCV_REG_{name.upper()}") for name in PLACES},
    taint_locations=PLACES,
    timing=CYCLE_MODEL,
    instruction_size=_instruction_size,
    decode=decode,
    disassemble=disassemble,
    lift=lift,
    arguments=[f"a{n}" for n in range(8)],
    link="ra",
    preserved=["gp", "tp", *(f"s{n}" for n in range(12))],
    stack_alignment=16,
)
