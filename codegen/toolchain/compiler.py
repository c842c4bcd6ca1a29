"""Builds sources for a processor, with the built-in Clang (that of the ziglang package) or the user's compiler."""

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
"""The contents of some files, by their names."""

_BUILT_IN_COMMAND = (sys.executable, "-m", "ziglang", "cc")
_COMMON_FLAGS = ("-std=c99", "-Wall", "-Wextra", "-Werror", "-fomit-frame-pointer")
_BARE_METAL_FLAGS = ("-ffreestanding", "-nostdlib")
_OUTPUT = "image.elf"
_BINARY_SIGNATURES = (b"\x7fELF", b"\xcf\xfa\xed\xfe", b"MZ")  # A host may also use Mach-O or Windows's format.
_TIMEOUT_SECONDS = 900
_MAX_ERROR_CHARACTERS = 300


class Compiler:
    """A C compiler, whose builds are cached.

    `command` names a GCC or a Clang for the processor, and None stands for the built-in Clang. `flags` come last on the
    command line, so they override the toolkit's.
    """

    def __init__(self, command: str | None = None, flags: str = "") -> None:
        self._command = list(_BUILT_IN_COMMAND) if command is None else _find_compiler(command)
        self._flags = split_words("the compiler flags", flags)
        banner = self._run(["--version"]).stdout.strip().partition("\n")[0]
        if not banner:
            raise RequestError(f"the compiler {quoted(command or 'ziglang')} does not answer --version")
        self._is_clang = "clang" in banner.lower()
        self._optimisation = "-O2" if self._is_clang else "-O3"
        self.description = " ".join([re.sub(r" \(http.*", "", banner), self._optimisation, *self._flags])
        self.identity = self._command, self.description, platform.machine()  # This is part of every cache key.

    def probe(self, processor: Processor) -> None:
        """Build an empty function, so that a compiler or a flag that cannot work is not blamed on generated code."""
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
        """Return the linked file: an ELF image that keeps what `entry` needs, or a shared library for the host.

        A `harness` holds further files, which find the sources in ../folder/. If it has an image.ld, that replaces the
        usual linker script.
        """
        if processor is HOST:
            file = self.for_host(sources, harness=harness, flags=flags)
        else:
            usual = {name: (files("codegen") / "templates" / name).read_bytes() for name in ("image.ld", "support.c")}
            link_flags = ["-Wl,-T,harness/image.ld", "-Wl,--gc-sections", f"-Wl,-e,{entry}"]
            options = [*self._processor_flags(processor), *_BARE_METAL_FLAGS, *link_flags, *flags]
            file = self._cached(sources, {**usual, **(harness or {})}, options)
        return file.read_bytes()[:-DIGEST_BYTES]

    def for_host(
        self, sources: Sources, *, library: bool = True, harness: Sources | None = None, flags: Sequence[str] = ()
    ) -> Path:
        """Build a shared library or a program for this machine, and return its path in the cache."""
        options = [*self._processor_flags(HOST), "-gdwarf-4"]  # Older versions of Valgrind cannot read DWARF 5.
        if library:
            options += ["-shared", "-fPIC"]
            if sys.platform == "linux":
                options.append("-Wl,-Bsymbolic")  # The library calls its own functions, whatever else is loaded.
        return self._cached(sources, harness or {}, [*options, *flags])

    def _processor_flags(self, processor: Processor) -> list[str]:
        if tuple(self._command) == _BUILT_IN_COMMAND:
            return [*processor.built_in, "-fno-sanitize=undefined", "-g"]
        if self._is_clang and processor is not HOST:  # One Clang serves many processors, while a GCC is made for one.
            return [f"--target={processor.triple}", "-fuse-ld=lld", *processor.flags]
        return list(processor.flags)

    def _cached(self, sources: Sources, harness: Sources, options: list[str]) -> Path:
        inputs = {f"folder/{name}": data for name, data in sorted(sources.items())}
        inputs |= {f"harness/{name}": data for name, data in harness.items()}
        options = [*_COMMON_FLAGS, self._optimisation, *options, *self._flags, "-o", _OUTPUT]
        return cached_build((*self.identity, options, inputs), lambda: self._link(inputs, options))

    def _link(self, inputs: Sources, options: list[str]) -> bytes:
        """Compile and link the files in a temporary folder, and return the result."""
        with tempfile.TemporaryDirectory(prefix="hqc-build-", ignore_cleanup_errors=True) as scratch:
            for name, data in inputs.items():
                Path(scratch, name).parent.mkdir(exist_ok=True)
                Path(scratch, name).write_bytes(data)
            units = [name for name in inputs if name.endswith((".c", ".S"))]
            done = self._run([*options, *units], scratch)
            image = Path(scratch, _OUTPUT)
            if done.returncode or not image.is_file() or not image.read_bytes().startswith(_BINARY_SIGNATURES):
                raise CheckFailed(f"does not build: {_first_error(done.stderr)}")
            return image.read_bytes()

    def _run(self, arguments: Sequence[str], folder: str | None = None) -> subprocess.CompletedProcess[str]:
        variables = {"ZIG_GLOBAL_CACHE_DIR": str(cache_folder("zig"))}
        if folder:
            variables["ZIG_LOCAL_CACHE_DIR"] = folder
        return run_program([*self._command, *arguments], _TIMEOUT_SECONDS, folder=folder, variables=variables)


def split_words(what: str, text: str) -> list[str]:
    """Split a command line as a shell would, but keep backslashes on Windows. `what` names the text in errors."""
    if not isinstance(text, str):
        raise TypeError(f"{what} must be one string, not {type(text).__name__}")
    try:
        return shlex.split(text.replace("\\", "\\\\") if os.name == "nt" else text)
    except ValueError as error:
        raise RequestError(f"cannot read {what} {quoted(text)}: {error}") from None


def split_command(what: str, command: str) -> list[str]:
    """Return a program and its arguments. A command that names a program as it stands is not split at its spaces."""
    if shutil.which(command):
        return [command]
    return split_words(what, command) or [""]


def _find_compiler(command: str) -> list[str]:
    program, *arguments = split_command("the compiler", command)
    if not (found := shutil.which(program)):
        raise RequestError(f"the compiler {quoted(command, 200)} was not found; name none to use the built-in Clang")
    return [str(Path(found).absolute()), *arguments]


def _first_error(log: str) -> str:
    """Return the line of a compiler's output that best says why the build failed."""
    lines = [line.strip().removeprefix("folder/") for line in log.splitlines() if line.strip()]
    if not lines:
        return "the compiler made no image"
    errors = [line for line in lines if re.search(r"error|undefined|multiple definition", line, re.IGNORECASE)]
    return (errors or lines)[0][:_MAX_ERROR_CHARACTERS]
