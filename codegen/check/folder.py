"""What every folder goes through, whatever it computes."""

import re
from pathlib import Path

from codegen.check.checker import Checker
from codegen.check.host import check_on_host
from codegen.check.measurement import Measurement
from codegen.check.subjects import Subject, checked_ram, subject_of
from codegen.emit.manifest import Manifest
from codegen.emit.product import Folder
from codegen.targets import TARGETS
from codegen.toolchain.compiler import Compiler
from codegen.toolchain.image import Image
from codegen.toolchain.processor import HOST
from hqcpy import CheckFailed, RequestError
from hqcpy.errors import choose, quoted

MAX_FLASH = 2 << 20
_MAX_SOURCE_BYTES = 64 << 20
_MAX_ELF_BYTES = 256 << 20
_PORTABLE = "c"


def measure(
    folder: str | Path, *, on: str | None = None, cc: str | None = None, cflags: str = "", elf: str | Path | None = None
) -> Measurement:
    """Build the files of a manifest as they now stand, check them, and time them.

    They run `on` the cycle "model", the "host" or the "rtl": by default, the first that suits their target.
    With `elf`, nothing is built: the folder's functions are called in that linked image, and `flash` is all of it.
    """
    if elf is not None and (cc is not None or cflags):
        raise RequestError("a linked image is checked as it is, so --elf goes with neither --cc nor --cflags")
    found = read_folder(Path(folder))
    on = _place(found.manifest.target, on, linked=elf is not None)
    if elf is not None and on == "host":
        raise RequestError("--elf checks an image in the emulator; for the host, give your compiler with --cc")
    try:
        if elf is not None:
            return _check_linked(found, Path(elf), on)
        compiler = Compiler(cc, cflags)
        compiler.probe(HOST if on == "host" else TARGETS[found.manifest.target].processor)
        return check_on_host(found, compiler, thorough=True) if on == "host" else check(found, compiler, on)
    except CheckFailed as failure:
        doubt = " (was it linked from this folder?)" * bool(elf and re.search("wrong|out of bounds", str(failure)))
        raise CheckFailed(f"{elf or folder}: {failure}{doubt}") from None


def _place(target: str, on: str | None, *, linked: bool = False) -> str:
    """The user may have linked portable C for RV32."""
    places = TARGETS[target].places + ("rtl",) * (linked and target == _PORTABLE)
    return places[0] if on is None else choose(f"place to run code for {target}:", on, dict(zip(places, places)))


def check(folder: Folder, compiler: Compiler, on: str | None = None) -> Measurement:
    if (on := _place(folder.manifest.target, on)) == "host":
        return check_on_host(folder, compiler)
    subject = subject_of(folder.manifest)
    entry = next(iter(subject.entries.values()))
    image = Image(compiler.build(folder.sources, entry, TARGETS[folder.manifest.target].processor))
    if image.static:
        raise CheckFailed(f"there are {image.static} bytes of writable static data, and there may be none")
    return _examine(folder, subject, image, compiler.description, on)


def _check_linked(folder: Folder, path: Path, on: str) -> Measurement:
    subject = subject_of(folder.manifest)
    try:
        with path.open("rb") as file:
            elf = file.read(_MAX_ELF_BYTES + 1)
        if len(elf) > _MAX_ELF_BYTES:
            raise RequestError(f"it is larger than the limit of {_MAX_ELF_BYTES:,} bytes")
        image = Image(elf)
        target = folder.manifest.target
        if target != _PORTABLE and image.processor != TARGETS[target].processor.name:
            raise RequestError(f"it is built for {image.processor}, and the folder's target is {target}")
        kept = {operation: entry for operation, entry in subject.entries.items() if image.function(entry)}
        if kept:  # firmware need not call every operation
            subject.entries, subject.main = kept, tuple(name for name in subject.main if name in kept) or tuple(kept)
        for entry in subject.entries.values():
            _require_function(image, entry)
    except OSError as error:
        raise RequestError(f"cannot read {path}: {error.strerror}") from None
    except RequestError as error:
        raise RequestError(f"cannot check {path}: {error}") from None
    return _examine(folder, subject, image, "; ".join([f"the tools of {path.name}", *dict.fromkeys(image.tools)]), on)


def _require_function(image: Image, name: str) -> None:
    if not image.functions:
        raise RequestError("it names no functions; give the image as it was before it was stripped")
    if not (function := image.function(name)):
        raise RequestError(
            f"it has no function {name}. If the linker dropped or inlined it, call it from the firmware "
            "and compile the folder with -fno-lto"
        )
    if function.is_arm:
        raise RequestError(f"its {name} is Arm code, and a Cortex-M4 runs only Thumb")


def read_folder(folder: Path) -> Folder:
    manifest = Manifest.read(folder)
    paths = [path for path in folder.glob("[!.]*.[chS]") if path.is_file()]
    paths = [path for path in paths if path.name in manifest.files or path.suffix == ".h" or not manifest.files]
    if missing := [name for name in manifest.files if not (folder / name).is_file()]:
        raise RequestError(f"{folder} lacks {quoted(min(missing))}, which its manifest lists")
    if sum(path.stat().st_size for path in paths) > _MAX_SOURCE_BYTES:
        raise RequestError(f"the sources in {folder} are larger than the limit of {_MAX_SOURCE_BYTES:,} bytes")
    return Folder(manifest, {path.name: path.read_bytes() for path in paths})


def _examine(folder: Folder, subject: Subject, image: Image, compiler: str, on: str) -> Measurement:
    from codegen.check.replay import Replay  # numba and Unicorn are slow to import
    from codegen.hardware.simulator import Simulator
    from codegen.run.emulator.machine import Machine

    manifest = folder.manifest
    machine = Machine(image, declassify=f"{manifest.prefix}_declassify" if manifest.kind == "kem" else "")
    replay = Replay(machine, Simulator(image), returns=manifest.kind == "kem") if on == "rtl" else None
    checker = Checker(replay or machine, manifest, subject.entries, subject.predicted_cycles())
    subject.examine(checker)
    ram = checked_ram(folder, subject, checker)
    slowest = {operation: max(runs, key=lambda run: run.cycles) for operation, runs in checker.runs.items()}
    cycles = replay.simulated_cycles(subject.entries) if replay else {name: run.cycles for name, run in slowest.items()}
    profile = max((slowest[operation] for operation in subject.main), key=lambda run: run.cycles).profile
    sizes = {function.name: function.size for function in image.functions}
    return Measurement(
        kind="simulated" if replay else "modelled",
        compiler=compiler,
        cycles={operation: cycles.pop(operation) for operation in subject.main},
        ram=ram,
        flash=image.flash,
        loop=machine.largest_loop(),
        profile={name: vars(own) | {"flash": sizes[name]} for name, own in profile.items()},
        manifest=manifest,
        other_cycles=cycles,
    )
