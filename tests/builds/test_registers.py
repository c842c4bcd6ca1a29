"""`hqc_wipe_registers` zeroes what a function need not restore, or the build says that it cannot.

The lists of registers are those of each processor's calling convention. The tests read the compiler's assembly.
"""

import re

import pytest
from folders import BUILT_IN_CLANG, compile_quietly, run_compiler
from kems import STRICT_C, folder_of, write_sources


def bank(name, *bounds):
    return {f"{name}{n}" for n in range(*bounds)}


ARM = bank("r", 4) | {"r12"}
VFP = ARM | bank("d", 8)
AARCH64 = bank("x", 18) | bank("d", 8) | bank("d", 16, 32)
RV32E = bank("a", 6) | bank("t", 3)
RISCV = bank("a", 8) | bank("t", 7)
RISCV_FP = RISCV | bank("ft", 12) | bank("fa", 8)
I386 = {"eax", "ecx", "edx"}
WIN64 = I386 | {"r8d", "r9d", "r10d", "r11d"} | bank("xmm", 6)
X86_64 = WIN64 | {"esi", "edi"} | bank("xmm", 16)

# Each of these instructions gives zero to the register in its group. r0 to r3 are zeroed before they are copied.
ZEROING = [
    r"movs? (\w+), #0",
    r"mov (r12), r0",
    r"vmov (d\d+), (r\d+), \2",
    r"vmov\.i32 (q\d+), #0(?:x0)?",
    r"vldr\.64 (d\d+), \.L\d+.*",
    r"vmsr (p0), r\d+",
    r"f?mov (\w+), xzr",
    r"pfalse (p\d+)\.b",
    r"(?:li|vmv\.v\.i) (\w+), 0",
    r"fmv\.w\.x (\w+), zero",
    r"[pk]?xor\w* %(\w+), %\1(?:, %\1)?",
    r"vpxord %(\w+), %\1, %\1",
]

CLANG_BUILDS = {
    "--target=thumbv6m-none-eabi": ARM,
    "--target=armv7a-none-eabihf -mfpu=neon": VFP | bank("q", 8, 16),
    "--target=thumbv8.1m.main-none-eabihf -march=armv8.1-m.main+mve": VFP | {"p0"},
    "--target=arm64-apple-macos11": AARCH64,
    "--target=aarch64-pc-windows-msvc": AARCH64,
    "--target=aarch64-linux-gnu": AARCH64 | {"x18"},
    "--target=aarch64-linux-gnu -march=armv8-a+sve": AARCH64 | bank("p", 16),
    "--target=aarch64-linux-gnu -mgeneral-regs-only": bank("x", 19),
    "--target=riscv32-none-elf -march=rv32imafc -mabi=ilp32": RISCV_FP | bank("fs", 12),
    "--target=riscv64-linux-gnu -march=rv64gcv": RISCV_FP | bank("v", 0, 32, 8),
    "--target=i686-linux-gnu -msse2": I386 | bank("xmm", 8),
    "--target=x86_64-pc-windows-msvc": WIN64,
    "--target=x86_64-apple-macos11": X86_64,
    "--target=x86_64-linux-gnu -mavx512f": I386 | bank("zmm", 16, 32) | bank("k", 8),
}
GCC_BUILDS = {
    ("arm_gcc", "-march=armv7-a -mfpu=neon -mfloat-abi=hard"): VFP | bank("q", 8, 16),
    ("arm_gcc", "-march=armv7-a -mfpu=vfpv3 -mfloat-abi=hard"): VFP | bank("d", 16, 32),
    ("arm_gcc", "-march=armv7-a -mfpu=vfpv3-d16 -mfloat-abi=hard"): VFP,
    ("arm_gcc", "-mcpu=cortex-m55 -mfloat-abi=hard"): VFP | {"p0"},
    ("riscv_gcc", "-march=rv32ec -mabi=ilp32e"): RV32E,
    ("riscv_gcc", "-march=rv64gc -mabi=lp64d"): RISCV_FP,
    ("host_gcc", "-m32 -msse2"): I386 | bank("xmm", 8),
}
FLAGS = [*STRICT_C, "-ffreestanding", "-O2"]


@pytest.fixture(scope="module")
def portable(tmp_path_factory):
    path = tmp_path_factory.mktemp("portable")
    write_sources(folder_of(1, "v5.1", "c"), path)
    return path


def wiping(compiler, flags, path):
    """Return the lines of the function. It is assembled too, since GCC does not look into inline assembly."""
    compile_quietly(compiler, *FLAGS, *flags.split(), "-save-temps", "-c", "hqc_wipe.c", cwd=path)
    text = (path / "hqc_wipe.s").read_text()
    body = re.search(r"^_?hqc_wipe_registers:(.*?)^_?hqc_wipe_\w+:", text, re.MULTILINE | re.DOTALL)[1]
    return [" ".join(line.split()) for line in body.splitlines()]


def zeroed(lines):
    return {found[1] for line in lines for pattern in ZEROING if (found := re.fullmatch(pattern, line))}


@pytest.mark.parametrize("flags", CLANG_BUILDS)
def test_clang_zeroes_the_scratch_registers(flags, clang, portable):
    assert CLANG_BUILDS[flags] - zeroed(wiping(clang, flags, portable)) == set()


@pytest.mark.parametrize(("compiler", "flags"), GCC_BUILDS)
def test_so_does_gcc(compiler, flags, portable, request):
    assert GCC_BUILDS[compiler, flags] - zeroed(wiping(request.getfixturevalue(compiler), flags, portable)) == set()


@pytest.mark.parametrize("flags", ["--target=arm64-apple-macos11", "--target=aarch64-linux-gnu -ffixed-x18"])
def test_a_reserved_register_is_left_alone(flags, clang, portable):
    assert "x18" not in " ".join(wiping(clang, flags, portable))


@pytest.mark.parametrize(
    ("target", "flags"),
    [
        ("c", "--target=powerpc64le-linux-gnu"),
        ("c", "--target=armv7a-none-eabihf -mfpu=vfpv3"),
        ("c", "--target=x86_64-linux-gnu -U__GNUC__ -U__clang__"),
        ("m4f", "--target=thumbv7em-none-eabihf -U__GNUC__ -U__clang__"),
    ],
)
def test_a_build_that_cannot_zero_them_says_so(target, flags, tmp_path):
    write_sources(folder_of(1, "v5.0", target, "cacheless"), tmp_path)
    command = [BUILT_IN_CLANG, *FLAGS, *flags.split(), "-fsyntax-only", "hqc_wipe.c"]
    done = run_compiler(*command, cwd=tmp_path)
    assert done.returncode == 0
    assert "hqc_wipe_registers cannot zero" in done.stderr
    compile_quietly(*command, "-DHQC_ALLOW_UNWIPED_REGISTERS", cwd=tmp_path)
