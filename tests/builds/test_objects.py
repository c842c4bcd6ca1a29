"""What linkers read in the objects of our assembly: the tag for the stack's alignment, and the note on its rights."""

import io

import pytest
from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile
from folders import BUILT_IN_CLANG, compile_quietly, product
from kems import folder_of, write_sources

from codegen import external

M4 = ["-mcpu=cortex-m4", "-mthumb", "-mfloat-abi=hard"]
LINUX = {
    "m4f": ["--target=armv7a-linux-gnueabihf", "-mthumb"],
    "m4": ["--target=armv7a-linux-gnueabihf", "-mthumb"],
    "rv32": ["--target=riscv32-linux-gnu"],
}
KECCAKS = ["-UHQC_EXTERNAL_KECCAK", "-DHQC_EXTERNAL_KECCAK=f"]  # With the second, one file has no code.


def objects(folder, path, compiler, *flags):
    """Return the object of each file of assembly."""
    sources = [source for source in write_sources(folder, path) if source.suffix == ".S"]
    assert sources
    compile_quietly(compiler, *flags, "-c", *sources, cwd=path)
    return [ELFFile(io.BytesIO(source.with_suffix(".o").read_bytes())) for source in sources]


def attributes(elf):
    (subsection,) = elf.get_section_by_name(".ARM.attributes").iter_subsections()
    return {each.tag: each.value for part in subsection.iter_subsubsections() for each in part.iter_attributes()}


@pytest.mark.parametrize("keccak", KECCAKS)
@pytest.mark.parametrize("target", ["m4f", "m4"])
def test_every_thumb_file_says_that_it_keeps_the_stack_aligned(target, keccak, cc, tmp_path):
    command = [cc] if cc else [BUILT_IN_CLANG, "--target=thumbv7em-none-eabihf"]
    for elf in objects(folder_of(1, "v5.0", target, "cacheless"), tmp_path, *command, *M4, keccak):
        assert attributes(elf)["TAG_ABI_ALIGN_PRESERVED"] == 1


@pytest.mark.parametrize("keccak", KECCAKS)
@pytest.mark.parametrize("target", LINUX)
def test_no_file_makes_the_stack_executable_on_linux(target, keccak, tmp_path):
    for elf in objects(folder_of(1, "v5.0", target, "cacheless"), tmp_path, BUILT_IN_CLANG, *LINUX[target], keccak):
        assert not elf.get_section_by_name(".note.GNU-stack")["sh_flags"] & SH_FLAGS.SHF_EXECINSTR


@pytest.mark.full
def test_nor_does_the_assembly_of_a_user(tmp_path):
    (tmp_path / "ring.S").write_text(
        ".syntax unified; .thumb; .global ring; .type ring, %function\n"
        "ring: ldr r1, [r1]; ldr r2, [r2]; rsb r2, r2, #32; ror r1, r1, r2; str r1, [r0]; bx lr\n"
        ".size ring, . - ring\n"
    )
    rule = external("ROTATE", tmp_path / "ring.S", "ring", n=32, weight=1)
    folder = product("m4f", "ROTATE", 32, weight=1, extra_rules=(rule,))
    built = objects(folder, tmp_path, BUILT_IN_CLANG, *LINUX["m4f"])
    assert [elf.has_section(".note.GNU-stack") for elf in built] == [True, True]


def test_a_link_with_newlib_stays_quiet_and_loads_no_tables_for_unwinding(arm_gcc, tmp_path):
    folder = product("m4f", "KA2(R16)")
    (elf,) = objects(folder, tmp_path, arm_gcc, *M4)
    loaded = [section.name for section in elf.iter_sections() if section["sh_flags"] & SH_FLAGS.SHF_ALLOC]
    assert all(name.startswith((".text", ".data", ".bss")) for name in loaded)
    assert elf.has_section(".debug_frame")
    (tmp_path / "main.c").write_text("int main(void) { return 0; }\nvoid _exit(int status) { for (;;) (void)status; }")
    compile_quietly(arm_gcc, *M4, "--specs=nano.specs", "main.c", "hqc_mul.o", cwd=tmp_path)
