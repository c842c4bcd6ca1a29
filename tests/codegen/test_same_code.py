"""`measure(folder, elf=...)` says whether the image's code is that of the folder, and never says yes wrongly."""

import re
import shutil
import subprocess

import pytest
from kems import folder_of

from codegen import generate, measure
from codegen.check.same_code import compare_with_folder
from codegen.emit.folder import Folder
from codegen.emit.product import emit
from codegen.toolchain.compiler import Compiler
from codegen.toolchain.image import Image
from codegen.toolchain.processor import processor_of
from explorer import Request
from hqc_cli import main
from hqcpy import CheckFailed

FIRMWARE = {"a_firmware.c": b"int first(int x);\nint first(int x) { return 3 * x; }\n"}  # It moves all that follows.
SCRIPT = b"SECTIONS { .text 0x4000 : { KEEP(*(.text*)) *(.support.*) } .rodata : { *(.rodata* .srodata*) } }"
PLAN = "KA2[looped](KA3(R16))"
LOOP_HEAD = r"\n(1:.*)\n((?:.*/\*.*\n)*.*)\n"  # The second group ends with the loop's first instruction.


def product(target, n=400, plan=PLAN, **options):
    request = Request(n=n, target=target, plan=plan, **options)
    return emit(request.given_plan, request)


def linked(folder, cc=None, flags=""):
    processor = processor_of(folder.manifest.target_chip)
    return Image(Compiler(cc, flags).build(FIRMWARE | folder.sources, "first", processor, harness={"image.ld": SCRIPT}))


def edited(folder, name, old, new):
    text, count = re.subn(old, new, folder.sources[name].decode(), count=1)
    assert count
    return Folder(folder.manifest, folder.sources | {name: text.encode()})


@pytest.mark.parametrize(
    ("target", "compiler", "flags"),
    [
        ("m4f", "arm_gcc", ""),
        ("m4f", "arm_gcc", "-Wl,--discard-all"),
        ("rv32", "riscv_gcc", ""),
        ("rv32", "riscv_gcc", "-march=rv32im -mno-relax"),
    ],
)
@pytest.mark.full
def test_assembly_is_the_same_under_another_toolchain(request, target, compiler, flags):
    folder = product(target)
    assert compare_with_folder(linked(folder, request.getfixturevalue(compiler), flags), folder).answer == "yes"


@pytest.mark.full
@pytest.mark.parametrize(
    "options", [{"n": 3000, "plan": "FAFFT"}, {"n": 5000, "plan": "TC3(TC4(KA2(KA3(R16))))"}, {"plan": "KA2(BIT)"}]
)
@pytest.mark.parametrize(
    ("target", "compiler", "flags"),
    [("m4f", "arm_gcc", ""), ("m4", "arm_gcc", ""), ("rv32", "riscv_gcc", ""), ("rv32", "riscv_gcc", "-march=rv32im")],
)
def test_so_is_that_of_other_plans(request, target, compiler, flags, options):
    folder = product(target, **options)
    same = compare_with_folder(linked(folder, request.getfixturevalue(compiler), flags), folder)
    assert same.answer == "yes", same


@pytest.mark.parametrize(
    ("target", "old", "new"),
    [
        ("m4f", r"\n    eor", "\n    orr"),
        ("m4f", LOOP_HEAD, r"\n\2\n\1\n"),
        ("m4f", r"bl hqc_ka3\w+", "bl hqc_mul"),
        ("m4f", r"\n    eor", "\n    nop; eor"),
        ("rv32", r"\n    xor", "\n    or"),
        ("rv32", LOOP_HEAD, r"\n\2\n\1\n"),
        ("rv32", r"call hqc_ka3\w+", "call hqc_mul"),
        ("rv32", r"\nhqc_mul:\n(.*)\n", r"\nhqc_mul:\n\1; nop\n"),
    ],
    ids=["operation", "branch", "call", "nop"] * 2,
)
def test_one_other_instruction_means_no(target, old, new):
    folder = product(target)
    assert compare_with_folder(linked(edited(folder, "hqc_mul.S", old, new)), folder).answer == "no"


def test_c_is_the_same_only_from_the_same_compiler(arm_gcc):
    folder = product("c", n=100, plan="KA2(R16)")
    assert compare_with_folder(linked(folder), folder).answer == "yes"
    assert re.match("cannot tell.*another compiler", str(compare_with_folder(linked(folder, arm_gcc), folder)))


@pytest.mark.parametrize(
    "use", ["movw r12, #:lower16:table; movt r12, #:upper16:table", "ldr.w r12, table"], ids=["absolute", "relative"]
)
def test_the_same_instructions_on_other_data_are_no_yes(use):
    folder = edited(product("m4f"), "hqc_mul.S", r"\nhqc_mul:\n", f"\nhqc_mul:\n{use}\n")
    one, other = (edited(folder, "hqc_mul.S", r"(\.size hqc_mul,.*)", rf"\1\ntable: .word {n}") for n in (1, 2))
    image = Image(Compiler().build(other.sources, "hqc_mul", processor_of(other.manifest.target_chip)))
    assert compare_with_folder(image, one).answer == "cannot tell"


@pytest.mark.full
def test_a_kem_can_be_told_apart_by_its_assembly(arm_gcc):
    folder = folder_of(1, "v5.1", "m4f")
    other = edited(folder, "hqc_keccak_f1600.S", r"\n    eor", "\n    orr")
    own = Image(Compiler().build(folder.sources, "hqc_keypair_derand", processor_of(folder.manifest.target_chip)))
    images = [own, linked(folder), linked(folder, arm_gcc), linked(other, arm_gcc)]
    assert [compare_with_folder(image, folder).answer for image in images] == [
        "yes",
        "cannot tell",
        "cannot tell",
        "no",
    ]


def test_the_answer_comes_with_figures_and_with_a_failure(tmp_path, arm_gcc, capsys):
    folder = tmp_path / "folder"
    generate(Request(n=100, target="m4", plan="KA2(R16)"), folder)

    def link(code):
        source = shutil.copy(folder / "hqc_mul.S", tmp_path)
        (tmp_path / "hqc_mul.S").write_text(
            (folder / "hqc_mul.S").read_text().replace("\nhqc_mul:", f"\nhqc_mul:{code}")
        )
        flags = ["-mcpu=cortex-m4", "-nostdlib", "-Wl,-e,hqc_mul"]
        subprocess.run([arm_gcc, *flags, source, "-o", tmp_path / "firmware.elf"], check=True)
        return tmp_path / "firmware.elf"

    assert measure(folder, elf=link("")).same_code.answer == "yes"
    with pytest.raises(CheckFailed, match=r"wrong product.*is not that of the folder: it differs at hqc_mul\+0x0"):
        measure(folder, elf=link("bx lr"))
    for style in ("table", "json", "csv"):
        assert main(["measure", str(folder), "--elf", str(link("nop.w")), "--format", style]) == 0
        assert "it differs at hqc_mul+0x0" in capsys.readouterr().out
