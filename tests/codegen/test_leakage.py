"""Leaks that were planted are named, and their harmless look-alikes pass."""

import random
import re

import pytest

from codegen.places.machine import Machine
from codegen.processors import M4F
from codegen.run.calls import Buffer, Leak
from codegen.toolchain.compiler import Compiler
from codegen.toolchain.image import Image
from hqcpy import CheckFailed

# Each snippet starts with a secret in r4 and 0 in r5. r0 points to 4 secret and 4 public bytes, r1 to public ones,
# and r2 to the workspace. All data is zero, so every trace is the same. `!` marks the instruction that leaks.
BRANCH, ADDRESS, DIVISION, CONDITION = "a branch", "an address", "a division", "the condition of"
USE = "!cbz r6, 9f; nop; 9:"
LEAKS = [
    ("cmp r4, #7; !beq 9f; 9:", BRANCH),
    ("!cbnz r4, 9f; nop; 9:", BRANCH),
    ("!tbb [pc, r4]; .byte 1, 1", BRANCH),
    ("adr.w r6, 9f + 1; add r6, r4; !bx r6; 9:", BRANCH),
    ("adr.w r6, 9f + 1; add r6, r4; !blx r6; 9:", BRANCH),
    ("adr.w r6, 9f + 1; add r6, r4; push {r5, r6}; !pop {r5, pc}; 9:", BRANCH),
    ("!add pc, r4; nop", BRANCH),
    ("cmp r4, #0; it eq; !beq 9f; 9:", BRANCH),
    ("cmp r4, #0; it ne; !bne 9f; 9:", BRANCH),
    ("cmp r4, #0; it ne; !popne {r4-r7, pc}", BRANCH),
    ("!ldrb r6, [r1, r4]", ADDRESS),
    ("!ldr r6, [r2, r4]", ADDRESS),
    ("add r2, r4; !stm r2, {r5, r6}", ADDRESS),
    ("add r1, r4; !vldr s0, [r1]", ADDRESS),
    ("!pld [r1, r4]", ADDRESS),
    ("sub sp, sp, r4; !push {r5}; pop {r5}", ADDRESS),
    ("!udiv r6, r4, r1", DIVISION),
    ("!sdiv r6, r1, r4", DIVISION),
    ("vmov s0, r4; !vsqrt.f32 s1, s0", DIVISION),
    ("cmp r4, #0; it eq; !ldreq r6, [r1]", CONDITION),
    ("cmp r4, #0; it ne; !strne r5, [r2]", CONDITION),
    ("cmp r4, #0; ittt ne; movne r6, #1; movne r7, #1; !udivne r6, r1, r1", CONDITION),
    ("cmp r4, #0; it ne; !vmovne r6, r7, d0", CONDITION),
    ("cmp r5, #0; itt eq; cmpeq r4, #0; !ldreq r6, [r1]", CONDITION),
    (f"cmp r4, #0; it ne; movne r6, #1; {USE}", BRANCH),
    (f"cmp r4, #0; it eq; moveq r6, #1; {USE}", BRANCH),
    ("lsrs r6, r4, #1; movs r7, #1; !bhs 9f; 9:", BRANCH),
    ("cmp r4, #0; tst r5, r5; !bvs 9f; 9:", BRANCH),
    ("cmp r4, #0; lsls r5, r5; !blo 9f; 9:", BRANCH),
    ("cmp r4, #0; it eq; addeq r7, r5, r5; !bmi 9f; 9:", BRANCH),
    (f"cmp r4, #1; sbc r6, r6, r6; {USE}", BRANCH),
    (f"uadd8 r7, r4, r4; cmp r5, #0; sel r6, r5, r1; {USE}", BRANCH),
    (f"movs r6, #0; umaal r4, r6, r5, r5; {USE}", BRANCH),
    (f"lsl r6, r1, r4; {USE}", BRANCH),
    (f"vmov s7, r4; vmov r5, r6, d3; {USE}", BRANCH),
    (f"push {{r4}}; vpop {{s3}}; vmov r6, s3; {USE}", BRANCH),
    (f"strb r4, [r2, #6]; ldr r6, [r2, #3]; {USE}", BRANCH),
    (f"ldrd r6, r5, [r0]; {USE}", BRANCH),
    (f"cmp r5, #1; it eq; moveq r4, #0; mov r6, r4; {USE}", BRANCH),
    ("vmov s0, r4; vcmp.f32 s0, #0; vmrs APSR_nzcv, fpscr; !beq 9f; 9:", BRANCH),
]
HARMLESS = [
    "cmp r4, #0; ite eq; moveq r6, #1; addne r6, r4, r4, lsl #3; str r6, [r2]",
    "cmp r4, #0; cmp r5, #0; beq 9f; 9:",
    "cmp r4, #0; movs r6, #1; beq 9f; 9:",
    "cmp r5, #0; ands r4, r4; bcs 9f; 9:",
    "cmp r5, #0; itt eq; addeq r4, r4, r4; ldreq r6, [r1]; beq 9f; 9:",
    "cmp r5, #0; uadd8 r6, r4, r4; sel r6, r5, r1; beq 9f; 9:",
    "cmp r5, #0; it ne; ldrne r6, [r1, r4]",
    "cmp r5, #0; it ne; movne r5, r4; ldr r6, [r1, r5]",
    "eors r4, r4; ldr r6, [r1, r4]",
    "movw r4, #0; ldr r6, [r1, r4]",
    "ldr r6, [r0, #4]; udiv r6, r1, r6",
    "ldrd r7, r6, [r0]; ldr r6, [r1, r6]",
    "strb r4, [r2, #2]; ldrh r6, [r2]; ldrb r7, [r2, #3]; add r6, r7; ldr r6, [r1, r6]",
    "str r4, [r2]; str r5, [r2]; ldr r6, [r2]; ldr r6, [r1, r6]",
    "vmov d1, r4, r5; vpush {d1}; pop {r6, r7}; ldr r6, [r1, r7]",
    "ldr r4, [r0], #4; ldr r6, [r0]",
    "umull r6, r7, r4, r4; mla r6, r4, r4, r4; ror r6, r6, r4",
]
CACHELESS_LEAKS = [
    ("!ldr r6, [r1, r4]", ADDRESS),
    ("!ldr r6, [sp, r4]", ADDRESS),
    (f"ldr r6, [r2, r4]; {USE}", BRANCH),
    (f"str r5, [r2, r4]; ldr r6, [r2, #60]; {USE}", BRANCH),
    (f"str r5, [r2, r4]; str r5, [r2, #60]; str r5, [r2, r4]; ldr r6, [r2, #60]; {USE}", BRANCH),
    ("adds r4, #1; !ldr r6, [r2, r4]", "the address of a misaligned access"),
    ("cmp r4, #0; it eq; !ldreq r6, [r2]", CONDITION),
]
CACHELESS_HARMLESS = [
    "add r2, r4; ldm r2!, {r6, r7}; stm r2!, {r6, r7}; ldrb r6, [r2, #1]",
    "str r4, [r2, r4]; str r5, [r2, #8]; ldr r6, [r2, #8]; cbz r6, 9f; nop; 9:",
]
UNKNOWN = ["!ldrex r6, [r2]", "!mrs r6, primask", "cmp r5, #0; it ne; !vmsrne fpscr, r4"]
DECLASSIFY = "push {r0}; movs r1, #%d; bl open; pop {r0}; ldrb r6, [r0, #2]; "
SNIPPETS = [
    *(code for code, _ in LEAKS + CACHELESS_LEAKS),
    *(*HARMLESS, *CACHELESS_HARMLESS, *UNKNOWN),
    *(DECLASSIFY % length + USE for length in (2, 3, 9)),
    "mov r1, r4; bl open",
    "vmov s5, r4; lsls r3, r4, #1; strh r4, [r2, #5]; push {r4}; pop {r4}",
]


def assembled(functions, **options):
    lines = [".syntax unified", ".thumb"]
    for name, body in functions.items():
        lines += [f".global {name}", f".type {name}, %function", f"{name}:", *body.split("; ")]
        lines += [f".size {name}, . - {name}"]
    elf = Compiler().build({"planted.S": "\n".join([*lines, ""]).encode()}, next(iter(functions)), M4F)
    return Machine(Image(elf), **options)


@pytest.fixture(scope="module")
def machine():
    """A snippet's mark becomes the label `9N`, and the function `offset_N` returns its distance from the start."""
    functions = {"open": "bx lr"}
    for number, code in enumerate(SNIPPETS):
        body = re.sub(r"!(?=\w)", f"9{number}: ", code)
        functions[f"snippet_{number}"] = f"1: push {{r4-r7, lr}}; ldr r4, [r0]; movs r5, #0; {body}; pop {{r4-r7, pc}}"
        if body != code:
            functions[f"offset_{number}"] = f"ldr r0, 2f; bx lr; .p2align 2; 2: .word 9{number}b - 1b"
    return assembled(functions, declassify="open")


def run(machine, code, *, cacheless=False, secret=(range(4),)):
    work = Buffer(bytearray(64), secret_addresses=cacheless)
    arguments = {"key": Buffer(bytes(8), secret), "table": bytes(8), "work": work}
    return machine.call(f"snippet_{SNIPPETS.index(code)}", arguments, limit=100)


def culprit(machine, code):
    """Patterns for where the marked instruction is, and for what it is."""
    number, mnemonic = SNIPPETS.index(code), re.search(r"!(\w+)", code)[1]
    return rf"snippet_{number}\+{machine.call(f'offset_{number}', {}, limit=2).result:#x}", rf"`{mnemonic}\b[^`]*`"


@pytest.mark.parametrize(
    ("code", "sink", "cacheless"), [*((*each, False) for each in LEAKS), *((*each, True) for each in CACHELESS_LEAKS)]
)
def test_a_leak_is_named(machine, code, sink, cacheless):
    where, what = culprit(machine, code)
    with pytest.raises(Leak, match=f"^at {where}, {what}, a secret reaches {sink}"):
        run(machine, code, cacheless=cacheless)
    assert run(machine, code, cacheless=cacheless, secret=[range(8, 8)]).residue.registers == []


@pytest.mark.parametrize("code", HARMLESS + CACHELESS_HARMLESS)
def test_a_look_alike_passes(machine, code):
    assert run(machine, code, cacheless=code in CACHELESS_HARMLESS).residue.buffers["key"] == [range(4)]


@pytest.mark.parametrize("code", UNKNOWN)
def test_an_unknown_instruction_never_passes(machine, code):
    with pytest.raises(CheckFailed, match="{} has {}, which the leakage checker".format(*culprit(machine, code))):
        run(machine, code)
    assert run(machine, code, secret=()).cycles > 10


def test_declassifying_opens_those_bytes_and_no_others(machine):
    assert run(machine, DECLASSIFY % 3 + USE).residue.buffers["key"] == [range(3, 4)]
    with pytest.raises(Leak, match="cbz"):
        run(machine, DECLASSIFY % 2 + USE)
    with pytest.raises(CheckFailed, match=r"open\+0x0 .* out of bounds, at byte 0 of key"):
        run(machine, DECLASSIFY % 9 + USE)
    with pytest.raises(Leak, match=r"at open\+0x0"):
        run(machine, "mov r1, r4; bl open")


def test_a_declassifier_that_was_folded_into_another_function():
    with pytest.raises(CheckFailed, match="open has the same address as idle"):
        assembled({"open": ".type idle, %function; idle: bx lr; .size idle, 2"}, declassify="open")


def test_what_is_left_behind(machine):
    residue = run(machine, SNIPPETS[-1]).residue
    assert residue.registers == ["r3", "s5", "N", "Z", "C"]
    assert residue.stack == [range(-24, -20)]
    assert residue.buffers == {"key": [range(4)], "table": [], "work": [range(5, 7)]}


def test_a_secret_outside_its_buffer_is_refused(machine):
    with pytest.raises(ValueError, match="no range within the 8 bytes of key"):
        run(machine, HARMLESS[0], secret=[range(4, 9)])


def test_integers_odd_addresses_and_arguments_on_the_stack():
    body = "ldrd r1, r2, [sp]; ldr r12, [r1]; str r12, [r3]; subs r0, r2; ldr r2, [sp, #8]; add r0, r2; bx lr"
    machine, out = assembled({"many": body, "address": "bx lr"}), bytearray(4)
    odd = {"out": Buffer(out, alignment=1), "in": Buffer(b"abcde", [range(1, 2)], alignment=1)}
    run = machine.call("many", {"x": 50, "y": 0, "z": 0, **odd, "less": 8, "more": -43}, limit=10)
    assert (run.result, run.stack, out) == (0xFFFFFFFF, 0, b"abcd")
    assert run.residue.buffers["out"] == [range(4)]
    for alignment in (1, 4, 8):
        assert machine.call("address", {"a": Buffer(b"", alignment=alignment)}, limit=1).result % 16 == alignment


OPERATIONS = """adds {a}, {b}, {c}|sbcs {a}, {b}|adc {a}, {b}, {c}, lsr #3|ands {a}, {b}|lsrs {a}, {b}|movs {a}, #1
cmp {a}, {b}|uadd8 {a}, {b}, {c}|sel {a}, {b}, {c}|umaal r1, r2, {a}, {b}|mov {a}, #77|vmov s1, {a}|vmov {a}, s0
vmov r3, r4, d0|it {if}; add{if} {a}, {b}, {c}|itt {if}; cmp{if} {a}, {b}; mov{if} {c}, #5|ldr {a}, [r0, #{at}]
ldrsh {a}, [r0, #{at}]|ldrb {a}, [r0, #{at}]|str {a}, [r0, #{at}]|strh {a}, [r0, #{at}]|strb {a}, [r0, #{at}]
ldrd r5, r2, [r0, #8]|strd r6, r1, [r0, #16]|ldm r0, {{r2, r3, r6}}|stm r0, {{r1, r4}}|vldr d0, [r0, #24]
vstm r0, {{s0, s1}}|push {{r1, r2}}; pop {{r4, r5}}|and r7, {a}, #28; ldr {b}, [r0, r7]"""


def random_program(rng):
    """Works on the first 32 bytes at r0, and leaves its registers and flags after them."""
    lines = ["push {r4-r7, lr}; ldm r0, {r1-r6}; vldr d0, [r0]; msr APSR_nzcvqg, r1"]
    for operation in rng.choices(re.split(r"[|\n]", OPERATIONS), k=12):
        fields = {name: f"r{rng.randint(1, 6)}" for name in "abc"} | {"at": rng.randrange(29)}
        lines.append(operation.format(**fields, **{"if": rng.choice(["eq", "cs", "mi", "vc", "hi", "ge", "le"])}))
    return "; ".join([*lines, "mrs r7, apsr; add r0, #32; stm r0!, {r1-r7}; vstr d0, [r0]; pop {r4-r7, pc}"])


@pytest.mark.parametrize("count", [150, pytest.param(800, marks=pytest.mark.full)])
def test_whatever_a_secret_changes_is_marked(count):
    rng = random.Random(count)
    programs = {f"program_{number}": random_program(rng) for number in range(count)}
    machine, changes, marks = assembled(programs), 0, 0
    for name, program in programs.items():
        start, at, results = rng.randbytes(68), rng.randrange(24), []
        for value in (0, 255, *rng.randbytes(2)):
            data = bytearray(start[:at] + bytes([value]) + start[at + 1 :])
            run = machine.call(name, {"data": Buffer(data, [range(at, at + 1)], secret_addresses=True)}, limit=100)
            results.append(data)
        changed = {byte for byte, values in enumerate(zip(*results)) if len(set(values)) > 1}
        marked = {byte for part in run.residue.buffers["data"] for byte in part}
        assert changed <= marked, program
        changes, marks = changes + len(changed), marks + len(marked)
    assert count < changes < marks < 30 * count
