"""Calling the functions of any folder, and holding each call to the leakage class of its manifest."""

import random
from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import Protocol

from codegen.emit.manifest import Manifest
from codegen.run.calls import Argument, Buffer, Leak, Run
from explorer.platform.leakage import ADDRESSES_IN_WORK

MAX_CYCLES = 2_000_000_000
_PATIENCE = 40  # times the predicted cycles: enough for unoptimised C


class Runner(Protocol):
    """Whatever runs built code: an emulator, a simulator, or the host."""

    def call(self, name: str, arguments: Mapping[str, Argument], limit: int) -> Run: ...


class Checker:
    """`entries` maps each operation to its function, and none is expected to take more than `predicted` cycles."""

    def __init__(self, machine: Runner, manifest: Manifest, entries: Mapping[str, str], predicted: int) -> None:
        self._machine = machine
        self.alike: dict[tuple[str, Hashable], list[Mapping[str, Argument]]] = {}  # calls, by operation and `public`
        self.runs: dict[str, list[Run]] = {operation: [] for operation in entries}
        self._manifest, self._entries = manifest, entries
        self._limit = 10**7 + _PATIENCE * min(predicted, MAX_CYCLES)
        self._rng = random.Random(manifest.work_bytes)
        self._traces: dict[Hashable, tuple[int, int]] = {}

    def junk(self, size: int) -> bytearray:
        """For an output or a workspace, which may hold anything on entry."""
        return bytearray(self._rng.randbytes(size))

    def workspace(self) -> Buffer:
        """Return a workspace, in which secrets may steer addresses if the class allows that."""
        secret_addresses = ADDRESSES_IN_WORK not in self._manifest.leakage_class.hides
        return Buffer(self.junk(self._manifest.work_bytes), alignment=8, secret_addresses=secret_addresses)

    def call(self, operation: str, arguments: Mapping[str, Argument], *, public: Hashable) -> Run:
        """`public` stands for all that the call may show. Calls that agree in it must agree in trace and cycles."""
        entry, leakage = self._entries[operation], self._manifest.leakage
        checked = bool(self._manifest.leakage_class.hides)
        if not checked:
            arguments = {k: replace(v, secret=()) if isinstance(v, Buffer) else v for k, v in arguments.items()}
        try:
            run = self._machine.call(entry, arguments, self._limit)
            seen = run.trace, run.cycles
            if checked and self._traces.setdefault((operation, public), seen) != seen:
                raise Leak("its branches, addresses or cycles differ between calls with the same public input")
        except Leak as leak:
            raise Leak(f"{entry} is not {leakage}: {leak}") from None
        self.runs[operation].append(run)
        self.alike.setdefault((operation, public), []).append(arguments)
        return run
