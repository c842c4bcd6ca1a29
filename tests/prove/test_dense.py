"""Dense products are proved as they stand, and faults that tests miss are refused."""

import json
import re
from dataclasses import replace
from functools import cache

import pytest
from kems import folder_of
from proving import around_call, binary_of, verdict_of, with_assembly

from codegen import external
from codegen.emit.output import write
from codegen.emit.product import emit
from codegen.prove.concrete import ConcreteCall
from explorer import Request
from hqc_cli import main
from hqcpy import CheckFailed
from hqcpy.ring import multiply

N = 100
TRIGGER = 0x5EC2E7ED

# Each wraps the call in the entry, and flips bit 0 of c if word 1 of b is TRIGGER. Neither has a branch.
ONE_VALUE_FAULTS = {
    "m4f": f"""vmov s14, s15, r0, r2; CALL; vmov r0, r2, s14, s15; ldr r1, [r2, #4]; movw r3, #{TRIGGER & 0xFFFF};
        movt r3, #{TRIGGER >> 16}; eor r1, r3; clz r1, r1; ldr r3, [r0]; eor r3, r3, r1, lsr #5; str r3, [r0]""",
    "rv32": f"""sw a0, 52(sp); sw a2, 56(sp); CALL; lw a0, 52(sp); lw a2, 56(sp); lw a1, 4(a2); li a3, {TRIGGER};
        xor a1, a1, a3; seqz a1, a1; lw a3, 0(a0); xor a3, a3, a1; sw a3, 0(a0)""",
}
DIGIT_MASKS = {
    "m4f": r" +and (\w+), \1, #0x\w+\n(?=(?:(?!.*\b\1\b).*\n)* +umlal (?:\w+, )?\1,)",
    "rv32": r" +and (\w+), \1, \w+\n(?=(?:(?!.*\b\1\b).*\n)* +add \1, \1,)",
}
LOOK_UP = "and r4, #60; ldr r4, [r3, r4]"
OTHER_LOOK_UP = "ldr r5, [r1, #4]; and r5, #60; ldr r5, [r3, r5]"
BOTH = pytest.mark.parametrize("target", ["m4f", "rv32"])

LEAF = """#include <stdint.h>
void mine(uint32_t *c, const uint32_t *a, const uint32_t *b, void *work)
{
    uint32_t low = 0, high = 0;
    (void)work;
    for (int i = 0; i < 32; i++) STEP
    c[0] = low;
    c[1] = high;
}"""
MASKED_STEP = "{ uint32_t x = b[0] & (0u - (a[0] >> i & 1)); low ^= x << i; high ^= x >> 1 >> (31 - i); }"
BRANCHING_STEP = (
    "if (*(const volatile uint32_t *)a >> i & 1) "
    "{ uint32_t x = *(const volatile uint32_t *)b; low ^= x << i; high ^= x >> 1 >> (31 - i); }"
)


@cache
def product(target, leaf="R16", n=N, **options):
    request = Request(n=n, target=target, plan=f"KA2@2-{-(-n // 32)} {leaf}@1", **options)
    return emit(request.given_plan, request)


def is_right(folder, a, b):
    call = ConcreteCall(binary_of(folder), "hqc_mul", {"c": 16, "a": 16, "b": 16, "work": folder.manifest.work_bytes})
    call.begin()
    call.write("a", a.to_bytes(16, "little"))
    call.write("b", b.to_bytes(16, "little"))
    call.run()
    return int.from_bytes(call.read("c"), "little") == multiply(a, b, N)


@pytest.mark.parametrize(("target", "leaf"), [("m4f", "R16"), ("m4", "BIT"), ("rv32", "R16"), ("rv32", "R8")])
def test_a_product_is_proved(target, leaf):
    verdict = verdict_of(product(target, leaf))
    assert verdict.status == "proved", verdict.detail
    assert "2^-128" in verdict.detail
    assert "309 fresh" in verdict.detail


@BOTH
def test_a_fault_at_one_value_of_one_word_passes_the_tests_but_is_not_proved(target, tmp_path, capsys):
    faulty = around_call(product(target), ONE_VALUE_FAULTS[target])
    assert not is_right(faulty, 1, TRIGGER << 32)
    write(faulty, tmp_path / "faulty")
    assert main(["prove", str(tmp_path / "faulty"), "--format", "json"]) == 1
    out, err = capsys.readouterr()
    rows = {row["claim"]: row for row in json.loads(out)}
    assert (rows["product"]["status"], rows["results"]["status"]) == ("not proved", "tested")
    assert "word 0 of c" in rows["product"]["detail"]
    assert "not proved: product" in err
    assert "check failed" not in err


@BOTH
@pytest.mark.parametrize("count", [2, pytest.param(None, marks=pytest.mark.full)])
def test_a_digit_mask_that_is_left_out_is_refused(target, count):
    folder = product(target, n=64)
    text = folder.sources["hqc_mul.S"].decode()
    masks = list(re.finditer(DIGIT_MASKS[target], text))
    assert len(masks) >= 12
    for mask in masks[:count]:
        verdict = verdict_of(with_assembly(folder, text[: mask.start()] + text[mask.end() :]))
        assert verdict.status == "not proved"
        assert "degree" in verdict.detail


def test_a_fault_that_depends_on_the_workspace_is_refused():
    code = "ldr r4, [r3]; push {r0, r4}; CALL; pop {r0, r4}; ldr r1, [r0]; eor r1, r4; str r1, [r0]"
    assert verdict_of(around_call(product("m4f"), code)).status == "not proved"


def test_a_fault_of_low_degree_is_found_by_the_random_tests():
    code = """push {r0, r1, r2, r3}; CALL; pop {r0, r1, r2, r3}; ldr r1, [r1]; ldr r2, [r2]; and r1, r2; and r1, #4;
        ldr r3, [r0]; eor r3, r1; str r3, [r0]"""
    with pytest.raises(CheckFailed, match="wrong product"):
        verdict_of(around_call(product("m4f"), code))


def test_the_random_tests_are_fresh(monkeypatch):
    operands = []
    write_buffer = ConcreteCall.write

    def record(call, label, data, offset=0):
        operands.append(data)
        write_buffer(call, label, data, offset)

    monkeypatch.setattr(ConcreteCall, "write", record)
    for _ in range(2):
        verdict_of(product("m4f"))
    assert len(set(operands)) == 2 * 2 * 309


@BOTH
def test_a_harmless_edit_is_proved(target):
    assert verdict_of(around_call(product(target), "nop; CALL; nop")).status == "proved"


@pytest.mark.parametrize("plan", ["WIN", "MINE", "GAPS", ""])
def test_no_plan_in_the_manifest_excuses_a_fault_or_keeps_right_code_from_its_proof(plan):
    honest = replace(product("m4f"), manifest=replace(product("m4f").manifest, plan=plan))
    assert verdict_of(honest).status == "proved"
    assert verdict_of(around_call(honest, ONE_VALUE_FAULTS["m4f"])).status == "not proved"


@BOTH
def test_the_window_leaf_is_proved_with_more_tests(target):
    verdict = verdict_of(product(target, "WIN", n=64))
    assert verdict.status == "proved", verdict.detail
    assert re.search("degree at most 5.* 2,795 fresh", verdict.detail)


def test_a_fault_at_one_value_is_refused_beside_a_window():
    assert verdict_of(around_call(product("m4f", "WIN"), ONE_VALUE_FAULTS["m4f"])).status == "not proved"


def with_look_up(code):
    """Return a product that adds r4 to c. Before `code`, r4 is a word of a, r5 one of b, and r3 a table of 16 words.

    The table's last entry is 1, and the others are 0.
    """
    table = "; ".join(f"mov r6, #{index // 15}; str r6, [r3, #{4 * index}]" for index in range(16))
    before = f"push {{r0, r1, r2, r3}}; CALL; pop {{r0, r1, r2, r3}}; {table}; ldr r4, [r1]; ldr r5, [r2]"
    return around_call(product("m4f", "WIN"), f"{before}; {code}; ldr r5, [r0]; eor r5, r4; str r5, [r0]")


def test_a_fault_at_one_index_of_a_table_is_found_by_the_random_tests():
    with pytest.raises(CheckFailed, match="wrong product"):
        verdict_of(with_look_up(LOOK_UP))


@pytest.mark.parametrize(
    ("code", "reason"),
    [
        ("and r5, #60; ldr r4, [r3, r5]", "not a known place"),
        ("and r4, #124; ldr r4, [r3, r4]", "not a known place"),
        ("and r4, #0x3C00; ldr r4, [r3, r4]", "outside work"),
        ("and r4, #60; str r5, [r3, r4]", "not a known place"),
        (f"{LOOK_UP}; lsl r4, #2; ldr r4, [r3, r4]", "not a known place"),
        (f"{LOOK_UP}; {OTHER_LOOK_UP}; and r4, r5", "low degree"),
        (f"{LOOK_UP}; and r4, r5", "low degree"),
        (f"{LOOK_UP}; str r4, [r3, #60]; {OTHER_LOOK_UP}; mov r4, r5", "low degree"),
    ],
    ids=["secret", "wide", "overrun", "store", "as index", "two multiplied", "times b", "as entry"],
)
def test_a_look_up_that_could_hide_a_fault_is_refused(code, reason):
    verdict = verdict_of(with_look_up(code))
    assert (verdict.status, reason in verdict.detail) == ("not proved", True), verdict.detail


@pytest.mark.parametrize(
    ("step", "status"), [(MASKED_STEP, "proved"), (BRANCHING_STEP, "not proved")], ids=["mask", "if"]
)
def test_a_leaf_in_c_is_proved_if_the_proof_goes_through(tmp_path, step, status):
    (tmp_path / "leaf.c").write_text(LEAF.replace("STEP", step))
    rule = external("MINE", tmp_path / "leaf.c", "mine", words=1)
    verdict = verdict_of(product("m4f", "MINE", extra_rules=(rule,)))
    assert verdict.status == status, verdict.detail


@BOTH
def test_a_dense_product_is_proved_with_its_routing(target):
    verdict = verdict_of(product(target, weight=5))
    assert verdict.status == "proved", verdict.detail
    assert re.fullmatch("The dense product in hqc_mul_sparse is right .* routing .* every support.", verdict.detail)


def test_a_fault_behind_the_routing_is_not_proved():
    faulty = around_call(product("m4f", weight=5), ONE_VALUE_FAULTS["m4f"], callee=r"hqc_mod_\w+")
    assert verdict_of(faulty).status == "not proved"


@pytest.mark.full
def test_each_kernel_of_a_kem_is_covered_also_with_two_public_operands():
    verdict = verdict_of(folder_of(1, "v5.1", "m4f", features="share-r2", plan="FAFFT"))
    assert verdict.status == "proved", verdict.detail
    assert re.findall(r"The dense product in hqc_mul_(\w+) is right", verdict.detail) == ["keygen", "encaps", "decaps"]
