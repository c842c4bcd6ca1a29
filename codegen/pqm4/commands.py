"""These functions run pqm4's programs on a generated folder, write their image, and read their log."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from codegen.emit.folder import Folder, read_folder
from codegen.emit.manifest import Manifest
from codegen.places.place import BoardOptions, BootingPlace, Launcher
from codegen.places.registry import find_place
from codegen.pqm4.banner import MARK
from codegen.pqm4.firmware import build
from codegen.pqm4.listen import listen
from codegen.pqm4.protocol import MAX_LOG_BYTES
from codegen.pqm4.report import Report, judge
from codegen.pqm4.schemes import PROGRAMS, scheme_of
from codegen.run.platforms import BOARDS, QEMU, Platform
from codegen.toolchain.compiler import Compiler
from explorer.platform.chips import Chip
from hqcpy import CheckFailed, RequestError
from hqcpy.errors import choose, quoted, require_int
from hqcpy.files import read_text, write_atomically

MAX_ITERATIONS = 10_000
_MAX_TIMEOUT_SECONDS = 24 * 3600
_QEMU_SPELLINGS = ("qemu", "mps", "an386")  # A board whose name holds one of these is taken for QEMU.


def run(
    folder: str | Path,
    on: str = "model",
    *,
    programs: str | Iterable[str] = "all",
    iterations: int = 1,
    board: str | None = None,
    port: str | None = None,
    flasher: str | None = None,
    timeout: int = 60,
    cc: str | None = None,
    cflags: str = "",
) -> Report:
    """Run pqm4's programs on a generated folder: `on` the "model", "qemu", or a `board` at a "serial" `port`.

    The speed and hashing programs repeat `iterations` times. A program that is silent for `timeout` seconds has hung.

    >>> import tempfile
    >>> from codegen import generate
    >>> from explorer import Request
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = generate(Request(n=64), folder)
    ...     report = run(folder, "model", programs="speed")
    >>> report.kind, list(report.cycles)
    ('modelled', ['mul'])
    """
    manifest = Manifest.read(Path(folder))
    scheme_of(manifest)  # A folder for another processor is refused before we look for any tool.
    platform, start = _launcher(on, manifest.target_chip, BoardOptions(board, port, flasher))
    require_int("the timeout, in seconds,", timeout, 1, _MAX_TIMEOUT_SECONDS)
    require_int("iterations", iterations, 1, MAX_ITERATIONS)
    generated = read_folder(Path(folder))
    chosen = _choose_programs(programs, generated, platform)
    compiler = Compiler(cc, cflags)

    log = ""
    with _prefix_failures(f"{folder} on {platform.name}"):
        harnesses = [build(generated, platform, group, iterations, compiler) for group in _group_by_image(chosen)]
        for firmware, banner in harnesses:
            with start(firmware) as read:
                log += listen(read, banner, timeout)
            # The log so far is judged after each image, so that no image runs after a failure.
            report = judge(log, generated.manifest, lambda: generated.sources)
    return report


def export_firmware(
    folder: str | Path,
    out: str | Path,
    *,
    board: str,
    programs: str | Iterable[str] = "all",
    iterations: int = 1,
    cc: str | None = None,
    cflags: str = "",
) -> tuple[str, ...]:
    """Write an image to flash by hand, as .elf or .bin, and return its programs. "all" leaves out hashing.

    >>> import tempfile
    >>> from codegen import generate
    >>> from explorer import Request
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = generate(Request(n=64), Path(folder, "kernel"))
    ...     export_firmware(Path(folder, "kernel"), Path(folder, "mul.elf"), board="nucleo-l4r5zi", programs="speed")
    ('speed',)
    """
    path = Path(out)
    platform = choose("board", board, BOARDS | {QEMU.name: QEMU})
    if path.suffix.lower() not in (".elf", ".bin"):
        raise RequestError(f"the name of the image must end in .elf or .bin, and {quoted(path.name)} does not")
    require_int("iterations", iterations, 1, MAX_ITERATIONS)
    generated = read_folder(Path(folder))
    chosen = _choose_programs(programs, generated, platform)
    if programs == "all" and "hashing" in chosen:
        chosen.remove("hashing")
    if "hashing" in chosen and ("speed" in chosen or "stack" in chosen):
        raise RequestError("hashing needs an image of its own, since its timers would add to speed and stack")
    if path.exists() and not (path.is_file() and MARK.encode() in path.read_bytes()):
        raise RequestError(f"{path} is no image of ours; move it away, or choose another --out")

    with _prefix_failures(folder):
        firmware, banner = build(generated, platform, chosen, iterations, Compiler(cc, cflags))
    try:
        write_atomically(path, firmware.elf if path.suffix.lower() == ".elf" else firmware.binary)
    except OSError as error:
        raise RequestError(f"cannot write {path}: {error.strerror}") from None
    return banner.programs


def read_log(folder: str | Path, log: str | Path, *, board: str | None = None) -> Report:
    """Check what a terminal captured from our image of `folder`, or from pqm4's. For pqm4's, name the `board`.

    Here the cycle model stands in for a board and its terminal:

    >>> import tempfile
    >>> from codegen import generate
    >>> from explorer import Request
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     kernel, capture = Path(folder, "kernel"), Path(folder, "capture.txt")
    ...     _ = generate(Request(n=64), kernel)
    ...     _ = capture.write_text(run(kernel, programs="speed").log)
    ...     read_log(kernel, capture).programs
    ('speed',)
    """
    manifest = Manifest.read(Path(folder))
    text = read_text(Path(log), MAX_LOG_BYTES)
    if board:
        board = board.strip().lower()
        if any(spelling in board for spelling in _QEMU_SPELLINGS):
            board = QEMU.name  # An unknown name would count as a real board, and QEMU's ticks as measured cycles.
    with _prefix_failures(log):
        return judge(text, manifest, lambda: read_folder(Path(folder)).sources, board)


def _launcher(on: str, chip: Chip, options: BoardOptions) -> Launcher:
    place = find_place(on, chip, BootingPlace)
    if options != BoardOptions() and not place.takes_board_options:
        raise RequestError(f"--board, --port and --flasher go with --on serial, not with --on {place.name}")
    return place.launcher(chip, options)


def _choose_programs(names: str | Iterable[str], folder: Folder, platform: Platform) -> list[str]:
    """Return the programs that the user has named, in the order in which they run."""
    available = scheme_of(folder.manifest).programs
    if isinstance(names, str):
        names = names.split(",")
    choices = {name: name for name in ("all", *PROGRAMS)}
    wanted = {choose("program", name, choices) for name in names}
    if not wanted:
        raise RequestError(f"name at least one program of {', '.join(available)}")
    if unavailable := wanted - {"all", *available}:
        raise RequestError(f"a product has no {min(unavailable)} program")

    if "all" in wanted:
        implied = set(available)
        if not platform.has_cycles:
            implied -= {"speed", "hashing"}  # These two would give no figure.
        wanted |= implied
    return [name for name in available if name in wanted]


def _group_by_image(programs: list[str]) -> list[list[str]]:
    """Return the programs of each image. Hashing gets one of its own, since its timers would slow the others."""
    groups = []
    if others := [name for name in programs if name != "hashing"]:
        groups.append(others)
    if "hashing" in programs:
        groups.append(["hashing"])
    return groups


@contextmanager
def _prefix_failures(checked: str | Path) -> Iterator[None]:
    """Put the name of what is being checked in front of the message of any failed check."""
    try:
        yield
    except CheckFailed as failure:
        raise CheckFailed(f"{checked}: {failure}") from None
