"""Building a folder for a processor, with the built-in Clang or the user's compiler."""

import os
import platform
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from importlib.resources import files
from pathlib import Path

from codegen.toolchain.cache import DIGEST_BYTES, cache_folder, cached_build
from codegen.toolchain.cancel import run_program
from codegen.toolchain.processor import HOST
from explorer.platform.chips import Processor
from hqcpy import CheckFailed, RequestError
from hqcpy.errors import quoted

Sources = Mapping[str, bytes]

_BUILT_IN = (sys.executable, "-m", "ziglang", "cc")
_COMMON = ("-std=c99", "-Wall", "-Wextra", "-Werror", "-fomit-frame-pointer")
_BARE = ("-ffreestanding", "-nostdlib")
_OUTPUT = "image.elf"
_MAGIC = (b"\x7fELF", b"\xcf\xfa\xed\xfe", b"MZ")  # a host may also be a Mac, or run Windows
_TIME_LIMIT = 900  # seconds


class Compiler:
    """`command` is a GCC or a Clang for the processor. `flags` come last, so they override ours."""

    def __init__(self, command: str | None = None, flags: str = "") -> None:
        self._command = list(_BUILT_IN) if command is None else _find(command)
        self._flags = split_words("the compiler flags", flags)
        banner = self._run(["--version"]).stdout.strip().partition("\n")[0]
        if not banner:
            raise RequestError(f"the compiler {quoted(command or 'ziglang')} does not answer --version")
        self._is_clang = "clang" in banner.lower()
        self._optimisation = "-O2" if self._is_clang else "-O3"
        self.description = " ".join([re.sub(r" \(http.*", "", banner), self._optimisation, *self._flags])
        self.identity = self._command, self.description, platform.machine()  # in the keys of the cache

    def probe(self, processor: Processor) -> None:
        """So that a compiler or a flag that cannot work is not taken for a fault of the code."""
        try:
            self.build({"empty.c": b"void empty(void);\nvoid empty(void) {}\n"}, "empty", processor)
        except CheckFailed as error:
            problem = f"cannot build for {processor.name}; even an empty file {error}"
            raise RequestError(f"{self.description} {problem}") from None

    def build(
        self,
        sources: Sources,
        entry: str,
        processor: Processor,
        *,
        harness: Sources | None = None,
        flags: Sequence[str] = (),
    ) -> bytes:
        """The linked file, from the cache if this was built before: an ELF image, or a shared library for the host.

        The files of a `harness` find the sources in ../folder/, and its image.ld replaces the usual linker script.
        """
        if processor is HOST:
            return self.for_host(sources, harness=harness, flags=flags).read_bytes()[:-DIGEST_BYTES]
        usual = {name: (files("codegen") / "templates" / name).read_bytes() for name in ("image.ld", "support.c")}
        link = ["-Wl,-T,harness/image.ld", "-Wl,--gc-sections", f"-Wl,-e,{entry}"]
        options = [*self._target(processor), *_BARE, *link, *flags]
        return self._cached(sources, {**usual, **(harness or {})}, options).read_bytes()[:-DIGEST_BYTES]

    def for_host(
        self, sources: Sources, *, library: bool = True, harness: Sources | None = None, flags: Sequence[str] = ()
    ) -> Path:
        """A shared library or a program, where it lies in the cache."""
        shared = ["-shared", "-fPIC", *["-Wl,-Bsymbolic"] * (sys.platform == "linux")] * library
        return self._cached(sources, harness or {}, [*self._target(HOST), "-gdwarf-4", *shared, *flags])

    def _target(self, processor: Processor) -> list[str]:
        if tuple(self._command) == _BUILT_IN:
            return [*processor.built_in, "-fno-sanitize=undefined", "-g"]
        cross = self._is_clang and processor is not HOST
        return [*[f"--target={processor.triple}", "-fuse-ld=lld"] * cross, *processor.flags]

    def _cached(self, sources: Sources, harness: Sources, options: list[str]) -> Path:
        inputs = {f"folder/{name}": data for name, data in sorted(sources.items())}
        inputs |= {f"harness/{name}": data for name, data in harness.items()}
        options = [*_COMMON, self._optimisation, *options, *self._flags, "-o", _OUTPUT]
        return cached_build((*self.identity, options, inputs), lambda: self._link(inputs, options))

    def _link(self, inputs: Sources, options: list[str]) -> bytes:
        with tempfile.TemporaryDirectory(prefix="hqc-build-", ignore_cleanup_errors=True) as scratch:
            for name, data in inputs.items():
                Path(scratch, name).parent.mkdir(exist_ok=True)
                Path(scratch, name).write_bytes(data)
            done = self._run([*options, *(name for name in inputs if name.endswith((".c", ".S")))], scratch)
            image = Path(scratch, _OUTPUT)
            if done.returncode or not image.is_file() or not image.read_bytes().startswith(_MAGIC):
                raise CheckFailed(f"does not build: {_first_error(done.stderr)}")
            return image.read_bytes()

    def _run(self, arguments: Sequence[str], folder: str | None = None) -> subprocess.CompletedProcess[str]:
        zig = {"ZIG_GLOBAL_CACHE_DIR": str(cache_folder("zig"))} | ({"ZIG_LOCAL_CACHE_DIR": folder} if folder else {})
        return run_program([*self._command, *arguments], _TIME_LIMIT, folder=folder, variables=zig)


def split_words(what: str, text: str) -> list[str]:
    if not isinstance(text, str):
        raise TypeError(f"{what} must be one string, not {type(text).__name__}")
    try:
        return shlex.split(text.replace("\\", "\\\\") if os.name == "nt" else text)
    except ValueError as error:
        raise RequestError(f"cannot read {what} {quoted(text)}: {error}") from None


def _find(command: str) -> list[str]:
    program, *arguments = [command] if shutil.which(command) else split_words("the compiler", command) or [""]
    if not (found := shutil.which(program)):
        raise RequestError(f"the compiler {quoted(command, 200)} was not found; name none to use the built-in Clang")
    return [str(Path(found).absolute()), *arguments]


def _first_error(log: str) -> str:
    lines = [line.strip().removeprefix("folder/") for line in log.splitlines() if line.strip()]
    errors = [line for line in lines if re.search(r"error|undefined|multiple definition", line, re.IGNORECASE)]
    return [*errors, *lines, "the compiler made no image"][0][:300]
