"""Checking and timing a folder on this machine, on each of its paths."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import product

from tqdm import tqdm

from codegen.check.checker import MAX_CYCLES, Checker
from codegen.check.measurement import Measurement, OnPath
from codegen.check.subjects import checked_ram, subject_of
from codegen.emit.folder import Folder
from codegen.run.calls import Leak
from codegen.run.host.driver import Driver, require_host
from codegen.run.host.library import PATHS, Library, LibraryCall
from codegen.run.host.machine import HostMachine
from codegen.run.host.timing import SAMPLE_CYCLES, cycles_of, difference_in_time, processor_name
from codegen.run.host.valgrind import track_taint
from codegen.targets import target_of
from codegen.toolchain.compiler import Compiler
from explorer.platform.chips import host_chip
from explorer.platform.leakage import TIMING, Leakage
from hqcpy import CheckFailed

_CHOSEN_PATH_BYTES = 4
_CONTRASTS = 2  # for each operation, at most
_SMALL_SHARE = 0.01  # of a call's time

Timings = dict[str, dict[str, int]]
"""Time-stamp cycles by path, and then by operation."""


def can_check(leakage: Leakage) -> bool:
    """Return whether the host's tools can hold code to a class.

    They cannot tell an address within work from any other, and behind a cache every address shows in the time. So
    they serve only classes that hide all of it.
    """
    return leakage.hides >= TIMING


class HostCheck:
    """A folder that gave right answers on each of the paths that this processor has, with the calls that showed it."""

    def __init__(self, folder: Folder, compiler: Compiler, paths: Sequence[str] = PATHS) -> None:
        require_host()
        self.manifest = manifest = folder.manifest
        self.checkers: dict[str, Checker] = {}
        self.library = library = Library.of(folder.sources, compiler, manifest.prefix)
        if library.static > (allowed := _CHOSEN_PATH_BYTES * bool(library.force)):
            raise CheckFailed(f"there are {library.static} bytes of writable static data, and there may be {allowed}")
        wipes = manifest.kind == "kem" and bool(manifest.leakage_class.hides)
        with Driver() as driver:
            for path in (path for path in driver.paths(library) if path in paths):
                self.subject, machine = subject_of(manifest), HostMachine(driver, library, path, wipes=wipes)
                self.checkers[path] = Checker(machine, manifest, self.subject.entries, MAX_CYCLES)
                with self._on(path):
                    self.subject.examine(self.checkers[path])
        self.ram = checked_ram(folder, self.subject, *self.checkers.values()) + library.static

    def calls(self, path: str) -> dict[str, list[LibraryCall]]:
        """For each operation its first call, and those that must take the same time."""
        found = dict[str, list[LibraryCall]]()
        for (operation, _), alike in self.checkers[path].alike.items():
            found.setdefault(
                operation, [LibraryCall(self.library, path, self.subject.entries[operation], a) for a in alike]
            )
        return {operation: calls for operation, calls in found.items() if operation != "selftest"}

    def check_leakage(self, *, thorough: bool) -> dict[str, tuple[str, ...]]:
        """By Valgrind where it can run, and else by comparing calls. Returns what each path has passed."""
        if not can_check(self.manifest.leakage_class):
            return {}
        firsts = {path: [calls[0] for calls in self.calls(path).values()] for path in self.checkers}
        followed = track_taint(self.library, firsts, self.manifest.leakage)
        comparisons = {"timing test": _times_differ} | ({"single steps": Driver.parting} if thorough else {})
        alike = [calls for path in self.checkers if path not in followed for calls in self.calls(path).values()]
        pairs = [(first, other) for first, *others in alike for other in others[:_CONTRASTS]]
        tasks = list(product(comparisons.values(), pairs))
        with Driver() as driver, tqdm(tasks, "compare secrets", leave=False, disable=None if thorough else True) as bar:
            for compare, (first, other) in bar:
                if problem := compare(driver, first, other):
                    claim = f"{first.entry} is not {self.manifest.leakage} on path {first.path}"
                    raise Leak(f"{claim}: with another secret, {problem}")
        return {path: ("Valgrind",) if path in followed else tuple(comparisons) for path in self.checkers}

    @contextmanager
    def _on(self, path: str) -> Iterator[None]:
        try:
            yield
        except CheckFailed as failure:
            raise type(failure)(f"on path {path}, {failure}" if self.library.force else str(failure)) from None


def _times_differ(driver: Driver, first: LibraryCall, second: LibraryCall) -> str | None:
    """A processor's clock follows its power, and so the data, a little. Single steps tell that from a small leak."""
    if not (cycles := difference_in_time(driver, first, second)):
        return None
    if cycles < _SMALL_SHARE * driver.time([first], 9).min():
        return driver.parting(first, second)
    return f"its time differs by about {cycles:,} cycles"


def check_on_host(folder: Folder, compiler: Compiler, *, thorough: bool = False) -> Measurement:
    return check_and_compare([folder], compiler, thorough=thorough)[0]


def check_and_compare(
    folders: Sequence[Folder], compiler: Compiler, paths: Sequence[str] = PATHS, *, thorough: bool = False
) -> list[Measurement]:
    """Check each folder on those of the paths that the host has, and time them all against each other."""
    examined = [HostCheck(folder, compiler, paths) for folder in folders]
    passed = [each.check_leakage(thorough=thorough) for each in examined]
    return [
        _measurement(each, compiler, {path: OnPath(cycles, checks.get(path, ())) for path, cycles in timings.items()})
        for each, checks, timings in zip(examined, passed, time_together(examined))
    ]


def time_together(folders: Sequence[HostCheck]) -> list[Timings]:
    """The folders take turns in one process, as do their operations and vector paths. The slow path goes apart."""
    timings = [Timings() for _ in folders]
    for paths in PATHS[:1], PATHS[1:]:
        having = [(own, each, path) for own, each in zip(timings, folders) for path in paths if path in each.checkers]
        calls = [(own, name, alike[0]) for own, each, path in having for name, alike in each.calls(path).items()]
        times = cycles_of([call for *_, call in calls], SAMPLE_CYCLES * len(having)) if calls else []
        for (own, name, call), cycles in zip(calls, times):
            own.setdefault(call.path, {})[name] = cycles
    return timings


def _measurement(examined: HostCheck, compiler: Compiler, paths: dict[str, OnPath]) -> Measurement:
    chosen, main = [*paths.values()][-1].cycles, examined.subject.main
    return Measurement(
        kind="measured",
        compiler=compiler.description,
        cycles={operation: chosen[operation] for operation in main},
        ram=examined.ram,
        flash=examined.library.flash,
        loop=0,
        profile={},
        manifest=examined.manifest,
        other_cycles={operation: cycles for operation, cycles in chosen.items() if operation not in main},
        host=processor_name(),
        paths=paths,
    )


def host_paths(compiler: Compiler) -> list[str]:
    """Those that this processor has."""
    chip = host_chip()
    with Driver() as driver:
        return driver.paths(Library.of(target_of(chip).dispatch_files(chip, "hqc"), compiler))
