"""`measure(folder, elf=...)`: images that the user linked."""

import random
import shutil
import subprocess
import sys

import pytest

from codegen import generate, measure
from explorer import Request
from hqcpy import CheckFailed, RequestError

MAIN = """
#include "hqc.h"
uint32_t a[HQC_WORDS] = {1}, b[HQC_WORDS], c[HQC_WORDS];
uint64_t work[HQC_WORK_BYTES / 8 + 1];
uintptr_t __stack_chk_guard = 42;
void __stack_chk_fail(void) { for (;;) {} }
void reset(void) { hqc_mul(c, a, b, work); __asm__ volatile("" : : "r"(c), "r"(a), "r"(b) : "memory"); }
"""
TABLES = "".join(f'__attribute__((section(".table{n}"))) const int table{n} = {n};\n' for n in range(40))


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    made = {target: tmp_path_factory.mktemp(target) for target in ("m4", "c")}
    return {t: (path, generate(Request(n=200, target=t, plan="KA2(R16)"), path)) for t, path in made.items()}


@pytest.fixture
def link(arm_gcc, tmp_path):
    def linked(folder, *flags, script="SECTIONS { .text 0x08004000 : { *(.text*) } .data 0x20000000 : { *(.data*) } }"):
        (tmp_path / "main.c").write_text(MAIN + TABLES)
        (tmp_path / "firmware.ld").write_text(script)
        sources = ["main.c", *folder.glob("*.[cS]"), f"-I{folder}"]
        options = ["-mcpu=cortex-m4", "-mthumb", "-O2", "-nostartfiles", "-Tfirmware.ld", "-Wl,-e,reset", *flags]
        subprocess.run([arm_gcc, *options, *sources, "-o", "firmware.elf"], cwd=tmp_path, check=True)
        return tmp_path / "firmware.elf"

    return linked


@pytest.mark.parametrize(
    "script",
    [
        ".text 0 : { *(.text.hqc_mul) *(.text*) } .data 0x1FFF0000 : { *(.data*) }",
        ".text 0x08000000 : { *(.text*) } .data 0x20040000 : { *(.data*) } .pool 0x30000000 (NOLOAD) : { . += 1M; }",
        ".fast 0x20000000 : { *(.text.hqc*) } .data : { *(.data*) } .text 0x08000000 : { *(.text*) }",
    ],
    ids=["code at 0", "data where the stack would be", "code in RAM"],
)
def test_any_memory_map_gives_the_same_figures(folders, link, script):
    folder, built = folders["m4"]
    linked = measure(folder, elf=link(folder, script=f"SECTIONS {{ {script} }}"))
    assert (linked.cycles, linked.ram, linked.profile) == (built.cycles, built.ram, built.profile)
    assert linked.flash > built.flash
    assert linked.compiler.startswith("the tools of firmware.elf; GCC")


@pytest.mark.full
def test_c_that_reads_the_firmwares_static_data(folders, link):
    folder, _ = folders["c"]
    plain = measure(folder, elf=link(folder)).cycles["mul"]
    assert measure(folder, elf=link(folder, "-fstack-protector-all")).cycles["mul"] > plain


def test_the_image_is_judged_and_not_the_sources(folders, link, tmp_path):
    folder, _ = folders["c"]
    edited = shutil.copytree(folder, tmp_path / "edited")
    head, brace, body = (edited / "hqc_mul.c").read_text().rpartition("\n{\n")
    (edited / "hqc_mul.c").write_text(f'{head}{brace}if (b[0] == 0x12345678) __asm__ volatile("nop");{body}')
    with pytest.raises(CheckFailed, match=r"firmware\.elf: hqc_mul is not strict: at hqc_mul\+0x.* a branch"):
        measure(folder, elf=link(edited))


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["-s"], "before it was stripped"),
        (["-flto"], "no function hqc_mul.*-fno-lto"),
        (["-r"], "not a linked image"),
        (["-mcpu=cortex-a7", "-marm", "-nostdlib"], "hqc_mul is Arm code"),
        (["-mbig-endian", "-nostdlib"], "built for 32-bit big-endian ARM"),
    ],
)
@pytest.mark.full
def test_images_that_cannot_be_checked(folders, link, flags, message):
    folder, _ = folders["c"]
    with pytest.raises(RequestError, match=rf"cannot check .*firmware\.elf: .*{message}"):
        measure(folder, elf=link(folder, *flags))


@pytest.mark.parametrize(
    ("sections", "message"),
    [
        (".pool 0x60000000 (NOLOAD) : { . += 512M; }", "bytes of memory, and the limit is"),
        (" ".join(f".pool{n} {n + 1}M (NOLOAD) : {{ . += 4; }}" for n in range(300)), "separate areas of memory"),
    ],
    ids=["large", "scattered"],
)
def test_limits_on_memory(folders, link, sections, message):
    folder, _ = folders["m4"]
    with pytest.raises(RequestError, match=message):
        measure(folder, elf=link(folder, script=f"SECTIONS {{ .text : {{ *(.text*) }} {sections} }}"))


def test_files_that_are_no_image(folders, link, tmp_path):
    folder, _ = folders["m4"]
    path = link(folder)
    elf = path.read_bytes()
    for data, message in [
        (b"", "no ELF file"),
        (b":020000040800F2\n", r"not a \.bin or \.hex"),
        (elf[:18] + b"\x03\0" + elf[20:], "built for 32-bit little-endian x86"),
        *((elf[:size], "truncated") for size in (5, 40, len(elf) // 2, len(elf) - 1)),
    ]:
        path.write_bytes(data)
        with pytest.raises(RequestError, match=message):
            measure(folder, elf=path)
    for path in (tmp_path / "absent.elf", tmp_path):
        with pytest.raises(RequestError, match="cannot read"):
            measure(folder, elf=path)
    with pytest.raises(RequestError, match="neither --cc nor --cflags"):
        measure(folder, elf=sys.executable, cflags="-O1")


@pytest.mark.full
def test_damage_anywhere_gives_a_verdict_and_no_crash(folders, link):
    (folder, _), rng, verdicts = folders["m4"], random.Random(0), set()
    path = link(folder, "-Wl,-N")
    elf = path.read_bytes()
    for _ in range(500):
        damaged = bytearray(elf)
        for at in (rng.randrange(len(elf)), rng.randrange(len(elf)), -rng.randrange(2000), rng.randrange(300)):
            damaged[at] = rng.choice((0, 255, rng.randrange(256)))
        path.write_bytes(damaged)
        try:
            verdicts.add(measure(folder, elf=path).kind)
        except (RequestError, CheckFailed) as error:
            verdicts.add(type(error))
    assert verdicts == {"modelled", RequestError, CheckFailed}
