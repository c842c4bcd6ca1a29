"""Building a folder, checking it and timing it. No figure leaves this module unless every check has passed."""

import random
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from codegen.emit import Folder
from codegen.manifest import Manifest
from codegen.runner.image import Image
from codegen.targets import TARGETS
from codegen.toolchain import Compiler
from explorer import Request
from explorer.problem import WORD_BITS, WORD_BYTES, WORD_MASK, Problem
from hqcpy import CheckFailed, RequestError
from hqcpy.errors import quoted
from hqcpy.ring import multiply

MAX_CYCLES = 2_000_000_000
MAX_FLASH = 2 << 20
_MAX_SOURCE_BYTES = 64 << 20
_PATIENCE = 40  # times the predicted cycles: enough for unoptimised C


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


def measure(folder: str | Path, *, cc: str | None = None, cflags: str = "") -> Measurement:
    """Build the files of a manifest as they now stand, check them, and time them under the Cortex-M4 cycle model."""
    manifest, compiler = Manifest.read(Path(folder)), Compiler(cc, cflags)
    compiler.probe(fpu=TARGETS[manifest.target].fpu)
    paths = [path for path in Path(folder).glob("[!.]*.[chS]") if path.is_file()]
    paths = [path for path in paths if path.name in manifest.files or path.suffix == ".h" or not manifest.files]
    if missing := manifest.files.keys() - {path.name for path in paths}:
        raise RequestError(f"{folder} lacks {quoted(min(missing))}, which its manifest lists")
    if sum(path.stat().st_size for path in paths) > _MAX_SOURCE_BYTES:
        raise RequestError(f"the sources in {folder} are larger than the limit of {_MAX_SOURCE_BYTES:,} bytes")
    try:
        return check(Folder(manifest, {path.name: path.read_bytes() for path in paths}), compiler)
    except CheckFailed as failure:
        raise CheckFailed(f"{folder}: {failure}") from None


def check(folder: Folder, compiler: Compiler) -> Measurement:
    from codegen.runner.machine import Machine  # numba is slow to import

    manifest, entry = folder.manifest, f"{folder.manifest.prefix}_mul"
    image = Image(compiler.build(folder.sources, entry, fpu=TARGETS[manifest.target].fpu))
    if image.static:
        raise CheckFailed(f"there are {image.static} bytes of writable static data, and there may be none")
    machine, limit, rng = Machine(image), _instruction_limit(manifest), random.Random(manifest.n)
    size, runs = WORD_BYTES * Problem.ring(manifest.n).words, []
    strict = manifest.leakage == "strict"
    traces: dict[int, tuple[int, int]] = {}  # by public operand
    for case, a, b in _operands(manifest.n, rng):
        c, work = bytearray(rng.randbytes(size)), bytearray(rng.randbytes(manifest.work_bytes))
        public, secret = a.to_bytes(size, "little"), b.to_bytes(size, "little")
        run = machine.call(entry, {"c": c, "a": public, "b": secret, "work": work}, limit, trace_last=strict)
        if wrong := int.from_bytes(c, "little") ^ multiply(a, b, manifest.n):
            raise CheckFailed(f"{entry} gives a wrong product for {case}, from bit {(wrong & -wrong).bit_length() - 1}")
        trace = run.trace, run.cycles
        if traces.setdefault(a, trace) != trace and manifest.leakage != "variable-time":
            raise CheckFailed(f"{entry} is not {manifest.leakage}: branches or addresses depend on the secret operand")
        runs.append(run)
    stack, slowest = max(run.stack for run in runs), max(runs, key=lambda run: run.cycles)
    _check_header(folder, stack)
    sizes = {function.name: function.size for function in image.functions}
    return Measurement(
        kind="modelled",
        compiler=compiler.description,
        cycles={"mul": slowest.cycles},
        ram=manifest.work_bytes + stack,
        flash=image.flash,
        loop=machine.largest_loop(),
        profile={name: vars(own) | {"flash": sizes[name]} for name, own in slowest.profile.items()},
        manifest=manifest,
    )


def _check_header(folder: Folder, stack: int) -> None:
    """Firmware sizes its buffers by the header, and the checks by the manifest."""
    manifest, name = folder.manifest, f"{folder.manifest.prefix}.h"
    needed = {"WORDS": Problem.ring(manifest.n).words, "WORK_BYTES": manifest.work_bytes, "STACK_BYTES": stack}
    for size, stated in re.findall(
        rf"#define \w+?_({'|'.join(needed)}) +(\d+)", folder.sources.get(name, b"").decode("latin-1")
    ):
        if int(stated) < needed[size]:
            raise CheckFailed(f"{name} gives {size} as {stated}, but {needed[size]} are needed")


def _operands(n: int, rng: random.Random) -> Iterator[tuple[str, int, int]]:
    """All-ones operands drive the radix-16 digits to their peaks, which random ones almost never do.

    Equal blocks cancel in Karatsuba's sums, though. With ones in a random half of the words, each word product
    meets its peak in one run of four, so short kernels, in which each runs only once, get many such runs.
    """
    ones, public = (1 << n) - 1, rng.getrandbits(n)

    def patchy() -> int:
        return sum(rng.getrandbits(1) * WORD_MASK << bit for bit in range(0, n, WORD_BITS)) & ones

    yield "random operands", public, rng.getrandbits(n)
    yield "a random operand times zero", public, 0
    yield "a random operand times x^(n-1) + 1", public, 1 << n - 1 | 1
    yield "all-ones operands", ones, ones
    yield "all ones times a random operand", ones, rng.getrandbits(n)
    for _ in range(min(48, 1 + 16384 // n)):
        yield "operands of all-ones and zero words", patchy(), patchy()
    yield "x^(n-1) squared", 1 << n - 1, 1 << n - 1


def _instruction_limit(manifest: Manifest) -> int:
    try:
        request = Request(n=manifest.n, target=manifest.target, plan=manifest.plan)
    except RequestError:  # not a plan of ours: allow for the slowest
        request = Request(n=manifest.n, target=manifest.target, plan="BIT")
    return 10**7 + _PATIENCE * min(request.candidates()[0].prediction.cycles, MAX_CYCLES)
