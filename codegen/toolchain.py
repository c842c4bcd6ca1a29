"""Building a folder into a Cortex-M4 image, with the built-in Clang or the user's compiler."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from hashlib import sha256
from importlib.resources import files
from pathlib import Path
from subprocess import DEVNULL, PIPE

from codegen.cache import cache_folder
from codegen.cancel import checkpoint
from hqcpy import CheckFailed, RequestError
from hqcpy.errors import quoted
from hqcpy.files import write_atomically

Sources = Mapping[str, bytes]

_BUILT_IN = (sys.executable, "-m", "ziglang", "cc")
_COMMON = ("-std=c99", "-Wall", "-Wextra", "-Werror", "-ffreestanding", "-fomit-frame-pointer", "-nostdlib")
_TIME_LIMIT = 900  # seconds


class Compiler:
    """`command` is a GCC or a Clang for Arm. `flags` come last, so they override ours."""

    def __init__(self, command: str | None = None, flags: str = "") -> None:
        self._command = list(_BUILT_IN) if command is None else _find(command)
        self._flags = split_words("the compiler flags", flags)
        banner = self._run(["--version"]).stdout.strip().partition("\n")[0]
        if not banner:
            raise RequestError(f"the compiler {quoted(command or 'ziglang')} does not answer --version")
        self._is_clang = "clang" in banner.lower()
        self._optimisation = "-O2" if self._is_clang else "-O3"
        self.description = " ".join([re.sub(r" \(http.*", "", banner), self._optimisation, *self._flags])

    def probe(self, *, fpu: bool) -> None:
        """So that a compiler or a flag that cannot work is not taken for a fault of the code."""
        try:
            self.build({"empty.c": b"void empty(void);\nvoid empty(void) {}\n"}, "empty", fpu=fpu)
        except CheckFailed as error:
            raise RequestError(f"{self.description} cannot build for Cortex-M4; even an empty file {error}") from None

    def build(
        self, sources: Sources, entry: str, *, fpu: bool, harness: Sources | None = None, flags: Sequence[str] = ()
    ) -> bytes:
        """The linked ELF file, from the cache if this was built before.

        The files of a `harness` find the sources in ../folder/, and its image.ld replaces the usual linker script.
        """
        usual = {name: (files("codegen") / "templates" / name).read_bytes() for name in ("image.ld", "support.c")}
        inputs = {f"folder/{name}": data for name, data in sorted(sources.items())}
        inputs |= {f"harness/{name}": data for name, data in {**usual, **(harness or {})}.items()}
        link = ["-Wl,-T,harness/image.ld", "-Wl,--gc-sections", f"-Wl,-e,{entry}", "-o", "image.elf"]
        options = [*self._target(fpu), *_COMMON, self._optimisation, *link, *flags, *self._flags]
        key = sha256(repr((self._command, self.description, options, inputs)).encode()).hexdigest()
        cached = cache_folder("builds") / key
        if cached.is_file():
            stored = cached.read_bytes()
            if sha256(stored[:-32]).digest() == stored[-32:]:
                return stored[:-32]
        elf = self._link(inputs, options)
        write_atomically(cached, elf + sha256(elf).digest())
        return elf

    def _target(self, fpu: bool) -> list[str]:
        if tuple(self._command) == _BUILT_IN:
            cpu = "-mcpu=cortex_m4+vfp4d16sp" if fpu else "-mcpu=cortex_m4"
            return ["-target", f"thumb-freestanding-eabi{'hf' * fpu}", cpu, "-fno-sanitize=undefined", "-g"]
        triple = ["--target=thumbv7em-none-eabi", "-fuse-ld=lld"] if self._is_clang else []
        abi = ["-mfloat-abi=hard", "-mfpu=fpv4-sp-d16"] if fpu else ["-mfloat-abi=soft"]
        return [*triple, "-mcpu=cortex-m4", "-mthumb", *abi]

    def _link(self, inputs: Sources, options: list[str]) -> bytes:
        with tempfile.TemporaryDirectory(prefix="hqc-build-", ignore_cleanup_errors=True) as scratch:
            for name, data in inputs.items():
                Path(scratch, name).parent.mkdir(exist_ok=True)
                Path(scratch, name).write_bytes(data)
            done = self._run([*options, *(name for name in inputs if name.endswith((".c", ".S")))], scratch)
            image = Path(scratch, "image.elf")
            if done.returncode or not image.is_file() or not image.read_bytes().startswith(b"\x7fELF"):
                raise CheckFailed(f"does not build: {_first_error(done.stderr)}")
            return image.read_bytes()

    def _run(self, arguments: Sequence[str], folder: str | None = None) -> subprocess.CompletedProcess[str]:
        zig = {"ZIG_GLOBAL_CACHE_DIR": str(cache_folder("zig"))} | ({"ZIG_LOCAL_CACHE_DIR": folder} if folder else {})
        command, deadline = [*self._command, *arguments], time.monotonic() + _TIME_LIMIT
        try:
            process = subprocess.Popen(
                command, cwd=folder, env=os.environ | zig, stdin=DEVNULL, stdout=PIPE, stderr=PIPE, errors="replace"
            )
        except OSError as error:
            raise RequestError(f"cannot run the compiler {command[0]}: {error.strerror}") from None
        with process:
            try:
                while time.monotonic() < deadline:
                    checkpoint()
                    with suppress(subprocess.TimeoutExpired):
                        out, err = process.communicate(timeout=0.2)
                        return subprocess.CompletedProcess(command, process.returncode, out, err)
                raise RequestError(f"the compiler {command[0]} gave no answer in {_TIME_LIMIT} s")
            finally:
                process.kill()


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
        raise RequestError(
            f"the compiler {quoted(command, 200)} was not found; leave --cc out to use the built-in Clang"
        )
    return [str(Path(found).absolute()), *arguments]


def _first_error(log: str) -> str:
    lines = [line.strip().removeprefix("folder/") for line in log.splitlines() if line.strip()]
    errors = [line for line in lines if re.search(r"error|undefined|multiple definition", line, re.IGNORECASE)]
    return [*errors, *lines, "the compiler made no image"][0][:300]
