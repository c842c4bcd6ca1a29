"""Calling a function of an image under the cycle model."""

import ctypes
from collections.abc import Mapping
from threading import Lock

import numpy as np
import unicorn
from unicorn import arm_const as arm
from unicorn.unicorn_py3.unicorn import uclib

from codegen.cancel import checkpoint
from codegen.runner import hook, taint
from codegen.runner.calls import Argument, Buffer, Leak, Residue, Run
from codegen.runner.code import TALLY, Code
from codegen.runner.flow import PLACES
from codegen.runner.image import Image
from codegen.runner.memory import Memory
from codegen.runner.pipeline import PIPELINE, PIPELINE_AT_ENTRY
from hqcpy import CheckFailed

_INSTRUCTIONS_BETWEEN_PAUSES = 1 << 22

_CORE = [*(arm.UC_ARM_REG_R0 + n for n in range(13)), arm.UC_ARM_REG_SP, arm.UC_ARM_REG_LR, arm.UC_ARM_REG_PC]
_PRESERVED = {f"r{n}": _CORE[n] for n in range(4, 12)} | {f"s{n}": arm.UC_ARM_REG_S0 + n for n in range(16, 32)}
_FAULTS = {
    hook.LOOPS: "is still running after {limit:,} instructions; it seems to loop",
    hook.STRAYS: "jumps out of the code",
    hook.OUT_OF_BOUNDS: "accesses memory out of bounds, {place}",
    hook.WRITES_INPUT: "writes to an input, {place}",
    hook.MISALIGNED: "makes a misaligned access, {place}",
    hook.BELOW_STACK: "uses memory below the stack pointer, which an interrupt would overwrite",
    taint.UNKNOWN: "has `{instruction}`, which the leakage checker does not know",
}
_LEAKS = {
    taint.IN_BRANCH: "a branch",
    taint.IN_ADDRESS: "an address",
    taint.IN_ALIGNMENT: "the address of a misaligned access",
    taint.IN_DIVISION: "a division",
    taint.IN_CONDITION: "the condition of an instruction that is no single-cycle ALU operation",
}
_COMPILING = Lock()


class Machine:
    """A Cortex-M4 with its FPU on. No start-up code is run.

    If the image has the function that `declassify` names, a call of it with (pointer, length) makes those bytes public.
    """

    def __init__(self, image: Image, *, declassify: str = "") -> None:
        self._image, self._code, self._state = image, Code(image), np.zeros(1, hook.STATE)
        self._declassify = _address_of_its_own(image, declassify)
        self._uc = unicorn.Uc(unicorn.UC_ARCH_ARM, unicorn.UC_MODE_THUMB)  # UC_MODE_MCLASS would give a Cortex-M33
        self._uc.ctl_set_cpu_model(arm.UC_CPU_ARM_CORTEX_M4)
        self._memory = Memory(self._uc, image)
        with _COMPILING:
            self._hook = hook.hook()
        uclib.uc_hook_add(
            self._uc._uch,
            ctypes.byref(ctypes.c_size_t()),
            unicorn.UC_HOOK_CODE,
            ctypes.c_void_p(self._hook.address),
            ctypes.c_void_p(self._state.ctypes.data),
            ctypes.c_uint64(1),  # an empty range stands for all addresses
            ctypes.c_uint64(0),
        )

    def call(self, name: str, arguments: Mapping[str, Argument], limit: int) -> Run:
        """The arguments are in order, and their labels serve in messages. If a buffer has secrets, they are followed.

        Raises `Leak` where a secret leaks, and `CheckFailed` on a fault, a bad access, a broken calling convention,
        or after `limit` instructions.
        """
        if not (entry := self._image.function(name)):
            raise CheckFailed(f"there is no function {name}")
        memory = self._memory
        buffers = {k: v if isinstance(v, Buffer) else Buffer(v) for k, v in arguments.items() if not isinstance(v, int)}
        memory.place(buffers)
        sp = self._pass([v if isinstance(v, int) else memory.places[k].start for k, v in arguments.items()])
        preserved = {register: 0xC0DE0000 + n for n, register in enumerate(_PRESERVED.values())}
        preserved[arm.UC_ARM_REG_SP] = sp
        for register, value in (preserved | {arm.UC_ARM_REG_LR: memory.exit | 1, arm.UC_ARM_REG_XPSR: 1 << 24}).items():
            self._uc.reg_write(register, value)

        pipeline, tally = np.array([PIPELINE_AT_ENTRY], PIPELINE), np.zeros(len(self._code.decoded), TALLY)
        secrets, follows = np.zeros(1, taint.TAINT), any(buffer.secret for buffer in buffers.values())
        arrays = {"pipeline": pipeline, "tally": tally, "taint": secrets}
        self._reset(arrays, limit=limit, follows=follows, sp=sp, lowest_sp=sp)
        self._run(entry.address)

        registers = _PRESERVED | {"sp": arm.UC_ARM_REG_SP}
        if lost := [label for label, each in registers.items() if self._uc.reg_read(each) != preserved[each]]:
            raise CheckFailed(f"{name} breaks the calling convention: it does not preserve {', '.join(lost)}")
        for label, buffer in buffers.items():
            if isinstance(buffer.data, bytearray):
                buffer.data[:] = self._uc.mem_read(memory.places[label].start, len(buffer.data))
        secret = [place for bit, place in enumerate(PLACES) if secrets["secret"][0] >> bit & 1]
        return Run(
            cycles=int(tally["cycles"].sum()),
            stack=sp - int(self._state["lowest_sp"][0]),
            trace=int(self._state["trace"][0]),
            profile=self._code.profile(tally),
            result=self._uc.reg_read(arm.UC_ARM_REG_R0),
            residue=Residue(secret, memory.secrets_on_stack(sp), memory.secrets_in_buffers()),
        )

    def largest_loop(self) -> int:
        return self._code.largest_loop()

    def _pass(self, values: list[int]) -> int:
        """Four words go in registers and the rest on the stack. Returns the stack pointer."""
        words = [value & 0xFFFFFFFF for value in values]
        for register, word in zip(_CORE[:4], words):
            self._uc.reg_write(register, word)
        stacked = np.array(words[4:], "<u4").tobytes()
        self._uc.mem_write(sp := (self._memory.stack.stop - len(stacked)) & -8, stacked)
        return sp

    def _reset(self, arrays: dict[str, np.typing.NDArray[np.void]], **fields: int) -> None:
        code, regions = self._code, self._memory.regions
        functions = {"read_register": uclib.uc_reg_read, "stop": uclib.uc_emu_stop}
        arrays = arrays | {"decoded": code.decoded, "flows": code.flows, "spans": code.spans, "regions": regions}
        fields |= {name: ctypes.cast(function, ctypes.c_void_p).value or 0 for name, function in functions.items()}
        fields |= {name: array.ctypes.data for name, array in arrays.items()}
        fields |= {"uc": self._uc._uch.value, "register_address": self._state["register"].ctypes.data}
        fields |= {"span_count": len(code.spans), "region_count": len(regions)}
        fields |= {"exit": self._memory.exit, "declassify": self._declassify, "last_it": self._memory.exit}
        self._state[:] = np.zeros(1, hook.STATE)
        for name, value in fields.items():
            self._state[name] = value
        self._state["register_ids"] = _CORE

    def _run(self, entry: int) -> None:
        state, problem, pc = self._state[0], None, entry
        state["fault"], state["pending"] = hook.PAUSED, entry
        while state["fault"] == hook.PAUSED and not problem:
            checkpoint()
            state["fault"], state["pause_after"] = 0, state["instructions"] + _INSTRUCTIONS_BETWEEN_PAUSES
            self._code.decode_from(pc)
            try:
                self._uc.emu_start(pc | 1, self._memory.exit)
            except unicorn.UcError as error:
                problem = f"faults: {error}"
            pc = self._uc.reg_read(arm.UC_ARM_REG_PC)
        if state["fault"] or problem or pc != self._memory.exit:
            raise self._failure(problem or "halts the core")
        self._hook.ctypes(None, self._memory.exit, 0, self._state.ctypes.data)

    def _failure(self, otherwise: str) -> CheckFailed:
        state = self._state[0]
        fault, pc = int(state["fault"]), int(state["pending"])
        function, instruction = self._image.function_at(pc), self._code.text(pc, int(state["last_it"]))
        where, place = f"{function.name}+{pc - function.address:#x}", self._memory.describe(int(state["operand"]))
        if fault in _LEAKS:
            return Leak(f"at {where}, `{instruction}`, a secret reaches {_LEAKS[fault]}")
        problem = _FAULTS.get(fault, otherwise).format(limit=state["limit"], place=place, instruction=instruction)
        return CheckFailed(f"{where} {problem}")


def _address_of_its_own(image: Image, name: str) -> int:
    """-1 if there is no such function. A linker may fold empty functions into one, whose calls then look alike."""
    if not (name and (function := image.function(name))):
        return -1
    for other in image.functions:
        if other.address == function.address and other.size and other != function:
            raise CheckFailed(f"{name} has the same address as {other.name}; link without folding identical code")
    return function.address
