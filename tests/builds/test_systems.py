"""Targets x86 and c on Windows and macOS. The code is compiled for them, or run against a stand-in for the system."""

import re
import subprocess
from functools import partial

import pytest
from dispatch import dispatch_sources
from folders import BUILT_IN_CLANG, compile_quietly, product, stored_kem, write_string_h
from kems import STRICT_C, folder_of, write_sources

WINDOWS = "--target=x86_64-pc-windows-msvc"
EVERY_PATH = (
    "portable: L64(BIT[looped]); avx2: L128(CLMUL[looped]); vpclmul: L256(KA2L(VCLMUL)); "
    "avx512: L128(KA2(CLMUL[looped])); avx512_vpclmul: L512(KA2L(VCLMUL))"
)


@pytest.mark.parametrize(
    "make",
    [
        pytest.param(partial(product, "x86", EVERY_PATH, 1000), id="product"),
        pytest.param(partial(folder_of, 1, "v5.1", "c"), id="kem c", marks=pytest.mark.full),
        pytest.param(partial(stored_kem, target="x86"), id="kem x86", marks=pytest.mark.full),
    ],
)
def test_a_folder_builds_where_clang_poses_as_microsoft_s_compiler(make, clang, tmp_path):
    sources = write_sources(make(), tmp_path)
    compile_quietly(clang, WINDOWS, *write_string_h(tmp_path), *STRICT_C, "-c", *sources, cwd=tmp_path)


def test_the_kem_keeps_its_barriers_there(tmp_path):
    """Without GNU's attributes and inline assembly, the code would build, but be slower and wipe less."""
    write_sources(folder_of(1, "v5.1", "x86"), tmp_path)
    flags = [WINDOWS, *write_string_h(tmp_path), *STRICT_C, "-E", "-P"]
    assert "volatile uint32_t hidden" not in compile_quietly(BUILT_IN_CLANG, *flags, "hqc_wipe.c", cwd=tmp_path)
    assert "volatile uint32_t mask" not in compile_quietly(BUILT_IN_CLANG, *flags, "hqc_sort.c", cwd=tmp_path)


# This processor has every extension. The test gives XCR0, and what sysctlbyname returns and reports.
MACHINE = """
#include <stddef.h>
#include <string.h>
#include "hqc_cpu.c"

int sysctlbyname(const char *name, void *value, size_t *size, void *new_value, size_t new_size)
{
    if (strcmp(name, "hw.optional.avx512f") || *size != sizeof(int) || new_value || new_size) return -1;
    *(int *)value = ANSWER;
    return STATUS;
}

int main(void) { return hqc_path(); }
"""
CPUID = """
#define bit_OSXSAVE (1 << 27)
#define __get_cpuid(leaf, a, b, c, d) (*(a) = *(b) = *(c) = *(d) = ~0u)
#define __get_cpuid_count(leaf, part, a, b, c, d) __get_cpuid(leaf, a, b, c, d)
"""
PORTABLE, VPCLMUL, AVX512_VPCLMUL = 0, 2, 4


@pytest.mark.parametrize(
    ("system", "xcr0", "status", "answer", "path"),
    [
        ("__APPLE__", 0x07, 0, 1, AVX512_VPCLMUL),
        ("__APPLE__", 0x07, 0, 0, VPCLMUL),
        ("__APPLE__", 0x07, -1, 1, VPCLMUL),
        ("__APPLE__", 0x03, 0, 1, PORTABLE),
        ("OTHER", 0x07, 0, 1, VPCLMUL),
        ("OTHER", 0xE7, 0, 0, AVX512_VPCLMUL),
    ],
)
def test_macos_is_asked_whether_it_saves_avx512(system, xcr0, status, answer, path, host_gcc, tmp_path):
    sources = {name: data.decode() for name, data in dispatch_sources("hqc").items()}
    sources["hqc_cpu.c"], count = re.subn(r'__asm__ volatile\("xgetbv".*', f"saved = {xcr0};", sources["hqc_cpu.c"])
    assert count == 1
    for name, text in (sources | {"cpuid.h": CPUID, "machine.c": MACHINE}).items():
        (tmp_path / name).write_text(text)
    flags = [f"-D{system}", f"-DSTATUS={status}", f"-DANSWER={answer}", "-I."]
    compile_quietly(host_gcc, *STRICT_C, *flags, "machine.c", cwd=tmp_path)
    assert subprocess.run([tmp_path / "a.out"]).returncode == path


def test_the_question_builds_for_macos(clang, tmp_path):
    for name, data in dispatch_sources("hqc").items():
        (tmp_path / name).write_bytes(data)
    flags = ["--target=x86_64-apple-macos11", "-ffreestanding", *STRICT_C, "-S", "-o-"]
    assert "_sysctlbyname" in compile_quietly(clang, *flags, "hqc_cpu.c", cwd=tmp_path)
