"""Running the programs on a folder, writing their image, and reading their log."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from codegen.emit.folder import Folder, read_folder
from codegen.emit.manifest import Manifest
from codegen.places.place import BoardOptions, BootingPlace, Launcher
from codegen.places.registry import find_place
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
_MAX_TIMEOUT = 24 * 3600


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

    `iterations` is of speed and hashing. A program that says nothing for `timeout` seconds has hung.
    """
    manifest = Manifest.read(Path(folder))
    scheme_of(manifest)  # A folder for another processor is refused before any tool is missed.
    platform, start = _launcher(on, manifest.target_chip, BoardOptions(board, port, flasher))
    require_int("the timeout, in seconds,", timeout, 1, _MAX_TIMEOUT)
    require_int("iterations", iterations, 1, MAX_ITERATIONS)
    found = read_folder(Path(folder))
    chosen, compiler, log = _programs(programs, found, platform), Compiler(cc, cflags), ""
    groups = [[name for name in chosen if (name == "hashing") == apart] for apart in (False, True)]
    with _blaming(f"{folder} on {platform.name}"):
        for firmware, banner in [build(found, platform, group, iterations, compiler) for group in groups if group]:
            with start(firmware) as read:
                log += listen(read, banner, timeout)
            report = judge(log, found.manifest, lambda: found.sources)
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
    """Write an image to flash by hand, as .elf or .bin, and return its programs. "all" leaves out hashing."""
    path, platform = Path(out), choose("board", board, BOARDS | {QEMU.name: QEMU})
    if path.suffix.lower() not in (".elf", ".bin"):
        raise RequestError(f"the name of the image must end in .elf or .bin, and {quoted(path.name)} does not")
    require_int("iterations", iterations, 1, MAX_ITERATIONS)
    found = read_folder(Path(folder))
    chosen = [name for name in _programs(programs, found, platform) if name != "hashing" or programs != "all"]
    if {"speed", "hashing"} <= set(chosen) or {"stack", "hashing"} <= set(chosen):
        raise RequestError("hashing needs an image of its own, since its timers would add to speed and stack")
    if path.exists() and not (path.is_file() and b"hqc-harness " in path.read_bytes()):
        raise RequestError(f"{path} is no image of ours; move it away, or choose another --out")
    with _blaming(folder):
        firmware, banner = build(found, platform, chosen, iterations, Compiler(cc, cflags))
    try:
        write_atomically(path, firmware.elf if path.suffix.lower() == ".elf" else firmware.binary)
    except OSError as error:
        raise RequestError(f"cannot write {path}: {error.strerror}") from None
    return banner.programs


def read_log(folder: str | Path, log: str | Path, *, board: str | None = None) -> Report:
    """Check what a terminal captured from our image of `folder`, or from pqm4's. For pqm4's, name the `board`."""
    manifest, text = Manifest.read(Path(folder)), read_text(Path(log), MAX_LOG_BYTES)
    name = board and board.strip().lower()
    if name and any(part in name for part in ("qemu", "mps", "an386")):  # however it is spelt, its ticks are no cycles
        name = QEMU.name
    with _blaming(log):
        return judge(text, manifest, lambda: read_folder(Path(folder)).sources, name)


def _launcher(on: str, chip: Chip, options: BoardOptions) -> Launcher:
    place = find_place(on, chip, BootingPlace)
    if options != BoardOptions() and not place.takes_board_options:
        raise RequestError(f"--board, --port and --flasher go with --on serial, not with --on {place.name}")
    return place.launcher(chip, options)


def _programs(names: str | Iterable[str], folder: Folder, platform: Platform) -> list[str]:
    """In the order in which they run. QEMU gives no cycles, so there "all" spares the programs that time."""
    fit = scheme_of(folder.manifest).programs
    listed = names.split(",") if isinstance(names, str) else names
    wanted = {choose("program", name, {each: each for each in ("all", *PROGRAMS)}) for name in listed}
    if not wanted:
        raise RequestError(f"name at least one program of {', '.join(fit)}")
    if unfit := wanted - {"all", *fit}:
        raise RequestError(f"a product has no {min(unfit)} program")
    if "all" in wanted:
        wanted |= set(fit) - ({"speed", "hashing"} if not platform.has_cycles else set())
    return [name for name in fit if name in wanted]


@contextmanager
def _blaming(culprit: object) -> Iterator[None]:
    try:
        yield
    except CheckFailed as failure:
        raise CheckFailed(f"{culprit}: {failure}") from None
