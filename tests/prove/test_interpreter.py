"""The interpreter refuses whatever would not hold for all inputs, and follows what compilers make of the sort."""

import random
from functools import cache

import pytest

from codegen.emit.product import emit
from codegen.processors import M4F, RV32
from codegen.prove.domains.degree import DegreeDomain
from codegen.prove.interpreter import Interpreter
from codegen.prove.memory import Region
from codegen.prove.verdict import Binary, NotProved
from codegen.targets.riscv.model.core import CV32E40P
from codegen.targets.thumb.model.core import CORTEX_M4
from codegen.toolchain.compiler import Compiler
from codegen.toolchain.image import Image
from explorer import Request

REFUSED = {
    "cmp r1, #0; it eq; moveq r0, #0; cbz r2, 1f; nop; 1:": r"f0\+0x6, `cbz r2, .*condition that is not known",
    "cmp r2, #0; it eq; streq r2, [r0]": "condition that is not known",
    "ldr r2, [r0, r2]": "not a known place in a buffer",
    "ldr r2, [r0, #8]": "outside c",
    "ldr r2, [r0, #-4]": "outside c",
    "ldr r2, [r0, #2]": "misaligned",
    "strb r2, [r1]": "writes to a",
    "str r2, [sp, #-4]": "below the stack pointer",
    "ldr r2, [sp]": "outside the stack",
    "sub r2, r1, r0; ldr r2, [r0, r2]": "not a known place",
    "cmp r0, r1; bhi 1f; nop; 1:": "condition that is not known",
    "tst r0, #4; bne 1f; nop; 1:": "condition that is not known",
    "sub r2, r0, #4; cmp r2, r0; blo 1f; nop; 1:": "condition that is not known",
    "mov r2, #0x20000000; ldr r2, [r2]": "no constant of the image",
    "bx r2": "not known to be code",
    "movs r2, #1; bx r2": "no read-only code",
    "mrs r2, primask": "`mrs r2, primask`, is an instruction that the proofs do not know",
    "eor r4, r4, r2": "may not preserve r4",
    "sub sp, #8": "may not preserve sp",
    # In each of these, an interrupt could overwrite the saved r4.
    "push {r4}; add sp, #4; sub sp, #4; pop {r4}": "may not preserve r4",
    "push {r4}; mov r2, sp; add sp, #4; mov sp, r2; pop {r4}": "may not preserve r4",
    "push {r4}; add sp, #4; cmp r0, r0; it eq; subeq sp, #4; pop {r4}": "may not preserve r4",
    "mov r2, sp; mov sp, r0; mov sp, r2": "no known word of the stack",
}
BYTES = "movs r2, #0xAB; strb r2, [r0, #1]; ldrsb r2, [r0, #1]; strh r2, [r0, #6]"


@cache
def snippets():
    lines = [".syntax unified", ".thumb"]
    for number, text in enumerate([*REFUSED, BYTES]):
        lines += [f".global f{number}", f".type f{number}, %function", f"f{number}:", *text.split("; "), "bx lr"]
    return Binary(None, Image(Compiler().build({"f.S": "\n".join([*lines, ""]).encode()}, "f0", M4F)), CORTEX_M4)


def run_snippet(number):
    c = Region("c", [0x11111111, 0x22222222])
    a = Region("a", [0], writable=False)
    run = Interpreter(snippets(), DegreeDomain(), snippets().address_of(f"f{number}"), [c.start, a.start])
    run.run()
    run.require_preserved()
    return c.words


@pytest.mark.parametrize("text", REFUSED)
def test_what_does_not_hold_for_all_inputs_is_refused(text):
    with pytest.raises(NotProved, match=REFUSED[text]):
        run_snippet(list(REFUSED).index(text))


def test_parts_of_words_are_loaded_and_stored():
    assert run_snippet(len(REFUSED)) == [0x1111AB11, 0xFFAB2222]


@pytest.mark.parametrize(
    "flags", ["-O2", *(pytest.param(flags, marks=pytest.mark.full) for flags in ("-O0", "-O1", "-Os", "-O3"))]
)
@pytest.mark.parametrize("gcc", [False, True])
@pytest.mark.parametrize(
    ("processor", "core", "fixture"), [(M4F, CORTEX_M4, "arm_gcc"), (RV32, CV32E40P, "riscv_gcc")], ids=["m4f", "rv32"]
)
def test_the_compiled_sort_runs_on_known_and_on_unknown_keys(request, processor, core, fixture, gcc, flags):
    compiler = Compiler(request.getfixturevalue(fixture) if gcc else None, flags)
    binary = Binary(None, Image(compiler.build({"sort.c": sort_source()}, "hqc_sort", processor)), core)
    domain = DegreeDomain()
    known = [random.Random(seed).getrandbits(32) for seed in range(21)]
    keys = Region("keys", list(known))
    run = Interpreter(binary, domain, binary.address_of("hqc_sort"), [keys.start, keys.start._replace(offset=4 * 21)])
    start = run.snapshot()
    run.run()
    assert keys.words == sorted(known)

    instructions = run.instructions
    run.restore(start)
    keys.words[:] = [domain.unknown() for _ in known]
    run.run()
    run.require_preserved()
    assert run.instructions == 2 * instructions


@cache
def sort_source():
    request = Request(n=64, weight=3, plan="GAPS")
    return emit(request.given_plan, request).sources["hqc_sort.c"]
