"""The C files of a folder build as one translation unit, in any order."""

from functools import partial

import pytest
from folders import BUILT_IN_CLANG, compile_quietly, product, stored_kem, write_string_h
from kems import STRICT_C, folder_of, write_sources

from codegen.emit.folder import Folder
from codegen.places.measure import check
from codegen.pqm4.export import _with_interface
from codegen.toolchain.compiler import Compiler
from hqcpy import HQC

SAME_NAMES_ON_EACH_PATH = "portable: L64(GAPS[unroll=4]); avx2: D256(GAPS[unroll=4]); avx512: D512(GAPS[unroll=4])"


def for_pqm4(tmp_path):
    (tmp_path / "randombytes.h").write_text("int randombytes(uint8_t *out, size_t length);\n")
    return _with_interface(folder_of(1, "v5.1", "c"), HQC(1, "v5.1"), tmp_path / "ref", "")


FOLDERS = {
    "sparse c": partial(product, "c", "GAPS", 600, weight=9),
    "sparse x86": partial(product, "x86", SAME_NAMES_ON_EACH_PATH, 4000, weight=9),
    "kem c": partial(folder_of, 1, "v5.1", "c"),
    "kem m4f": partial(folder_of, 1, "v5.0", "m4f", "cacheless"),
    "kem x86": partial(folder_of, 1, "v5.1", "x86"),
}
MORE_FOLDERS = {
    "dense x86": partial(product, "x86", "portable: L64(KA2(WIN)); avx2: L128(KA2(CLMUL))", 600),
    "kem rv32": partial(folder_of, 1, "2023-04-30", "rv32"),
    "kem c round 4": partial(folder_of, 3, "2024-10-30", "c", "cacheless"),
    "kem c fafft": partial(stored_kem, target="c", family="fafft"),
    "kem c toom": partial(stored_kem, target="c", family="toom", features="share-r2,keep-h"),
    "kem x86 stored": partial(stored_kem, target="x86"),
    "kem x86 round 4": partial(folder_of, 5, "2023-04-30", "x86", "variable-time", plan="DIRECT[unroll=4]"),
    "kem x86 v5.0": partial(folder_of, 3, "v5.0", "x86", "strict", "serial-hashing,compact-keccak"),
}
CASES = [
    *(pytest.param(make, id=name) for name, make in FOLDERS.items()),
    *(pytest.param(make, id=name, marks=pytest.mark.full) for name, make in MORE_FOLDERS.items()),
]


def unit_of(names):
    return "".join(f'#include "{name}"\n' for name in names)


def assert_builds_in_any_order(folder, path, compiler, *flags):
    """Between them, an order and its reverse have each file before each other one."""
    names = sorted(source.name for source in write_sources(folder, path) if source.suffix == ".c")
    assert len(names) > 1
    for order in (names, names[::-1]):
        (path / "unit.c").write_text(unit_of(order))
        compile_quietly(compiler, *flags, "unit.c", cwd=path)


@pytest.mark.parametrize("make", CASES)
def test_the_files_build_as_one_unit(make, host_gcc, tmp_path):
    """GCC's own dialect is the harder one, since the C library then declares more names."""
    assert_builds_in_any_order(make(), tmp_path, host_gcc, "-Wall", "-Wextra", "-fsyntax-only")


@pytest.mark.full
@pytest.mark.parametrize("make", CASES)
def test_so_they_do_under_clang(make, tmp_path):
    folder = make()
    triple = {"m4f": "thumbv7em-none-eabihf", "rv32": "riscv32-none-elf"}.get(folder.manifest.target, "x86_64-linux")
    flags = [f"--target={triple}", *write_string_h(tmp_path), *STRICT_C, "-fsyntax-only"]
    assert_builds_in_any_order(folder, tmp_path, BUILT_IN_CLANG, *flags)


def test_so_do_the_files_for_pqm4(host_gcc, tmp_path):
    assert_builds_in_any_order(for_pqm4(tmp_path), tmp_path, host_gcc, *STRICT_C, "-fsyntax-only")


@pytest.mark.full
@pytest.mark.parametrize(("name", "compiler"), [("kem m4f", None), ("kem m4f", "arm_gcc"), ("kem x86", "host_gcc")])
def test_one_unit_passes_the_checks(name, compiler, request):
    """The compiler can now inline across files, which must neither leak nor outgrow the wiped stack."""
    folder = FOLDERS[name]()
    units = {name: data for name, data in folder.sources.items() if name.endswith(".c")}
    sources = {name: data for name, data in folder.sources.items() if name not in units}
    joined = Folder(folder.manifest, sources | {"unit.c": b"".join(units.values())})
    assert check(joined, Compiler(compiler and request.getfixturevalue(compiler))).flash > 0
