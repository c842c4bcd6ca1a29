"""Calling a function of an image under the cycle model."""

import ctypes
from collections.abc import Mapping
from threading import Lock

import numpy as np
import unicorn
from unicorn.unicorn_py3.unicorn import uclib

from codegen.run.calls import Argument, Leak, Residue, Run, buffers_among
from codegen.run.emulator import hook, taint
from codegen.run.emulator.code import TALLY, DecodedCode
from codegen.run.emulator.memory import Memory
from codegen.run.emulator.state import REGISTERS, STATE
from codegen.targets.riscv.model.core import CV32E40P
from codegen.targets.thumb.model.core import CORTEX_M4
from codegen.toolchain.cancel import checkpoint
from codegen.toolchain.image import Image
from codegen.toolchain.processor import M4, RV32
from hqcpy import CheckFailed

_INSTRUCTIONS_BETWEEN_PAUSES = 1 << 22
_DATA = unicorn.UC_PROT_READ | unicorn.UC_PROT_WRITE  # not executable, which spares Unicorn a check on every store

_CORES = {M4.name: CORTEX_M4, RV32.name: CV32E40P}
_FAULTS = {
    hook.LOOPS: "is still running after {limit:,} instructions; it seems to loop",
    hook.STRAYS: "jumps out of the code",
    hook.TRAPS: "traps on `{instruction}`",
    hook.IS_ILLEGAL: "has `{instruction}`, which is no RV32IMC instruction",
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
    """The core that the image is built for: a Cortex-M4 with its FPU on, or a CV32E40P. No start-up code is run.

    If the image has the function that `declassify` names, a call of it with (pointer, length) makes those bytes public.
    """

    def __init__(self, image: Image, *, declassify: str = "") -> None:
        self._core = core = _CORES[image.processor]
        self._image, self._code, self._state = image, DecodedCode(image, core), np.zeros(1, STATE)
        self._declassify = _address_of_its_own(image, declassify)
        self._uc, self._memory = core.emulator(), Memory(image)
        for area in self._memory.areas:
            self._uc.mem_map(area.start, len(area), unicorn.UC_PROT_ALL if self._memory.holds_code(area) else _DATA)
        for section in image.sections:
            self._uc.mem_write(section.place.start, section.data)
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
        core, memory, buffers = self._core, self._memory, buffers_among(arguments)
        memory.place(buffers)
        for label, buffer in buffers.items():
            self._uc.mem_write(memory.places[label].start, bytes(buffer.data))
        registers = self._pass(memory.words(arguments))

        sp, pipeline, tally = registers["sp"], core.pipeline.copy(), np.zeros(len(self._code.decoded), TALLY)
        secrets = np.array([(0, 0, core.bits("pc"), core.bits(*core.arguments[:2]))], taint.TAINT)
        follows = any(buffer.secret for buffer in buffers.values())
        arrays = {"pipeline": pipeline, "tally": tally, "taint": secrets}
        self._reset(arrays, limit=limit, follows=follows, sp=sp, lowest_sp=sp)
        self._run(entry.address)

        if lost := [each for each in (*core.preserved, "sp") if self._register(each) != registers[each]]:
            raise CheckFailed(f"{name} breaks the calling convention: it does not preserve {', '.join(lost)}")
        for label, buffer in buffers.items():
            if isinstance(buffer.data, bytearray):
                buffer.data[:] = self._uc.mem_read(memory.places[label].start, len(buffer.data))
        secret = [place for bit, place in enumerate(core.places) if secrets["secret"][0] >> bit & 1]
        return Run(
            cycles=int(tally["cycles"].sum()),
            stack=sp - int(self._state["lowest_sp"][0]),
            trace=int(self._state["trace"][0]),
            profile=self._code.profile(tally),
            result=self._register(core.arguments[0]),
            residue=Residue(secret, memory.secrets_on_stack(sp), memory.secrets_in_buffers()),
        )

    def largest_loop(self) -> int:
        return self._code.largest_loop()

    def _register(self, name: str) -> int:
        return int(self._uc.reg_read(self._core.registers[name]))

    def _pass(self, words: list[int]) -> dict[str, int]:
        """Returns the registers that it has set."""
        core = self._core
        registers, stacked = core.on_entry(words, self._memory.stack, self._image.global_pointer)
        registers[core.link] = self._memory.exit | core.code_mark
        self._uc.mem_write(registers["sp"], stacked)
        for name, value in registers.items():
            self._uc.reg_write(core.registers[name], value)
        if core.status:
            self._uc.reg_write(*core.status)
        return registers

    def _reset(self, arrays: dict[str, np.typing.NDArray[np.void]], **fields: int) -> None:
        core, code, regions = self._core, self._code, self._memory.regions
        functions = {"read_register": uclib.uc_reg_read, "stop": uclib.uc_emu_stop}
        arrays = arrays | {"decoded": code.decoded, "flows": code.flows, "spans": code.spans, "regions": regions}
        fields |= {name: ctypes.cast(function, ctypes.c_void_p).value or 0 for name, function in functions.items()}
        fields |= {name: array.ctypes.data for name, array in arrays.items()}
        fields |= {"uc": self._uc._uch.value, "register_address": self._state["register"].ctypes.data}
        fields |= {"span_count": len(code.spans), "region_count": len(regions)}
        fields |= {"exit": self._memory.exit, "declassify": self._declassify, "last_it": self._memory.exit}
        fields |= {"sp_number": core.places.index("sp"), "argument_number": core.places.index(core.arguments[0])}
        fields |= {"is_rv32": core is CV32E40P}
        self._state[:] = np.zeros(1, STATE)
        for name, value in fields.items():
            self._state[name] = value
        self._state["register_ids"] = [*core.registers.values()][:REGISTERS]

    def _run(self, entry: int) -> None:
        state, problem, pc = self._state[0], None, entry
        state["fault"], state["pending"] = hook.PAUSED, entry
        while state["fault"] == hook.PAUSED and not problem:
            checkpoint()
            state["fault"], state["pause_after"] = 0, state["instructions"] + _INSTRUCTIONS_BETWEEN_PAUSES
            self._code.decode_from(pc)
            try:
                self._uc.emu_start(pc | self._core.code_mark, self._memory.exit)
            except unicorn.UcError as error:
                problem = f"faults: {error}"
            pc = self._register("pc")
        if state["fault"] or problem or pc != self._memory.exit:
            raise self._failure(problem or "halts the core")
        self._hook.ctypes(None, self._memory.exit, 0, self._state.ctypes.data)

    def _failure(self, otherwise: str) -> CheckFailed:
        state = self._state[0]
        fault, pc = int(state["fault"]), int(state["pending"])
        where, instruction = self._image.describe(pc), self._code.text(pc, int(state["last_it"]))
        place = self._memory.describe(int(state["operand"]))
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
