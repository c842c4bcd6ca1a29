"""Repeating checked calls in a place that only times them, such as the RTL.

Such a place is too slow for all the calls that the checks make, and looks for no leaks. So the emulator checks every
call, and only the slowest call of each function is made again.
"""

import os
from collections.abc import Mapping
from copy import deepcopy
from typing import NamedTuple, Protocol

from codegen.check.checker import Runner
from codegen.run.calls import Argument, Run, buffers_among
from codegen.toolchain.cancel import workers
from hqcpy import CheckFailed

_TIMEOUT_FACTOR = 2  # A call that takes this many times its modelled cycles has hung.


class TimedCall(Protocol):
    @property
    def cycles(self) -> int: ...

    @property
    def result(self) -> int: ...


class TimingRunner(Protocol):
    def call(self, name: str, arguments: Mapping[str, Argument], limit: int) -> TimedCall: ...


class Timer(NamedTuple):
    """Something that calls functions and counts their cycles, but checks nothing."""

    kind: str  # Its figures are labelled with this word.
    description: str
    runner: TimingRunner


class _RecordedCall(NamedTuple):
    before: Mapping[str, Argument]
    after: Mapping[str, Argument]
    run: Run


class Replay:
    """It passes calls on to the emulator, and remembers the slowest of each function.

    `has_results` is false for functions that return void, whose result register may hold anything.
    """

    def __init__(self, emulator: Runner, timer: Timer, *, has_results: bool) -> None:
        self._emulator = emulator
        self._timer = timer
        self._has_results = has_results
        self._slowest: dict[str, _RecordedCall] = {}

    def call(self, name: str, arguments: Mapping[str, Argument], limit: int) -> Run:
        before = deepcopy(arguments)
        run = self._emulator.call(name, arguments, limit)
        if name not in self._slowest or run.cycles > self._slowest[name].run.cycles:
            self._slowest[name] = _RecordedCall(before, deepcopy(arguments), run)
        return run

    def timed_cycles(self, entries: Mapping[str, str]) -> dict[str, int]:
        """Return the timer's cycles by operation. Raises `CheckFailed` unless it gives the emulator's outputs."""
        with workers(os.cpu_count() or 1) as pool:
            return dict(zip(entries, pool.map(self._repeat, entries.values())))

    def _repeat(self, name: str) -> int:
        before, after, run = self._slowest[name]
        arguments = deepcopy(before)
        outcome = self._timer.runner.call(name, arguments, _TIMEOUT_FACTOR * run.cycles)
        expected = buffers_among(after)
        for label, buffer in buffers_among(arguments).items():
            if label != "work" and buffer != expected[label]:
                raise CheckFailed(f"on {self._timer.description}, {name} gives a wrong {label}")
        if self._has_results and outcome.result != run.result:
            raise CheckFailed(f"on {self._timer.description}, {name} gives a wrong return value")
        return outcome.cycles
