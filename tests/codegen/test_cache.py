"""No cache gives a stale build, paths in flags start from the user's folder, and a cache that fails is done without."""

import os
import shutil
import subprocess
import sys
from types import SimpleNamespace

import pytest

from codegen import NativeHQC, generate, measure, sweep
from codegen.processors import M4
from codegen.toolchain.compiler import Compiler
from codegen.toolchain.image import Image
from codegen.toolchain.inputs import flags_may_read_files, sources_may_read_files
from explorer import Request
from explorer.platform.cache import cache_folder
from hqcpy import CheckFailed, RequestError

SOURCES = {"f.c": b"int f(void);\nint f(void) { return 1; }\n"}


@pytest.fixture(autouse=True)
def _in_the_users_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "inc").mkdir()
    (tmp_path / "inc" / "board.h").touch()


def build(cc=None, flags="", sources=SOURCES):
    return Compiler(cc, flags).build(sources, "f", M4)


@pytest.mark.parametrize("flags", ["-Iinc -include board.h", "@flags.rsp"])
def test_a_header_that_flags_bring_in_counts(tmp_path, cc, flags):
    (tmp_path / "flags.rsp").write_text("-include inc/board.h")
    build(cc, flags)
    (tmp_path / "inc" / "board.h").write_text("#error stale")
    with pytest.raises(CheckFailed, match=r"board\.h.*stale"):
        build(cc, flags)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["flags.rsp", "inc"]


@pytest.mark.parametrize(
    ("flags", "good", "bad"),
    [
        ("-T given", "", "ASSERT(0, stale)"),
        ("--specs=given", "", "*cc1:\n+ -stale\n"),
        ("-L. -l:given", "!<arch>\n", "stale"),
    ],
)
def test_any_other_file_that_flags_bring_in_counts(tmp_path, arm_gcc, flags, good, bad):
    (tmp_path / "given").write_text(good)
    build(arm_gcc, flags)
    (tmp_path / "given").write_text(bad)
    with pytest.raises(CheckFailed):
        build(arm_gcc, flags)


@pytest.mark.parametrize("command", ["./wrapper", "sh wrapper"])
def test_a_wrapper_that_changes_counts(tmp_path, arm_gcc, command):
    wrapper = tmp_path / "wrapper"
    wrapper.touch(0o755)
    digests = set()
    for level in ("-O0", "-O2"):
        wrapper.write_text(f'#!/bin/sh\nexec {arm_gcc} "$@" {level}\n')
        digests.add(Image(build(command)).sha256)
    assert len(digests) == 2


def test_a_header_that_a_source_brings_in_counts(tmp_path):
    header = tmp_path / "inc" / "board.h"
    sources = {"f.c": f'#include "{header}"\n'.encode() + SOURCES["f.c"]}
    build(sources=sources)
    header.write_text("#error stale")
    with pytest.raises(CheckFailed, match="stale"):
        build(sources=sources)


@pytest.mark.parametrize("line", ['.incbin "t.bin"', "# include <board.h>", '#if __has_include("board.h")'])
def test_other_ways_for_a_source_to_read_a_file(line):
    assert sources_may_read_files({"f.S": line.encode()})


def test_variables_count_as_flags(monkeypatch):
    assert not flags_may_read_files(["-Os", "-DX=1", "-mcpu=cortex_m3", "-fno-inline"])
    monkeypatch.setenv("CPATH", "inc")
    assert flags_may_read_files([])


def test_the_name_of_a_source_does_not_depend_on_the_temporary_folder():
    sources = {"f.c": b"const char *f(void);\nconst char *f(void) { return __FILE__; }\n"}
    assert Image(build(sources=sources)).sections[-1].data.lstrip(b"./") == b"folder/f.c\0"


@pytest.mark.full
def test_the_native_kem_and_a_kept_sweep_see_a_changed_header(tmp_path):
    flags = {"cflags": "-O0 -include inc/board.h"}
    options = {"keep": tmp_path / "kept.jsonl", "top": 1, "jobs": 1, "progress": False, **flags}
    NativeHQC(1, "v5.1", **flags)
    sweep([Request(n=64, target="c")], **options)
    (tmp_path / "inc" / "board.h").write_text("#define hqc_mul ?\n#define hqc_dec ?\n")
    with pytest.raises(CheckFailed, match="does not build"):
        NativeHQC(1, "v5.1", **flags)
    with pytest.raises(CheckFailed, match="does not build"):
        sweep([Request(n=64, target="c")], **options)


@pytest.mark.parametrize("trouble", ["cannot be written", "is on a disk that is full"])
def test_a_cache_that_fails_is_named_and_done_without(tmp_path, monkeypatch, caplog, trouble):
    cache = tmp_path / "cache"
    monkeypatch.setenv("HQC_CACHE_DIR", str(cache))
    if "full" in trouble:
        monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=0))
    else:
        cache.touch()  # Unlike a folder without permissions, a file in the way stops the superuser too.
    generate(Request(n=64, plan="R16"), "out")
    assert measure("out").cycles["mul"] > 0
    assert caplog.text.count(f"The cache {cache} {trouble}") == 1


def test_a_disk_that_fills_up_under_the_compiler_is_not_blamed_on_the_code(tmp_path):
    (tmp_path / "cc").write_text('[ "$1" = --version ] && echo cc && exit\necho No space left on device >&2; exit 1')
    with pytest.raises(RequestError, match=f"cannot write to the cache {cache_folder('zig')}"):
        build("sh cc")


@pytest.mark.parametrize(
    "code",
    [
        "import explorer.xor.beam",
        "import explorer.experiments.failures.kernel",
        pytest.param("import codegen, explorer; codegen.generate(explorer.Request(n=64), 'o')", marks=pytest.mark.full),
    ],
)
def test_numba_follows_our_variable_and_leaves_the_users_functions_alone(tmp_path, code):
    environment = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    environment["HQC_CACHE_DIR"] = str(tmp_path / "cache")
    script = f"{code}; import numba; assert not numba.config.CACHE_DIR"
    subprocess.run([sys.executable, "-c", script], env=environment, check=True)
    assert list((tmp_path / "cache" / "numba").iterdir())
