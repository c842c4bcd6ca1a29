"""A Cortex-M4 with its FPU on."""

from typing import Any

import numpy as np
import unicorn
from unicorn import arm_const as arm

from codegen.run.emulator.core import Core
from codegen.run.emulator.instructions import Decoded, Flow
from codegen.targets.thumb.model.decode import describe, disassemble
from codegen.targets.thumb.model.flow import PLACES, flow
from codegen.targets.thumb.model.pipeline import PIPELINE, PIPELINE_AT_ENTRY

_ANYWHERE = 1 << 28  # nothing that is decoded depends on the address of an instruction


def _emulator() -> Any:
    uc = unicorn.Uc(unicorn.UC_ARCH_ARM, unicorn.UC_MODE_THUMB)  # UC_MODE_MCLASS would give a Cortex-M33
    uc.ctl_set_cpu_model(arm.UC_CPU_ARM_CORTEX_M4)
    return uc


def _decode(code: bytes) -> tuple[Decoded, Flow]:
    for instruction in disassemble(code, _ANYWHERE):
        return describe(instruction), flow(instruction)
    return Decoded(), Flow(known=False)  # passes for a NOP, since Unicorn will fault on it


CORTEX_M4 = Core(
    emulator=_emulator,
    registers={name: getattr(arm, f"UC_ARM_REG_{name.upper()}") for name in PLACES[: PLACES.index("N")]},
    places=PLACES,
    pipeline=np.array([PIPELINE_AT_ENTRY], PIPELINE),
    size=lambda halfword: 4 if halfword >= 0xE800 else 2,
    decode=_decode,
    disassemble=disassemble,
    arguments=PLACES[:4],
    link="lr",
    preserved=[*(f"r{n}" for n in range(4, 12)), *(f"s{n}" for n in range(16, 32))],
    stack_alignment=8,
    code_mark=1,
    status=(arm.UC_ARM_REG_XPSR, 1 << 24),
)
