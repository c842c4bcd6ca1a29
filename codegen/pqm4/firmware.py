"""`build` links a generated folder and the harness in templates/pqm4/ into an image for a platform."""

from collections.abc import Sequence
from importlib.resources import files
from typing import NamedTuple

from codegen.backend.render import render
from codegen.emit.folder import Folder
from codegen.emit.manifest import Manifest
from codegen.pqm4.banner import Banner, digest
from codegen.pqm4.schemes import Scheme, scheme_of
from codegen.run.firmware import ENTRY, Firmware
from codegen.run.platforms import BAUD, MODEL, Platform
from codegen.toolchain.compiler import Compiler
from codegen.toolchain.image import Image
from codegen.toolchain.processor import processor_of
from hqcpy import CheckFailed, RequestError

_HARNESS_STACK_BYTES = 1024  # The stack program leaves this much unpainted, for the frames of the harness.


class Harness(NamedTuple):
    """An image of some of pqm4's programs, with the line that it sends first."""

    firmware: Firmware
    banner: Banner


def sponge_wraps(prefix: str) -> list[str]:
    """Return the linker flags that send the KEM's hashing through timed_sponge.c."""
    return [f"-Wl,--wrap={prefix}_sponge_{step}" for step in ("init", "absorb", "finish", "squeeze")]


def build(folder: Folder, platform: Platform, programs: Sequence[str], iterations: int, compiler: Compiler) -> Harness:
    """Return an image that runs the programs in order. If hashing is among them, its timers slow all the others."""
    manifest = folder.manifest
    scheme = scheme_of(manifest)
    processor = processor_of(manifest.target_chip)
    compiler.probe(processor)

    # The folder is first built alone, since the harness has static data and its code must not count as flash.
    alone = Image(compiler.build(folder.sources, scheme.entry, processor))
    if alone.static:
        raise CheckFailed(f"there are {alone.static} bytes of writable static data, and there may be none")
    banner = Banner(platform.name, tuple(programs), digest(folder.sources), alone.flash, compiler.description)

    harness = _harness_sources(manifest, scheme, platform, banner, iterations)
    flags = sponge_wraps(manifest.prefix) if "hashing" in programs else []
    elf = compiler.build(folder.sources, ENTRY, processor, harness=harness, flags=flags)
    _require_fit(Image(elf), platform)
    return Harness(Firmware(platform, elf), banner)


def _harness_sources(
    manifest: Manifest, scheme: Scheme, platform: Platform, banner: Banner, iterations: int
) -> dict[str, bytes]:
    """Return the files of the harness by name, for the programs that the banner lists."""
    paths = ["harness/harness.h", "harness/programs.c", f"harness/{manifest.kind}.c", f"platforms/{platform.name}.c"]
    if platform != MODEL:
        paths.append("platforms/core.c")  # The cycle model has no vector table and no SysTick timer.
    templates = files("codegen") / "templates/pqm4"
    sources = {path.partition("/")[2]: (templates / path).read_bytes() for path in paths}

    sources["image.ld"] = render("pqm4/harness/image.ld.j2", platform=platform)
    sources["config.h"] = render(
        "pqm4/harness/config.h.j2",
        prefix=manifest.prefix,
        banner=str(banner),
        programs=banner.programs,
        iterations=iterations,
        painted_bytes=platform.stack_bytes - _HARNESS_STACK_BYTES,
        definitions={"BAUD": BAUD} | scheme.definitions(),
    )
    if "hashing" in banner.programs:
        sources["timed_sponge.c"] = render(
            "pqm4/timed_sponge.c.j2",
            prefix=manifest.prefix,
            clock="timer_read",
            clock_header="harness.h",
            keccak_header=f"../folder/{manifest.prefix}_keccak.h",
        )
    return sources


def _require_fit(image: Image, platform: Platform) -> None:
    """Refuse an image that needs more flash or RAM than the platform has."""
    needs = {"flash": (image.flash, platform.flash), "RAM": (image.static + platform.stack_bytes, platform.ram)}
    for what, (needed, memory) in needs.items():
        if needed > len(memory):
            raise RequestError(
                f"the image needs {needed:,} bytes of {what}, and {platform.name} has {len(memory):,}; "
                f"generate the folder with --max-{what.lower()}"
            )
