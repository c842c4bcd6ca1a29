"""Building a folder and the harness into an image for a platform."""

from collections.abc import Sequence
from importlib.resources import files
from typing import NamedTuple

from codegen.backend.render import render
from codegen.emit.folder import Folder
from codegen.pqm4.banner import Banner, digest
from codegen.pqm4.schemes import scheme_of
from codegen.run.firmware import ENTRY, Firmware
from codegen.run.platforms import BAUD, MODEL, Platform
from codegen.toolchain.compiler import Compiler
from codegen.toolchain.image import Image
from codegen.toolchain.processor import processor_of
from hqcpy import CheckFailed, RequestError

_HARNESS_STACK_BYTES = 1024  # what the programs' own frames may take


class Harness(NamedTuple):
    """An image of some of pqm4's programs, with the line that it sends first."""

    firmware: Firmware
    banner: Banner


def sponge_wraps(prefix: str) -> list[str]:
    """The flags that send the KEM's hashing through timed_sponge.c."""
    return [f"-Wl,--wrap={prefix}_sponge_{step}" for step in ("init", "absorb", "finish", "squeeze")]


def build(folder: Folder, platform: Platform, programs: Sequence[str], iterations: int, compiler: Compiler) -> Harness:
    """With the hashing program in it, an image is slower in all its programs."""
    manifest, subject = folder.manifest, scheme_of(folder.manifest)
    prefix, processor = manifest.prefix, processor_of(manifest.target_chip)
    compiler.probe(processor)
    alone = Image(compiler.build(folder.sources, subject.entry, processor))
    if alone.static:
        raise CheckFailed(f"there are {alone.static} bytes of writable static data, and there may be none")
    banner = Banner(platform.name, tuple(programs), digest(folder.sources), alone.flash, compiler.description)

    paths = ["harness/harness.h", "harness/programs.c", f"harness/{manifest.kind}.c", f"platforms/{platform.name}.c"]
    paths += ["platforms/core.c"] * (platform != MODEL)
    harness = {path.partition("/")[2]: (files("codegen") / "templates/pqm4" / path).read_bytes() for path in paths}
    harness["image.ld"] = render("pqm4/harness/image.ld.j2", platform=platform)
    harness["config.h"] = render(
        "pqm4/harness/config.h.j2",
        prefix=prefix,
        banner=str(banner),
        programs=programs,
        iterations=iterations,
        painted_bytes=platform.stack_bytes - _HARNESS_STACK_BYTES,
        definitions={"BAUD": BAUD} | subject.definitions(),
    )
    flags = sponge_wraps(prefix) if "hashing" in programs else []
    if flags:
        headers = {"keccak_header": f"../folder/{prefix}_keccak.h", "clock_header": "harness.h"}
        harness["timed_sponge.c"] = render("pqm4/timed_sponge.c.j2", prefix=prefix, clock="timer_read", **headers)

    elf = compiler.build(folder.sources, ENTRY, processor, harness=harness, flags=flags)
    image = Image(elf)
    needs = {"flash": (image.flash, platform.flash), "RAM": (image.static + platform.stack_bytes, platform.ram)}
    for what, (needed, memory) in needs.items():
        if needed > len(memory):
            raise RequestError(
                f"the image needs {needed:,} bytes of {what}, and {platform.name} has {len(memory):,}; "
                f"generate the folder with --max-{what.lower()}"
            )
    return Harness(Firmware(platform, elf), banner)
