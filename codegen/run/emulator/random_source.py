"""The random source of an emulated call. It runs in Python, so it needs no code in the image and suits every core."""

from collections.abc import Iterable
from itertools import cycle
from typing import Any

from codegen.run.calls import Draw, RandomSource
from codegen.run.emulator.core import Core
from codegen.run.emulator.memory import ADDRESS_MASK, Memory
from codegen.run.emulator.observer import Observation
from hqcpy import CheckFailed

_FRAME_BYTES = 128  # The source leaves a random byte this far below its caller's stack pointer.


class EmulatedSource:
    """A `RandomSource` during one call. `context` holds the addresses of the bytes that it hands out."""

    def __init__(
        self,
        source: RandomSource,
        context: range,
        uc: Any,
        core: Core,
        memory: Memory,
        observations: Iterable[Observation],
    ) -> None:
        self.draws: list[Draw] = []
        self._source = source
        self._context = context
        self._origins = cycle(context)
        self._uc = uc
        self._core = core
        self._memory = memory
        self._observations = tuple(observations)

    def serve(self, caller: str) -> int:
        """Act as the function that `caller` has just called, and return the address to go on at."""
        result_register, *scratch_registers = self._core.arguments
        context, out, length = map(self._read, self._core.arguments[:3])
        self.draws.append(Draw(length, context == self._context.start))

        addresses = range(out, out + length)
        region = self._memory.region_of(addresses)
        if region is None or not self._memory.regions[region]["writable"]:
            raise CheckFailed(f"{caller} has its random source write out of bounds, {self._memory.describe(out)}")
        for address in addresses:
            self._copy(next(self._origins), address)

        self._copy(self._context.start, self._read("sp") - _FRAME_BYTES)
        for register in scratch_registers:
            self._set(register, self._uc.mem_read(self._context.start, 1)[0], self._context.start)
        fails = len(self.draws) == self._source.failing_draw
        self._set(result_register, self._source.status if fails else 0, None)
        return self._read(self._core.link) & ~self._core.code_pointer_bits

    def _read(self, register: str) -> int:
        return int(self._uc.reg_read(self._core.registers[register]))

    def _set(self, register: str, value: int, origin: int | None) -> None:
        self._uc.reg_write(self._core.registers[register], value & ADDRESS_MASK)
        for observation in self._observations:
            observation.loaded(origin, register)

    def _copy(self, origin: int, address: int) -> None:
        self._uc.mem_write(address, bytes(self._uc.mem_read(origin, 1)))
        for observation in self._observations:
            observation.copied(origin, address)
