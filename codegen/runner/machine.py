"""Calling a function of an image under the cycle model."""

import ctypes
from collections.abc import Sequence
from dataclasses import astuple, dataclass
from threading import Lock

import numpy as np
import unicorn
from unicorn import arm_const as arm
from unicorn.unicorn_py3.unicorn import uclib

from codegen.cancel import checkpoint
from codegen.runner import hook
from codegen.runner.image import Image
from codegen.runner.pipeline import PIPELINE, PIPELINE_AT_ENTRY
from codegen.runner.thumb import DECODED, Decoded, decode
from hqcpy import CheckFailed

_STACK, _STACK_TOP = 0x20040000, 0x200A0000  # SRAM3 of the STM32L4R5
_ARGUMENTS, _ARGUMENTS_SIZE = 0x30000000, 64 << 20
_GAP = 1 << 12  # between arguments, so that an overrun does not land in a neighbour
_EXIT = 0x1FFF0000
_PAGE = 1 << 12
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
}
_COMPILING = Lock()


@dataclass
class FunctionProfile:
    """Without its callees."""

    calls: int = 0
    cycles: int = 0
    stack: int = 0


@dataclass(frozen=True)
class Run:
    cycles: int
    stack: int  # bytes
    trace: int  # a digest of the addresses of all instructions and accesses
    profile: dict[str, FunctionProfile]


class Machine:
    """A Cortex-M4 with its FPU on. No start-up code is run."""

    def __init__(self, image: Image) -> None:
        self._image = image
        code = [section for section in image.sections if section.is_code]
        self._start = min((section.address for section in code), default=0)
        self._end = max((section.address + len(section.data) for section in code), default=0)
        self._decoded = np.zeros((self._end - self._start) // 2 + 1, DECODED)
        self._decoded[-1] = astuple(Decoded())
        self._state = np.zeros(1, hook.STATE)

        self._uc = unicorn.Uc(unicorn.UC_ARCH_ARM, unicorn.UC_MODE_THUMB)  # UC_MODE_MCLASS would give a Cortex-M33
        self._uc.ctl_set_cpu_model(arm.UC_CPU_ARM_CORTEX_M4)
        self._load()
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

    def call(self, name: str, buffers: dict[str, bytes | bytearray], limit: int, *, trace_last: bool = True) -> Run:
        """Pass up to four buffers by address. Only a bytearray may be written, and it is copied back.

        Without `trace_last`, addresses within the last buffer stay out of the trace.
        Raises `CheckFailed` on a fault, a bad access, a broken calling convention, or after `limit` instructions.
        """
        entry = next((function.address for function in self._image.functions if function.name == name), None)
        if entry is None:
            raise CheckFailed(f"there is no function {name}")
        places = self._place(buffers)
        preserved = {register: 0xC0DE0000 + n for n, register in enumerate(_PRESERVED.values())}
        preserved[arm.UC_ARM_REG_SP] = _STACK_TOP
        arguments = dict(zip(_CORE, (place.start for place in places.values())))
        for register, value in (arguments | preserved | {arm.UC_ARM_REG_LR: _EXIT | 1}).items():
            self._uc.reg_write(register, value)
        self._uc.reg_write(arm.UC_ARM_REG_XPSR, 1 << 24)

        pipeline, tally = np.array([PIPELINE_AT_ENTRY], PIPELINE), np.zeros(len(self._decoded), hook.TALLY)
        regions = [(range(_STACK, _STACK_TOP), True)]
        regions += [(places[label], isinstance(data, bytearray)) for label, data in buffers.items()]
        regions += [(range(s.address, s.address + len(s.data)), s.address >= 0x20000000) for s in self._image.sections]
        untraced = -1 if trace_last else len(buffers)
        self._reset(regions, pipeline=pipeline.ctypes.data, tally=tally.ctypes.data, limit=limit, untraced=untraced)
        self._run(entry, places)

        registers = _PRESERVED | {"sp": arm.UC_ARM_REG_SP}
        if lost := [label for label, each in registers.items() if self._uc.reg_read(each) != preserved[each]]:
            raise CheckFailed(f"{name} breaks the calling convention: it does not preserve {', '.join(lost)}")
        for label, data in buffers.items():
            if isinstance(data, bytearray):
                data[:] = self._uc.mem_read(places[label].start, len(data))
        state = self._state[0]
        stack = _STACK_TOP - int(state["lowest_sp"])
        return Run(int(tally["cycles"].sum()), stack, int(state["trace"]), self._profile(tally))

    def largest_loop(self) -> int:
        """In bytes, of the code that has run. A function with no loop and no call counts as its caller's loop."""
        largest = 0
        for function in self._image.functions:
            own = self._decoded[max(0, function.address - self._start) // 2 :][: function.size // 2]
            loops = own["back"][own["back"] <= 2 * np.arange(len(own)) + own["size"]]  # others leave the function
            straight = own["size"].any() and not own["calls"].any() and not own["back"].any()
            largest = max(largest, function.size if straight else int(loops.max(initial=0)))
        return largest

    def _load(self) -> None:
        """Data is not executable, which spares Unicorn a check on every store."""
        data, code = unicorn.UC_PROT_READ | unicorn.UC_PROT_WRITE, unicorn.UC_PROT_ALL
        self._uc.mem_map(_STACK, _STACK_TOP - _STACK, data)
        self._uc.mem_map(_ARGUMENTS, _ARGUMENTS_SIZE, data)
        self._uc.mem_map(_EXIT, _PAGE, code)
        for in_flash in (True, False):
            if sections := [s for s in self._image.sections if (s.address < _EXIT) == in_flash]:
                start = min(section.address for section in sections) & -_PAGE
                end = max(section.address + len(section.data) for section in sections)
                self._uc.mem_map(start, end - start + -end % _PAGE, code if in_flash else data)
        for section in self._image.sections:
            self._uc.mem_write(section.address, section.data)

    def _place(self, buffers: dict[str, bytes | bytearray]) -> dict[str, range]:
        """The last buffer is 8-byte aligned, and the others no more than a word must be."""
        places, free = {}, _ARGUMENTS + _GAP
        for number, (label, data) in enumerate(buffers.items(), 1):
            start = free + (8 if number == len(buffers) else 4)
            places[label] = range(start, start + len(data))
            self._uc.mem_write(start, bytes(data))
            free = (start + len(data) + 2 * _GAP) & -_GAP
        return places

    def _reset(self, regions: Sequence[tuple[range, bool]], **fields: int) -> None:
        functions = {"read_register": uclib.uc_reg_read, "stop": uclib.uc_emu_stop}
        fields |= {name: ctypes.cast(function, ctypes.c_void_p).value or 0 for name, function in functions.items()}
        fields |= {"uc": self._uc._uch.value, "register_address": self._state["register"].ctypes.data}
        fields |= {"decoded": self._decoded.ctypes.data, "code_start": self._start, "code_end": self._end}
        fields |= {"exit": _EXIT, "sp": _STACK_TOP, "lowest_sp": _STACK_TOP, "regions": len(regions)}
        self._state[:] = np.zeros(1, hook.STATE)
        state = self._state[0]
        for name, value in fields.items():
            state[name] = value
        state["register_ids"] = _CORE
        for number, (region, writable) in enumerate(regions):
            state["starts"][number], state["ends"][number] = region.start, region.stop
            state["writable"][number] = writable

    def _run(self, entry: int, places: dict[str, range]) -> None:
        state, problem, pc = self._state[0], None, entry
        state["fault"] = hook.PAUSED
        while state["fault"] == hook.PAUSED and not problem:
            checkpoint()
            state["fault"], state["pause_after"] = 0, state["instructions"] + _INSTRUCTIONS_BETWEEN_PAUSES
            self._decode_from(pc)
            try:
                self._uc.emu_start(pc | 1, _EXIT)
            except unicorn.UcError as error:
                problem = f"faults: {error}"
            pc = self._uc.reg_read(arm.UC_ARM_REG_PC)
        if state["fault"]:
            address = int(state["operand"])
            near = [
                (label, place) for label, place in places.items() if place.start - _GAP <= address < place.stop + _GAP
            ]
            spots = [f"at byte {address - place.start} of {label}, which has {len(place)}" for label, place in near]
            problem = _FAULTS[int(state["fault"])].format(limit=state["limit"], place=[*spots, f"at {address:#x}"][0])
        elif not problem and pc != _EXIT:
            problem = "halts the core"
        if problem:
            function = self._image.function_at(pc := int(state["pending"]))
            raise CheckFailed(f"{function.name}+{pc - function.address:#x} {problem}")
        self._hook.ctypes(None, _EXIT, 0, self._state.ctypes.data)

    def _decode_from(self, pc: int) -> None:
        """Up to the next jump. What is no instruction passes for a NOP, since Unicorn will fault on it."""
        while self._start <= pc < self._end and not (entry := self._decoded[(pc - self._start) // 2])["size"]:
            code = bytes(self._uc.mem_read(pc, min(4, self._end - pc)))
            self._decoded[(pc - self._start) // 2] = decode(code if code[1] >= 0xE8 else code[:2]) or astuple(Decoded())
            pc = self._end if entry["jumps"] else pc + int(entry["size"])

    def _profile(self, tally: np.typing.NDArray[np.void]) -> dict[str, FunctionProfile]:
        profile: dict[str, FunctionProfile] = {}
        functions = [function for function in self._image.functions if self._start <= function.address < self._end]
        for function, end in zip(functions, [*(function.address for function in functions[1:]), self._end]):
            own = tally[(function.address - self._start) // 2 : (end - self._start) // 2]
            if cycles := int(own["cycles"].sum()):
                entry = profile.setdefault(function.name, FunctionProfile())
                entry.calls += int(own["runs"][0])
                entry.cycles += cycles
                entry.stack += int(own["pushed"].sum())
        return dict(sorted(profile.items(), key=lambda item: -item[1].cycles))
