"""Each check is seen to fail, on a kernel that was broken on purpose."""

import json
import random
import re
import shutil
from dataclasses import replace

import pytest

from codegen import generate, measure
from codegen.check.product_cases import sparse_operands
from explorer import Request
from hqcpy import CheckFailed, RequestError


@pytest.fixture(scope="module")
def pristine(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kernel")
    generate(Request(n=64, plan="KA2(R16)"), folder)
    return folder


@pytest.fixture
def folder(pristine, tmp_path):
    return shutil.copytree(pristine, tmp_path / "kernel")


def claim(folder, leakage):
    path = folder / "manifest.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"leakage": leakage}))


def plant(folder, code, after="hqc_ka2_2:\n"):
    path = folder / "hqc_mul.S"
    assert after in path.read_text()
    path.write_text(path.read_text().replace(after, f"{after}{code}\n"))


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("b .", "hqc_ka2_2.* seems to loop"),
        ("udf #0", r"hqc_ka2_2\+0x0 faults"),
        ("movs r4, #1; bx r4", r"hqc_ka2_2\+0x2 faults"),
        ("ldr r4, [r1, #8]", "hqc_ka2_2.* out of bounds, at byte 8 of a, which has 8"),
        ("ldr r4, [r2, #-4]", "out of bounds, at byte -4 of b"),
        ("ldrd r4, r5, [r1, #4]", "out of bounds, at byte 4 of a"),
        ("str r4, [r0, #400]", "out of bounds, at byte 400 of work"),
        ("str r4, [sp, #2000]", "out of bounds, at 0x200a"),
        ("str r4, [sp, #-4]", "below the stack pointer"),
        ("ldr r4, [r1]; str r4, [r1]", "writes to an input, at byte 0 of a"),
        ("adds r4, r0, #2; ldm r4, {r5, r6}", "misaligned"),
        ("vmov s31, r0", "does not preserve s31"),
        ("mov r1, r2", "wrong product for random operands"),
        ("ldr r4, [r2]; cbz r4, 9f; nop; 9:", r"not strict: at hqc_ka2_2\+0x2, `cbz r4, .*`, .* a branch"),
        ("ldr r4, [r2]; and r4, #1; ldrb r4, [r1, r4]", "a secret reaches an address"),
        ("ldr r4, [r2]; cmp r4, #77; it eq; beq 9f; nop; 9:", r"hqc_ka2_2\+0x6, `beq .* a branch"),
        (".pushsection .data; .word 1; .popsection", "4 bytes of writable static data"),
        ("frobnicate r0", "does not build: hqc_mul.S.*frobnicate|does not build: .*invalid instruction"),
    ],
)
def test_planted_faults(folder, code, message):
    plant(folder, code)
    with pytest.raises(CheckFailed, match=message):
        measure(folder)


def test_a_clobbered_core_register(folder):
    plant(folder, "movs r7, #0", after="hqc_mul:\n")
    with pytest.raises(CheckFailed, match="does not preserve r7"):
        measure(folder)


@pytest.mark.parametrize("product", range(3))
def test_a_missing_mask_shows_on_all_ones_alone(folder, product):
    path = folder / "hqc_mul.S"
    source = path.read_text()
    masks = list(re.finditer(r"    and (\w+), \1, #0x88888888\n(?=    umlal)", source))
    mask = masks[product * len(masks) // 3]
    path.write_text(source[: mask.start()] + source[mask.end() :])
    with pytest.raises(CheckFailed, match=r"wrong product for .*all-ones"):
        measure(folder)


def test_a_harmless_edit_is_measured_and_not_taken_from_the_cache(folder):
    before = measure(folder)
    plant(folder, "nop.w")
    after = measure(folder)
    assert (after.cycles["mul"], after.flash) == (before.cycles["mul"] + 1, before.flash + 4)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_manifest_as_an_editor_saves_it(folder, encoding):
    before, path = measure(folder), folder / "manifest.json"
    path.write_bytes(path.read_text().replace("\n", "\r\n").encode(encoding))
    assert measure(folder) == before


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 2}, "format is 2, and this version reads 1"),
        ({"target": "z80"}, "target is 'z80'"),
        ({"n": "62"}, "n must be a whole number"),
        ({"work_bytes": 1 << 40}, "work_bytes must be"),
        ({"prefix": "a,b"}, "no C name"),
        ({"plan": 3}, "plan cannot be 3"),
    ],
)
def test_bad_manifests(folder, change, message):
    path = folder / "manifest.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(RequestError, match=message):
        measure(folder)


@pytest.mark.parametrize(
    ("code", "passes"),
    [
        ("ldr r4, [r2]; and r4, #1; ldrb r4, [r3, r4]", True),
        ("ldr r4, [r2]; and r4, #1; ldrb r4, [r1, r4]", False),
        ("ldr r4, [r2]; cbz r4, 9f; nop; 9:", False),
    ],
)
def test_cacheless_allows_secret_addresses_in_the_workspace_alone(folder, code, passes):
    claim(folder, "cacheless")
    plant(folder, code, after="hqc_mod_2:\n")
    if passes:
        assert measure(folder).manifest.leakage == "cacheless"
    else:
        with pytest.raises(CheckFailed, match="is not cacheless"):
            measure(folder)


def test_comparing_runs_backs_up_the_taint(folder):
    """Each instruction keeps the rules, but the load waits for its address only if the addition has run."""
    claim(folder, "cacheless")
    plant(folder, ".p2align 2; ldr r4, [r2]; mov r5, r3; cmp r4, #0; it ne; addne r5, #4; ldr r5, [r5]", "hqc_mod_2:\n")
    with pytest.raises(CheckFailed, match="is not cacheless: its branches, addresses or cycles differ"):
        measure(folder)


def test_variable_time_promises_nothing(folder):
    claim(folder, "variable-time")
    plant(folder, "ldr r4, [r2]; cbz r4, 9f; udiv r4, r4, r4; 9: mrs r4, primask")
    assert measure(folder).manifest.leakage == "variable-time"


def test_direct_rotation_is_not_strict(tmp_path):
    generate(Request(n=300, weight=3, plan="DIRECT", leakage="cacheless"), tmp_path)
    claim(tmp_path, "strict")
    with pytest.raises(CheckFailed, match=r"hqc_mul_sparse is not strict: .*`ldr.* an address"):
        measure(tmp_path)


@pytest.mark.parametrize(("n", "weight"), [(1, 1), (33, 33), (100, 1), (100, 99), (2000, 20), (17669, 66)])
def test_the_supports_are_valid_and_reach_the_edges(n, weight):
    supports = [support for _, _, support in sparse_operands(n, weight, random.Random(n))]
    assert all(len(support) == len(set(support) & set(range(n))) == weight for support in supports)
    assert {0, n - 1} <= set().union(*supports)


def test_a_long_ring_gets_seven_supports():
    supports = [support for _, _, support in sparse_operands(17669, 66, random.Random(0))]
    assert len(supports) == 7
    assert supports[0] != sorted(supports[0])
    for step in (32 * 31, 32 * 32):
        assert {0, 1, step - 1} <= {position % step for position in supports[5] if 1 < position < 17668}


@pytest.mark.parametrize("size", ["WORDS", "WORK_BYTES", "STACK_BYTES"])
def test_a_header_that_promises_too_little(folder, size):
    path = folder / "hqc.h"
    path.write_text(re.sub(rf"(define HQC_{size}) \d+", r"\1 1", path.read_text()))
    with pytest.raises(CheckFailed, match=f"gives {size} as 1"):
        measure(folder)


def test_the_users_own_files_are_not_built(folder):
    before = measure(folder)
    (folder / "main.c").write_text("#include <stdio.h>\nint counter;\n")
    assert measure(folder) == replace(before, edits=(("main.c", "added and is not checked"),))
    (folder / "hqc_mul.S").unlink()
    with pytest.raises(RequestError, match=r"lacks 'hqc_mul\.S'"):
        measure(folder)
