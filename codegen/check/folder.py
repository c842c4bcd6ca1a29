"""What every folder goes through, whatever it computes."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from codegen.check.examiner import Examiner
from codegen.check.kem import Kem
from codegen.check.product import Product
from codegen.emit import Folder
from codegen.manifest import Manifest
from codegen.runner.image import Image
from codegen.targets import TARGETS
from codegen.toolchain import Compiler
from hqcpy import CheckFailed, RequestError
from hqcpy.errors import quoted

MAX_FLASH = 2 << 20
_MAX_SOURCE_BYTES = 64 << 20
_MAX_ELF_BYTES = 256 << 20


class Subject(Protocol):
    """What is particular to one kind of folder."""

    entries: dict[str, str]  # the function of each operation
    main: tuple[str, ...]  # the operations that RAM, the profile and the first figures are of
    sizes: dict[str, int]  # the least that the header may give for these constants, named without the prefix

    def predicted_cycles(self) -> int:
        """Of the slowest operation, roughly."""

    def examine(self, examiner: Examiner) -> None:
        """Call every operation, and raise `CheckFailed` on a wrong answer."""


_SUBJECTS: dict[str, Callable[[Manifest], Subject]] = {"mul": Product, "kem": Kem}


@dataclass(frozen=True)
class Measurement:
    """The figures of a built folder."""

    kind: str  # "modelled"
    compiler: str
    cycles: dict[str, int]  # by operation
    ram: int  # bytes of workspace and stack
    flash: int
    loop: int  # bytes of the largest loop, or routine with no loop and no call
    profile: dict[str, dict[str, int]]  # by function, without its callees: calls, cycles, stack and flash
    manifest: Manifest
    other_cycles: dict[str, int] = field(default_factory=dict)  # of a KEM's expanded key and self-test


def measure(
    folder: str | Path, *, cc: str | None = None, cflags: str = "", elf: str | Path | None = None
) -> Measurement:
    """Build the files of a manifest as they now stand, check them, and time them under the Cortex-M4 cycle model.

    With `elf`, nothing is built: the folder's functions are called in that linked image, and `flash` is all of it.
    """
    if elf is not None and (cc is not None or cflags):
        raise RequestError("a linked image is checked as it is, so --elf goes with neither --cc nor --cflags")
    found = read_folder(Path(folder))
    try:
        if elf is not None:
            return _check_linked(found, Path(elf))
        compiler = Compiler(cc, cflags)
        compiler.probe(TARGETS[found.manifest.target].processor)
        return check(found, compiler)
    except CheckFailed as failure:
        doubt = " (was it linked from this folder?)" * bool(elf and re.search("wrong|out of bounds", str(failure)))
        raise CheckFailed(f"{elf or folder}: {failure}{doubt}") from None


def check(folder: Folder, compiler: Compiler) -> Measurement:
    subject = _SUBJECTS[folder.manifest.kind](folder.manifest)
    entry = next(iter(subject.entries.values()))
    image = Image(compiler.build(folder.sources, entry, TARGETS[folder.manifest.target].processor))
    if image.static:
        raise CheckFailed(f"there are {image.static} bytes of writable static data, and there may be none")
    return _examine(folder, subject, image, compiler.description)


def _check_linked(folder: Folder, path: Path) -> Measurement:
    subject = _SUBJECTS[folder.manifest.kind](folder.manifest)
    try:
        with path.open("rb") as file:
            elf = file.read(_MAX_ELF_BYTES + 1)
        if len(elf) > _MAX_ELF_BYTES:
            raise RequestError(f"it is larger than the limit of {_MAX_ELF_BYTES:,} bytes")
        image = Image(elf)
        kept = {operation: entry for operation, entry in subject.entries.items() if image.function(entry)}
        if kept:  # firmware need not call every operation
            subject.entries, subject.main = kept, tuple(name for name in subject.main if name in kept) or tuple(kept)
        for entry in subject.entries.values():
            _require_function(image, entry)
    except OSError as error:
        raise RequestError(f"cannot read {path}: {error.strerror}") from None
    except RequestError as error:
        raise RequestError(f"cannot check {path}: {error}") from None
    return _examine(folder, subject, image, "; ".join([f"the tools of {path.name}", *dict.fromkeys(image.tools)]))


def _require_function(image: Image, name: str) -> None:
    if not image.functions:
        raise RequestError("it names no functions; give the image as it was before it was stripped")
    if not (function := image.function(name)):
        raise RequestError(
            f"it has no function {name}. If the linker dropped or inlined it, call it from the firmware "
            "and compile the folder with -fno-lto"
        )
    if not function.is_thumb:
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


def _examine(folder: Folder, subject: Subject, image: Image, compiler: str) -> Measurement:
    from codegen.runner.machine import Machine  # numba is slow to import

    manifest = folder.manifest
    machine = Machine(image, declassify=f"{manifest.prefix}_declassify" if manifest.kind == "kem" else "")
    examiner = Examiner(machine, manifest, subject.entries, subject.predicted_cycles())
    subject.examine(examiner)
    slowest = {operation: max(runs, key=lambda run: run.cycles) for operation, runs in examiner.runs.items()}
    others = {operation: slowest.pop(operation).cycles for operation in examiner.runs if operation not in subject.main}
    stack = max(run.stack for operation in slowest for run in examiner.runs[operation])
    stacks = {f"{operation}STACK_BYTES": stack for operation in ("", "KEYPAIR_", "ENC_", "DEC_")}
    _check_header(folder, subject.sizes | stacks | {"WORK_BYTES": manifest.work_bytes})
    profile = max(slowest.values(), key=lambda run: run.cycles).profile
    sizes = {function.name: function.size for function in image.functions}
    return Measurement(
        kind="modelled",
        compiler=compiler,
        cycles={operation: run.cycles for operation, run in slowest.items()},
        ram=manifest.work_bytes + stack,
        flash=image.flash,
        loop=machine.largest_loop(),
        profile={name: vars(own) | {"flash": sizes[name]} for name, own in profile.items()},
        manifest=manifest,
        other_cycles=others,
    )


def _check_header(folder: Folder, needed: Mapping[str, int]) -> None:
    """Firmware sizes its buffers by the header, and the checks by the manifest."""
    prefix = folder.manifest.prefix
    header = folder.sources.get(f"{prefix}.h", b"").decode("latin-1")
    for size, stated in re.findall(rf"#define {prefix.upper()}_({'|'.join(needed)}) +(\d+)", header):
        if int(stated) < needed[size]:
            raise CheckFailed(f"{prefix}.h gives {size} as {stated}, but {needed[size]} are needed")
