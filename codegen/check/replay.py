"""Repeating on the RTL the calls whose cycles are reported. It is too slow for all that the model checks."""

import os
from collections.abc import Mapping
from copy import deepcopy
from typing import NamedTuple

from codegen.check.checker import Runner
from codegen.hardware.simulator import Simulator
from codegen.run.calls import Argument, Run, buffers_among
from codegen.toolchain.cancel import workers
from hqcpy import CheckFailed

_PATIENCE = 2  # times the modelled cycles


class _Call(NamedTuple):
    before: Mapping[str, Argument]
    after: Mapping[str, Argument]
    run: Run


class Replay:
    """Passes calls on to the model, and remembers the slowest of each function. `returns` is false if void."""

    def __init__(self, model: Runner, rtl: Simulator, *, returns: bool) -> None:
        self._model, self._rtl, self._returns = model, rtl, returns
        self._slowest: dict[str, _Call] = {}

    def call(self, name: str, arguments: Mapping[str, Argument], limit: int) -> Run:
        before = deepcopy(arguments)
        run = self._model.call(name, arguments, limit)
        if name not in self._slowest or run.cycles > self._slowest[name].run.cycles:
            self._slowest[name] = _Call(before, deepcopy(arguments), run)
        return run

    def simulated_cycles(self, entries: Mapping[str, str]) -> dict[str, int]:
        """By operation. Raises `CheckFailed` unless the RTL writes what the model wrote."""
        with workers(os.cpu_count() or 1) as pool:
            return dict(zip(entries, pool.map(self._repeat, entries.values())))

    def _repeat(self, name: str) -> int:
        before, after, run = self._slowest[name]
        arguments = deepcopy(before)
        outcome = self._rtl.call(name, arguments, _PATIENCE * run.cycles)
        written, expected = buffers_among(arguments), buffers_among(after)
        wrong = [label for label in written if label != "work" and written[label] != expected[label]]
        if wrong or (self._returns and outcome.result != run.result):
            raise CheckFailed(f"on the RTL, {name} gives a wrong {wrong[0] if wrong else 'return value'}")
        return outcome.cycles
