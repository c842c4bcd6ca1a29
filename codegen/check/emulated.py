"""Checking and timing a folder's functions in the emulator."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from codegen.check.checker import Checker
from codegen.check.measurement import Measurement
from codegen.check.replay import Replay, Timer
from codegen.check.subjects import Subject, checked_ram, subject_of
from codegen.emit.folder import Folder
from codegen.toolchain.compiler import Compiler
from codegen.toolchain.image import Image
from codegen.toolchain.processor import processor_of

if TYPE_CHECKING:
    from codegen.run.emulator.core import Core
    from codegen.run.emulator.observer import Observer


def build_image(folder: Folder, compiler: Compiler) -> Image:
    """Build and link a folder on its own, for its chip."""
    first_entry = next(iter(subject_of(folder.manifest).entries.values()))
    return Image(compiler.build(folder.sources, first_entry, processor_of(folder.manifest.target_chip)))


def check_emulated(
    folder: Folder,
    subject: Subject,
    image: Image,
    compiler: str,
    core: Core,
    observers: Sequence[Observer],
    timer: Timer | None,
) -> Measurement:
    """Run the subject's calls under the observers. With a `timer`, the slowest of each is then timed again there."""
    from codegen.run.emulator.emulator import Emulator  # numba and Unicorn are slow to import.

    manifest = folder.manifest
    is_kem = manifest.kind == "kem"
    emulator = Emulator(image, core, observers=observers, declassify=f"{manifest.prefix}_declassify" if is_kem else "")
    replay = Replay(emulator, timer, has_results=is_kem) if timer else None
    checker = Checker(replay or emulator, manifest, subject.entries, subject.predicted_cycles())
    subject.examine(checker)
    ram = checked_ram(folder, subject, checker)

    slowest = {operation: max(runs, key=lambda run: run.cycles) for operation, runs in checker.runs.items()}
    if replay:
        cycles = replay.timed_cycles(subject.entries)
    else:
        cycles = {operation: run.cycles for operation, run in slowest.items()}
    profile = max((slowest[operation] for operation in subject.main), key=lambda run: run.cycles).profile
    sizes = {function.name: function.size for function in image.functions}
    return Measurement(
        kind=timer.kind if timer else "modelled",
        compiler=compiler,
        cycles={operation: cycles[operation] for operation in subject.main},
        ram=ram,
        flash=image.flash,
        loop=emulator.largest_loop(),
        profile={name: vars(figures) | {"flash": sizes[name]} for name, figures in profile.items()},
        manifest=manifest,
        image_sha256=image.sha256,
        other_cycles={operation: count for operation, count in cycles.items() if operation not in subject.main},
    )
