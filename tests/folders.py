"""Small generated folders, and a way to compile their files for systems on which we cannot run them."""

import subprocess
from functools import cache
from pathlib import Path

import ziglang

from codegen.emit.product import emit
from codegen.tuning.kem import unchecked_kem
from explorer import Request

BUILT_IN_CLANG = (Path(ziglang.__file__).with_name("zig"), "clang")
"""This is the built-in Clang's own command line, without the defaults that `zig cc` adds."""

_HEADERS = Path(ziglang.__file__).with_name("lib") / "include"


@cache
def product(target, plan, n=200, **options):
    """Return the folder of a plan, with no search and no check."""
    request = Request(n=n, target=target, plan=plan, **options)
    return emit({name: space.given_plan for name, space in request.spaces.items()}, request)


@cache
def stored_kem(level=1, features=None, **options):
    """Return the KEM that a request gets, with no check."""
    return unchecked_kem(Request(level=level, **options), features)


def compile_quietly(compiler, *arguments, cwd):
    """Run a compiler, which must succeed without a word, and return its output."""
    done = run_compiler(compiler, *arguments, cwd=cwd)
    assert (done.returncode, done.stderr) == (0, ""), done.stderr
    return done.stdout


def write_string_h(path):
    """Stand in for the C library of a system that is not installed, and return the flags that go with that."""
    (path / "system").mkdir()
    declarations = "void *memcpy(void *, const void *, size_t);\nvoid *memset(void *, int, size_t);\n"
    (path / "system" / "string.h").write_text("#include <stddef.h>\n" + declarations)
    return ["-ffreestanding", f"-I{path / 'system'}"]


def run_compiler(compiler, *arguments, cwd):
    command = [*compiler, "-isystem", _HEADERS] if compiler == BUILT_IN_CLANG else [compiler]
    return subprocess.run([*command, *arguments], cwd=cwd, capture_output=True, text=True)
