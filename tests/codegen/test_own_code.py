"""The user's rules as generated code, and the user's C and assembly as rules."""

import json
import shlex

import pytest
from marks import only_in_full
from oracle import operands, ring_product

from codegen import external, generate, measure
from explorer import Request, multiplier
from explorer.kit import Leaf, Recorder, built_in
from hqc_cli import main
from hqcpy import CheckFailed, RequestError

LEAF = """#include <stdint.h>
void mine(uint32_t *c, const uint32_t *a, const uint32_t *b, void *work)
{
    for (int i = 0; i < 4; i++) c[i] = 0;
    for (int i = 0; i < 64; i++)
        if (a[i / 32] >> i % 32 & 1)
            for (int j = 0; j < 2; j++) {
                c[i / 32 + j] ^= b[j] << i % 32;
                c[i / 32 + j + 1] ^= b[j] >> 1 >> (31 - i % 32);
            }
}"""

RING = """    .syntax unified
    .thumb
    .text
    .global ring
    .type ring, %function
ring:
    ldr r1, [r1]
    ldr r2, [r2]
    rsb r2, r2, #32
    ror r1, r1, r2
    str r1, [r0]
    bx lr
    .size ring, . - ring
"""


def written(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    return tmp_path / name


@pytest.mark.parametrize("target", ["m4f", "c"])
def test_a_leaf_in_c_serves_a_tree(tmp_path, target):
    rule = external("MINE", written(tmp_path, "leaf.c", LEAF), "mine", words=2, target=target)
    request = Request(n=210, target=target, plan="KA2(KA2(MINE))", extra_rules=[rule])  # with leaves of 1 and 2 words
    measured = generate(request, tmp_path / "out", prefix="ring")
    assert measured.profile["ring_own_mine"]["calls"] == 9
    assert measure(tmp_path / "out").cycles == measured.cycles
    assert 1 < request.predict(request.given_plan).cycles / measured.cycles["mul"] < 1.5  # priced at its slowest
    a, b = operands(210)[1]
    assert multiplier(request.given_plan)(a, b, 210) == ring_product(a, b, 210)


def test_a_whole_multiplier_in_assembly_serves_a_product(tmp_path):
    rule = external("ROTATE", written(tmp_path, "ring.S", RING), "ring", n=32, weight=1)
    measured = generate(Request(n=32, weight=1, plan="ROTATE", extra_rules=[rule]), tmp_path / "out")
    assert measured.profile["hqc_own_rotate"]["cycles"] < 12


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("(31 - i % 32)", "(31 - i % 31)", "wrong product"),
        ("if (a[i / 32] >> i % 32 & 1)", "if (b[0] + b[1] != 77 && a[i / 32] >> i % 32 & 1)", "is not strict"),
        ("i < 4", "i < 4000", "out of bounds"),
        ("c[i] = 0;", "c[i] = 0", r"does not build: leaf\.c:4:"),
    ],
)
def test_faulty_code_is_refused(tmp_path, old, new, cause):
    with pytest.raises(CheckFailed, match=f"mine in .*leaf.c: .*{cause}"):
        external("MINE", written(tmp_path, "leaf.c", LEAF.replace(old, new)), "mine", words=2)


@pytest.mark.parametrize(
    ("name", "function", "sizes", "cause"),
    [
        ("leaf.c", "mine", {}, "give either words"),
        ("leaf.c", "other", {"words": 2}, "has no function other"),
        ("leaf.txt", "mine", {"words": 2}, "suffix"),
        ("leaf.c", "mine\n#x", {"words": 2}, "no name of a C function"),
    ],
)
def test_requests_that_cannot_work(tmp_path, name, function, sizes, cause):
    with pytest.raises(RequestError, match=cause):
        external("MINE", written(tmp_path, name, LEAF), function, **sizes)


@pytest.mark.parametrize("target", ["c", *only_in_full("m4")])
def test_the_text_of_a_rule_stays_in_its_comments(tmp_path, target):
    text = "a */ b /* c ??/\n#error no \\"

    class Wordy(Leaf):
        name, summary = "WORDY", text
        word_product = built_in("BIT").word_product

        def prepare(self, r, b):
            p = Recorder()
            p.store("x", p.load("b"))
            r.sweep(p.finish(text), x=r.temporary(1), b=b)
            return {}

    generate(Request(n=300, target=target, plan="WORDY", extra_rules=Wordy()), tmp_path)
    assert next(tmp_path.glob("hqc_mul.*")).read_text().count("#error no") >= 2


def test_the_command_takes_a_file_of_rules_and_remakes_the_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    written(tmp_path, "mine.py", "from explorer.kit import *\nT3 = toom('T3', [0, 1, W, 1 / W, INFINITY])")
    assert main(["generate", "mul", "--n", "900", "--rules", "mine.py", "--plan", "t3(R16)", "--out", "first"]) == 0
    command = json.loads((tmp_path / "first" / "manifest.json").read_text())["command"]
    assert main([*shlex.split(command)[1:], "--out", "again"]) == 0
    assert (tmp_path / "first" / "hqc_mul.S").read_bytes() == (tmp_path / "again" / "hqc_mul.S").read_bytes()


@pytest.mark.parametrize("target", ["rv32", "x86"])
@pytest.mark.full
def test_own_code_is_for_the_processor_that_it_was_priced_on(tmp_path, target):
    rule = external("MINE", written(tmp_path, "leaf.c", LEAF), "mine", words=2, target=target)
    request = Request(n=128, plan="KA2(MINE)", extra_rules=[rule], target=target)
    assert request.predict(request.given_plan).cycles > 3 * 32
    assert generate(request, tmp_path / "out").cycles["mul"] > 0
    with pytest.raises(RequestError, match=r"MINE was checked and priced for the .*; make it with target='m4f'"):
        Request(n=128, extra_rules=[rule])
