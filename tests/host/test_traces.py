"""The traced copy of a library computes what the original does, and its trace shows each kind of branch and address."""

import re
from pathlib import Path

import pytest

from codegen.run.host.driver import Driver
from codegen.run.host.library import Library, LibraryCall
from codegen.run.host.trace import TracedCopy
from codegen.toolchain.compiler import Compiler
from hqcpy import CheckFailed

FLAGS = re.search(r"flags\s*:(.*)", Path("/proc/cpuinfo").read_text())[1].split()
SECRETS = (0, 3)

# Each function finds the secret in eax, and 64 bytes of its own at rdi. The instruction at fault has the label 9.
BRANCHES = {
    "short": "test %eax, %eax; 9: jz 1f; nop; 1:",
    "to_the_next_instruction": "cmp $2, %eax; 9: jb 1f; 1:",
    "jump_table": "lea 1f(%rip), %rcx; add %rax, %rcx; 9: jmp *%rcx; 1: nop; nop; nop",
    "late": "mov $3000000, %ecx; 1: dec %ecx; jnz 1b; test %eax, %eax; 9: jz 2f; nop; 2:",
}
ADDRESSES = {
    "base": "add %rdi, %rax; 9: movb $0, (%rax)",
    "index": "mov %rax, %r9; 9: movq (%rdi,%r9,8), %xmm0",
    "index_of_the_stack": "9: movb $0, -16(%rsp,%rax)",
    "prefetch": "9: prefetcht0 (%rdi,%rax)",
    "string_length": "mov %eax, %ecx; 9: rep stosb",
    "string_source": "lea 8(%rdi,%rax), %rsi; 9: movsb",
}
if "avx2" in FLAGS:
    ADDRESSES["gather"] = (
        "vpxor %xmm1, %xmm1, %xmm1; vpinsrd $3, %eax, %xmm1, %xmm1; vpcmpeqd %ymm2, %ymm2, %ymm2;"
        "9: vpgatherdd %ymm2, (%rdi,%ymm1,4), %ymm0"
    )
if "avx512f" in FLAGS:
    ADDRESSES["scatter"] = (
        "mov $0x8000, %ecx; kmovw %ecx, %k1; vpbroadcastd %eax, %zmm17{%k1}{z};"
        "9: vpscatterdd %zmm0, (%rdi,%zmm17,4){%k1}"
    )
SOUND = {
    "select": "test %eax, %eax; cmovz %edi, %ecx; setz (%rdi)",
    "no_access": "lea (%rdi,%rax), %rcx; nopl (%rdi,%rax); bts %eax, %ecx",
    "string_of_secrets": "mov %rax, %rsi; mov $8, %ecx; rep stosb",
    "fill_with_secrets": "push %rax; mov %eax, %esi; mov $8, %edx; call memset@PLT; pop %rax",
}
OTHERS = {
    "copy_length": "push %rax; mov %eax, %edx; call memcpy@PLT; pop %rax",
    # This returns 42 + 7 + 1, if probes keep the red zone and the carry, and a constant is found from the copy.
    "delicate": "movq $42, -128(%rsp); stc; mov (%rdi), %cl; mov seven(%rip), %eax; adc -128(%rsp), %eax",
}


def library_of(functions):
    lines = [".section .rodata", "seven: .long 7", ".text"]
    for name, code in functions.items():
        code = code.replace("9:", f".globl at_{name}; .type at_{name}, @function; at_{name}:")
        lines += [f".globl {name}", f".type {name}, @function", f"{name}: movzbl (%rsi), %eax; {code}; ret"]
        lines.append(f".size {name}, . - {name}")
    return Library.of({"f.S": "\n".join([*lines, ""]).encode()}, Compiler())


@pytest.fixture(scope="module")
def library():
    return library_of(BRANCHES | ADDRESSES | SOUND | OTHERS)


def calls(library, name):
    return [LibraryCall(library, "portable", name, {"out": bytearray(64), "b": bytes([b] * 8)}) for b in SECRETS]


@pytest.fixture(scope="module")
def driver(library):
    with Driver() as process:
        process.divert(calls(library, "short")[0], TracedCopy(library))
        yield process


@pytest.mark.parametrize("name", [*BRANCHES, *ADDRESSES])
def test_the_instruction_that_leaks_is_named(name, library, driver):
    first, second = calls(library, name)
    offset = library.functions[f"at_{name}"].start - library.functions[name].start
    what = "a branch" if name in BRANCHES else "an address"
    assert driver.parting(first, second) == f"at {name}+{offset:#x}, {what} differs"
    assert driver.parting(second, second) is None


@pytest.mark.parametrize("name", SOUND)
def test_a_secret_that_steers_nothing_leaves_no_trace(name, library, driver):
    assert driver.parting(*calls(library, name)) is None


def test_the_length_of_a_copy_counts(library, driver):
    assert driver.parting(*calls(library, "copy_length")) == "at a call of the C library, an address differs"


def test_probes_disturb_nothing(library, driver):
    assert driver.run(calls(library, "delicate")[0], at_page_end=False).result == 50


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("call memcmp@PLT", "it calls memcmp"),
        ("1: loop 1b", r"f\+0x3 has `loop"),
        ("jmp 1f + 1; 1: mov $0xc3, %eax", "a branch that leads to no instruction"),
    ],
)
def test_what_cannot_be_traced_is_refused(code, message):
    with pytest.raises(CheckFailed, match=f"{message}.*the host cannot show"):
        TracedCopy(library_of({"f": code}))
